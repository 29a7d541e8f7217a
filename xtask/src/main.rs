//! The project's chores: `cargo xtask COMMAND`.

#![expect(clippy::print_stdout, clippy::print_stderr, reason = "it talks to a developer")]

mod bench;
mod dist;
mod hot_functions;
#[cfg(test)]
mod invariants;
mod licences;
mod schemas;
mod test;
mod tools;

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, bail, ensure};
use pico_args::Arguments;

const USAGE: &str = "\
usage: cargo xtask COMMAND

  test [CARGO-TEST-ARGUMENT]...   install the reference tools, and run every test
  tools                           install the reference tools, and print their folder
  bench [SCENARIO | FOLDER]...    measure Hydrant beside the real tools; see bench --help
  dist [--hydrant BINARY]         build the archive of a release
  hot-functions [FOLDER]...       list the functions that a render runs, for the linker; needs Valgrind
  licences                        check and print the licences of the crates in the program
  schemas                         make the built-in Kubernetes schemas from the kube-apiserver on PATH";

fn main() -> Result<()> {
    let mut arguments = Arguments::from_env();
    match arguments.subcommand()?.as_deref() {
        Some("test") => test::run(&arguments.finish()),
        Some("tools") => tools::install().map(|folder| println!("{}", folder.display())),
        Some("bench") => bench::run(arguments),
        Some("dist") => dist::run(arguments),
        Some("hot-functions") => hot_functions::run(arguments),
        Some("licences") => licences::notices().map(|page| print!("{page}")),
        Some("schemas") => schemas::run(),
        _ => bail!("{USAGE}"),
    }
}

fn project() -> &'static Path {
    let own = Path::new(env!("CARGO_MANIFEST_DIR"));
    own.parent().unwrap_or(own)
}

fn target_folder() -> PathBuf {
    project().join(std::env::var_os("CARGO_TARGET_DIR").unwrap_or_else(|| "target".into()))
}

/// Without the variables that `cargo run` set for us: build scripts that watch them would rerun.
fn cargo() -> Command {
    let mut command = Command::new(env!("CARGO"));
    for (name, _) in std::env::vars_os() {
        let is_ours = |prefix| name.to_string_lossy().starts_with(prefix);
        if is_ours("CARGO_PKG_") || is_ours("CARGO_MANIFEST_") {
            command.env_remove(&name);
        }
    }
    command.current_dir(project());
    command
}

fn build_release() -> Result<PathBuf> {
    succeed(cargo().args(["build", "--locked", "--release", "--package", "hydrant"]))?;
    Ok(target_folder().join("release/hydrant"))
}

fn succeed(command: &mut Command) -> Result<()> {
    let program = command.get_program().to_string_lossy().into_owned();
    let status = command.status().with_context(|| format!("cannot run {program}"))?;
    ensure!(status.success(), "{program} failed: {status}");
    Ok(())
}
