//! Five built-in functions, against kpt with five programs that do nothing.

use std::fs;
use std::path::Path;

use anyhow::Result;

use super::measure::{Cost, side_by_side};
use super::{Bench, apps};

const OBJECTS: usize = 1_000;

const BUILT_IN: &str = "
  - {image: 'apply-setters:v0.2', configMap: {replicas: '3'}}
  - {image: 'set-namespace:v0.4', configMap: {namespace: shop}}
  - {image: 'set-labels:v0.2', configMap: {team: checkout}}
  - {image: 'set-annotations:v0.1', configMap: {owner: checkout}}
  - {image: 'set-image:v0.1', configMap: {name: nginx, newTag: '1.29'}}
";

pub(super) fn beside_kpt(bench: &Bench) -> Result<[Cost; 2]> {
    let (ours, theirs) = (tempfile::tempdir()?, tempfile::tempdir()?);
    write_package(ours.path(), BUILT_IN)?;
    write_package(theirs.path(), &"\n  - exec: cat".repeat(5))?;
    let mut kpt = bench.command("kpt", theirs.path());
    kpt.args(["fn", "render", "--allow-exec", "--output=unwrap"]);
    let title = format!("five functions, {OBJECTS} objects");
    side_by_side(bench, &title, &mut apps::hydrant(bench, ours.path()), &mut kpt)
}

fn write_package(folder: &Path, mutators: &str) -> Result<()> {
    let header = "apiVersion: kpt.dev/v1\nkind: Kptfile\nmetadata:\n  name: bench\n";
    fs::write(folder.join("Kptfile"), format!("{header}pipeline:\n  mutators:{mutators}\n"))?;
    for number in 0..OBJECTS / 2 {
        let text = format!(
            "\
apiVersion: apps/v1
kind: Deployment
metadata:
  name: app-{number}
spec:
  replicas: 1 # kpt-set: ${{replicas}}
  selector:
    matchLabels:
      app: app-{number}
  template:
    metadata:
      labels:
        app: app-{number}
    spec:
      containers:
      - name: web
        image: nginx:1.27
        ports:
        - containerPort: 8080
---
apiVersion: v1
kind: Service
metadata:
  name: app-{number}
spec:
  selector:
    app: app-{number}
  ports:
  - port: 80
    targetPort: 8080
"
        );
        fs::write(folder.join(format!("app-{number}.yaml")), text)?;
    }
    Ok(())
}
