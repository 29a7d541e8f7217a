//! When a wrapped manifest is ready, as CEL for provider-kubernetes.
//!
//! By default an Object is ready once it is created, so the next wave would not wait. The provider
//! reads every number as a double and Kubernetes omits a count of zero, hence `int` and `has`.

use hydrant_krm::Id;
use hydrant_yaml::Node;

const WANTED: &str = "int(object.spec.replicas)";
const IS_MANUAL: &str = "object.spec.updateStrategy.type == 'OnDelete'";

/// An Object's `readiness`, for the kinds that take time.
pub(crate) fn of(id: Id<'_>) -> Option<Node> {
    let is_seen = format!("{} >= int(object.metadata.generation)", count("observedGeneration"));
    let all = |field| format!("{} == {WANTED}", count(field));
    let tests = match (id.group, id.kind) {
        ("apiextensions.k8s.io", "CustomResourceDefinition") => vec![condition("Established")],
        ("batch", "Job") => vec![condition("Complete")],
        ("apps", "Deployment") => {
            vec![is_seen, all("updatedReplicas"), all("replicas"), all("availableReplicas")]
        }
        ("apps", "StatefulSet") => {
            let rolling = "object.spec.updateStrategy.rollingUpdate";
            let held = format!(
                "(has({rolling}) && has({rolling}.partition) ? int({rolling}.partition) : 0)"
            );
            let updated = count("updatedReplicas");
            let is_updated = format!("({IS_MANUAL} || {updated} >= {WANTED} - {held})");
            vec![is_seen, all("readyReplicas"), is_updated]
        }
        ("apps", "DaemonSet") => {
            let all = |field| format!("{} == {}", count(field), count("desiredNumberScheduled"));
            let is_updated = format!("({IS_MANUAL} || {})", all("updatedNumberScheduled"));
            vec![is_seen, all("numberAvailable"), is_updated]
        }
        _ => return None,
    };
    let query = format!("has(object.status) && {}", tests.join(" && "));
    Some(mapping! { "policy": "DeriveFromCelQuery", "celQuery": query })
}

fn count(field: &str) -> String {
    format!("(has(object.status.{field}) ? int(object.status.{field}) : 0)")
}

/// A new CRD has `conditions: null`.
fn condition(name: &str) -> String {
    format!(
        "has(object.status.conditions) && object.status.conditions != null && \
         object.status.conditions.exists(c, c.type == '{name}' && c.status == 'True')"
    )
}
