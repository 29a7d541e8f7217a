//! A fast path that accepts values under a schema of the common keywords, as most schemas are.
//!
//! The full validator compiles five metaschemas, checks the schema by one of them, and compiles it
//! in quadratic time. That can cost more than the rest of a render. This walk never says no: at a
//! value that fails or a keyword that it does not know, the full validator decides.

use std::collections::BTreeSet;

use hydrant_gostd::regexp::Regexp;
use hydrant_gotemplate::{Map, Value};
use serde_json::Value as Json;

use super::items;

/// Dialects that agree on every keyword that is handled here, except on those beside `$ref`.
const DIALECTS: [&str; 4] = [
    "json-schema.org/schema",
    "json-schema.org/draft-07/schema",
    "json-schema.org/draft/2019-09/schema",
    "json-schema.org/draft/2020-12/schema",
];

/// The keywords of those dialects that are not handled here. Any other word is only an annotation.
const OTHER_KEYWORDS: &str = "additionalItems contains contentEncoding contentMediaType \
    contentSchema dependencies dependentRequired dependentSchemas maxContains minContains \
    multipleOf prefixItems propertyNames unevaluatedItems unevaluatedProperties";

const TYPES: [&str; 7] = ["array", "boolean", "integer", "null", "number", "object", "string"];

/// A walk that goes deeper may be in a cycle of references.
const MOST_DEPTH: usize = 100;

/// Past this size, a float no longer holds every whole number.
const EXACT: f64 = (1_u64 << 53) as f64;

/// Whether `schema` is certainly a valid schema that `values` meet.
pub(super) fn surely_accepts(schema: &Json, values: &Value) -> bool {
    let plain = PlainSchema { root: schema };
    plain.is_valid(schema) && plain.accepts(schema, values, 0) == Some(true)
}

struct PlainSchema<'a> {
    root: &'a Json,
}

impl<'a> PlainSchema<'a> {
    /// Whether `schema` meets the metaschemas, and has only the keywords that are handled here.
    fn is_valid(&self, schema: &Json) -> bool {
        let Json::Object(keywords) = schema else { return schema.is_boolean() };
        let is_type = |name: &Json| name.as_str().is_some_and(|name| TYPES.contains(&name));
        keywords.iter().all(|(keyword, argument)| match keyword.as_str() {
            "description" | "title" | "$comment" | "format" => argument.is_string(),
            "default" => true,
            "examples" => argument.is_array(),
            "deprecated" | "readOnly" | "writeOnly" | "uniqueItems" => argument.is_boolean(),
            "type" => is_type(argument) || is_set_of(argument, 1, is_type),
            "required" => is_set_of(argument, 0, Json::is_string),
            "enum" => is_set_of(argument, 1, is_exact_scalar),
            "const" => is_exact_scalar(argument),
            "minimum" | "maximum" | "exclusiveMinimum" | "exclusiveMaximum" => {
                argument.is_number() && is_exact_scalar(argument)
            }
            "minLength" | "maxLength" | "minItems" | "maxItems" | "minProperties"
            | "maxProperties" => argument.is_u64(),
            "pattern" => argument.as_str().is_some_and(|pattern| Regexp::new(pattern).is_ok()),
            "items" | "additionalProperties" | "not" | "if" | "then" | "else" => {
                self.is_valid(argument)
            }
            "allOf" | "anyOf" | "oneOf" => argument.as_array().is_some_and(|schemas| {
                !schemas.is_empty() && schemas.iter().all(|schema| self.is_valid(schema))
            }),
            "properties" | "definitions" | "$defs" => (argument.as_object())
                .is_some_and(|schemas| schemas.values().all(|schema| self.is_valid(schema))),
            "patternProperties" => argument.as_object().is_some_and(|schemas| {
                schemas
                    .iter()
                    .all(|(key, schema)| Regexp::new(key).is_ok() && self.is_valid(schema))
            }),
            "$ref" => self.definition(argument).is_some(),
            "$schema" => address(argument).is_some_and(|address| DIALECTS.contains(&address)),
            // An `$id` below the root changes what references mean.
            "$id" => {
                let is_own = |address: &str| !address.starts_with("json-schema.org");
                std::ptr::eq(schema, self.root) && address(argument).is_some_and(is_own)
            }
            other => {
                !other.starts_with('$') && !OTHER_KEYWORDS.split(' ').any(|known| known == other)
            }
        })
    }

    /// The target of a reference to one of the root's definitions.
    fn definition(&self, reference: &Json) -> Option<&'a Json> {
        let (keyword, name) = reference.as_str()?.strip_prefix("#/")?.split_once('/')?;
        let is_simple = ["definitions", "$defs"].contains(&keyword) && is_word(name);
        self.root.get(keyword)?.get(name).filter(|_| is_simple)
    }

    /// The exact answer, or `None` where only the full validator has it.
    fn accepts(&self, schema: &Json, value: &Value, depth: usize) -> Option<bool> {
        let Json::Object(keywords) = schema else { return schema.as_bool() };
        let kind = type_of(value).filter(|_| depth < MOST_DEPTH)?;
        let meets = |schema: &Json, value: &Value| self.accepts(schema, value, depth + 1);
        let mut is_referenced_met = false;
        let is_met = all(keywords, |(keyword, argument)| match (keyword.as_str(), value) {
            ("type", _) => Some(
                (items(argument).filter_map(Json::as_str))
                    .any(|name| name == kind || (name, kind) == ("number", "integer")),
            ),
            ("enum" | "const", _) => Some(items(argument).any(|allowed| equals(allowed, value))),
            ("allOf", _) => all(items(argument), |schema| meets(schema, value)),
            ("anyOf", _) => Some(!all(items(argument), |schema| Some(!meets(schema, value)?))?),
            ("oneOf", _) => {
                let met = items(argument).map(|schema| meets(schema, value).map(usize::from));
                Some(met.sum::<Option<usize>>()? == 1)
            }
            ("not", _) => Some(!meets(argument, value)?),
            ("if", _) => {
                let branch = keywords.get(if meets(argument, value)? { "then" } else { "else" });
                branch.map_or(Some(true), |branch| meets(branch, value))
            }
            ("$ref", _) => {
                is_referenced_met = meets(self.definition(argument)?, value)?;
                Some(is_referenced_met)
            }
            ("items", Value::List(list)) => all(list.iter(), |item| meets(argument, item)),
            ("uniqueItems", Value::List(list)) => {
                (list.len() < 2 || argument == false).then_some(true)
            }
            (keyword, Value::Map(map)) => map_meets(schema, keyword, argument, map, &meets),
            (keyword, _) => scalar_meets(keyword, argument, value),
        })?;
        // Draft 7 ignores the keywords beside `$ref`. They come after it, since keys are sorted.
        (is_met || !is_referenced_met).then_some(is_met)
    }
}

fn map_meets(
    schema: &Json,
    keyword: &str,
    argument: &Json,
    map: &Map,
    meets: &dyn Fn(&Json, &Value) -> Option<bool>,
) -> Option<bool> {
    let matching = |key: &str| -> Vec<&Json> {
        let schemas = schema["patternProperties"].as_object().into_iter().flatten();
        let matches = |pattern| Regexp::new(pattern).is_ok_and(|it| it.is_match(key));
        schemas.filter(|(pattern, _)| matches(pattern.as_str())).map(|it| it.1).collect()
    };
    match keyword {
        "required" => {
            Some(items(argument).filter_map(Json::as_str).all(|name| map.contains_key(name)))
        }
        "properties" => all(argument.as_object()?, |(name, schema)| {
            map.get(name).map_or(Some(true), |value| meets(schema, &value))
        }),
        "patternProperties" => all(map.entries(), |(key, value)| {
            all(matching(str::from_utf8(&key).ok()?), |schema| meets(schema, &value))
        }),
        "additionalProperties" => all(map.entries(), |(key, value)| {
            let key = str::from_utf8(&key).ok()?;
            let is_known = schema["properties"].get(key).is_some() || !matching(key).is_empty();
            if is_known { Some(true) } else { meets(argument, &value) }
        }),
        "minProperties" => Some(map.len() as u64 >= argument.as_u64()?),
        "maxProperties" => Some(map.len() as u64 <= argument.as_u64()?),
        _ => Some(true),
    }
}

/// Also checks the length of a list.
fn scalar_meets(keyword: &str, argument: &Json, value: &Value) -> Option<bool> {
    let length = |text| Some(str::from_utf8(text).ok()?.chars().count() as u64);
    Some(match (keyword, value, number(value)) {
        ("minimum", _, Some(number)) => number >= argument.as_f64()?,
        ("maximum", _, Some(number)) => number <= argument.as_f64()?,
        ("exclusiveMinimum", _, Some(number)) => number > argument.as_f64()?,
        ("exclusiveMaximum", _, Some(number)) => number < argument.as_f64()?,
        ("minLength", Value::String(text), _) => length(text)? >= argument.as_u64()?,
        ("maxLength", Value::String(text), _) => length(text)? <= argument.as_u64()?,
        ("pattern", Value::String(text), _) => {
            Regexp::new(argument.as_str()?).ok()?.is_match(&text[..])
        }
        ("format", Value::String(_), _) => return None,
        ("minItems", Value::List(list), _) => list.len() as u64 >= argument.as_u64()?,
        ("maxItems", Value::List(list), _) => list.len() as u64 <= argument.as_u64()?,
        _ => true,
    })
}

/// Like [`Iterator::all`], and an unknown answer ends it too.
fn all<T>(items: impl IntoIterator<Item = T>, test: impl FnMut(T) -> Option<bool>) -> Option<bool> {
    items.into_iter().map(test).find(|answer| *answer != Some(true)).unwrap_or(Some(true))
}

/// A URL without its scheme, if it needs no escapes.
fn address(url: &Json) -> Option<&str> {
    let url = url.as_str()?;
    let address = url.strip_prefix("http://").or_else(|| url.strip_prefix("https://"))?;
    let address = address.strip_suffix('#').unwrap_or(address);
    (address.starts_with(char::is_alphabetic) && address.split('/').all(is_word)).then_some(address)
}

fn is_word(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|it| it.is_ascii_alphanumeric() || b"-_.".contains(&it))
}

fn is_set_of(argument: &Json, least: usize, is_member: impl Fn(&Json) -> bool) -> bool {
    let Json::Array(items) = argument else { return false };
    // Adding zero makes -0 the same as 0.
    let identity = |item: &Json| item.as_f64().map(|number| (number + 0.0).to_bits());
    let distinct = items.iter().map(|item| (item.as_str(), item.as_bool(), identity(item)));
    items.len() >= least
        && items.iter().all(is_member)
        && distinct.collect::<BTreeSet<_>>().len() == items.len()
}

fn is_exact_scalar(argument: &Json) -> bool {
    !argument.is_array()
        && !argument.is_object()
        && argument.as_f64().is_none_or(|number| number.abs() < EXACT)
}

fn equals(scalar: &Json, value: &Value) -> bool {
    match (scalar, value) {
        (Json::String(allowed), Value::String(text)) => *text == allowed.as_str(),
        (Json::Number(allowed), _) => allowed.as_f64() == number(value),
        (Json::Bool(allowed), Value::Bool(truth)) => allowed == truth,
        (Json::Null, Value::Nil) => true,
        _ => false,
    }
}

fn number(value: &Value) -> Option<f64> {
    match *value {
        Value::Int64(number) => Some(number as f64),
        Value::Float(number) => Some(number),
        _ => None,
    }
}

/// `None` for a value that changes on its way through JSON.
fn type_of(value: &Value) -> Option<&'static str> {
    Some(match value {
        Value::Nil => "null",
        Value::Bool(_) => "boolean",
        Value::String(text) if str::from_utf8(text).is_ok() => "string",
        Value::Map(map) if !map.is_nil() => "object",
        Value::List(list) if !list.is_nil() => "array",
        _ => match number(value).filter(|number| number.abs() < EXACT)?.fract() {
            0.0 => "integer",
            _ => "number",
        },
    })
}

#[cfg(test)]
mod tests;
