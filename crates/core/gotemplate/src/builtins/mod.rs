//! The functions that every Go template has. `and` and `or` are syntax here, as they stop early.

mod collections;
mod comparison;
mod escaping;

use hydrant_diag::{Result, bail};

use crate::{Context, Function, Value, format, functions};

pub(crate) static FUNCTIONS: &[Function] = functions! {
    "not" => |value: &Value| !value.is_true(),
    "eq" => comparison::equals_any,
    "ne" => |left: &Value, right: &Value| comparison::equals(left, right).map(|equal| !equal),
    "lt" => comparison::is_less,
    "le" => comparison::is_at_most,
    "gt" => |left: &Value, right: &Value| comparison::is_at_most(left, right).map(|is| !is),
    "ge" => |left: &Value, right: &Value| comparison::is_less(left, right).map(|is| !is),
    "len" => collections::length,
    "index" => collections::index,
    "slice" => collections::slice,
    "print" => |context: &mut Context, values: &[Value]| format::sprint(values, context.limits()),
    "println" => |context: &mut Context, values: &[Value]| format::sprintln(values, context.limits()),
    "printf" => printf,
    "html" => escaping::html,
    "js" => escaping::javascript,
    "urlquery" => escaping::url_query,
    "call" => call,
};

fn printf(context: &mut Context, format: &[u8], values: &[Value]) -> Result<Vec<u8>> {
    format::sprintf(format, values, context.limits())
}

/// The built-in `call`. It always fails, since no engine puts a function in its data.
fn call(callee: &Value, _arguments: &[Value]) -> Result<Value> {
    bail!("a value of type {} is not a function", callee.type_name())
}
