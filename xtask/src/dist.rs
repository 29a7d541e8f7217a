//! The archive of a release.

use std::env::consts::{ARCH, OS};
use std::fs;
use std::process::Command;

use anyhow::Result;

use crate::{build_release, project, succeed, target_folder};

const COMPLETIONS: [(&str, &str); 3] =
    [("bash", "hydrant.bash"), ("fish", "hydrant.fish"), ("zsh", "_hydrant")];

pub(crate) fn run() -> Result<()> {
    let binary = build_release()?;
    let name = format!("hydrant-{}-{OS}-{ARCH}", env!("CARGO_PKG_VERSION"));
    let staging = tempfile::tempdir()?;
    let folder = staging.path().join(&name);
    fs::create_dir_all(folder.join("completions"))?;
    fs::copy(&binary, folder.join("hydrant"))?;
    for file in ["LICENSE", "README.md"] {
        fs::copy(project().join(file), folder.join(file))?;
    }
    for (shell, file) in COMPLETIONS {
        let script = fs::File::create(folder.join("completions").join(file))?;
        succeed(Command::new(&binary).args(["completions", shell]).stdout(script))?;
    }

    let dist = target_folder().join("dist");
    fs::create_dir_all(&dist)?;
    let archive = dist.join(format!("{name}.tar.gz"));
    succeed(Command::new("tar").arg("-czf").arg(&archive).arg(name).current_dir(&staging))?;
    println!("{}", archive.display());
    Ok(())
}
