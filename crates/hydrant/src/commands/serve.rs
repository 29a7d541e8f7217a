use std::env;
use std::net::SocketAddr;
use std::num::NonZero;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Command, ExitCode};
use std::time::Duration;

use clap::Args;
use clap::builder::{BoolishValueParser, PossibleValuesParser, TypedValueParser};
use hydrant_argocd::Replaced;
use hydrant_diag::{Error, Result};
use hydrant_sidecar::{RepositorySource, Settings};

/// The allocator's defaults suit one short render. With them a server's many threads would keep
/// several times the memory that they use.
const FRUGAL_ALLOCATOR: [(&str, &str); 2] =
    [("MIMALLOC_ALLOW_THP", "0"), ("MIMALLOC_PURGE_DELAY", "0")];

/// Serve Argo CD as a plugin, beside its repo-server
#[derive(Args)]
pub(crate) struct Serve {
    #[command(flatten)]
    sockets: SocketFlags,

    /// What each Argo CD project may use. Without it, projects run no programs and share one key
    #[arg(long, value_name = "FILE", env = "HYDRANT_CONFIG")]
    config: Option<PathBuf>,

    /// Print the JSON Schema of the config file, and exit
    #[arg(long)]
    print_config_schema: bool,

    /// Also answer under this plugin's name, and behave as it did
    #[arg(
        long,
        value_name = "PLUGIN",
        env = "HYDRANT_REPLACE",
        value_delimiter = ',',
        value_parser = PossibleValuesParser::new(Replaced::NAMES).try_map(|name| name.parse::<Replaced>())
    )]
    replace: Vec<Replaced>,

    /// Claim the Fleets, kpt packages, helmfiles and KCL modules of apps that name no plugin
    #[arg(long, env = "HYDRANT_DISCOVER", value_parser = BoolishValueParser::new())]
    discover: bool,

    /// Where an app's files come from: the archive that Argo CD sends, or the sidecar's own git mirror
    #[arg(
        long,
        value_name = "SOURCE",
        env = "HYDRANT_REPOSITORY_SOURCE",
        default_value = "archive",
        value_parser = PossibleValuesParser::new(RepositorySource::NAMES).try_map(|name| name.parse::<RepositorySource>())
    )]
    repository_source: RepositorySource,

    /// Memory for all of Hydrant's processes [default: the container's limit, else 1 GiB]
    #[arg(long, value_name = "BYTES", env = "HYDRANT_MEMORY_BYTES")]
    memory_bytes: Option<u64>,

    /// Renders at a time [default: as many as processors and memory allow]
    #[arg(long, value_name = "COUNT", env = "HYDRANT_WORKERS")]
    workers: Option<NonZero<usize>>,

    /// Disk for the repositories in flight [default: half of the free space, at most 4 GiB]
    #[arg(long, value_name = "BYTES", env = "HYDRANT_SCRATCH_BYTES")]
    scratch_bytes: Option<NonZero<u64>>,

    /// Render every request afresh
    #[arg(long, env = "HYDRANT_NO_CACHE", value_parser = BoolishValueParser::new())]
    no_cache: bool,

    /// How long to keep a result that depends on the clock, randomness, Vault or AWS
    #[arg(long, value_name = "SECONDS", env = "HYDRANT_VOLATILE_SECONDS", default_value_t = 3600)]
    volatile_seconds: u32,

    /// Serve Prometheus metrics at /metrics on this address, such as 0.0.0.0:8085
    #[arg(long, value_name = "ADDRESS", env = "HYDRANT_METRICS_ADDRESS")]
    metrics_address: Option<SocketAddr>,

    /// How long requests in flight may go on after SIGTERM
    #[arg(long, value_name = "SECONDS", env = "HYDRANT_DRAIN_SECONDS", default_value_t = 25)]
    drain_seconds: u32,
}

#[derive(Args)]
pub(super) struct SocketFlags {
    /// Where the repo-server looks for plugins' sockets
    #[arg(
        long,
        value_name = "FOLDER",
        env = "ARGOCD_PLUGINSOCKFILEPATH",
        default_value = "/home/argocd/cmp-server/plugins"
    )]
    pub(super) socket_dir: PathBuf,
}

impl Serve {
    pub(super) fn run(self) -> Result<ExitCode> {
        if self.print_config_schema {
            return crate::terminal::print_data([hydrant_sidecar::CONFIG_SCHEMA])
                .map(|()| ExitCode::SUCCESS);
        }
        restart_with_frugal_allocator()?;
        let settings = Settings {
            socket_folder: self.sockets.socket_dir,
            config_file: self.config,
            replaced: self.replace,
            discovers: self.discover,
            repository_source: self.repository_source,
            memory_bytes: self.memory_bytes,
            workers: self.workers,
            scratch_bytes: self.scratch_bytes,
            caches: !self.no_cache,
            volatile_lifetime: Duration::from_secs(self.volatile_seconds.into()),
            metrics_address: self.metrics_address,
            drain_time: Duration::from_secs(self.drain_seconds.into()),
        };
        hydrant_sidecar::serve(&settings).map(ExitCode::from)
    }
}

/// The allocator reads its settings before `main`, so this process becomes a new one that has them.
/// It returns where they are all set already.
fn restart_with_frugal_allocator() -> Result<()> {
    let unset: Vec<_> =
        FRUGAL_ALLOCATOR.into_iter().filter(|(name, _)| env::var_os(name).is_none()).collect();
    if unset.is_empty() {
        return Ok(());
    }
    let cause = match env::current_exe() {
        Ok(program) => Command::new(program).args(env::args_os().skip(1)).envs(unset).exec(),
        Err(cause) => cause,
    };
    Err(Error::unavailable(format!("cannot start the server: {cause}")))
}
