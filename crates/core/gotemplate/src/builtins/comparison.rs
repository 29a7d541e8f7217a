//! `eq`, `lt` and their kin. Integers of all types compare, but never with a float.

use std::cmp::Ordering;
use std::rc::Rc;

use hydrant_diag::{Error, Result, bail, error};

use crate::Value;

pub(super) fn equals_any(left: &Value, candidates: &[Value]) -> Result<bool> {
    if candidates.is_empty() {
        bail!("there is nothing to compare with");
    }
    for candidate in candidates {
        if equals(left, candidate)? {
            return Ok(true);
        }
    }
    Ok(false)
}

pub(super) fn equals(left: &Value, right: &Value) -> Result<bool> {
    match (left, right) {
        (Value::String(left), Value::String(right)) => Ok(left == right),
        (Value::Bool(left), Value::Bool(right)) => Ok(left == right),
        (Value::Nil, other) | (other, Value::Nil) => Ok(is_nil(other)),
        (Value::Map(_), Value::Map(_)) | (Value::List(_), Value::List(_))
            if is_nil(left) || is_nil(right) =>
        {
            Ok(is_nil(left) == is_nil(right))
        }
        (Value::Object(first), Value::Object(second)) if left.kind_name() == right.kind_name() => {
            match left.kind_name() {
                "ptr" => Ok(Rc::ptr_eq(first, second)),
                "struct" => Ok(first.type_name() == second.type_name()
                    && first.to_text() == second.to_text()
                    && (first.fields().iter().zip(&second.fields())).try_fold(
                        true,
                        |same, ((_, left), (_, right))| {
                            Ok::<_, Error>(same && equals(left, right)?)
                        },
                    )?),
                _ => is_ordered(left, right, Ordering::is_eq),
            }
        }
        _ => is_ordered(left, right, Ordering::is_eq),
    }
}

pub(super) fn is_less(left: &Value, right: &Value) -> Result<bool> {
    is_ordered(left, right, Ordering::is_lt)
}

pub(super) fn is_at_most(left: &Value, right: &Value) -> Result<bool> {
    is_ordered(left, right, Ordering::is_le)
}

fn is_ordered(left: &Value, right: &Value, accepts: fn(Ordering) -> bool) -> Result<bool> {
    let ordering = match (left.clone().into_underlying(), right.clone().into_underlying()) {
        (Value::String(left), Value::String(right)) => Some(left.cmp(&right)),
        (Value::Float(left), Value::Float(right)) => left.partial_cmp(&right),
        _ => match (left.as_integer(), right.as_integer()) {
            (Some(left), Some(right)) => Some(left.cmp(&right)),
            _ => return Err(incomparable(left, right)),
        },
    };
    Ok(ordering.is_some_and(accepts))
}

fn is_nil(value: &Value) -> bool {
    match value {
        Value::Map(map) => map.is_nil(),
        Value::List(list) => list.is_nil(),
        _ => value.is_nil(),
    }
}

#[cold]
fn incomparable(left: &Value, right: &Value) -> Error {
    let (first, second) = (left.type_name(), right.type_name());
    let error = error!("incompatible types for comparison: {first} and {second}");
    match (left, right) {
        (Value::Float(_), other) | (other, Value::Float(_)) if other.as_integer().is_some() => {
            error.with_hint("a number from YAML may be a float64: convert it with int")
        }
        _ => error,
    }
}
