//! A function's arguments, as the types that it needs. HCL converts between texts and numbers.

use hcl::Value;

use super::Object;

pub(super) type Outcome<T = Value> = Result<T, String>;

pub(super) fn argument(given: &[Value], index: usize) -> Outcome<&Value> {
    given.get(index).ok_or_else(|| format!("argument {} is missing", index + 1))
}

pub(super) fn mismatch(index: usize, expected: &str) -> String {
    format!("argument {} must be {expected}", index + 1)
}

pub(super) fn text(given: &[Value], index: usize) -> Outcome<String> {
    match argument(given, index)? {
        Value::String(text) => Ok(text.clone()),
        scalar @ (Value::Number(_) | Value::Bool(_)) => Ok(scalar.to_string()),
        _ => Err(mismatch(index, "a string")),
    }
}

pub(super) fn texts(items: &[Value]) -> Outcome<Vec<String>> {
    (0..items.len()).map(|index| text(items, index)).collect()
}

pub(super) fn number(given: &[Value], index: usize) -> Outcome<f64> {
    text(given, index)?.parse().map_err(|_| mismatch(index, "a number"))
}

pub(super) fn list(given: &[Value], index: usize) -> Outcome<&[Value]> {
    argument(given, index)?.as_array().map(Vec::as_slice).ok_or_else(|| mismatch(index, "a list"))
}

pub(super) fn object(given: &[Value], index: usize) -> Outcome<&Object> {
    argument(given, index)?.as_object().ok_or_else(|| mismatch(index, "a map"))
}

pub(super) fn from_number(number: f64) -> Outcome {
    hcl::Number::from_f64(number).map(Value::Number).ok_or_else(|| "the result is no number".into())
}
