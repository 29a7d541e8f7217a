//! Defaults, emptiness and equality.

use std::rc::Rc;

use hydrant_diag::{Error, Result};

use super::ENTRY_STEPS;
use crate::convert::check_walk;
use crate::{Context, Function, Value, functions};

pub(super) static FUNCTIONS: &[Function] = functions! {
    "all" => |values: &[Value]| values.iter().all(Value::is_true),
    "any" => |values: &[Value]| values.iter().any(Value::is_true),
    "coalesce" => |values: &[Value]| values.iter().find(|value| value.is_true()).cloned(),
    "deepEqual" => deep_equal,
    "default" => |fallback: &Value, given: &[Value]| {
        given.first().filter(|value| value.is_true()).unwrap_or(fallback).clone()
    },
    "empty" => |value: &Value| !value.is_true(),
    "fail" => |message: std::borrow::Cow<str>| Err::<Value, _>(Error::new(message)),
    "ternary" => |yes: &Value, no: &Value, condition: bool| if condition { yes } else { no }.clone(),
};

/// `reflect.DeepEqual`: the types must agree too, so the literal `1` is not a values file's `1`.
pub(super) fn deep_equal(context: &mut Context, left: &Value, right: &Value) -> Result<bool> {
    equal_at(context, left, right, 0)
}

fn equal_at(context: &mut Context, left: &Value, right: &Value, depth: usize) -> Result<bool> {
    check_walk(context.limits(), depth, 0)?;
    context.spend(ENTRY_STEPS)?;
    if left.type_name() != right.type_name() {
        return Ok(false);
    }
    match (left, right) {
        (Value::Bool(left), Value::Bool(right)) => Ok(left == right),
        (Value::Float(left), Value::Float(right)) => Ok(left == right),
        (Value::String(left), Value::String(right)) => Ok(left == right),
        (Value::Bytes(left), Value::Bytes(right)) => Ok(left == right),
        (Value::List(left), Value::List(right)) => {
            Ok(left.is_nil() == right.is_nil() && all_equal(context, left, right, depth)?)
        }
        (Value::Map(left), Value::Map(right)) if left.address() == right.address() => Ok(true),
        (Value::Map(left), Value::Map(right)) => Ok(left.is_nil() == right.is_nil()
            && entries_equal(context, left.entries(), right.entries(), depth)?),
        (Value::Object(left), Value::Object(right)) if Rc::ptr_eq(left, right) => Ok(true),
        (Value::Object(left), Value::Object(right)) => {
            let [left_inner, right_inner] =
                [left, right].map(|side| side.underlying().unwrap_or_default());
            Ok(left.to_text() == right.to_text()
                && equal_at(context, &left_inner, &right_inner, depth + 1)?
                && entries_equal(context, left.fields(), right.fields(), depth)?)
        }
        _ => Ok(left.as_integer() == right.as_integer()),
    }
}

fn entries_equal<Key: PartialEq>(
    context: &mut Context,
    left: Vec<(Key, Value)>,
    right: Vec<(Key, Value)>,
    depth: usize,
) -> Result<bool> {
    let (left_keys, left): (Vec<_>, Vec<_>) = left.into_iter().unzip();
    let (right_keys, right): (Vec<_>, Vec<_>) = right.into_iter().unzip();
    Ok(left_keys == right_keys && all_equal(context, &left, &right, depth)?)
}

fn all_equal(context: &mut Context, left: &[Value], right: &[Value], depth: usize) -> Result<bool> {
    if left.len() != right.len() {
        return Ok(false);
    }
    for (left, right) in left.iter().zip(right) {
        if !equal_at(context, left, right, depth + 1)? {
            return Ok(false);
        }
    }
    Ok(true)
}
