//! Links a release build so that it starts quickly, since starting is most of a small render.

use std::fmt::Write;
use std::path::Path;
use std::{env, fs, io};

const HOT_FUNCTIONS: &str = "hot-functions.txt";

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed={HOT_FUNCTIONS}");
    let variable = |name| env::var(name).unwrap_or_default();
    // GNU ld and LLD take what follows, and a linker that the user chose may not.
    let has_own_linker = !variable("RUSTC_LINKER").is_empty()
        || variable("CARGO_ENCODED_RUSTFLAGS").contains("link");
    if variable("PROFILE") != "release"
        || !variable("TARGET").ends_with("-linux-gnu")
        || has_own_linker
    {
        return Ok(());
    }

    // With the unwinder inside the program, the loader opens one library less.
    println!("cargo::rustc-link-lib=static:+whole-archive,-bundle=gcc_eh");

    // The kernel maps code 64 KiB at a time, so functions that lie together cost fewer page faults.
    let mut sections = String::new();
    for name in fs::read_to_string(HOT_FUNCTIONS)?.lines().filter(|line| !line.starts_with('#')) {
        _ = writeln!(sections, "*(.text.{name}17h* .text.unlikely.{name}17h*)");
    }
    let script = Path::new(&variable("OUT_DIR")).join("hot-functions.ld");
    fs::write(
        &script,
        format!("SECTIONS {{ .text.hot : {{\n{sections}}} }} INSERT BEFORE .text;\n"),
    )?;
    println!("cargo::rustc-link-arg-bins=-T{}", script.display());
    Ok(())
}
