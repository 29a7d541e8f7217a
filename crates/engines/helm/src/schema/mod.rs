//! `values.schema.json`.

mod fan_out;
mod full;
mod go_dialect;
mod plain;

use hydrant_diag::{Result, ResultExt, error};
use hydrant_gotemplate::{JsonStyle, Map, Value};
use hydrant_host::Host;
use serde_json::Value as Json;

use crate::HelmVersion;
use crate::values::Instance;

/// Checks `values` by the schema of `instance`, and each subchart's section by its own. `section`
/// is their path among the release's values.
pub(crate) fn validate(
    host: &dyn Host,
    instance: &Instance<'_>,
    values: &Map,
    section: &str,
) -> Result<()> {
    if let Some(file) = instance.chart.schema() {
        let values = Value::Map(values.clone());
        check(host, &file.read(host)?, &values, section, instance.chart.helm())
            .in_file(&file.path)?;
    }
    for subchart in &instance.subcharts {
        if let Some(Value::Map(values)) = values.get(subchart.name) {
            validate(host, subchart, &values, &format!("{section}.{}", subchart.name))?;
        }
    }
    Ok(())
}

fn check(
    host: &dyn Host,
    schema: &[u8],
    values: &Value,
    section: &str,
    helm: HelmVersion,
) -> Result<()> {
    let schema = parse(host, schema)?;
    if plain::surely_accepts(&schema, values) {
        return Ok(());
    }
    let values = serde_json::from_slice(&values.to_json(JsonStyle::Raw, host.limits())?)
        .map_err(|cause| error!("the values cannot be checked by the schema: {cause}"))?;
    full::validate(host, schema, &values, section, helm)
}

fn parse(host: &dyn Host, content: &[u8]) -> Result<Json> {
    let schema = serde_json::from_str(&hydrant_yaml::decode_text(content)?)
        .map_err(|cause| error!("the schema is not JSON: {cause}"))?;
    fan_out::check(&schema, host.limits())?;
    Ok(schema)
}

/// The items of a keyword's list, or else its argument itself.
fn items(argument: &Json) -> impl Iterator<Item = &Json> {
    argument.as_array().map_or(std::slice::from_ref(argument), Vec::as_slice).iter()
}
