//! JSON as SOPS writes it: in order, indented by tabs, with Go's escapes.

use hydrant_diag::{Error, Result};
use hydrant_gostd::json::{Html, append_string, format_number};

use crate::tree::{Item, Leaf, Value};

pub(super) fn write(items: &[Item]) -> Result<Vec<u8>> {
    let mut out = Vec::new();
    collection(&mut out, *b"{}", items, 0)?;
    out.push(b'\n');
    Ok(out)
}

fn collection(
    out: &mut Vec<u8>,
    [opener, closer]: [u8; 2],
    items: &[Item],
    depth: usize,
) -> Result<()> {
    let new_line = |out: &mut Vec<u8>, depth| {
        out.push(b'\n');
        out.extend(std::iter::repeat_n(b'\t', depth));
    };
    out.push(opener);
    let start = out.len();
    for (key, child) in items.iter().filter_map(Item::as_entry) {
        if out.len() > start {
            out.push(b',');
        }
        new_line(out, depth + 1);
        if opener == b'{' {
            append_string(out, key.as_bytes(), Html::Escape);
            out.extend(b": ");
        }
        value(out, child, depth + 1)?;
    }
    if out.len() > start {
        new_line(out, depth);
    }
    out.push(closer);
    Ok(())
}

fn value(out: &mut Vec<u8>, value: &Value, depth: usize) -> Result<()> {
    match value {
        Value::Null => out.extend(b"null"),
        Value::List(items) => collection(out, *b"[]", items, depth)?,
        Value::Mapping(items) => collection(out, *b"{}", items, depth)?,
        Value::Leaf(Leaf::Bool(value)) => out.extend(value.to_string().bytes()),
        Value::Leaf(Leaf::Int(value)) => out.extend(value.to_string().bytes()),
        Value::Leaf(Leaf::Float(value)) => {
            let number =
                format_number(*value).ok_or_else(|| Error::new("a number is not finite"))?;
            out.extend(number.bytes());
        }
        Value::Leaf(text) => append_string(out, &text.bytes(), Html::Escape),
    }
    Ok(())
}
