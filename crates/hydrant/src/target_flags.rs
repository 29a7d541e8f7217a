//! The flags that say which app is meant: a folder, a file of Applications, or apps by name.

use std::path::Path as DiskPath;

use clap::Args;
use hydrant_argocd::{App, Settings};
use hydrant_checkout::Checkout;
use hydrant_diag::{Redactor, Result, error};
use hydrant_explain::Target;
use hydrant_host::{Host, Path};

use crate::app_flags::{self, AppFlags};
use crate::checkout_flags::CheckoutFlags;
use crate::input_file::InputFile;
use crate::parameter_flags::{ParameterFlags, parameter_of_one_app};
use crate::{applications, terminal};

#[derive(Args)]
pub(crate) struct TargetFlags {
    /// Take the apps of this name, of those that `hydrant apps PATH` lists; `*` matches any text
    #[arg(long = "app", value_name = "NAME")]
    apps: Vec<String>,

    #[command(flatten)]
    checkout: CheckoutFlags,

    #[command(flatten)]
    applications: AppFlags,

    #[command(flatten)]
    parameters: ParameterFlags,
}

/// What a command prints. Only a masked report needs the apps' twins, which cost a second search.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Prints {
    Objects,
    MaskedReport,
}

impl TargetFlags {
    /// The repository, and what in it is to be rendered.
    pub(crate) fn open(&self, typed: &DiskPath, prints: Prints) -> Result<(Checkout, Target)> {
        let checkout = self.checkout.open(typed)?;
        // An Application may be kept in another repository than the one that it deploys.
        let holder = match checkout.path_of(typed) {
            Err(_) if typed.is_file() => CheckoutFlags::default().open(typed)?,
            _ => checkout.clone(),
        };
        let path = holder.path_of(typed)?;
        let app = if typed.is_dir() { path.clone() } else { path.parent() };
        let parameters = self.parameters.resolve(&holder, &app)?;
        let (mut decrypted, mut twins) = (Redactor::default(), None);
        let input = if !self.apps.is_empty() {
            InputFile::Declarations(Vec::new())
        } else if typed.is_dir() {
            InputFile::App(Box::new(holder.request(app.clone(), parameters)))
        } else {
            let read = |host: &dyn Host| InputFile::read(host, &path, parameters.clone());
            let outcome = holder.with_host(read);
            decrypted = outcome.redactor;
            if prints == Prints::MaskedReport && !decrypted.is_empty() {
                twins = Some(match holder.with_stand_ins(read) {
                    Some(InputFile::Declarations(objects)) => objects,
                    _ => Vec::new(),
                });
            }
            outcome.result?
        };
        let mut declarations = match input {
            InputFile::App(request) => {
                return checkout.path_of(typed).map(|_| (checkout, Target::Request(request)));
            }
            InputFile::Declarations(objects) => objects,
        };
        // A file that is in no repository is meant for the one around the current folder.
        let is_loose = checkout.root().parent().is_none() && self.apps.is_empty();
        let mut checkout = if is_loose { self.checkout.open(".".as_ref())? } else { checkout };
        checkout.conceal(&decrypted);
        // A path from another root would look like one of this repository.
        let in_checkout = |file: &Path| match holder.root() == checkout.root() {
            true => Ok(file.clone()),
            false => Path::on_machine(&holder.on_disk(file).to_string_lossy()),
        };
        for object in &mut declarations {
            object.origin.file = in_checkout(&object.origin.file)?;
        }
        let (values, others) = self.parameters.split_values();
        let on_top = values.map(|values| {
            let request = holder.request(app.clone(), values.resolve(&holder, &app)?);
            holder.with_host(|host| Target::values_on_top(host, &request, in_checkout)).result
        });
        let defaults = others.resolve(&holder, &app)?;
        if let Some(name) = parameter_of_one_app(&defaults) {
            let error =
                error!("parameter {name} describes one app, so an Application must set it itself");
            return Err(error.with_hint("to try it out, render the app's folder"));
        }
        let settings = Box::new(self.applications.settings(&checkout, defaults)?);
        let apps = if self.apps.is_empty() {
            let mut apps = applications::declared_by(&checkout, &declarations, &settings)?;
            if let Some(twins) = twins {
                let twins = checkout.with_stand_ins(|host| {
                    Ok(twins.iter().flat_map(|it| App::declared_by(host, it, &settings)).collect())
                });
                App::note_twins(&mut apps, &twins.unwrap_or_else(Vec::new));
            }
            apps
        } else {
            self.named_apps(&mut checkout, typed, &settings, prints)?
        };
        Ok((checkout, Target::Apps { apps, settings, on_top: on_top.transpose()? }))
    }

    fn named_apps(
        &self,
        checkout: &mut Checkout,
        typed: &DiskPath,
        settings: &Settings,
        prints: Prints,
    ) -> Result<Vec<App>> {
        let top = checkout.path_of(typed)?;
        let index = app_flags::index(checkout, &top, settings)?;
        terminal::print_warnings(&index.warnings, None);
        let mut apps = applications::named(index.apps, &self.apps)?;
        if prints == Prints::MaskedReport && !checkout.concealed().is_empty() {
            let twins =
                checkout.with_stand_ins(|host| hydrant_argocd::discover(host, &top, settings));
            App::note_twins(&mut apps, &twins.unwrap_or_default().apps);
        }
        Ok(apps)
    }
}
