use std::process::ExitCode;

use clap::{Args, ValueEnum};
use hydrant_diag::Result;
use hydrant_system::{KCL_VERSION, install_kcl};

use crate::terminal::print_data;

/// Install an engine that is not built in
#[derive(Args)]
pub(crate) struct Install {
    engine: Engine,
}

#[derive(Clone, Copy, ValueEnum)]
enum Engine {
    /// KCL's own engine, through pip, into Hydrant's data folder or HYDRANT_KCL_ENGINE
    Kcl,
}

impl Install {
    pub(super) fn run(self) -> Result<ExitCode> {
        let Engine::Kcl = self.engine;
        let folder = install_kcl()?;
        print_data([format!("KCL {KCL_VERSION} is installed in {}\n", folder.display())])?;
        Ok(ExitCode::SUCCESS)
    }
}
