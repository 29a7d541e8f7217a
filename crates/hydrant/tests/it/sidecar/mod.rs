//! `hydrant serve`, through its socket.

mod cache;
mod harness;
mod protocol;
mod tenants;
#[cfg(target_os = "linux")]
mod workers;

use harness::{Sidecar, app, pack};
use hydrant_sidecar::client::Stream;

const CHART: &str = "apiVersion: v2\nname: shop\nversion: 1.0.0\n";

/// A template of one ConfigMap, whose `data.value` is what `actions` print.
fn printing(actions: &str) -> String {
    format!(
        "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: shop\ndata:\n  value: '{actions}'\n"
    )
}

/// A repository with a chart in `app`, and `more` beside or over its files.
fn chart(actions: &str, more: &[(&str, &str)]) -> Stream {
    let template = printing(actions);
    pack(&[&[("app/Chart.yaml", CHART), ("app/templates/map.yaml", &*template)], more].concat())
}

impl Sidecar {
    /// The first object's `data.value`, or the refusal's message.
    fn value(&self, repository: &Stream, variables: &[(&str, &str)]) -> String {
        match self.generate(&app(repository, "app", variables)) {
            Ok(objects) => objects[0]["data"]["value"].as_str().unwrap().to_owned(),
            Err(refusal) => refusal.message,
        }
    }

    /// What the cache did for each of the first `count` requests.
    fn outcomes(&self, count: usize) -> Vec<String> {
        let outcome =
            |line: &serde_json::Value| line["cache"].as_str().unwrap_or("none").to_owned();
        self.requests(count).iter().map(outcome).collect()
    }
}

#[track_caller]
fn assert_says(message: impl AsRef<str>, expected: &str) {
    let message = message.as_ref();
    assert!(message.contains(expected), "{expected:?} is not in: {message}");
}
