//! What Hydrant adds to the time of the KCL engine that it hosts.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result};

use super::measure::{once, side_by_side};
use super::{Bench, apps};
use crate::{succeed, tools};

const PACKAGES: usize = 20;
const FILES_IN_PACKAGE: usize = 25;
const FIELDS: usize = 12;

/// The least that can host the engine. Arguments: its library, the app and the dependency.
const ENGINE_ALONE: &str = r#"
import posix, sys
from importlib.machinery import ExtensionFileLoader, ModuleSpec
def field(number: int, value: bytes) -> bytes:
    return bytes([number << 3 | 2, len(value) & 127 | 128, len(value) >> 7]) + value
library, app, dependency = sys.argv[1:]
loader = ExtensionFileLoader("_kcl_lib", library)
engine = loader.create_module(ModuleSpec("_kcl_lib", loader, origin=library))
loader.exec_module(engine)
package = field(1, b"models") + field(2, dependency.encode())
answer = engine.call(b"KclService.ExecProgram", field(1, app.encode()) + field(2, app.encode()) + field(13, package))
assert b"kind: Model" in answer, answer
posix.write(1, answer)
posix._exit(0)
"#;

pub(super) fn run(bench: &Bench) -> Result<()> {
    let engine = tools::install_kcl(&bench.hydrant)?;
    let mut files = fs::read_dir(engine.join("kcl_lib"))?.flatten().map(|entry| entry.path());
    let library = files.find(|file| file.extension().is_some_and(|extension| extension == "so"));
    let library = library.context("the engine has no library")?;

    let scratch = tempfile::tempdir()?;
    let (app, models) = (scratch.path().join("app"), scratch.path().join("models"));
    write_modules(&app, &models)?;
    for words in
        ["init -q", "add .", "-c user.name=Bench -c user.email=bench@example.com commit -qm Models"]
    {
        succeed(Command::new("git").args(words.split(' ')).current_dir(&models))?;
    }
    let mut alone = bench.command("python", &app);
    alone
        .env("PATH", &engine)
        .args(["-I", "-S", "-B", "-c", ENGINE_ALONE])
        .args([&library, &app, &models]);

    let from_git = format!("git = 'file://{}'", models.display());
    for (title, source) in [
        ("KCL, dependency in the store", &*from_git),
        ("KCL, dependency by path", "path = '../models'"),
    ] {
        fs::write(
            app.join("kcl.mod"),
            format!("[package]\nname = 'app'\n[dependencies]\nmodels = {{ {source} }}\n"),
        )?;
        let mut hydrant = apps::hydrant(bench, &app);
        hydrant
            .env("HYDRANT_KCL_ENGINE", &engine)
            .env("HYDRANT_CACHE_DIR", scratch.path().join("cache"));
        once(hydrant.env("HYDRANT_OFFLINE", "0"))?;
        let [ours, theirs] =
            side_by_side(bench, title, hydrant.env("HYDRANT_OFFLINE", "1"), &mut alone)?;
        println!("  Hydrant adds {:.0}% of CPU\n", (ours.cpu_ms / theirs.cpu_ms - 1.0) * 100.0);
    }
    Ok(())
}

/// A dependency shaped like the Kubernetes models, and an app that imports all of it.
fn write_modules(app: &Path, models: &Path) -> Result<()> {
    let fields: String = (0..FIELDS).map(|field| format!("    field{field}?: str\n")).collect();
    let text =
        "    What this schema stands for, and what each of its fields means.\n".repeat(FIELDS);
    let (mut imports, mut items) = (String::new(), String::new());
    for package in 0..PACKAGES {
        let folder = models.join(format!("group{package}"));
        fs::create_dir_all(&folder)?;
        for file in 0..FILES_IN_PACKAGE {
            let head = "    apiVersion: str = \"example.com/v1\"\n    kind: str = \"Model\"\n    metadata: {str:str}\n";
            let code = format!("schema Model{file}:\n    \"\"\"\n{text}    \"\"\"\n{head}{fields}");
            fs::write(folder.join(format!("model{file}.k")), code)?;
        }
        imports += &format!("import models.group{package}\n");
        items += &format!("    group{package}.Model0 {{metadata.name = \"model-{package}\"}}\n");
    }
    fs::write(models.join("kcl.mod"), "[package]\nname = 'models'\n")?;
    fs::create_dir_all(app)?;
    Ok(fs::write(app.join("main.k"), format!("{imports}items = [\n{items}]\n"))?)
}
