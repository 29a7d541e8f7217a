//! A Kustomize overlay of many objects, with a prefix, a namespace, generators and patches.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::measure::{Cost, medians};
use super::{Bench, apps};

/// Three of each app's four objects. `NAME` stands for its name.
pub(super) const BASE: &str = "\
apiVersion: apps/v1
kind: Deployment
metadata:
  name: NAME
spec:
  selector:
    matchLabels:
      app: NAME
  template:
    metadata:
      labels:
        app: NAME
    spec:
      serviceAccountName: NAME
      containers:
        - name: app
          image: nginx:1.27
          envFrom:
            - configMapRef:
                name: NAME
---
apiVersion: v1
kind: Service
metadata:
  name: NAME
spec:
  selector:
    app: NAME
  ports:
    - port: 80
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: NAME
";
const GENERATOR: &str = "- {name: NAME, literals: [APP=NAME]}\n";
const OBJECTS_PER_APP: usize = 4;

/// Each app gets one of these, in turn.
const PATCHES: [&str; 2] = [
    "- patch: |
    apiVersion: apps/v1
    kind: Deployment
    metadata:
      name: NAME
    spec:
      replicas: 2
",
    "- target: {kind: Service, name: NAME}
  patch: |
    - op: add
      path: /spec/type
      value: NodePort
",
];

pub(super) fn run(bench: &Bench) -> Result<()> {
    beside_kustomize(bench)?;
    let scratch = tempfile::tempdir()?;
    let hydrant = |objects| anyhow::Ok(apps::hydrant(bench, &write(scratch.path(), objects)?));
    let [small, large] = medians(bench, [&mut hydrant(1_000)?, &mut hydrant(10_000)?])?;
    println!("  {:<34} {small}\n  {:<34} {large}", "1,000 objects", "10,000 objects");
    println!("  ten times as many take {:.1} times the CPU\n", large.cpu_ms / small.cpu_ms);
    Ok(())
}

pub(super) fn beside_kustomize(bench: &Bench) -> Result<[Cost; 2]> {
    let scratch = tempfile::tempdir()?;
    apps::compare(bench, &write(scratch.path(), 1_000)?)
}

/// Writes the overlay with its base inside it, and gives its folder.
fn write(parent: &Path, objects: usize) -> Result<PathBuf> {
    let overlay = parent.join(format!("overlay-{objects}"));
    fs::create_dir_all(overlay.join("base"))?;
    let (mut files, mut generators, mut patches) = (String::new(), String::new(), String::new());
    for (number, patch) in (0..objects / OBJECTS_PER_APP).zip(PATCHES.iter().cycle()) {
        let named = |template: &str| template.replace("NAME", &format!("app-{number}"));
        fs::write(overlay.join(named("base/NAME.yaml")), named(BASE))?;
        files += &named("- NAME.yaml\n");
        generators += &named(GENERATOR);
        patches += &named(patch);
    }
    fs::write(overlay.join("base/kustomization.yaml"), format!("resources:\n{files}"))?;
    let head = "resources: [base]\nnamePrefix: prod-\nnamespace: shop\n";
    let kustomization = format!("{head}configMapGenerator:\n{generators}patches:\n{patches}");
    fs::write(overlay.join("kustomization.yaml"), kustomization)?;
    Ok(overlay)
}
