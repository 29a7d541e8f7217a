//! Prefixes and suffixes of names.

use hydrant_diag::Result;
use hydrant_yaml::Tag;

use crate::scalar::overwrite;
use crate::{Create, FieldSpec, Id, Resource, Schema};

pub fn add_prefix(
    resource: &mut Resource,
    prefix: &str,
    specs: &[FieldSpec],
    schema: &Schema,
) -> Result<()> {
    surround(resource, prefix, "", specs, schema)
}

pub fn add_suffix(
    resource: &mut Resource,
    suffix: &str,
    specs: &[FieldSpec],
    schema: &Schema,
) -> Result<()> {
    surround(resource, "", suffix, specs, schema)
}

fn surround(
    resource: &mut Resource,
    prefix: &str,
    suffix: &str,
    specs: &[FieldSpec],
    schema: &Schema,
) -> Result<()> {
    if has_fixed_name(resource.original_id()) {
        return Ok(());
    }
    for spec in specs {
        if !spec.applies_to(resource.original_id()) {
            continue;
        }
        if spec.path == "metadata/name" && !(prefix.is_empty() && suffix.is_empty()) {
            let given = |text: &str| (!text.is_empty()).then(|| text.into());
            resource.history.prefixes.extend(given(prefix));
            resource.history.suffixes.extend(given(suffix));
            resource.remember_id(schema);
        }
        spec.visit(resource, Some(Create::Scalar), |field| {
            let text = [prefix, field.text().unwrap_or_default(), suffix].concat();
            overwrite(field, text, Tag::None)
        })?;
        if spec.path != "metadata/name" {
            resource.sync_links();
        }
    }
    Ok(())
}

fn has_fixed_name(id: Id<'_>) -> bool {
    matches!(
        (id.group, id.kind),
        (_, "CustomResourceDefinition" | "Namespace") | ("apiregistration.k8s.io", "APIService")
    )
}
