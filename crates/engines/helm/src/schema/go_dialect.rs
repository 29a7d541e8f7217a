//! Where the validator's Go edition, which Helm uses, accepts more than its Rust edition: it has
//! Go's regular expressions, Go's lenient URLs, and exact decimals.

use std::collections::BTreeMap;
use std::error::Error;

use boon::{Compiler, ErrorKind, Format, ValidationError};
use hydrant_gostd::regexp::{Regexp, to_rust_syntax};
use hydrant_gostd::url::Url;
use serde_json::Value as Json;

/// The Rust edition lets no format take the place of its own `regex`.
const REGEX_FORMAT: &str = "regular expression";

pub(super) fn register_formats(compiler: &mut Compiler) {
    for name in ["uri", "iri"] {
        let func = |value: &Json| {
            check_text(value, |text| url(text).is_some_and(|url| !url.scheme.is_empty()))
        };
        compiler.register_format(Format { name, func });
    }
    for name in ["uri-reference", "iri-reference"] {
        let func =
            |value: &Json| check_text(value, |text| !text.contains('\\') && url(text).is_some());
        compiler.register_format(Format { name, func });
    }
    let func = |value: &Json| check_text(value, |text| Regexp::new(text).is_ok());
    compiler.register_format(Format { name: REGEX_FORMAT, func });
}

fn url(text: &str) -> Option<Url> {
    Url::parse(text.as_bytes()).ok()
}

fn check_text(value: &Json, is_valid: fn(&str) -> bool) -> Result<(), Box<dyn Error>> {
    if value.as_str().is_none_or(is_valid) { Ok(()) } else { Err("not valid".into()) }
}

/// The Rust edition takes a host such as `app-1.0` for a wrong IP address. No other schema can be
/// fetched from such a host, so `root` does without that `$id`.
pub(super) fn remove_refused_id(root: &mut Json) {
    let is_refused = |id: &str| {
        url(id).is_some_and(|url| !url.scheme.is_empty())
            && Compiler::new().add_resource(id, Json::Null).is_err()
    };
    if let Json::Object(keywords) = root
        && keywords.get("$id").and_then(Json::as_str).is_some_and(is_refused)
    {
        keywords.remove("$id");
    }
}

/// Respells schemas, so that the Rust edition reads them as the Go edition would.
pub(super) struct Translator {
    /// Patterns over ASCII are much smaller, and the Rust edition refuses large ones.
    values_are_ascii: bool,
    /// Each pattern as it was written, by its translation.
    written: BTreeMap<String, String>,
}

impl Translator {
    pub(super) fn new(values: &Json) -> Self {
        Self { values_are_ascii: values.to_string().is_ascii(), written: BTreeMap::new() }
    }

    pub(super) fn as_written<'a>(&'a self, pattern: &'a str) -> &'a str {
        self.written.get(pattern).map_or(pattern, String::as_str)
    }

    /// The parser bounds the nesting, and so the recursion here.
    pub(super) fn translate(&mut self, schema: &mut Json) {
        if let Json::Array(schemas) = schema {
            schemas.iter_mut().for_each(|schema| self.translate(schema));
        }
        for (keyword, argument) in schema.as_object_mut().into_iter().flatten() {
            match (keyword.as_str(), argument) {
                ("const" | "default" | "enum" | "examples", _) => {}
                ("pattern", Json::String(pattern)) => *pattern = self.pattern(pattern),
                ("format", Json::String(name)) if name == "regex" => REGEX_FORMAT.clone_into(name),
                ("$id" | "$ref", Json::String(address)) => *address = escape_address(address),
                ("patternProperties", Json::Object(schemas)) => {
                    // A reference may lead through the key, so a simple one stays as it is.
                    let mut respell =
                        |key: String| if is_simple(&key) { key } else { self.pattern(&key) };
                    let entries = std::mem::take(schemas).into_iter();
                    *schemas = entries.map(|(key, schema)| (respell(key), schema)).collect();
                    schemas.values_mut().for_each(|schema| self.translate(schema));
                }
                ("properties" | "definitions" | "$defs", Json::Object(schemas)) => {
                    schemas.values_mut().for_each(|schema| self.translate(schema));
                }
                (_, inner) => self.translate(inner),
            }
        }
    }

    /// Translates a pattern. One that Go cannot read stays as it is, for the validator to report.
    fn pattern(&mut self, written: &str) -> String {
        let translated =
            to_rust_syntax(written, self.values_are_ascii).unwrap_or_else(|| written.to_owned());
        self.written.insert(translated.clone(), written.to_owned());
        translated
    }
}

/// Whether the two editions surely agree on a pattern.
fn is_simple(pattern: &str) -> bool {
    !pattern.contains(['{', '\\']) && pattern.split(']').all(|part| part.matches('[').count() <= 1)
}

fn escape_address(address: &str) -> String {
    let escape = |text: &str, more: &[u8]| {
        hydrant_gostd::url::escape_all_but(text.as_bytes(), &[b"!$%&'()*+,/:;=?@\\", more].concat())
    };
    match address.split_once('#') {
        Some((base, fragment)) => format!("{}#{}", escape(base, b"[]"), escape(fragment, b"")),
        None => escape(address, b"[]"),
    }
}

/// Whether validation fails only by rounding, as when 0.07 / 0.01 is not quite 7 in binary.
pub(super) fn is_rounding_error(failure: &ValidationError<'_, '_>) -> bool {
    let mut causes = failure.causes.iter();
    match &failure.kind {
        ErrorKind::MultipleOf { got, want } => {
            got.as_f64().zip(want.as_f64()).is_some_and(|(got, want)| {
                let times = got / want;
                (times - times.round()).abs() <= times.abs() * 4.0 * f64::EPSILON
            })
        }
        ErrorKind::AnyOf | ErrorKind::OneOf(None) => causes.any(is_rounding_error),
        _ => !failure.causes.is_empty() && causes.all(is_rounding_error),
    }
}
