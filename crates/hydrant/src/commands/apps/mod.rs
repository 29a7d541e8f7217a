//! `hydrant apps`: what a repository deploys.

mod listing;

use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Args, ValueEnum};
use hydrant_diag::Result;

use self::listing::Row;
use crate::app_flags::{self, AppFlags};
use crate::checkout::{Checkout, CheckoutFlags};
use crate::parameter_flags::SharedFlags;
use crate::terminal;

const AFTER_HELP: &str = "\
An app is an Application, one that an ApplicationSet or another app gives, or a folder that nothing
else uses. One that cannot be rendered is listed with the reason.

Exit codes: 0 listed; 1 the repository could not be read; 2 wrong usage.

Example:
  hydrant apps --clusters clusters.yaml --output json";

/// List the repository's apps
#[derive(Args)]
#[command(after_help = AFTER_HELP)]
pub(crate) struct Apps {
    /// The folder to search, or a file of Applications
    #[arg(default_value = ".")]
    path: PathBuf,

    /// How to write the list
    #[arg(short, long, value_enum, default_value_t, value_name = "FORMAT")]
    output: Output,

    #[command(flatten)]
    checkout: CheckoutFlags,

    #[command(flatten)]
    applications: AppFlags,

    #[command(flatten)]
    parameters: SharedFlags,
}

#[derive(Clone, Copy, Default, ValueEnum)]
enum Output {
    /// A table
    #[default]
    Text,
    /// A list with an object for each app
    Json,
}

impl Apps {
    pub(crate) fn run(self) -> Result<ExitCode> {
        let checkout = Checkout::around(&self.path, &self.checkout)?;
        let settings = self.applications.settings(&checkout, self.parameters.resolve()?)?;
        let inventory = app_flags::inventory(&checkout, &checkout.path_of(&self.path)?, &settings)?;
        terminal::print_warnings(&inventory.warnings, None);
        let rows: Vec<_> =
            inventory.apps.iter().map(|app| Row::of(app, &checkout, &settings)).collect();
        match self.output {
            Output::Text => terminal::print_styled(&listing::table(&rows))?,
            Output::Json => terminal::print_data([listing::json(&rows)?])?,
        }
        Ok(ExitCode::SUCCESS)
    }
}
