//! Warns of a whole number that reached the output as `7.340032e+06`.
//!
//! A number in a values file is a float, and Go prints a large float with an exponent. Looking at
//! the output finds every cause (`quote`, `printf`, a bare action), and costs templates nothing.

use std::collections::BTreeMap;

use hydrant_diag::Warning;
use hydrant_gostd::strconv::{FloatFormat, format_float};
use hydrant_gotemplate::{Map, Value};
use hydrant_host::{Host, Path};
use memchr::memmem;

use crate::render::Output;

/// Values are searched only this far, since templates can make them endless.
const MOST_VALUES: usize = 100_000;

pub(crate) fn warn_of_exponents(host: &dyn Host, outputs: &[Output<'_>], values: &Map) {
    let mut printed: BTreeMap<&[u8], &Path> = BTreeMap::new();
    for output in outputs {
        printed.extend(numbers_with_exponents(output.text()).map(|text| (text, &output.file.path)));
    }
    let mut pending = vec![(".Values".to_owned(), Value::Map(values.clone()))];
    let mut seen = 0;
    while let Some((path, value)) = pending.pop().filter(|_| !printed.is_empty()) {
        seen += path.len() / 64 + 1;
        match value {
            _ if seen + pending.len() > MOST_VALUES => return,
            Value::Map(map) => {
                let entries = map.entries().into_iter().rev();
                pending.extend(entries.map(|(key, value)| (format!("{path}.{key}"), value)));
            }
            Value::List(items) => {
                let items = items.iter().cloned().enumerate().rev();
                pending.extend(items.map(|(index, item)| (format!("{path}[{index}]"), item)));
            }
            Value::Float(number) => {
                let text = format_float(number.abs(), FloatFormat::General, None);
                if let Some(file) = printed.remove(text.as_bytes()) {
                    host.warn(warning(&path).in_file(file));
                }
            }
            _ => {}
        }
    }
}

/// The warning does not quote the number, which may be a secret.
fn warning(path: &str) -> Warning {
    Warning::new(format!("{path} is printed with an exponent, in the form 7.340032e+06"))
        .with_hint("put the number in quotes in the values file, or pipe it through int64")
}

/// Text of the form `1e+06` or `1.5e+06`.
fn numbers_with_exponents(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    memmem::find_iter(text, b"e+").filter_map(|position| {
        let is_mantissa = |byte: &&u8| byte.is_ascii_digit() || **byte == b'.';
        let before = text[..position].iter().rev().take_while(is_mantissa).count();
        let after = text[position + 2..].iter().take_while(|byte| byte.is_ascii_digit()).count();
        (before > 0 && after == 2).then(|| &text[position - before..position + 2 + after])
    })
}
