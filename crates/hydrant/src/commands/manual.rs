use std::fs;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Args, CommandFactory};
use hydrant_diag::{Error, Result};

use super::Cli;

/// Write a manual page for each command into a folder
#[derive(Args)]
#[command(after_help = "Example:\n  hydrant manual ~/.local/share/man/man1")]
pub(crate) struct Manual {
    folder: PathBuf,
}

impl Manual {
    pub(crate) fn run(self) -> Result<ExitCode> {
        fs::create_dir_all(&self.folder)
            .and_then(|()| clap_mangen::generate_to(Cli::command(), &self.folder))
            .map_err(|cause| {
                Error::unavailable(cause.to_string()).in_file(self.folder.display())
            })?;
        Ok(ExitCode::SUCCESS)
    }
}
