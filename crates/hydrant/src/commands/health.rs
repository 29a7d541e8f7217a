use std::process::ExitCode;
use std::time::Duration;

use clap::Args;
use hydrant_diag::Result;

use super::serve::SocketFlags;

const PATIENCE: Duration = Duration::from_secs(5);

/// Exit 0 if `hydrant serve` answers on its socket, for a container's probes
#[derive(Args)]
pub(crate) struct Health {
    #[command(flatten)]
    sockets: SocketFlags,
}

impl Health {
    pub(super) fn run(self) -> Result<ExitCode> {
        hydrant_sidecar::check_health(&self.sockets.socket_dir, PATIENCE)
            .map(|()| ExitCode::SUCCESS)
    }
}
