use std::path::{Path, PathBuf};
use std::process::Command;

use hydrant_testkit::{QUIET_TOOLS, search_path, stdout_of, write_files};
use serde_json::Value;
use tempfile::TempDir;

/// The project's own checkout.
pub(crate) fn project() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").canonicalize().unwrap()
}

/// A repository in a scratch folder, with an empty home beside it.
pub(crate) struct Repo {
    scratch: TempDir,
}

impl Repo {
    pub(crate) fn with(files: &[(&str, &str)]) -> Self {
        let repo = Self { scratch: tempfile::tempdir().unwrap() };
        std::fs::create_dir_all(repo.path(".git")).unwrap();
        repo.write(files);
        repo
    }

    pub(crate) fn path(&self, inside: &str) -> PathBuf {
        self.scratch.path().join("repo").join(inside)
    }

    pub(crate) fn write(&self, files: &[(&str, &str)]) {
        write_files(&self.path(""), files);
    }

    /// `hydrant` in the repository's root, offline, and with none of this machine's settings.
    pub(crate) fn hydrant(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_hydrant"));
        command.args(arguments).current_dir(self.path("")).env_clear().envs(QUIET_TOOLS);
        command.env("PATH", search_path()).env("HOME", self.scratch.path().join("home"));
        command.env("HYDRANT_OFFLINE", "1");
        command
    }

    /// Like [`Self::hydrant`], for a test that has servers of its own.
    pub(crate) fn online(&self, arguments: &[&str]) -> Command {
        let mut command = self.hydrant(arguments);
        command.env_remove("HYDRANT_OFFLINE");
        command
    }

    /// The objects of `hydrant render`, which must succeed.
    pub(crate) fn render(&self, arguments: &[&str]) -> Vec<Value> {
        objects_of(self.hydrant(&["render"]).args(arguments))
    }

    /// The message of `hydrant render`, which must fail cleanly.
    pub(crate) fn refusal(&self, arguments: &[&str]) -> String {
        failure_of(self.hydrant(&["render"]).args(arguments), 1)
    }
}

pub(crate) fn objects_of(render: &mut Command) -> Vec<Value> {
    let lines = stdout_of(render.args(["--output", "jsonl"]));
    lines.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

/// The message of `command`, which must exit with `code` and print nothing else.
pub(crate) fn failure_of(command: &mut Command, code: i32) -> String {
    let output = command.output().unwrap();
    let message = String::from_utf8_lossy(&output.stderr).into_owned();
    assert_eq!(output.status.code(), Some(code), "{message}");
    assert_eq!(String::from_utf8_lossy(&output.stdout), "");
    message
}

pub(crate) fn names(objects: &[Value]) -> Vec<&str> {
    objects.iter().map(|object| object["metadata"]["name"].as_str().unwrap()).collect()
}

pub(crate) fn config_map(name: &str) -> String {
    format!("apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: {name}\n")
}
