//! Go's `fmt` over [`Value`]. Each function fails only at a limit, or on `%p`.

mod directive;
mod numbers;
mod printer;

use hydrant_diag::{Limit, Limits, Result};

pub use directive::sprintf;
use printer::{Printer, Spec};

use crate::{Str, Value};

/// Appends `%v`.
#[inline]
pub fn append(out: &mut Vec<u8>, value: &Value, limits: &Limits) -> Result<()> {
    if let Value::String(text) = value {
        limits.check(Limit::OutputBytes, (out.len() + text.len()) as u64)?;
        out.extend_from_slice(text);
        return Ok(());
    }
    Printer::new(out, Spec::PLAIN, limits).argument(value)
}

/// Appends what `{{ . }}` prints: nil has other words, and a pointer is followed.
#[inline]
pub(crate) fn append_as_action(out: &mut Vec<u8>, value: &Value, limits: &Limits) -> Result<()> {
    match value {
        Value::Nil => append(out, &"<no value>".into(), limits),
        Value::Object(object) => match object.to_action_text() {
            Some(text) => append(out, &text.into(), limits),
            None => Printer::new(out, Spec::PLAIN, limits).value(value, 1),
        },
        _ => append(out, value, limits),
    }
}

/// `%v`. A string is not copied.
pub fn to_string(value: &Value, limits: &Limits) -> Result<Str> {
    match value {
        Value::String(text) => Ok(text.clone()),
        _ => sprint(std::slice::from_ref(value), limits).map(Str::from),
    }
}

/// `fmt.Sprint`, which puts a space between two values if neither is a string.
pub(crate) fn sprint(values: &[Value], limits: &Limits) -> Result<Vec<u8>> {
    let mut out = Vec::new();
    let mut follows_string = true;
    for value in values {
        let is_string = value.kind_name() == "string";
        if !follows_string && !is_string {
            out.push(b' ');
        }
        append(&mut out, value, limits)?;
        follows_string = is_string;
    }
    Ok(out)
}

/// `fmt.Sprintln`.
pub(crate) fn sprintln(values: &[Value], limits: &Limits) -> Result<Vec<u8>> {
    let mut out = Vec::new();
    for value in values {
        append(&mut out, value, limits)?;
        out.push(b' ');
    }
    out.pop();
    out.push(b'\n');
    Ok(out)
}

/// `%#v`.
impl std::fmt::Debug for Value {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match sprintf(b"%#v", std::slice::from_ref(self), &Limits::default()) {
            Ok(text) => out.write_str(&String::from_utf8_lossy(&text)),
            Err(_) => out.write_str(self.type_name()),
        }
    }
}
