//! The built-ins that have crates of their own: scripts, policies and schemas.

use hydrant_diag::Result;
use hydrant_krm::{Outcome, Resource};
use hydrant_yaml::Node;

use crate::Invocation;

pub(crate) fn starlark(invocation: Invocation<'_>) -> Result<Outcome> {
    let Invocation { host, config, caller, folder, items, release, .. } = invocation;
    let mut outcome = hydrant_starlark::run(host, config, caller, folder, items)?;
    if release.is_before(0, 2) {
        outcome.items.iter_mut().for_each(sort_lists);
    }
    Ok(outcome)
}

/// starlark v0.1 formats its output, which puts two lists in order.
fn sort_lists(item: &mut Resource) {
    let sort = |list: Option<&mut Node>| {
        let name = |item: &Node| item.get_str("name").or(item.text()).map(str::to_owned);
        list.into_iter().for_each(|list| list.items_mut().sort_by_cached_key(name));
    };
    match (item.id().group, item.kind()) {
        ("apps" | "batch" | "extensions", _) => {
            sort(item.node.lookup_mut(&["spec", "template", "spec", "containers"]));
        }
        ("admissionregistration.k8s.io", "ValidatingWebhookConfiguration") => {
            let webhooks = item.node.get_mut("webhooks").into_iter().flat_map(Node::items_mut);
            let rules = webhooks.filter_map(|hook| hook.get_mut("rules")).flat_map(Node::items_mut);
            rules.for_each(|rule| sort(rule.get_mut("operations")));
        }
        _ => {}
    }
}

pub(crate) fn gatekeeper(invocation: Invocation<'_>) -> Result<Outcome> {
    hydrant_gatekeeper::validate(invocation.host, invocation.items)
}

pub(crate) fn check_schemas(invocation: Invocation<'_>) -> Result<Outcome> {
    hydrant_schemas::validate(invocation.host, invocation.config, invocation.items)
}
