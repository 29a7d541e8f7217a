//! The engine, through its public interface.

#![cfg(test)]
#![expect(clippy::disallowed_methods, reason = "the real Helm works on real files")]

mod cases;
mod sources;
mod warnings;

use hydrant_diag::{Limits, Result};
use hydrant_helm::{Chart, HelmVersion, Release};
use hydrant_host::{MemoryHost, Path};
use hydrant_krm::Resource;
use hydrant_yaml::{Dialect, Node};

/// A template that shows all of the values.
const SHOW_VALUES: &str = "kind: Values\nvalues: {{ toJson .Values }}\n";

fn chart_file(name: &str) -> String {
    format!("apiVersion: v2\nname: {name}\nversion: 1.0.0\n")
}

/// Renders the chart in the folder `app`.
fn render(host: &MemoryHost, release: &Release) -> Result<Vec<Resource>> {
    Chart::load(host, &Path::new("app")?, HelmVersion::V4)?.render(host, release)
}

fn json(node: &Node) -> String {
    hydrant_yaml::to_go_json(node, Dialect::V2).unwrap()
}

fn objects(resources: &[Resource]) -> Vec<String> {
    resources.iter().map(|resource| json(&resource.node)).collect()
}

fn objects_in(printed: &[u8]) -> Vec<String> {
    let documents = hydrant_yaml::parse_all(printed, Dialect::V2, &Limits::default()).unwrap();
    documents.iter().filter(|document| !document.is_null()).map(json).collect()
}
