use hydrant_testkit::server::Server;

use super::{Site, annotation, map, object, run};

fn chart(name: &str, rest: &str) -> String {
    format!("{{apiVersion: v2, name: {name}, version: 1.0.0, {rest}}}")
}

#[test]
fn a_chart_sees_the_cluster_and_a_subchart_is_a_folder() {
    let facts = "data: {seen: '{{ .Release.Namespace }} {{ .Capabilities.KubeVersion.Minor }} \
                 {{ .Capabilities.APIVersions.Has \"apps/v1/Deployment\" }}'}";
    let needs =
        "dependencies: [{name: db, alias: store, version: 1.0.0, repository: 'file://../db'}]";
    let files = [
        ("app/Chart.yaml", &*chart("shop", needs)),
        ("app/templates/a.yaml", &object("ConfigMap", "{{ .Release.Name }}", "", facts)),
        ("db/Chart.yaml", &chart("db", "")),
        ("db/templates/a.yaml", &map("{{ .Release.Name }}-db")),
    ];
    let Some(site) = Site::new("chart", &files) else { return };
    site.live("apply --release-name one", 0).says("2 created");
    site.live("apply --release-name two", 0).says("2 created");
    assert_eq!(site.get("configmap/one")["data"]["seen"], "chart 34 true");
    site.repo.write(&[("app/Chart.yaml", &chart("shop", ""))]);
    site.live("apply --release-name one --only charts/store --yes", 0);
    assert_eq!(site.config_maps(), "one two two-db");
}

#[test]
fn a_remote_object_belongs_to_the_folder_that_names_it() {
    let Some(site) = Site::new("remote", &[("../site/a.yaml", &map("remote"))]) else { return };
    let server = Server::for_folder(&site.repo.path("../site"));
    site.repo.write(&[
        ("app/kustomization.yaml", "resources: [web, own.yaml]"),
        ("app/own.yaml", &map("own")),
        ("app/web/kustomization.yaml", &format!("resources: ['{}/a.yaml']", server.url())),
    ]);
    run(site.command("apply --only web").env_remove("HYDRANT_OFFLINE"), 0).says(": 1 created");
    let source = annotation(&site.get("configmap/remote"), "hydrant.dev/source");
    assert_eq!(source, "web/kustomization.yaml");
}

#[test]
fn a_subpackage_passes_through_its_parents_pipeline() {
    let kptfile = |rest: &str| object("kpt.dev/v1 Kptfile", "package", "", rest);
    let pipeline = "pipeline: {mutators: [{image: 'set-labels:v0.2', configMap: {team: shop}}]}";
    let files = [
        ("app/Kptfile", &*kptfile(pipeline)),
        ("app/a.yaml", &map("own")),
        ("app/db/Kptfile", &kptfile("")),
        ("app/db/a.yaml", &map("db")),
    ];
    let Some(site) = Site::new("package", &files) else { return };
    site.live("apply --only db", 0).says(": 1 created");
    assert_eq!(site.get("configmap/db")["metadata"]["labels"]["team"], "shop");
}

#[test]
fn a_helmfile_splits_by_file_and_a_selector_prunes_nothing() {
    let release = |name: &str| format!("releases: [{{name: {name}, chart: ../../chart}}]");
    let files = [
        ("app/helmfile.yaml", "helmfiles: [a/helmfile.yaml, b/helmfile.yaml]"),
        ("app/a/helmfile.yaml", &release("a")),
        ("app/b/helmfile.yaml", &release("b")),
        ("chart/Chart.yaml", &chart("chart", "")),
        ("chart/templates/a.yaml", &map("{{ .Release.Name }}")),
    ];
    let Some(site) = Site::new("helmfile", &files) else { return };
    assert_eq!(site.live("apply --only b", 0).lines(), ["created ConfigMap helmfile/b"]);
    site.live("apply --selector name=a --yes", 0).says("none is pruned");
    assert_eq!(site.config_maps(), "a b");
    site.live("destroy --selector name=b --yes", 0);
    assert_eq!(site.config_maps(), "a");
}

#[test]
fn a_kcl_program_is_applied() {
    let Some(engine) = hydrant_testkit::kcl_engine() else { return };
    let program = crate::kcl::giving("", "\"a\" * 2");
    let Some(site) = Site::new("kcl", &[("app/main.k", &program)]) else { return };
    run(site.command("apply").env("HYDRANT_KCL_ENGINE", engine), 0);
    let applied = site.get("configmap/map");
    assert_eq!(applied["data"]["value"], "aa");
    assert_eq!(annotation(&applied, "hydrant.dev/source"), "main.k");
}
