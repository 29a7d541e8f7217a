//! enable-gcp-services: a Service for each API that a ProjectServiceSet lists.

use hydrant_diag::{Result, bail};
use hydrant_gostd::path;
use hydrant_krm::{LOCAL_CONFIG, Outcome, Placement, Resource};
use hydrant_yaml::Node;

use super::{generated, inherit_annotations};
use crate::Invocation;

const SET: [&str; 2] = ["blueprints.cloud.google.com/v1alpha1", "ProjectServiceSet"];
const SERVICE: [&str; 2] = ["serviceusage.cnrm.cloud.google.com/v1beta1", "Service"];
const OWNER: &str = "blueprints.cloud.google.com/ownerReference";

pub(crate) fn run(Invocation { mut items, .. }: Invocation<'_>) -> Result<Outcome> {
    let (mut owners, mut services) = (Vec::new(), Vec::new());
    for set in items.iter_mut().filter(|item| [item.api_version(), item.kind()] == SET) {
        set.set_annotation(LOCAL_CONFIG, "true");
        let owner = format!("blueprints.cloud.google.com/ProjectServiceSet/{}", set.name());
        let apis = set.node.items_at(&["spec", "services"]);
        if apis.is_empty() {
            return Err(set.error("spec.services must list a service"));
        }
        for api in apis {
            let api = api.as_str().unwrap_or_default();
            services.push(service(set, api, &owner).map_err(|error| set.blame(error))?);
        }
        owners.push(owner);
    }
    items.retain(|item| !owners.iter().any(|owner| item.annotation(OWNER) == Some(owner)));
    items.extend(services);
    Ok(Outcome::passed(items))
}

fn service(set: &Resource, api: &str, owner: &str) -> Result<Resource> {
    let [short_name, _, _, ..] = api.split('.').collect::<Vec<_>>()[..] else {
        bail!("{api:?} is not the name of a service, such as compute.googleapis.com");
    };
    let mut spec = Node::mapping([("resourceID", api.into())]);
    if let Some(project) = set.node.lookup_str(&["spec", "projectID"]).filter(|id| !id.is_empty()) {
        spec.insert("projectRef", Node::mapping([("external", project.into())]));
    }
    let name = format!("{}-{short_name}", set.name());
    let mut service = generated(set, SERVICE, &name, spec);
    inherit_annotations(&mut service, set);
    service.set_annotation(OWNER, owner);
    service.placement = set.placement.as_ref().map(|beside| {
        let file = format!("service_{name}.yaml");
        let path = path::join([&beside.path, "..", set.namespace(), &file]);
        Placement { package: beside.package.clone(), path: path.into(), index: None }
    });
    Ok(service)
}
