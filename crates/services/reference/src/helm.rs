//! `helm template`, as Argo CD runs it.

use std::io::Write;
use std::path::Path as DiskPath;

use hydrant_diag::{Error, ErrorKind, Result};
use hydrant_helm::{Release, SECRETS_SCHEME, Setting, ValuesSource};
use hydrant_host::SopsFormat;
use hydrant_render::{DIALECT, helm_release};
use tempfile::NamedTempFile;

use crate::scratch::Scratch;
use crate::{Answer, App, Arguments};

const MISSING_DEPENDENCY: &str = "missing in charts/ directory";

/// The parameters that reach Helm through the [`Release`].
const IN_RELEASE: [&str; 8] = [
    "helm-ignore-missing-values-files",
    "helm-parameters",
    "helm-string-parameters",
    "helm-set",
    "helm-set-string",
    "helm-set-json",
    "helm-set-literal",
    "helm-set-file",
];

pub(crate) fn template(app: &App<'_>) -> Result<Answer> {
    let release = match helm_release(app.destination.host, app.folder, app.destination.parameters) {
        // Argo CD would refuse these parameters, and not run Helm.
        Err(error) if error.kind() == ErrorKind::Input => {
            return Ok(Answer::Refusal(error.headline()));
        }
        release => release?,
    };
    let plain_copies: Vec<_> =
        release.values.iter().map(|one| plain_copy(app, one)).collect::<Result<_>>()?;
    let (words, inline_values) = arguments(app, &release, &plain_copies)?;
    let template = |folder: &DiskPath| {
        app.answer((app.job)("helm")?.arguments(&words).folder(folder), inline_values.as_bytes())
    };
    let downloaded = app.folder.source().map(|_| Scratch::of_download(app)).transpose()?;
    let folder = downloaded.as_ref().map_or_else(|| app.disk_folder(), |copy| copy.app().into());
    match template(&folder)? {
        Answer::Refusal(message) if message.contains(MISSING_DEPENDENCY) => {
            let scratch = downloaded.map_or_else(|| Scratch::copy_of(app), Ok)?;
            match build_dependencies(app, &scratch)? {
                Answer::Objects(_) => template(scratch.app()),
                refusal => Ok(refusal),
            }
        }
        answer => Ok(answer),
    }
}

/// The command's words, and its standard input.
fn arguments(
    app: &App<'_>,
    release: &Release,
    plain_copies: &[Option<NamedTempFile>],
) -> Result<(Vec<String>, String)> {
    let destination = app.destination;
    let mut arguments = Arguments::new(destination.parameters, &["template"]);
    let namespace = destination.namespace().unwrap_or_else(|| "default".to_owned());
    arguments.flag("namespace", [namespace]);
    arguments.flag("kube-version", destination.kube_version());
    arguments.flag("api-versions", destination.api_versions());

    let written = arguments.items("helm-values-files");
    let files = release.values.iter().zip(plain_copies).filter_map(|(source, copy)| match copy {
        Some(copy) => Some(copy.path().display().to_string()),
        None => values_file(app, source, &written),
    });
    arguments.flag("values", files);
    let inline_values = arguments.text("helm-values");
    arguments.flag("values", inline_values.iter().map(|_| "-".to_owned()));

    for Setting { kind, text } in &release.settings {
        arguments.push(format!("{}={text}", kind.flag()));
    }
    for parameter in IN_RELEASE {
        arguments.items(parameter);
    }

    for (parameter, flag) in [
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

/// `None` unless `source` is a SOPS file that is to be decrypted here.
fn plain_copy(app: &App<'_>, source: &ValuesSource) -> Result<Option<NamedTempFile>> {
    let (ValuesSource::File(path), true) = (source, app.decrypts_values) else { return Ok(None) };
    let host = app.destination.host;
    // A file that cannot be read is Helm's to report.
    let content = host.read(path).unwrap_or_default();
    if SopsFormat::detect(path.name(), &content, host.limits()).is_none() {
        return Ok(None);
    }
    let text = host.decrypt(path, &content)?;
    let written = NamedTempFile::new().and_then(|mut copy| copy.write_all(&text).map(|()| copy));
    written.map(Some).map_err(|cause| Error::unavailable(format!("no scratch file: {cause}")))
}

/// A file that was `written` for helm-secrets keeps its prefix, without which Helm cannot read it.
fn values_file(app: &App<'_>, source: &ValuesSource, written: &[String]) -> Option<String> {
    match source {
        ValuesSource::File(path) => {
            let names_it =
                |item: &String| item.starts_with(SECRETS_SCHEME) && item.ends_with(path.name());
            let scheme = if written.iter().any(names_it) { SECRETS_SCHEME } else { "" };
            let file = match path.source() {
                Some(_) => DiskPath::new(".").join(path.relative_to(app.folder)?),
                None => app.root.join(path.as_str()),
            };
            Some(format!("{scheme}{}", file.display()))
        }
        ValuesSource::Url(url) => Some(url.clone()),
        _ => None,
    }
}

/// Helm only builds from repositories that were added, so they are, to a list of our own.
fn build_dependencies(app: &App<'_>, scratch: &Scratch) -> Result<Answer> {
    let helm = |words: &[&str]| {
        let job = (app.job)("helm")?.arguments(words).folder(scratch.app());
        job.variables(scratch.helm_variables()).run(&[])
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
