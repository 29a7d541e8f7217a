//! Reading a function's config.

use std::collections::BTreeMap;

use hydrant_diag::{Result, ResultExt, bail};
use hydrant_krm::FieldSpec;
use hydrant_yaml::{Dialect, Node};

/// Most functions take a ConfigMap, or a kind of their own.
#[derive(Clone, Copy)]
pub(crate) enum Config<'a> {
    Map(&'a Node),
    Typed(&'a Node),
}

impl<'a> Config<'a> {
    /// `kinds` are the function's own, the current one first.
    pub(crate) fn read(config: Option<&'a Node>, kinds: &[&str]) -> Result<Self> {
        let own = kinds.first().map(|kind| format!(" or a {kind}")).unwrap_or_default();
        let Some(config) = config else { bail!("it needs a config: a ConfigMap{own}") };
        let field = |key| config.get_str(key).unwrap_or_default();
        match (field("apiVersion"), field("kind")) {
            ("v1", "ConfigMap") => Ok(Self::Map(config)),
            ("fn.kpt.dev/v1alpha1", kind) if kinds.contains(&kind) => Ok(Self::Typed(config)),
            (version, kind) => Err(config
                .error(format!("its config must be a ConfigMap{own}, not {kind} of {version}"))),
        }
    }

    /// A key of the ConfigMap's data, or a field of the typed config. Empty if it is not set.
    pub(crate) fn text(self, key: &str) -> &'a str {
        match self {
            Self::Map(config) => config.lookup_str(&["data", key]),
            Self::Typed(config) => config.get_str(key),
        }
        .unwrap_or_default()
    }

    /// All of the ConfigMap's data, or the typed config's mapping `key`.
    pub(crate) fn entries(self, key: &str) -> Result<BTreeMap<String, String>> {
        match self {
            Self::Map(config) => {
                let data = config.entries_at(&["data"]);
                Ok(data
                    .map(|(key, value)| (key.into(), value.as_str().unwrap_or_default().into()))
                    .collect())
            }
            Self::Typed(config) => config.get_non_null(key).map_or_else(
                || Ok(BTreeMap::new()),
                |entries| hydrant_yaml::from_node(entries, Dialect::V2).context(key),
            ),
        }
    }

    /// The typed config's field specs under `key` or its older name, and then `defaults`.
    pub(crate) fn field_specs(self, key: &str, defaults: Vec<FieldSpec>) -> Result<Vec<FieldSpec>> {
        let Self::Typed(config) = self else { return Ok(defaults) };
        let mut specs: Vec<FieldSpec> =
            match (config.get_non_null(key), config.get_non_null("fieldSpecs")) {
                (Some(_), Some(old)) => {
                    return Err(
                        old.error(format!("fieldSpecs is the old name of {key}: give only one"))
                    );
                }
                (Some(specs), None) | (None, Some(specs)) => {
                    hydrant_yaml::from_node(specs, Dialect::V2).context(key)?
                }
                (None, None) => Vec::new(),
            };
        specs.extend(defaults);
        Ok(specs)
    }
}
