//! One app, rendered by the real tool.

use std::fs;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use hydrant_sidecar::client::Stream;
use hydrant_sidecar_kit::{CHART, app, chart, pack, printing};
use hydrant_testkit::remotes::publish_charts;
use hydrant_testkit::server::{Reply, Server};
use hydrant_testkit::tool;

use super::assert_says;
use super::tenants::{TEAM_A, TEAM_B, encrypted, secret_chart, start_with_config};

const ROLLED_BACK: (&str, &str) =
    ("ARGOCD_APP_PARAMETERS", r#"[{"name": "reference-tools", "string": "true"}]"#);

/// Both projects have `grants`, and only `a` lends them to the tools.
fn lending(grants: &str) -> String {
    format!(
        "defaults: {{allowReferenceTools: true, {grants}}}\nprojects: {{a: {{allowReferenceToolCredentials: true}}}}"
    )
}

fn helmfile(values: &str, actions: &str, more: (&str, &str)) -> Stream {
    let state = format!("releases: [{{name: shop, chart: ./chart, values: [{values}]}}]");
    pack(&[
        ("app/helmfile.yaml", &state),
        ("app/chart/Chart.yaml", CHART),
        ("app/chart/templates/map.yaml", &printing(actions)),
        more,
    ])
}

#[test]
fn an_app_rolls_back_to_the_real_tool_where_that_is_allowed() {
    let Some(_) = tool("helm") else { return };
    let (sidecar, config) =
        start_with_config(None, "projects: {a: {allowReferenceTools: true}}", &[]);
    let value = |repository: &Stream, team: &[_], more: &str| {
        let parameters = format!(r#"[{{"name": "reference-tools", "string": "true"}}{more}]"#);
        sidecar.value(repository, &[team[0], ("ARGOCD_APP_PARAMETERS", &parameters)])
    };
    let repository = chart("{{ .Release.Name }}", &[]);
    assert_eq!(value(&repository, TEAM_A, ""), "shop");
    assert_eq!(sidecar.requests(1)[0]["engine"], "reference-helm");
    assert_says(value(&repository, TEAM_B, ""), "allowReferenceTools");
    assert_says(
        value(&chart(r#"{{ fail "no" }}"#, &[]), TEAM_A, ""),
        "helm failed: Error: execution error",
    );
    let prying =
        format!(r#", {{"name": "helm-set-file", "array": ["a={}"]}}"#, config.path().display());
    assert_says(value(&repository, TEAM_A, &prying), "permission denied");
    assert_eq!(fs::read_dir(sidecar.scratch.path().join("work")).unwrap().count(), 0);
}

#[test]
fn each_tool_gives_the_objects_that_hydrant_does() {
    let (sidecar, _config) = start_with_config(None, "defaults: {allowReferenceTools: true}", &[]);
    let map = ("app/map.yaml", &*printing("plain"));
    let kptfile = "apiVersion: kpt.dev/v1\nkind: Kptfile\nmetadata:\n  name: shop\n";
    let mut requests = 0;
    for (name, repository) in [
        (
            "kustomize",
            pack(&[("app/kustomization.yaml", "namePrefix: a-\nresources: [map.yaml]"), map]),
        ),
        ("kpt", pack(&[("app/Kptfile", kptfile), map])),
        ("helmfile", helmfile("values.yaml", "{{ .Values.a }}", ("app/values.yaml", "a: b"))),
    ] {
        let Some(_) = tool(name) else { continue };
        let objects = |variables: &[_]| {
            sidecar
                .generate(&app(&repository, "app", variables))
                .map_err(|refusal| refusal.message)
                .unwrap()
        };
        assert_eq!(objects(&[ROLLED_BACK]), objects(&[]), "{name}");
        requests += 2;
        let engines: Vec<_> =
            sidecar.requests(requests).into_iter().map(|line| line["engine"].clone()).collect();
        assert!(engines.contains(&format!("reference-{name}").into()), "{engines:?}");
    }
    assert_says(sidecar.value(&pack(&[map]), &[ROLLED_BACK]), "no other tool renders");
}

#[test]
fn helm_gets_decrypted_values_and_no_key() {
    let folder = tempfile::tempdir().unwrap();
    let key = folder.path().join("key.txt");
    let Some((_, repository)) = tool("helm").zip(secret_chart(&key, "{{ .Values.password }}"))
    else {
        return;
    };
    let (sidecar, _config) =
        start_with_config(None, &lending(&format!("ageKeyFiles: [{}]", key.display())), &[]);
    for file in ["secrets.yaml", "secrets://secrets.yaml"] {
        let parameters = format!(
            r#"[{{"name": "reference-tools", "string": "true"}}, {{"name": "helm-values-files", "array": ["{file}"]}}]"#
        );
        assert_eq!(
            sidecar.value(&repository, &[TEAM_B[0], ("ARGOCD_APP_PARAMETERS", &parameters)]),
            "correct-horse"
        );
    }
}

#[test]
fn helmfile_decrypts_only_with_a_lent_key_and_its_errors_are_masked() {
    let folder = tempfile::tempdir().unwrap();
    let key = folder.path().join("key.txt");
    let Some((_, secrets)) = tool("helmfile").zip(encrypted(&key, "password: correct-horse\n"))
    else {
        return;
    };
    let (sidecar, _config) =
        start_with_config(None, &lending(&format!("ageKeyFiles: [{}]", key.display())), &[]);
    let value = |team: &[_], actions| {
        let values = "{password: 'ref+sops://secrets.yaml#/password'}";
        sidecar.value(
            &helmfile(values, actions, ("app/secrets.yaml", &secrets)),
            &[team[0], ROLLED_BACK],
        )
    };
    assert_eq!(value(TEAM_A, "{{ .Values.password }}"), "correct-horse");
    assert_says(value(TEAM_B, "{{ .Values.password }}"), "helmfile failed");
    let refusal = value(TEAM_A, "{{ fail .Values.password }}");
    assert!(refusal.contains("helmfile failed") && !refusal.contains("correct-horse"), "{refusal}");
}

#[test]
fn helm_builds_a_private_dependency_only_with_a_lent_login() {
    let folder = tempfile::tempdir().unwrap();
    let Some(()) = publish_charts(folder.path(), "base", &["1.0.0"]) else { return };
    let (charts, login) =
        (folder.path().to_owned(), format!("Basic {}", STANDARD.encode("a:sesame")));
    let server =
        Server::start(move |request| match request.header("authorization") == Some(&login) {
            true => Reply::file(&charts, request),
            false => Reply::status(401),
        });
    let (logins, url) = (folder.path().join("logins.yaml"), server.url());
    fs::write(
        &logins,
        format!("repositories: [{{name: r, url: '{url}', username: a, password: sesame}}]"),
    )
    .unwrap();
    let (sidecar, _config) = start_with_config(
        None,
        &lending(&format!("helmRepositoriesFile: {}", logins.display())),
        &[],
    );
    let needs = format!("{CHART}dependencies: [{{name: base, version: 1.x, repository: '{url}'}}]");
    let repository = chart("{{ .Subcharts.base.Chart.Version }}", &[("app/Chart.yaml", &needs)]);
    let render = |team: &[_]| {
        sidecar
            .generate(&app(&repository, "app", &[team[0], ROLLED_BACK]))
            .map_err(|refusal| refusal.message)
    };
    assert!(render(TEAM_A).unwrap().iter().any(|object| object["data"]["value"] == "1.0.0"));
    assert_says(render(TEAM_B).unwrap_err(), "helm failed");
}
