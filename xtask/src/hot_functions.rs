//! The list of functions that a render runs, which the program's `build.rs` has linked together.

use std::collections::BTreeSet;
use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Result, ensure};
use pico_args::Arguments;

use crate::{build_release, project, succeed};

const LIST: &str = "crates/hydrant/hot-functions.txt";
const EXAMPLES: [&str; 3] = [
    "examples/kustomize/overlays/staging",
    "examples/kustomize/overlays/production",
    "examples/helm",
];

pub(crate) fn run(mut arguments: Arguments) -> Result<()> {
    let given: Option<PathBuf> = arguments.opt_value_from_str("--hydrant")?;
    let binary = given.map_or_else(build_release, Ok)?.canonicalize()?;
    let others = arguments.finish().into_iter().map(PathBuf::from);
    let scratch = tempfile::tempdir()?;
    let [helm, kustomize] = ["helm", "kustomize"].map(|name| scratch.path().join(name));
    symlink(&binary, &helm)?;
    symlink(&binary, &kustomize)?;

    let (mut list, mut listed) =
        ("# `cargo xtask hot-functions` writes this.\n".to_owned(), BTreeSet::new());
    for app in EXAMPLES.iter().map(|example| project().join(example)).chain(others) {
        ensure!(app.is_dir(), "{} is not a folder", app.display());
        let drop_in: (&Path, &[&str]) = match app.join("Chart.yaml").exists() {
            true => (&helm, &["template", ".", "--namespace=default", "--include-crds"]),
            false => (&kustomize, &["build"]),
        };
        for (program, words) in [(&*binary, &["render"][..]), drop_in] {
            // The functions that each app adds lie together, so a small app maps only the first ones.
            for name in functions_run(program, words, &app, scratch.path())? {
                if listed.insert(name.clone()) {
                    list.extend([&name, "\n"]);
                }
            }
        }
    }
    Ok(fs::write(project().join(LIST), list)?)
}

fn functions_run(
    program: &Path,
    words: &[&str],
    app: &Path,
    scratch: &Path,
) -> Result<BTreeSet<String>> {
    let profile = scratch.join("profile");
    let mut valgrind = Command::new("valgrind");
    valgrind.args(["--quiet", "--tool=callgrind", "--demangle=no", "--compress-strings=no"]);
    valgrind.arg(format!("--callgrind-out-file={}", profile.display())).arg(program).args(words);
    valgrind.env("HYDRANT_OFFLINE", "1").env("HYDRANT_CACHE_DIR", scratch);
    succeed(valgrind.current_dir(app).stdout(Stdio::null()))?;

    let profile = fs::read_to_string(profile)?;
    let symbols = profile.lines().filter_map(|line| line.strip_prefix("fn="));
    // The standard library and mimalloc have other symbols, and are small enough to stay as they are.
    let own = symbols.filter(|symbol| symbol.starts_with("_ZN"));
    // Valgrind and LLVM add suffixes after the `E` that ends a symbol.
    let names: BTreeSet<_> = own.filter_map(|it| Some(it[..=it.rfind('E')?].to_owned())).collect();
    ensure!(!names.is_empty(), "{} has no symbols of Rust's", program.display());
    Ok(names)
}
