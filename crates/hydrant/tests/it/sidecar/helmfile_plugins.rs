//! Applications that were written for the two Helmfile plugins.

use hydrant_sidecar_kit::{Sidecar, app, generate, pack};

use super::{assert_says, start};
use crate::helmfile::{ECHO, summary};
use crate::support::config_map;

const HELMFILE: &str = "environments: {default: {}, prod: {}, test: {}}\n\
    releases:\n- name: {{ .Environment.Name }}\n  chart: ./echo\n  namespace: own\n  \
    values: [{colour: '{{ env `COLOUR` }}'}]";

/// A line for each object, or the refusal.
fn outcome(
    sidecar: &Sidecar,
    plugin: &str,
    file: (&str, &str),
    variables: &[(&str, &str)],
) -> String {
    let crd = ("echo/crds/a.yaml", &*config_map("crd"));
    let repository = pack(&[ECHO[0], ECHO[1], crd, ("helmfile.yaml", HELMFILE), file]);
    let variables = [&[("ARGOCD_APP_NAMESPACE", "app")], variables].concat();
    match generate(&sidecar.connect(plugin), &app(&repository, ".", &variables)) {
        Ok(objects) => summary(&objects).join(", "),
        Err(refusal) => refusal.message,
    }
}

#[test]
fn lucj_takes_the_environment_from_the_sidecar_and_else_from_the_app() {
    let plugin = "helmfile-plugin-v1.0";
    for (own, environment) in [("", "prod"), ("test", "test")] {
        let sidecar = start(&["--replace", plugin], &[("ENV_NAME", own)]);
        let found = outcome(&sidecar, plugin, ("unused", ""), &[("ARGOCD_ENV_ENV_NAME", "prod")]);
        assert_eq!(found, format!(r#"/crd, app/{environment} {{"colour":""}}"#));
    }
}

#[test]
fn travisghansen_is_configured_by_the_apps_variables() {
    let sidecar = start(&["--replace", "helmfile"], &[]);
    let check = |assignments: &str, variables: &[(&str, &str)]| {
        outcome(&sidecar, "helmfile", (".argo-cd-helmfile-env", assignments), variables)
    };
    let red = ("ARGOCD_ENV_COLOUR", "red");
    assert_eq!(check("", &[red]), r#"app/default {"colour":"red"}"#);
    let parameters = ("ARGOCD_APP_PARAMETERS", r#"[{"name": "colour", "string": "blue"}]"#);
    assert_says(check("", &[red, parameters, ("PARAM_COLOUR", "blue")]), "blue");
    assert_says(check("# note\nexport COLOUR=\"dark ${COLOUR}\"", &[red]), "dark red");

    let options = [
        ("ARGOCD_ENV_STAGE", "prod"),
        ("ARGOCD_ENV_HELMFILE_GLOBAL_OPTIONS", "-e ${STAGE} --no-color"),
        ("ARGOCD_ENV_HELMFILE_TEMPLATE_OPTIONS", "--include-crds"),
        ("ARGOCD_ENV_HELM_TEMPLATE_OPTIONS", "--set colour=$STAGE"),
        ("ARGOCD_ENV_HELMFILE_USE_CONTEXT_NAMESPACE", "true"),
    ];
    assert_eq!(check("", &options), r#"/crd, own/prod {"colour":"prod"}"#);

    let inline = ("ARGOCD_ENV_HELMFILE_HELMFILE", "releases: [{name: inline, chart: ../echo}]");
    assert_eq!(check("", &[inline]), "app/inline {}");
    assert_says(check("HELMFILE_HELMFILE_STRATEGY=INCLUDE", &[inline]), r#"""}, app/inline"#);

    assert_says(
        check("HELM_TEMPLATE_OPTIONS=--validate", &[]),
        "the flag --validate is not supported",
    );
    assert_says(
        check("HELMFILE_INIT_SCRIPT_FILE=a.sh", &[]),
        "HELMFILE_INIT_SCRIPT_FILE is not supported",
    );
    assert_says(check("A=1\nB=$(date)", &[]), ".argo-cd-helmfile-env:2: only NAME=VALUE");
}
