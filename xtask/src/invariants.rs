//! The invariants of docs/architecture.md that clippy cannot see.

use std::fs;
use std::path::{Path, PathBuf};

use crate::{cargo, project};

/// A crate may depend on those of its own layer and of the layers before it.
const LAYERS: [&str; 3] = ["core", "engines", "services"];

/// Crates whose whole purpose is I/O or asynchrony.
const IMPURE: [&str; 6] = ["tokio", "mio", "hyper", "ureq", "tempfile", "rustix"];

fn crates_of(layer: &str) -> Vec<PathBuf> {
    let entries = fs::read_dir(project().join("crates").join(layer)).unwrap();
    entries.map(|entry| entry.unwrap().path()).filter(|path| path.is_dir()).collect()
}

fn package_name(folder: &Path) -> String {
    format!("hydrant-{}", folder.file_name().unwrap().to_string_lossy())
}

#[test]
fn pure_layers_depend_on_nothing_above_them() {
    for (place, layer) in LAYERS[..2].iter().enumerate() {
        let mut tree = cargo();
        tree.args(["tree", "--locked", "--edges", "normal,no-proc-macro", "--prefix", "none"]);
        tree.args(
            crates_of(layer).iter().map(|folder| format!("--package={}", package_name(folder))),
        );
        let output = tree.output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));

        let above = LAYERS[place + 1..].iter().flat_map(|layer| crates_of(layer));
        let forbidden: Vec<_> =
            above.map(|folder| package_name(&folder)).chain(IMPURE.map(String::from)).collect();
        for line in String::from_utf8(output.stdout).unwrap().lines() {
            let name = line.split(' ').next().unwrap();
            assert!(!forbidden.iter().any(|one| one == name), "{layer} depends on {name}");
        }
    }
}

#[test]
fn every_crate_is_internal_and_linted() {
    for folder in LAYERS.into_iter().flat_map(crates_of) {
        let manifest = fs::read_to_string(folder.join("Cargo.toml")).unwrap();
        for line in ["Internal to Hydrant", "publish.workspace = true", "[lints]\nworkspace = true"]
        {
            assert!(manifest.contains(line), "{} lacks {line:?}", folder.display());
        }
    }
}

#[test]
fn only_the_sandbox_allows_unsafe_code() {
    let mut pending = vec![project().join("crates")];
    while let Some(path) = pending.pop() {
        if path.is_dir() && !path.ends_with("services/sandbox") {
            pending.extend(fs::read_dir(path).unwrap().map(|entry| entry.unwrap().path()));
        } else if path.extension().is_some_and(|extension| extension == "rs") {
            // An oracle in a test is not part of the program.
            let is_test = path.components().any(|name| name.as_os_str() == "tests");
            let allows = fs::read_to_string(&path).unwrap().contains("unsafe_code");
            assert!(is_test || !allows || path.ends_with("allocator.rs"), "{}", path.display());
        }
    }
}
