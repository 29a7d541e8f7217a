//! A fleet of 1,000 clusters with 20 add-ons each, beside one of 100.

use std::fmt::Write;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

use super::measure::medians;
use super::{Bench, apps, sidecar};

const MOST_GROWTH: f64 = 12.0;

const CLUSTER: &str = "\
  - name: cluster-NUMBER
    labels: {env: ENV, arch: arm64}
    eks: {name: workload-NUMBER, region: eu-west-1, role: 'arn:aws:iam::012345678901:role/fleet'}
";

/// How many there are of each add-on. No two clusters have the same values for a chart.
const ADDONS: [(usize, &str); 4] = [
    (4, "- {name: eks-NUMBER, eks: {version: v1.2.0-eksbuild.1}, values: {replicas: 2}}\n"),
    (2, "- {name: plain-NUMBER, path: plain, namespace: plain-NUMBER, keep: true}\n"),
    (
        2,
        "\
- name: agent-NUMBER
  path: agent
  namespace: agent-NUMBER
  values: {env: '${cluster.labels.env}'}
",
    ),
    (
        12,
        "\
- name: chart-NUMBER
  helm: {repo: 'https://charts.example.com', chart: chart-NUMBER, version: 1.0.0}
  namespace: plain-0
  dependsOn: [plain-0, eks-0]
  values:
    clusterName: ${cluster.name}
    nodeSelector: {kubernetes.io/arch: '${cluster.labels.arch}'}
    resources: {requests: {cpu: 100m, memory: 128Mi}, limits: {memory: 256Mi}}
  overrides:
  - {clusters: env=dev, helm: {version: 1.1.0}}
  - {clusters: env=prod, values: {replicas: 3}}
",
    ),
];

const MANIFESTS: &str = "\
apiVersion: v1
kind: ServiceAccount
metadata: {name: agent}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: agent}
data: {env: '{{ .Values.env }}'}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: agent}
spec:
  selector: {matchLabels: {app: agent}}
  template:
    metadata: {labels: {app: agent}}
    spec:
      serviceAccountName: agent
      containers:
      - name: agent
        image: registry.example.com/agent:1.0.0
        envFrom: [{configMapRef: {name: agent}}]
        resources: {requests: {cpu: 100m, memory: 128Mi}}
";

pub(super) fn growth(bench: &Bench) -> Result<()> {
    let scratch = tempfile::tempdir()?;
    let mut small = apps::hydrant(bench, &write(scratch.path(), 100)?);
    let mut large = apps::hydrant(bench, &write(scratch.path(), 1_000)?);
    let [small, large] = medians(bench, [&mut small, &mut large])?;
    let growth = large.cpu_ms / small.cpu_ms;
    println!("{:<36} {:>10} {:>10} {:>10}", "20 add-ons on", "CPU ms", "wall ms", "peak MiB");
    println!("  {:<34} {small}\n  {:<34} {large}", "100 clusters", "1,000 clusters");
    println!("  {:<34} {growth:>9.1}x\n", "ratio");
    ensure!(growth <= MOST_GROWTH, "that is more than {MOST_GROWTH} times the CPU");
    Ok(())
}

pub(super) fn in_sidecar(bench: &Bench) -> Result<()> {
    let scratch = tempfile::tempdir()?;
    sidecar::run_on(bench, "fleet", &write(scratch.path(), 1_000)?)
}

fn write(parent: &Path, clusters: usize) -> Result<PathBuf> {
    let mut text = "apiVersion: hydrant.dev/v1alpha1\nkind: Fleet\nmetadata: {name: platform}\n\
                    spec:\n  rollout: [env=dev, env=staging]\n  clusters:\n"
        .to_owned();
    for (number, env) in (0..clusters).zip(["dev", "staging", "prod"].iter().cycle()) {
        write!(text, "  {}", CLUSTER.replace("NUMBER", &number.to_string()).replace("ENV", env))?;
    }
    text += "  addons:\n";
    for (count, addon) in ADDONS {
        for number in 0..count {
            for line in addon.replace("NUMBER", &number.to_string()).lines() {
                writeln!(text, "  {line}")?;
            }
        }
    }
    let folder = parent.join(format!("fleet-{clusters}"));
    fs::create_dir_all(folder.join("agent/templates"))?;
    fs::create_dir(folder.join("plain"))?;
    for (file, content) in [
        ("fleet.yaml", text.as_str()),
        ("plain/all.yaml", MANIFESTS),
        ("agent/Chart.yaml", "{apiVersion: v2, name: agent, version: 1.0.0}"),
        ("agent/templates/all.yaml", MANIFESTS),
    ] {
        fs::write(folder.join(file), content)?;
    }
    Ok(folder)
}
