//! The files of `deploy/`, over the parts of Argo CD's manifests that they touch.

use std::fs;

use hydrant_render::DIALECT;
use serde_json::Value;

use crate::support::{Repo, config_map, project};

const REPO_SERVER: &str = "
apiVersion: apps/v1
kind: Deployment
metadata: {name: argocd-repo-server}
spec:
  template:
    spec:
      containers: [{name: argocd-repo-server, image: argocd}]
      volumes: [{name: plugins, emptyDir: {}}]
";

fn deployed(file: &str) -> String {
    fs::read_to_string(project().join("deploy").join(file)).unwrap()
}

/// The repo-server's pod and Argo CD's settings, with the component.
fn with_component() -> (Value, Value) {
    let repo = Repo::with(&[
        ("kustomization.yaml", "{resources: [server.yaml, settings.yaml], components: [hydrant]}"),
        ("server.yaml", REPO_SERVER),
        ("settings.yaml", &config_map("argocd-cmd-params-cm")),
    ]);
    for name in ["kustomization.yaml", "parameters.yaml", "repo-server.yaml"] {
        repo.write(&[(&format!("hydrant/{name}"), &deployed(&format!("kustomize/{name}")))]);
    }
    let objects = repo.render(&[]);
    let of_kind = |kind| objects.iter().find(|object| object["kind"] == kind).unwrap();
    (
        of_kind("Deployment")["spec"]["template"]["spec"].clone(),
        of_kind("ConfigMap")["data"].clone(),
    )
}

#[test]
fn the_chart_values_and_the_component_install_the_same() {
    let (pod, settings) = with_component();
    let values =
        hydrant_yaml::parse_all(deployed("helm/values.yaml"), DIALECT, &Default::default());
    let values = hydrant_yaml::to_json(&values.unwrap()[0], DIALECT).unwrap();
    let mut values: Value = serde_json::from_str(&values).unwrap();
    values["repoServer"]["extraContainers"][0]["image"] = "hydrant".into();

    let server = &values["repoServer"];
    assert_eq!(pod["containers"][0]["env"], server["env"]);
    assert_eq!(pod["containers"][1], server["extraContainers"][0]);
    assert_eq!(pod["volumes"].as_array().unwrap()[..3], server["volumes"].as_array().unwrap()[..]);
    assert_eq!(settings, values["configs"]["params"]);
}

#[test]
fn the_containers_arguments_are_ones_that_serve_takes() {
    let (pod, _) = with_component();
    let arguments = pod["containers"][1]["args"].as_array().unwrap();
    let arguments: Vec<_> = arguments.iter().map(|word| word.as_str().unwrap()).collect();
    // This flag ends the command once its arguments are read, before it listens.
    let output = Repo::with(&[]).hydrant(&arguments).arg("--print-config-schema").output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
}
