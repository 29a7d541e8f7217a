//! Strings and numbers as `encoding/json` writes them.

use crate::strconv::{FloatFormat, format_float};
use crate::utf8;

/// What becomes of `<`, `>` and `&`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Html {
    /// `\u003c`, as `json.Marshal` writes it.
    Escape,
    /// As with `SetEscapeHTML(false)`.
    Keep,
}

/// Appends `text` in quotes. Each byte that is not UTF-8 becomes `\ufffd`.
pub fn append_string(out: &mut Vec<u8>, mut text: &[u8], html: Html) {
    let is_special = |&byte: &u8| match byte {
        b'<' | b'>' | b'&' => html == Html::Escape,
        _ => matches!(byte, ..b' ' | b'"' | b'\\' | 0x80..),
    };
    out.reserve(text.len() + 2);
    out.push(b'"');
    loop {
        let (plain, rest) = text.split_at(text.iter().position(is_special).unwrap_or(text.len()));
        out.extend_from_slice(plain);
        let Some((rune, width)) = utf8::decode(rest) else { break };
        match rune {
            '"' | '\\' => out.extend_from_slice(&[b'\\', rest[0]]),
            '\n' => out.extend_from_slice(br"\n"),
            '\r' => out.extend_from_slice(br"\r"),
            '\t' => out.extend_from_slice(br"\t"),
            '\x08' => out.extend_from_slice(br"\b"),
            '\x0C' => out.extend_from_slice(br"\f"),
            _ if width == 1 || matches!(rune, '\u{2028}' | '\u{2029}') => {
                out.extend_from_slice(format!("\\u{:04x}", u32::from(rune)).as_bytes());
            }
            _ => out.extend_from_slice(&rest[..width]),
        }
        text = &rest[width..];
    }
    out.push(b'"');
}

/// A float as JSON, which has no spelling for NaN and the infinities.
pub fn format_number(value: f64) -> Option<String> {
    if !value.is_finite() {
        return None;
    }
    if value == 0.0 || (1e-6..1e21).contains(&value.abs()) {
        return Some(format_float(value, FloatFormat::Fixed, None));
    }
    Some(format_float(value, FloatFormat::Exponent, None).replace("e-0", "e-"))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn check(text: &[u8], html: Html, expected: &str) {
        let mut out = Vec::new();
        append_string(&mut out, text, html);
        assert_eq!(utf8::lossy(&out), expected);
    }

    #[test]
    fn strings() {
        check(b"<a>\"\n\x08\x01\xFF", Html::Escape, r#""\u003ca\u003e\"\n\b\u0001\ufffd""#);
        check("<é\u{2028}\x7F".as_bytes(), Html::Keep, "\"<é\\u2028\x7F\"");
    }

    #[test]
    fn numbers() {
        for (value, expected) in [(1e6, "1000000"), (1e21, "1e+21"), (1e-7, "1e-7"), (-0.0, "-0")] {
            assert_eq!(format_number(value).as_deref(), Some(expected));
        }
        assert_eq!(format_number(f64::NAN), None);
    }
}
