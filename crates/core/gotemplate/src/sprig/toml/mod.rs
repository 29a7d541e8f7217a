//! TOML, as Helm reads and writes it through BurntSushi/toml.

mod read;
mod write;

use hydrant_diag::{ErrorKind, Result};
use hydrant_gostd::strconv::FloatFormat::{self, Fixed, General};

use crate::{Context, Function, Map, Value, functions};

pub(super) static FUNCTIONS: &[Function] = functions! {
    "fromToml" => |text: &[u8]| read::parse(text).unwrap_or_else(|error| Map::from_iter([("Error", error.message())])),
    "mustToToml" => |context: &mut Context, value: &Value| write::document(value, General, context.limits()),
    "toToml" => |context: &mut Context, value: &Value| document_or_message(context, value, General),
};

pub(super) static WITHOUT_EXPONENTS: &[Function] = functions! {
    "toToml" => |context: &mut Context, value: &Value| document_or_message(context, value, Fixed),
};

/// The zone's name and the layout of each kind of time that has no offset.
const LOCAL_TIMES: [(&str, &str); 3] = [
    ("datetime-local", "2006-01-02T15:04:05.999999999"),
    ("date-local", "2006-01-02"),
    ("time-local", "15:04:05.999999999"),
];

/// A value that TOML cannot hold gives the error's message as the result. Nil is still an error.
fn document_or_message(
    context: &mut Context,
    value: &Value,
    floats: FloatFormat,
) -> Result<Vec<u8>> {
    match write::document(value, floats, context.limits()) {
        Err(error) if error.kind() != ErrorKind::Limit && !value.is_nil() => {
            Ok(error.message().into())
        }
        result => result,
    }
}
