//! Conversions between types, and questions about them. What cannot be converted is zero.

use hydrant_diag::{Limits, Result};
use hydrant_gostd::strconv::{self, NumberError};

use super::reserve_items;
use crate::{Context, Function, List, Str, Value, format, functions};

pub(super) static FUNCTIONS: &[Function] = functions! {
    "atoi" => |text: &[u8]| parse_clamped(text) as isize,
    "float64" => to_float,
    "int" => |value: &Value| to_integer(value) as isize,
    "int64" => to_integer,
    "kindIs" => |kind: &Str, value: &Value| *kind == value.kind_name(),
    "kindOf" => Value::kind_name,
    "toDecimal" => from_octal,
    "toString" => |context: &mut Context, value: &Value| to_text(value, context.limits()),
    "toStrings" => to_string_list,
    "typeIs" => |name: &Str, value: &Value| *name == value.type_name(),
    "typeIsLike" => |name: &Str, value: &Value| {
        *name == value.type_name() || *name == value.type_name().trim_start_matches('*')
    },
    "typeOf" => Value::type_name,
};

/// Strings are Go literals, so `"010"` is 8. `"1.0"` is 1, but `"1.5"` is 0.
pub(super) fn to_integer(value: &Value) -> i64 {
    match value {
        Value::Bool(truth) => i64::from(*truth),
        // Go on x86 gives the least integer for every float that does not fit.
        Value::Float(number) if number.is_nan() || *number >= i64::MAX as f64 => i64::MIN,
        Value::Float(number) => *number as i64,
        Value::String(text) => strconv::parse_int(without_zero_fraction(text), 0).unwrap_or(0),
        Value::Object(object) if object.type_name() == super::time::DURATION => 0,
        other => other.as_integer().unwrap_or(0) as i64,
    }
}

fn without_zero_fraction(text: &[u8]) -> &[u8] {
    let Some(last_zero) = text.iter().rposition(|&byte| byte != b'.') else { return text };
    match text[..=last_zero].iter().rposition(|&byte| byte != b'0') {
        Some(point) if text[point] == b'.' => &text[..point],
        _ => text,
    }
}

pub(super) fn to_float(value: &Value) -> f64 {
    match value {
        Value::Float(number) => *number,
        Value::Uint64(number) => *number as f64,
        Value::String(text) => strconv::parse_float(text).unwrap_or(0.0),
        other => to_integer(other) as f64,
    }
}

/// Parses a decimal integer as Go code does that ignores the error: an overflow is clamped.
pub(super) fn parse_clamped(text: &[u8]) -> i64 {
    match strconv::parse_int(text, 10) {
        Ok(number) => number,
        Err(NumberError::Range) if text.starts_with(b"-") => i64::MIN,
        Err(NumberError::Range) => i64::MAX,
        Err(NumberError::Syntax) => 0,
    }
}

fn from_octal(context: &mut Context, value: &Value) -> Result<i64> {
    Ok(strconv::parse_int(format::to_string(value, context.limits())?, 8).unwrap_or(0))
}

/// As `%v`, except that bytes are text.
#[inline]
pub(super) fn to_text(value: &Value, limits: &Limits) -> Result<Str> {
    match value {
        Value::String(text) => Ok(text.clone()),
        Value::Bytes(bytes) => Ok(Str::new(bytes)),
        other => format::to_string(other, limits),
    }
}

/// The text of each item that is not nil. A value that is not a list counts as a list of one.
pub(super) fn to_texts(context: &mut Context, value: &Value) -> Result<Vec<Str>> {
    let items = as_items(context, value)?.unwrap_or_else(|| List::from_iter([value]));
    let mut size = 0;
    let convert = |item| {
        let text = to_text(item, context.limits())?;
        size += text.len();
        context.check_size(size).map(|()| text)
    };
    items.iter().filter(|item| !item.is_nil()).map(convert).collect()
}

fn to_string_list(context: &mut Context, value: &Value) -> Result<List> {
    match value {
        Value::List(list) if value.type_name() == "[]string" => Ok(list.clone()),
        _ => to_texts(context, value).map(List::of_strings),
    }
}

/// The items of any slice, bytes included.
pub(super) fn as_items(context: &mut Context, value: &Value) -> Result<Option<List>> {
    match value {
        Value::List(list) => Ok(Some(list.clone())),
        Value::Bytes(bytes) => {
            reserve_items(context, bytes.len())?;
            Ok(Some(bytes.iter().copied().map(Value::Byte).collect()))
        }
        _ => Ok(None),
    }
}
