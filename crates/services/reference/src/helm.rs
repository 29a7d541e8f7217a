//! `helm template`, as Argo CD runs it.

use std::path::Path as DiskPath;

use hydrant_diag::Result;
use hydrant_render::DIALECT;

use crate::scratch::Scratch;
use crate::{Answer, App, Arguments};

const MISSING_DEPENDENCY: &str = "missing in charts/ directory";

pub(crate) fn template(app: &App<'_>) -> Result<Answer> {
    let (words, inline_values) = arguments(app)?;
    let template = |folder: &DiskPath| {
        app.answer((app.job)("helm")?.arguments(&words).folder(folder), inline_values.as_bytes())
    };
    match template(&app.disk_folder())? {
        Answer::Refusal(message) if message.contains(MISSING_DEPENDENCY) => {
            let scratch = Scratch::copy_of(app)?;
            match build_dependencies(app, &scratch)? {
                Answer::Objects(_) => template(scratch.app()),
                refusal => Ok(refusal),
            }
        }
        answer => Ok(answer),
    }
}

/// The command's words, and its standard input.
fn arguments(app: &App<'_>) -> Result<(Vec<String>, String)> {
    let destination = app.destination;
    let mut arguments = Arguments::new(destination.parameters, &["template"]);
    let namespace = destination.namespace().unwrap_or_else(|| "default".to_owned());
    arguments.flag("namespace", [namespace]);
    arguments.flag("kube-version", destination.kube_version());
    arguments.flag("api-versions", destination.api_versions());

    let may_be_missing = arguments.is_on("helm-ignore-missing-values-files");
    let files = arguments.items("helm-values-files").into_iter().filter_map(|file| {
        let on_disk = match file.strip_prefix('/') {
            _ if file.contains("://") => return Some(file),
            Some(from_root) => app.root.join(from_root),
            None => app.disk_folder().join(file),
        };
        (!may_be_missing || on_disk.exists()).then(|| on_disk.display().to_string())
    });
    arguments.flag("values", files);
    let inline_values = arguments.text("helm-values");
    arguments.flag("values", inline_values.iter().map(|_| "-".to_owned()));

    for (parameter, flag) in [
        ("helm-set", "set"),
        ("helm-set-string", "set-string"),
        ("helm-set-json", "set-json"),
        ("helm-set-literal", "set-literal"),
        ("helm-set-file", "set-file"),
        ("helm-repository", "repo"),
        ("helm-chart-version", "version"),
        ("helm-pass-credentials", "pass-credentials"),
        ("helm-skip-tests", "skip-tests"),
        ("helm-skip-schema-validation", "skip-schema-validation"),
    ] {
        arguments.pass(parameter, flag);
    }
    if !arguments.is_on("helm-skip-crds") {
        arguments.push("--include-crds");
    }

    let name = arguments.text("helm-release-name").or_else(|| destination.app_name());
    let chart = arguments.text("helm-chart");
    arguments.push("--");
    arguments.push(name.unwrap_or_else(|| "release-name".to_owned()));
    arguments.push(chart.unwrap_or_else(|| ".".to_owned()));
    Ok((arguments.finish()?, inline_values.unwrap_or_default()))
}

/// Helm only builds from repositories that were added, so they are, to a list of our own.
fn build_dependencies(app: &App<'_>, scratch: &Scratch) -> Result<Answer> {
    let own = |name: &str| scratch.spare().join(name).display().to_string();
    let helm = |words: &[&str]| {
        let job = (app.job)("helm")?.arguments(words).folder(scratch.app()).variables([
            ("HELM_REPOSITORY_CONFIG", own("repositories.yaml")),
            ("HELM_REPOSITORY_CACHE", own("repositories")),
        ]);
        job.run(&[])
    };
    for (number, url) in repositories(app)?.iter().enumerate() {
        // A repository that cannot be added fails the build below, with Helm's own words.
        helm(&["repo", "add", "--", &format!("dependency-{number}"), url])?;
    }
    let built = helm(&["dependency", "build"])?;
    Ok(if built.status.success() {
        Answer::Objects(Vec::new())
    } else {
        Answer::Refusal(String::from_utf8_lossy(&built.stderr).trim().to_owned())
    })
}

fn repositories(app: &App<'_>) -> Result<Vec<String>> {
    let host = app.destination.host;
    let mut urls = Vec::new();
    for name in ["Chart.yaml", "requirements.yaml"] {
        let Some(content) = host.read_optional(&app.folder.child(name))? else { continue };
        for document in hydrant_yaml::parse_all(&content, DIALECT, host.limits())? {
            let dependencies = document.get("dependencies").map_or(&[][..], |list| list.items());
            let named = dependencies.iter().filter_map(|one| one.get_str("repository"));
            urls.extend(named.filter(|url| url.starts_with("http")).map(str::to_owned));
        }
    }
    urls.sort();
    urls.dedup();
    Ok(urls)
}
