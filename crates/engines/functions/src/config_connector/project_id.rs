//! set-project-id: gives the `project-id` setter and annotation a value where they have none.

use hydrant_diag::{Result, bail, error};
use hydrant_krm::{Outcome, Resource};
use hydrant_yaml::Node;

use crate::Invocation;
use crate::config::Config;

const SETTER: &str = "project-id";
const ANNOTATION: &str = "cnrm.cloud.google.com/project-id";
const APPLY_SETTERS: &str = "gcr.io/kpt-fn/apply-setters:v0.2";

pub(crate) fn run(Invocation { config, mut items, .. }: Invocation<'_>) -> Result<Outcome> {
    let project = Config::read(config, &[])?.text(SETTER);
    if items.iter().all(|item| item.kind() != "Kptfile") {
        bail!("there is no Kptfile among its objects");
    }
    let mut setter_files = Vec::new();
    for kptfile in items.iter_mut().filter(|item| item.kind() == "Kptfile") {
        setter_files.extend(fill_pipeline(kptfile, project).map_err(|error| kptfile.blame(error))?);
    }
    for path in setter_files {
        let is_there =
            |item: &&mut Resource| item.placement.as_ref().is_some_and(|at| *at.path == *path);
        let setters = items.iter_mut().find(is_there);
        fill(&mut setters.ok_or_else(|| error!("{path} does not exist"))?.node, "data", project);
    }
    for item in &mut items {
        let service = item.id().group.strip_suffix(".cnrm.cloud.google.com");
        if service.is_some_and(|name| name != "core") && item.annotation(ANNOTATION).is_none() {
            item.set_annotation(ANNOTATION, project);
        }
    }
    Ok(Outcome::passed(items))
}

/// Gives the file that holds the setters, if the Kptfile does not.
fn fill_pipeline(kptfile: &mut Resource, project: &str) -> Result<Option<String>> {
    let Some(pipeline) = kptfile.node.ensure_mapping(&["pipeline"]) else {
        bail!("pipeline must be a mapping")
    };
    let mutators = pipeline.get_or_insert_with("mutators", Node::empty_sequence);
    let applies_setters =
        |step: &&mut Node| step.get_str("image").is_some_and(|it| it.contains("apply-setters"));
    match mutators.items_mut().iter_mut().find(applies_setters) {
        Some(step) if step.get("configMap").is_some_and(Node::is_mapping) => {
            fill(step, "configMap", project);
        }
        Some(step) => {
            let path = step.get_str("configPath").map(str::to_owned);
            return path.map(Some).ok_or_else(|| error!("apply-setters has no config"));
        }
        None => {
            let mut step = Node::mapping([("image", APPLY_SETTERS.into())]);
            fill(&mut step, "configMap", project);
            *mutators = Node::sequence(mutators.items().iter().cloned().chain([step]));
        }
    }
    Ok(None)
}

fn fill(parent: &mut Node, key: &str, project: &str) {
    if parent.lookup_str(&[key, SETTER]).is_none_or(str::is_empty)
        && let Some(setters) = parent.ensure_mapping(&[key])
    {
        setters.insert(SETTER, project);
    }
}
