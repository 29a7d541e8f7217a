//! delete-annotations: removes the annotations that `annotationKeys` lists.

use hydrant_diag::{Result, bail};
use hydrant_krm::Outcome;

use crate::Invocation;
use crate::config::Config;

pub(crate) fn run(Invocation { config, mut items, .. }: Invocation<'_>) -> Result<Outcome> {
    let keys = Config::read(config, &[])?.text("annotationKeys");
    if keys.is_empty() {
        bail!("its config has no annotationKeys");
    }
    for item in &mut items {
        // A space after a comma is part of the next key.
        keys.trim().split(',').for_each(|key| drop(item.remove_annotation(key)));
    }
    Ok(Outcome::passed(items))
}
