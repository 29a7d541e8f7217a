//! A place where a tool may change the app's files, and the repository's stay as they are.

use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::{fs, io};

use hydrant_diag::{Error, Result};
use tempfile::TempDir;

use crate::App;

/// The app's folder is a copy. The rest of the repository is there by links, for `../base`.
pub(crate) struct Scratch {
    folder: TempDir,
    app: PathBuf,
}

impl Scratch {
    pub(crate) fn copy_of(app: &App<'_>) -> Result<Self> {
        Self::copying(app, app.folder.as_str())
    }

    /// For a tool that also writes around the app: `copied` is a folder that holds it.
    pub(crate) fn copying(app: &App<'_>, copied: &str) -> Result<Self> {
        let make = || {
            let folder = tempfile::tempdir()?;
            let (mut real, mut shadow) = (app.root.to_owned(), folder.path().join("repository"));
            for name in copied.split_terminator('/') {
                link_all_but(name, &real, &shadow)?;
                real.push(name);
                shadow.push(name);
            }
            copy(&real, &shadow)?;
            let app = folder.path().join("repository").join(app.folder.as_str());
            Ok(Self { folder, app })
        };
        make().map_err(|cause: io::Error| {
            Error::unavailable(format!("cannot copy {}: {cause}", app.folder))
        })
    }

    pub(crate) fn app(&self) -> &Path {
        &self.app
    }

    /// For the tool's own files.
    pub(crate) fn spare(&self) -> &Path {
        self.folder.path()
    }
}

fn link_all_but(name: &str, real: &Path, shadow: &Path) -> io::Result<()> {
    fs::create_dir_all(shadow)?;
    for entry in fs::read_dir(real)? {
        let entry = entry?;
        if entry.file_name() != name {
            symlink(entry.path(), shadow.join(entry.file_name()))?;
        }
    }
    Ok(())
}

fn copy(from: &Path, to: &Path) -> io::Result<()> {
    fs::create_dir_all(to)?;
    for entry in fs::read_dir(from)? {
        let entry = entry?;
        let (file_type, target) = (entry.file_type()?, to.join(entry.file_name()));
        if file_type.is_symlink() {
            symlink(fs::read_link(entry.path())?, target)?;
        } else if file_type.is_file() {
            fs::copy(entry.path(), target)?;
        } else if file_type.is_dir() && entry.file_name() != ".git" {
            copy(&entry.path(), &target)?;
        }
    }
    Ok(())
}
