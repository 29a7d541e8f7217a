use std::process::ExitCode;

use clap::{Args, CommandFactory};
use clap_complete::Shell;
use hydrant_diag::Result;

use super::Cli;
use crate::terminal;

/// Print the completion script for a shell
#[derive(Args)]
#[command(after_help = "Example:\n  source <(hydrant completions bash)")]
pub(crate) struct Completions {
    shell: Shell,
}

impl Completions {
    pub(crate) fn run(self) -> Result<ExitCode> {
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut Cli::command(), "hydrant", &mut script);
        terminal::print_data([script])?;
        Ok(ExitCode::SUCCESS)
    }
}
