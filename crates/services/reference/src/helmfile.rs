//! `helmfile template`, with the cluster's version and APIs.

use hydrant_diag::Result;

use crate::scratch::Scratch;
use crate::{Answer, App, Arguments};

pub(crate) fn template(app: &App<'_>) -> Result<Answer> {
    let destination = app.destination;
    let mut arguments = Arguments::new(destination.parameters, &["template", "--quiet"]);
    let from_variable = || destination.host.variable("ARGOCD_ENV_ENV_NAME");
    let environment = arguments.text("helmfile-environment").or_else(from_variable);
    arguments.flag("environment", environment);
    // Helmfile does not look for `helmfile.yml` by itself.
    let found = || hydrant_helmfile::default_path(destination.host, app.folder).ok().flatten();
    let short_name = || Some(found()?.name().to_owned()).filter(|name| name.contains(".yml"));
    let file = arguments.text("helmfile-file").or_else(short_name);
    arguments.flag("file", file);
    for (parameter, flag) in [
        ("helmfile-selectors", "selector"),
        ("helmfile-include-needs", "include-transitive-needs"),
        ("helmfile-state-values-files", "state-values-file"),
        ("helmfile-state-values-set", "state-values-set"),
        ("helmfile-state-values-set-string", "state-values-set-string"),
        ("helmfile-skip-tests", "skip-tests"),
    ] {
        arguments.pass(parameter, flag);
    }
    if !arguments.is_on("helmfile-skip-crds") {
        arguments.push("--include-crds");
    }
    arguments.flag("kube-version", destination.kube_version());
    let apis = destination.api_versions();
    let for_helm = (!apis.is_empty()).then(|| format!("--api-versions={}", apis.join(",")));
    arguments.flag("args", for_helm);

    let mut fallback_namespace = None;
    match arguments.text("helmfile-use-app-namespace").as_deref() {
        Some("true") => arguments.flag("namespace", destination.namespace()),
        Some(_) => {}
        None => fallback_namespace = destination.namespace(),
    }
    let renders_yaml = arguments.text("helmfile-version").as_deref() == Some("0");
    let words = arguments.finish()?;

    // Helmfile builds each local chart's dependencies in place, and adds repositories to Helm's list.
    let scratch = Scratch::copying(app, "")?;
    let job = (app.job)("helmfile")?.arguments(words).folder(scratch.app()).variables([
        ("HELM_NAMESPACE", fallback_namespace.unwrap_or_else(|| "default".to_owned())),
        ("HELMFILE_UPGRADE_NOTICE_DISABLED", "1".to_owned()),
    ]);
    let job = job.variables(scratch.helm_variables());
    app.answer(job.variables(renders_yaml.then_some(("HELMFILE_RENDER_YAML", "true"))), &[])
}
