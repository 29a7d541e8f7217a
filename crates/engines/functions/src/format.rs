//! format: puts fields and a few lists in order, and quotes what must be a string.

use hydrant_diag::Result;
use hydrant_krm::{FieldSpec, Outcome, Resource, transform};
use hydrant_yaml::Node;

use crate::Invocation;

const FIRST_FIELDS: [&str; 9] = [
    "name",
    "generateName",
    "namespace",
    "apiVersion",
    "kind",
    "metadata",
    "type",
    "spec",
    "status",
];
const WORKLOADS: [&str; 5] = ["Deployment", "StatefulSet", "DaemonSet", "ReplicaSet", "Job"];

pub(crate) fn run(Invocation { mut items, .. }: Invocation<'_>) -> Result<Outcome> {
    for item in &mut items {
        if item.annotation("config.kubernetes.io/formatting") == Some("none") {
            continue;
        }
        sort_lists(item)?;
        for field in ["labels", "annotations"] {
            if item.node.lookup(&["metadata", field]).is_some_and(Node::has_entries) {
                transform::stringify_metadata(&mut item.node, field);
            }
        }
        sort_fields(&mut item.node);
    }
    Ok(Outcome::passed(items))
}

pub(crate) fn sort_lists(item: &mut Resource) -> Result<()> {
    let path = match item.id() {
        id if WORKLOADS.contains(&id.kind)
            && matches!(id.group, "apps" | "batch" | "extensions") =>
        {
            "spec/template/spec/containers"
        }
        id if (id.kind, id.version) == ("ValidatingWebhookConfiguration", "v1") => {
            "webhooks/rules/operations"
        }
        _ => return Ok(()),
    };
    FieldSpec::new(path).visit(item, None, |list| {
        list.items_mut()
            .sort_by_key(|entry| entry.get("name").unwrap_or(entry).shared_text().cloned());
        Ok(())
    })
}

fn sort_fields(node: &mut Node) {
    node.items_mut().iter_mut().for_each(sort_fields);
    let Some(fields) = node.as_mapping_mut() else { return };
    let rank =
        |key: &str| FIRST_FIELDS.iter().position(|first| *first == key).unwrap_or(usize::MAX);
    fields.sort_by(|left, right| (rank(left), left).cmp(&(rank(right), right)));
    fields.values_mut().for_each(sort_fields);
}
