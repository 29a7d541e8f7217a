//! set-annotations: Kustomize's `commonAnnotations`.

use hydrant_diag::{Result, bail};
use hydrant_krm::{Outcome, field_specs, transform};

use crate::Invocation;
use crate::config::Config;

pub(crate) fn run(Invocation { config, mut items, .. }: Invocation<'_>) -> Result<Outcome> {
    let config = Config::read(config, &["SetAnnotations", "SetAnnotationConfig"])?;
    let specs = config.field_specs("additionalAnnotationFields", field_specs::annotations())?;
    let annotations = config.entries("annotations")?;
    if annotations.is_empty() {
        bail!("the list of annotations is empty");
    }
    items.iter_mut().try_for_each(|item| transform::set_entries(item, &annotations, &specs))?;
    Ok(Outcome::passed(items))
}
