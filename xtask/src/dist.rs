//! The archive of a release.

use std::env::consts::{ARCH, OS};
use std::fs;
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Result, ensure};
use pico_args::Arguments;

use crate::{build_release, licences, project, succeed, target_folder};

const COMPLETIONS: [(&str, &str); 3] =
    [("bash", "hydrant.bash"), ("fish", "hydrant.fish"), ("zsh", "_hydrant")];

pub(crate) fn run(mut arguments: Arguments) -> Result<()> {
    let given: Option<PathBuf> = arguments.opt_value_from_str("--hydrant")?;
    let rest = arguments.finish();
    ensure!(rest.is_empty(), "dist does not take {rest:?}");
    let notices = licences::notices()?;
    let binary = given.map_or_else(build_release, Ok)?;

    let name = format!("hydrant-{}-{OS}-{ARCH}", env!("CARGO_PKG_VERSION"));
    let staging = tempfile::tempdir()?;
    let folder = staging.path().join(&name);
    fs::create_dir_all(folder.join("completions"))?;
    fs::copy(&binary, folder.join("hydrant"))?;
    fs::write(folder.join("THIRD-PARTY-LICENSES"), notices)?;
    // The README links to the docs, and they to the rest.
    let sources = ["LICENSE", "README.md", "docs", "deploy", "examples"];
    succeed(Command::new("cp").arg("-R").args(sources).arg(&folder).current_dir(project()))?;
    for (shell, file) in COMPLETIONS {
        let script = fs::File::create(folder.join("completions").join(file))?;
        succeed(Command::new(&binary).args(["completions", shell]).stdout(script))?;
    }
    succeed(Command::new(&binary).arg("manual").arg(folder.join("man/man1")))?;

    let dist = target_folder().join("dist");
    fs::create_dir_all(&dist)?;
    let archive = dist.join(format!("{name}.tar.gz"));
    succeed(Command::new("tar").arg("-czf").arg(&archive).arg(name).current_dir(&staging))?;
    println!("{}", archive.display());
    Ok(())
}
