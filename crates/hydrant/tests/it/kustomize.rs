//! Kustomizations on disk, and `hydrant verify` on them.

use std::os::unix::fs::symlink;

use hydrant_testkit::remotes::publish_charts;
use hydrant_testkit::server::Server;
use hydrant_testkit::{find_tool, stdout_of};

use crate::support::{Repo, config_map, names, project};

const KUSTOMIZATION: &str = "resources: [../base, own.yaml]\ncommonLabels: {team: old}\n";
const WEB: &str = "{apiVersion: apps/v1, kind: Deployment, metadata: {name: web},
  spec: {template: {spec: {containers: [{name: web, image: web}]}}}}";

fn overlay() -> Repo {
    Repo::with(&[
        ("app/kustomization.yaml", KUSTOMIZATION),
        ("app/own.yaml", &config_map("own")),
        ("base/kustomization.yaml", "resources: [web.yaml]"),
        ("base/web.yaml", WEB),
        ("extra/kustomization.yaml", "{kind: Component, secretGenerator: [{name: extra}]}"),
    ])
}

#[test]
fn the_example_gives_kustomizes_objects() {
    let Some(_) = find_tool("kustomize") else { return };
    let mut verify = Repo::with(&[]).hydrant(&["verify"]);
    let report = stdout_of(verify.current_dir(project()).arg("examples/kustomize"));
    assert!(report.contains("3 same"), "{report}");
}

#[test]
fn only_keeps_a_bases_objects_as_the_overlay_made_them() {
    let objects = overlay().render(&["app", "--only", "base", "--replicas", "web=2"]);
    assert_eq!(names(&objects), ["web"]);
    assert_eq!(objects[0]["metadata"]["labels"]["team"], "old");
    assert_eq!(objects[0]["spec"]["replicas"], 2);
}

#[test]
fn a_link_does_not_get_around_the_load_restrictor() {
    let repo = overlay();
    repo.write(&[("linked/kustomization.yaml", "resources: [web.yaml]")]);
    symlink("../base/web.yaml", repo.path("linked/web.yaml")).unwrap();
    assert!(repo.refusal(&["linked"]).contains("web.yaml is outside the kustomization's folder"));
    assert_eq!(names(&repo.render(&["linked", "--load-restrictor=LoadRestrictionsNone"])), ["web"]);
}

#[test]
fn verify_passes_every_parameter_on_and_edits_only_a_copy() {
    let Some(_) = find_tool("kustomize") else { return };
    let parameters = [
        "images=web:$ARGOCD_APP_REVISION",
        "replicas=web=3",
        "name-prefix=a-",
        "name-suffix=-z",
        "namespace=shop",
        "common-labels=team=$ARGOCD_APP_REVISION",
        "force-common-labels=true",
        "common-annotations=link=https://example.com/$ARGOCD_APP_REVISION",
        r#"common-annotations=quoted="a""#,
        "common-annotations-envsubst=true",
        "components=../extra",
        "components=../absent",
        "ignore-missing-components=true",
        "patches=[{patch: '{apiVersion: v1, kind: ConfigMap, metadata: {name: own}, immutable: true}'}]",
    ];
    let repo = overlay();
    let mut verify = repo.hydrant(&["verify", "app"]);
    verify.args(parameters.map(|parameter| format!("--param=kustomize-{parameter}")));
    let report = stdout_of(verify.env("ARGOCD_APP_REVISION", "abc"));
    assert!(report.contains("1 same"), "{report}");
    assert_eq!(
        std::fs::read_to_string(repo.path("app/kustomization.yaml")).unwrap(),
        KUSTOMIZATION
    );
}

#[test]
fn verify_unpacks_no_chart_into_the_repository() {
    let (repo, Some(_)) = (overlay(), find_tool("kustomize")) else { return };
    let Some(()) = publish_charts(&repo.path("../site"), "web", &["1.0.0"]) else { return };
    let server = Server::for_folder(&repo.path("../site"));
    let base = format!("helmCharts: [{{name: web, version: 1.0.0, repo: '{}'}}]", server.url());
    repo.write(&[("base/kustomization.yaml", &base)]);
    let report = stdout_of(&mut repo.online(&["verify", "app"]));
    assert!(report.contains("1 same"), "{report}");
    assert!(!repo.path("base/charts").exists());
}

#[test]
fn each_of_many_copies_of_a_base_refers_to_its_own_objects() {
    let pod = "{apiVersion: v1, kind: Pod, metadata: {name: web}, spec: {volumes: [{configMap: {name: web}}]}}";
    let repo = Repo::with(&[
        ("base/kustomization.yaml", "{resources: [pod.yaml], configMapGenerator: [{name: web}]}"),
        ("base/pod.yaml", pod),
    ]);
    let copies: Vec<_> = (0..40).map(|number| format!("copy-{number}")).collect();
    for (number, copy) in copies.iter().enumerate() {
        let (prefix, suffix) = (number / 5, number % 5);
        let text =
            format!("{{resources: [../base], namePrefix: p{prefix}-, nameSuffix: -s{suffix}}}");
        repo.write(&[(&format!("{copy}/kustomization.yaml"), &text)]);
    }
    repo.write(&[("kustomization.yaml", &format!("resources: {copies:?}"))]);
    let objects = repo.render(&[]);
    let pods: Vec<_> = objects.iter().filter(|object| object["kind"] == "Pod").collect();
    assert_eq!(pods.len(), copies.len());
    for pod in pods {
        let map = pod["spec"]["volumes"][0]["configMap"]["name"].as_str().unwrap();
        assert_eq!(pod["metadata"]["name"], map.rsplit_once('-').unwrap().0);
    }
}
