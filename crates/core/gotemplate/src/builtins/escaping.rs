//! `html`, `js` and `urlquery`.

use hydrant_diag::Result;
use hydrant_gostd::{unicode, url, utf8};

use crate::{Context, Value, format};

/// The arguments as `print` joins them, except that nil reads as it does in an action.
fn joined(context: &Context, values: &[Value]) -> Result<Vec<u8>> {
    let visible = |value: &Value| if value.is_nil() { "<no value>".into() } else { value.clone() };
    format::sprint(&values.iter().map(visible).collect::<Vec<_>>(), context.limits())
}

pub(super) fn html(context: &mut Context, values: &[Value]) -> Result<Vec<u8>> {
    let mut out = Vec::new();
    for byte in joined(context, values)? {
        out.extend_from_slice(match byte {
            b'\0' => "\u{fffd}".as_bytes(),
            b'"' => b"&#34;",
            b'\'' => b"&#39;",
            b'&' => b"&amp;",
            b'<' => b"&lt;",
            b'>' => b"&gt;",
            _ => std::slice::from_ref(&byte),
        });
    }
    Ok(out)
}

pub(super) fn javascript(context: &mut Context, values: &[Value]) -> Result<Vec<u8>> {
    let mut out = Vec::new();
    for (character, bytes) in utf8::pieces(&joined(context, values)?) {
        let is_numbered = matches!(character, '\0'..' ' | '<' | '>' | '&' | '=')
            || !(character.is_ascii() || unicode::is_print(character));
        if is_numbered {
            out.extend_from_slice(format!("\\u{:04X}", u32::from(character)).as_bytes());
            continue;
        }
        if matches!(character, '\\' | '\'' | '"') {
            out.push(b'\\');
        }
        out.extend_from_slice(bytes);
    }
    Ok(out)
}

pub(super) fn url_query(context: &mut Context, values: &[Value]) -> Result<Value> {
    Ok(url::escape(&joined(context, values)?, url::Component::Query).into())
}
