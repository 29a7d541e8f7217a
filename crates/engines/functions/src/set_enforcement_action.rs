//! set-enforcement-action: says what Gatekeeper does when a constraint is violated.

use hydrant_diag::{Result, bail};
use hydrant_krm::Outcome;

use crate::Invocation;
use crate::config::Config;

const KEY: &str = "enforcementAction";

pub(crate) fn run(Invocation { config, mut items, .. }: Invocation<'_>) -> Result<Outcome> {
    let config = Config::read(config, &[])?;
    let action = config.text(KEY);
    if config.entries("data")?.len() != 1 || !matches!(action, "deny" | "warn" | "dryrun") {
        bail!("its config must have only {KEY}, which is deny, warn or dryrun");
    }
    for item in &mut items {
        if item.api_version() == "constraints.gatekeeper.sh/v1beta1" {
            match item.node.ensure_mapping(&["spec"]) {
                Some(spec) => {
                    spec.get_or_insert_with(KEY, || action.into()).set_value(action.into())
                }
                None => return Err(item.error("spec must be a mapping")),
            }
        }
    }
    Ok(Outcome::passed(items))
}
