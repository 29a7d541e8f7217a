use std::mem::ManuallyDrop;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::Args;
use hydrant_diag::Result;
use hydrant_render::Request;

use crate::checkout::{Checkout, CheckoutFlags};
use crate::format::Format;
use crate::parameter_flags::ParameterFlags;
use crate::{out_dir, terminal};

const AFTER_HELP: &str = "\
Argo CD's variables, such as ARGOCD_APP_NAME and ARGOCD_APP_PARAMETERS, are read from the
environment. Flags add to them.

Exit codes: 0 rendered; 1 failed, with nothing on standard output; 2 wrong usage.

Examples:
  hydrant render charts/shop -n shop -f prod.yaml --set replicas=3
  hydrant render overlays/prod --out-dir hydrated/prod";

/// Print an app's Kubernetes objects
#[derive(Args)]
#[command(after_help = AFTER_HELP)]
pub(crate) struct Render {
    /// The app's folder
    #[arg(default_value = ".")]
    path: PathBuf,

    /// How to write the objects
    #[arg(short, long, value_enum, default_value_t, value_name = "FORMAT")]
    output: Format,

    /// Write a file for each object, and remove those that an earlier run wrote
    #[arg(long, value_name = "DIR")]
    out_dir: Option<PathBuf>,

    /// Render the whole app, and keep the objects that were first defined in this folder
    #[arg(long, value_name = "FOLDER")]
    only: Option<PathBuf>,

    /// Use no cached result. Only the sidecar keeps results, so every render here is fresh
    #[arg(long)]
    no_cache: bool,

    #[command(flatten)]
    checkout: CheckoutFlags,

    #[command(flatten)]
    parameters: ParameterFlags,
}

impl Render {
    pub(crate) fn run(self) -> Result<ExitCode> {
        let checkout = Checkout::around(&self.path, &self.checkout)?;
        let app = checkout.path_of(&self.path)?;
        let request = Request {
            parameters: self.parameters.resolve(&checkout, &app)?,
            only: self.only.map(|folder| checkout.path_in_app(&app, &folder)).transpose()?,
            app,
        };
        let outcome = checkout.with_host(|host| {
            // The process is about to end, which frees the objects faster.
            let rendered = ManuallyDrop::new(hydrant_render::render(host, &request)?);
            let documents = self.output.encode(&rendered.resources, host.limits())?;
            Ok((rendered, documents))
        });
        terminal::print_warnings(&outcome.warnings, outcome.result.as_ref().err());
        let (rendered, documents) = outcome.result?;
        match &self.out_dir {
            Some(folder) => {
                out_dir::check_is_no_source(&checkout, folder, &request, &rendered)?;
                out_dir::write(folder, &rendered.resources, &documents, self.output.extension())?;
            }
            None => terminal::print_data(self.output.stream(&documents))?,
        }
        Ok(ExitCode::SUCCESS)
    }
}
