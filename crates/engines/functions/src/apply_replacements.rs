//! apply-replacements: Kustomize's `replacements`.

use hydrant_diag::{Result, bail};
use hydrant_krm::{Outcome, Replacement, apply_replacements};
use hydrant_yaml::Dialect;

use crate::Invocation;

pub(crate) fn run(Invocation { host, config, mut items, .. }: Invocation<'_>) -> Result<Outcome> {
    let Some(config) = config.filter(|config| config.get_str("kind") == Some("ApplyReplacements"))
    else {
        bail!("its config must be an ApplyReplacements");
    };
    if let Some(written) = config.get("replacements").filter(|written| !written.is_null()) {
        let replacements: Vec<Replacement> = hydrant_yaml::from_node(written, Dialect::V2)?;
        apply_replacements(&mut items, &replacements, host.limits())?;
    }
    Ok(Outcome::passed(items))
}
