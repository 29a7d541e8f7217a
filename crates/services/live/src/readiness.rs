//! Whether an object's controller has done what it asks for.

use hydrant_krm::Resource;
use hydrant_yaml::Node;

use crate::discovery::items;

#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Readiness {
    Ready,
    Pending(String),
    Failed(String),
}

use Readiness::{Failed, Pending, Ready};

pub(crate) fn of(live: &Resource) -> Readiness {
    let object = Object(&live.node);
    let generation = object.number(&["metadata", "generation"]);
    let observed = object.number(&["status", "observedGeneration"]);
    let id = live.id();
    if (observed.is_some() || id.group == "apps") && observed < generation {
        return Pending("its controller has not seen the change".to_owned());
    }
    let replicas = object.number(&["spec", "replicas"]).unwrap_or(1);
    match (id.group, id.kind) {
        ("apps", "Deployment") => match object.condition("Progressing") {
            Some(one) if one.get_str("reason") == Some("ProgressDeadlineExceeded") => failed(one),
            _ if object.count("replicas") > replicas => Pending("old pods remain".to_owned()),
            _ => object.counts(replicas, &["updatedReplicas", "availableReplicas"]),
        },
        ("apps", "StatefulSet") => {
            let held = object.number(&["spec", "updateStrategy", "rollingUpdate", "partition"]);
            match object.counts(replicas, &["readyReplicas"]) {
                Ready if object.rolls() => {
                    object.counts(replicas - held.unwrap_or(0), &["updatedReplicas"])
                }
                other => other,
            }
        }
        ("apps", "DaemonSet") => {
            let fields =
                &["numberAvailable", "updatedNumberScheduled"][..=usize::from(object.rolls())];
            object.counts(object.count("desiredNumberScheduled"), fields)
        }
        ("apps", "ReplicaSet") => object.counts(replicas, &["availableReplicas"]),
        ("batch", "Job") if object.holds("Suspended") => Ready,
        ("batch", "Job") => object.unless("Failed", &["Complete"]),
        ("", "Pod") => match object.phase() {
            "Succeeded" => Ready,
            "Failed" => Failed("its phase is Failed".to_owned()),
            _ if live.node.lookup_str(&["spec", "restartPolicy"]) == Some("Always") => {
                object.needs(&["Ready"])
            }
            _ => Pending("it has not finished".to_owned()),
        },
        ("", "PersistentVolumeClaim") if object.phase() != "Bound" => {
            Pending("it is not bound".to_owned())
        }
        ("", "Service") if object.lacks_load_balancer() => Pending("it has no address".to_owned()),
        ("apiextensions.k8s.io", "CustomResourceDefinition") => {
            match object.condition("NamesAccepted") {
                Some(one) if one.get_str("status") == Some("False") => failed(one),
                _ => object.needs(&["Established"]),
            }
        }
        ("apiregistration.k8s.io", "APIService") => object.needs(&["Available"]),
        ("pkg.crossplane.io", "Provider" | "Function" | "Configuration") => {
            object.needs(&["Installed", "Healthy"])
        }
        // Crossplane's managed resources have no status at first.
        _ if live.node.lookup(&["spec", "forProvider"]).is_some() => {
            object.needs(&["Synced", "Ready"])
        }
        _ if object.condition("Ready").is_some() => object.unless("Stalled", &["Ready"]),
        _ => object.unless("Stalled", &[]),
    }
}

#[derive(Clone, Copy)]
struct Object<'a>(&'a Node);

impl<'a> Object<'a> {
    fn number(self, path: &[&str]) -> Option<i64> {
        self.0.lookup(path)?.as_i64()
    }

    fn count(self, field: &str) -> i64 {
        self.number(&["status", field]).unwrap_or(0)
    }

    fn phase(self) -> &'a str {
        self.0.lookup_str(&["status", "phase"]).unwrap_or_default()
    }

    fn rolls(self) -> bool {
        self.0.lookup_str(&["spec", "updateStrategy", "type"]) != Some("OnDelete")
    }

    fn lacks_load_balancer(self) -> bool {
        self.0.lookup_str(&["spec", "type"]) == Some("LoadBalancer")
            && self.0.lookup(&["status", "loadBalancer", "ingress"]).is_none()
    }

    fn condition(self, name: &str) -> Option<&'a Node> {
        items(self.0.get("status")?, "conditions").find(|one| one.get_str("type") == Some(name))
    }

    /// Whether the condition is true, and not of an earlier generation.
    fn holds(self, name: &str) -> bool {
        self.condition(name).is_some_and(|one| {
            let observed = Object(one).number(&["observedGeneration"]);
            one.get_str("status") == Some("True")
                && (observed.is_none() || observed >= self.number(&["metadata", "generation"]))
        })
    }

    fn counts(self, wanted: i64, fields: &[&str]) -> Readiness {
        let short = fields.iter().find(|field| self.count(field) < wanted);
        short
            .map_or(Ready, |field| Pending(format!("{field} is {} of {wanted}", self.count(field))))
    }

    fn needs(self, conditions: &[&str]) -> Readiness {
        let Some(name) = conditions.iter().find(|name| !self.holds(name)) else { return Ready };
        let reason = self.condition(name).and_then(|one| one.get_str("reason"));
        Pending(
            format!("it is not {name}")
                + &reason.map(|why| format!(" ({why})")).unwrap_or_default(),
        )
    }

    fn unless(self, failure: &str, conditions: &[&str]) -> Readiness {
        self.condition(failure)
            .filter(|_| self.holds(failure))
            .map_or_else(|| self.needs(conditions), failed)
    }
}

/// A condition's message is free text that may hold a secret, so only its reason is shown.
fn failed(condition: &Node) -> Readiness {
    Failed(condition.get_str("reason").unwrap_or("no reason is given").to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn follows_each_kinds_status() {
        let pending = |why: &str| Pending(why.to_owned());
        let (done, synced) =
            ("updatedReplicas: 1, availableReplicas: 1", "{type: Synced, status: 'True'}");
        let seen = |rest: &str| format!("status: {{observedGeneration: 2, {rest}}}");
        let conditions = |list: &str| seen(&format!("conditions: [{list}]"));
        let managed = |ready: &str| "spec: {forProvider: {}}, ".to_owned() + &conditions(ready);
        for (kind, rest, expected) in [
            ("v1 ConfigMap", String::new(), Ready),
            (
                "apps/v1 Deployment",
                format!("status: {{{done}}}"),
                pending("its controller has not seen the change"),
            ),
            (
                "apps/v1 Deployment",
                seen("updatedReplicas: 1"),
                pending("availableReplicas is 0 of 1"),
            ),
            (
                "apps/v1 Deployment",
                seen(&format!("replicas: 2, {done}")),
                pending("old pods remain"),
            ),
            ("apps/v1 Deployment", seen(done), Ready),
            ("apps/v1 StatefulSet", seen("readyReplicas: 1"), pending("updatedReplicas is 0 of 1")),
            (
                "apps/v1 StatefulSet",
                "spec: {updateStrategy: {type: OnDelete}}, ".to_owned() + &seen("readyReplicas: 1"),
                Ready,
            ),
            (
                "apps/v1 DaemonSet",
                seen("desiredNumberScheduled: 2, numberAvailable: 2"),
                pending("updatedNumberScheduled is 0 of 2"),
            ),
            ("batch/v1 Job", String::new(), pending("it is not Complete")),
            (
                "batch/v1 Job",
                conditions("{type: Failed, status: 'True', reason: Late}"),
                Failed("Late".to_owned()),
            ),
            ("v1 Service", "spec: {type: LoadBalancer}".to_owned(), pending("it has no address")),
            ("a.io/v1 Release", managed(""), pending("it is not Synced")),
            (
                "a.io/v1 Release",
                managed(&format!(
                    "{synced}, {{type: Ready, status: 'True', observedGeneration: 1}}"
                )),
                pending("it is not Ready"),
            ),
            (
                "a.io/v1 Release",
                managed(&format!("{synced}, {{type: Ready, status: 'True'}}")),
                Ready,
            ),
            (
                "a.io/v1 Thing",
                conditions("{type: Ready, status: 'False', reason: Slow}"),
                pending("it is not Ready (Slow)"),
            ),
        ] {
            let (version, kind) = kind.split_once(' ').unwrap();
            let text =
                format!("apiVersion: {version}, kind: {kind}, metadata: {{generation: 2}}, {rest}");
            assert_eq!(of(&crate::object(&text)), expected, "{text}");
        }
    }
}
