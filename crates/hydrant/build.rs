//! Links a release build so that it starts quickly, since starting is most of a small render.

use std::collections::BTreeSet;
use std::fmt::Write;
use std::path::Path;
use std::{env, fs, io};

const HOT_FUNCTIONS: &str = "hot-functions.txt";

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed={HOT_FUNCTIONS}");
    let variable = |name| env::var(name).unwrap_or_default();
    // GNU ld and LLD take what follows, and a linker that the user chose may not.
    let flags = variable("CARGO_ENCODED_RUSTFLAGS");
    let has_own_linker = !variable("RUSTC_LINKER").is_empty()
        || ["linker", "fuse-ld", "ld-path"].iter().any(|option| flags.contains(option));
    if variable("PROFILE") != "release"
        || !variable("TARGET").ends_with("-linux-gnu")
        || has_own_linker
    {
        return Ok(());
    }

    // With the unwinder inside the program, the loader opens one library less.
    println!("cargo::rustc-link-lib=static:+whole-archive,-bundle=gcc_eh");

    // The kernel maps code 64 KiB at a time, so functions that lie together cost fewer page faults.
    let list = fs::read_to_string(HOT_FUNCTIONS)?;
    let symbols: Vec<_> = list.lines().filter(|line| !line.starts_with('#')).collect();
    // Another compiler or dependency changes a symbol's hash. All instances of its name then serve.
    let mut seen = BTreeSet::new();
    let names = symbols.iter().filter_map(|symbol| Some(symbol.rsplit_once("17h")?.0));
    let any_hash = names.filter(|name| seen.insert(*name)).map(|name| format!("{name}17h"));
    let mut sections = String::new();
    for prefix in symbols.iter().map(ToString::to_string).chain(any_hash) {
        _ = writeln!(sections, "*(.text.{prefix}* .text.unlikely.{prefix}*)");
    }
    let script = Path::new(&variable("OUT_DIR")).join("hot-functions.ld");
    fs::write(
        &script,
        format!("SECTIONS {{ .text.hot : {{\n{sections}}} }} INSERT BEFORE .text;\n"),
    )?;
    println!("cargo::rustc-link-arg-bins=-T{}", script.display());
    Ok(())
}
