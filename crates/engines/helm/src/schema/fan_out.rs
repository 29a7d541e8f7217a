//! Refuses a schema whose references multiply, as YAML's aliases can: forty definitions that each
//! apply the next one twice would keep the validator, which cannot be stopped, busy for ever.

use foldhash::HashMap;
use hydrant_diag::{Limit, Limits, Result, ResultExt};
use serde_json::Value as Json;

use super::items;

/// The keywords that apply more schemas to the same value.
const IN_PLACE: [&str; 7] = ["allOf", "anyOf", "oneOf", "not", "if", "then", "else"];

pub(super) fn check(root: &Json, limits: &Limits) -> Result<()> {
    let mut counter = Counter { root, limits, counts: HashMap::default() };
    let mut pending = vec![root];
    while let Some(node) = pending.pop() {
        match node {
            Json::Object(keywords) => {
                if let Some(Json::String(reference)) = keywords.get("$ref") {
                    counter.behind(reference, 0).context("the schema's references")?;
                }
                pending.extend(keywords.values());
            }
            Json::Array(items) => pending.extend(items),
            _ => {}
        }
    }
    Ok(())
}

/// Counts the schemas that one value is checked by.
struct Counter<'a> {
    root: &'a Json,
    limits: &'a Limits,
    counts: HashMap<&'a str, u64>,
}

impl<'a> Counter<'a> {
    fn behind(&mut self, reference: &'a str, depth: u64) -> Result<u64> {
        if let Some(&count) = self.counts.get(reference) {
            return Ok(count);
        }
        // A cycle ends at this entry, and the validator reports it.
        self.counts.insert(reference, 0);
        let target = reference.strip_prefix('#').and_then(|pointer| self.root.pointer(pointer));
        let count = target.map_or(Ok(0), |target| self.within(target, depth + 1))?;
        self.counts.insert(reference, count);
        Ok(count)
    }

    fn within(&mut self, schema: &'a Json, depth: u64) -> Result<u64> {
        self.limits.check(Limit::Nesting, depth)?;
        let mut count =
            schema["$ref"].as_str().map_or(Ok(0), |reference| self.behind(reference, depth))? + 1;
        for inner in IN_PLACE.iter().filter_map(|keyword| schema.get(keyword)).flat_map(items) {
            count = count.saturating_add(self.within(inner, depth + 1)?);
        }
        self.limits.check(Limit::AliasNodes, count)?;
        Ok(count)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn doubling_references_are_refused_and_a_cycle_is_not() {
        let doubling = |levels: usize| {
            let next = |level: usize| json!({"$ref": format!("#/levels/{}", level + 1)});
            let levels = (0..levels).map(|level| json!({"allOf": [next(level), next(level)]}));
            check(&json!({"levels": levels.collect::<Vec<_>>()}), &Limits::default())
        };
        assert_eq!(doubling(10), Ok(()));
        assert!(doubling(40).unwrap_err().message().contains("HYDRANT_MAX_ALIAS_NODES"));
        assert_eq!(check(&json!({"anyOf": [{"$ref": "#"}]}), &Limits::default()), Ok(()));
    }
}
