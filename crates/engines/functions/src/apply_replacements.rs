//! apply-replacements: Kustomize's `replacements`.

use hydrant_diag::{Result, bail};
use hydrant_krm::{Outcome, Replacement, Targeting, apply_replacements};
use hydrant_yaml::Dialect;

use crate::Invocation;
use crate::release::Release;

pub(crate) fn run(
    Invocation { host, release, config, mut items, .. }: Invocation<'_>,
) -> Result<Outcome> {
    let Some(config) = config.filter(|config| config.get_str("kind") == Some("ApplyReplacements"))
    else {
        bail!("its config must be an ApplyReplacements");
    };
    if let Some(written) = config.get_non_null("replacements") {
        let replacements: Vec<Replacement> = hydrant_yaml::from_node(written, Dialect::V2)?;
        let targeting =
            if release < Release(0, 1, 2) { Targeting::Kustomize4 } else { Targeting::Current };
        apply_replacements(&mut items, &replacements, targeting, host.limits())?;
    }
    Ok(Outcome::passed(items))
}
