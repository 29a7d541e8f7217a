//! `kpt fn render`, printing its result so that no file changes.

use hydrant_diag::{Error, Limit, Result};
use hydrant_host::{Kind, Path};
use hydrant_render::{Parameters, Plan};

use crate::{Answer, App, Arguments};

/// Words of kpt's that say that it could not run a function, and nothing of the package.
const OBSTACLES: &[(&str, &str)] = &[
    ("must be running to use this command", "kpt needs a container engine to run this package"),
    ("must run with `--allow-exec`", "kpt needs --allow-exec to run this package"),
    ("executable file not found", "kpt cannot find a program of this package"),
    ("No such image", "kpt would have to pull an image"),
];

pub(crate) fn render(app: &App<'_>) -> Result<Answer> {
    refuse_composition(app, app.folder, 0)?;
    let mut arguments =
        Arguments::new(app.destination.parameters, &["fn", "render", "--output=unwrap"]);
    if app.allows_exec {
        arguments.push("--allow-exec");
    }
    if app.is_offline {
        arguments.push("--image-pull-policy=never");
    }
    let job = (app.job)("kpt")?.arguments(arguments.finish()?).folder(app.disk_folder());
    match app.answer(job, &[])? {
        Answer::Objects(mut objects) => {
            objects.retain(|object| !object.is_local_config() && object.kind() != "Kptfile");
            objects.iter_mut().for_each(|object| object.remove_kpt_annotations());
            Ok(Answer::Objects(objects))
        }
        Answer::Refusal(message) => {
            match OBSTACLES.iter().find(|(words, _)| message.contains(words)) {
                Some((_, reason)) => Err(Error::unavailable(*reason)),
                None => Ok(Answer::Refusal(message)),
            }
        }
    }
}

/// kpt would take the sources of another engine for objects.
fn refuse_composition(app: &App<'_>, folder: &Path, depth: u64) -> Result<()> {
    let host = app.destination.host;
    host.limits().check(Limit::SourceDepth, depth)?;
    for entry in host.list(folder)? {
        if entry.kind != Kind::Folder || entry.name == ".git" {
            continue;
        }
        let inner = folder.child(&entry.name);
        let plan = Plan::of(host, &inner, &Parameters::default())?;
        if plan.has_pipeline {
            return Err(Error::unsupported(format!(
                "no other tool renders the {plan} subpackage {inner}"
            )));
        }
        refuse_composition(app, &inner, depth + 1)?;
    }
    Ok(())
}
