use std::cell::OnceCell;
use std::mem::ManuallyDrop;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::Args;
use hydrant_argocd::App;
use hydrant_checkout::Checkout;
use hydrant_compare::printable;
use hydrant_diag::{Result, bail, error};
use hydrant_explain::{Selection, Target};
use hydrant_host::{Host, HostOverride};
use hydrant_krm::Resource;
use hydrant_provenance::Tracker;
use hydrant_render::{Request, SchemaForm};
use hydrant_yaml::Node;

use crate::debugging::SecretsFlag;
use crate::format::Format;
use crate::target_flags::{Prints, TargetFlags};
use crate::{applications, out_dir, terminal};

const AFTER_HELP: &str = "\
Argo CD's variables, such as ARGOCD_APP_NAME and ARGOCD_APP_PARAMETERS, are read from the
environment. Flags add to them.

Exit codes: 0 rendered; 1 failed, with nothing on standard output; 2 wrong usage.

Examples:
  hydrant render charts/shop -n shop -f prod.yaml --set replicas=3
  hydrant render overlays/prod --out-dir hydrated/prod
  hydrant render argocd/shop.yaml --kube-version 1.34.0
  hydrant render --app 'shop-*'
  hydrant render --app shop --set replicas=3 --select 'Deployment/*'";

/// Print an app's Kubernetes objects
#[derive(Args)]
#[command(after_help = AFTER_HELP)]
#[command(mut_arg("show_secrets", |flag| flag.requires("debug").help("With --debug, show decrypted values in that output")))]
pub(crate) struct Render {
    /// The app's folder, a file of Applications or of manifests, or a packaged chart
    #[arg(default_value = ".")]
    path: PathBuf,

    /// How to write the objects
    #[arg(short, long, value_enum, default_value_t, value_name = "FORMAT")]
    output: Format,

    /// Write a file for each object, and remove those that an earlier run wrote
    #[arg(long, value_name = "DIR")]
    out_dir: Option<PathBuf>,

    /// Render the whole app, and keep the objects that come from this folder
    #[arg(long, value_name = "FOLDER", conflicts_with = "apps")]
    only: Option<PathBuf>,

    /// Keep the objects of this template, such as templates/service.yaml; `*` matches any text
    #[arg(short, long, value_name = "TEMPLATE", conflicts_with = "out_dir")]
    show_only: Vec<String>,

    /// Keep the objects that match KIND/NAME or KIND/NAMESPACE/NAME; `*` matches any text
    #[arg(long, value_name = "KIND/NAME", conflicts_with = "out_dir")]
    select: Vec<String>,

    /// If a template's output is not valid YAML, print it on standard error
    #[arg(long)]
    debug: bool,

    #[command(flatten)]
    secrets: SecretsFlag,

    /// Reuse no earlier result. This is also the default: only `hydrant serve` keeps results
    #[arg(long = "no-cache")]
    _no_cache: bool,

    #[command(flatten)]
    target: TargetFlags,
}

impl Render {
    pub(crate) fn run(self) -> Result<ExitCode> {
        let prints = if self.debug { Prints::MaskedReport } else { Prints::Objects };
        let (checkout, mut target) = self.target.open(&self.path, prints)?;
        match (&mut target, &self.only) {
            (Target::Request(request), Some(folder)) => {
                request.only = Some(checkout.path_in_app(&request.app, folder)?);
            }
            (_, Some(_)) => bail!("--only needs an app's folder, not an Application"),
            (_, None) => {}
        }
        let rendered = match &target {
            Target::Request(request) => self.render_request(&checkout, request),
            Target::Apps { apps, settings, on_top } => {
                self.render_apps(&checkout, apps, |host, app| {
                    let render = |host: &dyn Host| {
                        Target::render_app(host, app, settings, on_top.as_deref())
                    };
                    Ok(self.tracking_if_needed(host, render)?.resources)
                })
            }
        };
        if rendered.is_err() && self.debug {
            self.print_invalid_output(&checkout, &target);
        }
        rendered.map(|()| ExitCode::SUCCESS)
    }

    fn render_apps(
        &self,
        checkout: &Checkout,
        apps: &[App],
        render: impl Fn(&dyn Host, &App) -> Result<Vec<Resource>> + Sync,
    ) -> Result<()> {
        let (resources, redactor) = applications::render_all(checkout, apps, render)?;
        let mut resources = ManuallyDrop::new(resources);
        let documents = (self.selection().apply(&mut resources))
            .and_then(|()| self.output.encode(&resources, checkout.limits()))
            .map_err(|error| redactor.error(error))?;
        let Some(folder) = &self.out_dir else {
            return terminal::print_data(self.output.stream(&documents));
        };
        out_dir::check_is_outside(checkout, folder, apps)?;
        out_dir::write(folder, &resources, &documents, self.output.extension())
    }

    fn render_request(&self, checkout: &Checkout, request: &Request) -> Result<()> {
        let outcome = checkout.with_host(|host| {
            let schemas = match self.output {
                Format::Jsonl => SchemaForm::Json,
                // The files of `--out-dir` are committed, so they keep one layout.
                Format::Yaml if self.out_dir.is_none() => SchemaForm::Yaml,
                _ => SchemaForm::Tree,
            };
            let render = |host: &dyn Host| hydrant_render::render_to_print(host, request, schemas);
            // The process is about to end, which frees the objects faster.
            let mut rendered = ManuallyDrop::new(self.tracking_if_needed(host, render)?);
            self.selection().apply(&mut rendered.resources)?;
            let documents = self.output.encode(&rendered.resources, host.limits())?;
            Ok((rendered, documents))
        });
        terminal::print_warnings(&outcome.warnings, outcome.result.as_ref().err());
        let (rendered, documents) = outcome.result?;
        match &self.out_dir {
            Some(folder) => {
                out_dir::check_is_no_source(checkout, folder, request, &rendered)?;
                out_dir::write(folder, &rendered.resources, &documents, self.output.extension())?;
            }
            None => terminal::print_data(self.output.stream(&documents))?,
        }
        Ok(())
    }

    fn selection(&self) -> Selection<'_> {
        Selection { objects: &self.select, templates: &self.show_only }
    }

    /// Only a tracked render knows a template by its name in the chart.
    fn tracking_if_needed<T>(&self, host: &dyn Host, render: impl FnOnce(&dyn Host) -> T) -> T {
        if self.show_only.is_empty() {
            return render(host);
        }
        render(&HostOverride::new(host).with_tracker(&Tracker::default()))
    }

    /// Renders again, and prints nothing if the failure has another cause.
    fn print_invalid_output(&self, checkout: &Checkout, target: &Target) {
        let file = OnceCell::<String>::new();
        let lines = self.secrets.render_masked(checkout, target, |host, target| {
            let found = target.invalid_output(host, file.get().map(String::as_str));
            let (name, lines) = found.ok_or_else(|| error!("no output is at fault"))?;
            file.get_or_init(|| name);
            Ok(lines)
        });
        let (Some(file), Ok(lines)) = (file.get(), lines) else { return };
        let mut text = format!("The output of {}:\n", printable(file));
        for (number, line) in (1..).zip(&lines) {
            let line: String = line.items().iter().filter_map(Node::text).collect();
            text += &format!("{number:>4} | {}\n", printable(&line));
        }
        terminal::print_aside(&text);
    }
}
