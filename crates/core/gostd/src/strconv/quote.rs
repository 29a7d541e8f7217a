//! Go's string and character literals.

use crate::unicode::is_print;
use crate::utf8;

/// The letter of each short escape, and the byte that it stands for.
const SHORT_ESCAPES: [(u8, u8); 8] = [
    (b'a', 0x07),
    (b'b', 0x08),
    (b'f', 0x0C),
    (b'n', b'\n'),
    (b'r', b'\r'),
    (b't', b'\t'),
    (b'v', 0x0B),
    (b'\\', b'\\'),
];

/// Which printable characters a literal may hold unescaped.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Charset {
    /// As `%q`.
    Unicode,
    /// As `%+q`.
    Ascii,
}

/// `strconv.Quote`.
pub fn quote(text: impl AsRef<[u8]>) -> String {
    let mut out = Vec::new();
    append_quoted(&mut out, text.as_ref(), Charset::Unicode);
    utf8::lossy(&out).into_owned()
}

/// `strconv.AppendQuote` and `AppendQuoteToASCII`.
pub fn append_quoted(out: &mut Vec<u8>, mut text: &[u8], charset: Charset) {
    out.reserve(text.len() + 2);
    out.push(b'"');
    loop {
        let is_special = |&byte: &u8| !matches!(byte, b' '..=b'~') || matches!(byte, b'"' | b'\\');
        let (plain, rest) = text.split_at(text.iter().position(is_special).unwrap_or(text.len()));
        out.extend_from_slice(plain);
        let Some((rune, width)) = utf8::decode(rest) else { break };
        if width == 1 && !rune.is_ascii() {
            out.extend_from_slice(format!("\\x{:02x}", rest[0]).as_bytes());
        } else {
            append_escaped(out, rune, b'"', charset);
        }
        text = &rest[width..];
    }
    out.push(b'"');
}

/// `strconv.QuoteRune` and `QuoteRuneToASCII`.
pub fn quote_rune(rune: char, charset: Charset) -> String {
    let mut out = vec![b'\''];
    append_escaped(&mut out, rune, b'\'', charset);
    out.push(b'\'');
    utf8::lossy(&out).into_owned()
}

fn append_escaped(out: &mut Vec<u8>, rune: char, delimiter: u8, charset: Charset) {
    let mut short = SHORT_ESCAPES.into_iter().chain([(delimiter, delimiter)]);
    if let Some((letter, _)) = short.find(|&(_, byte)| char::from(byte) == rune) {
        out.extend_from_slice(&[b'\\', letter]);
    } else if is_print(rune) && (rune.is_ascii() || charset == Charset::Unicode) {
        utf8::push(out, rune);
    } else {
        let escape = match u32::from(rune) {
            code @ ..0x80 => format!("\\x{code:02x}"),
            code @ ..0x1_0000 => format!("\\u{code:04x}"),
            code => format!("\\U{code:08x}"),
        };
        out.extend_from_slice(escape.as_bytes());
    }
}

/// `strconv.CanBackquote`.
pub fn can_backquote(text: &[u8]) -> bool {
    let is_refused =
        |rune: char| matches!(rune, '`' | '\u{FEFF}') || (rune.is_ascii_control() && rune != '\t');
    str::from_utf8(text).is_ok_and(|text| !text.contains(is_refused))
}

/// `strconv.Unquote`: the value of a literal in double quotes, single quotes or backquotes.
pub fn unquote(literal: impl AsRef<[u8]>) -> Option<Vec<u8>> {
    let (delimiter, mut rest) = match literal.as_ref() {
        [b'`', raw @ .., b'`'] if !raw.contains(&b'`') => {
            return Some(raw.iter().copied().filter(|&byte| byte != b'\r').collect());
        }
        [open @ (b'"' | b'\''), body @ .., close] if open == close => (*open, body),
        _ => return None,
    };
    let mut out = Vec::with_capacity(rest.len());
    while !rest.is_empty() {
        match take_unit(&mut rest, delimiter)? {
            Unit::Byte(byte) => out.push(byte),
            Unit::Rune(rune) => utf8::push(&mut out, rune),
        }
        if delimiter == b'\'' && !rest.is_empty() {
            return None;
        }
    }
    Some(out)
}

/// The value of a character literal such as `'a'` or `'\xff'`.
pub fn unquote_rune(literal: impl AsRef<[u8]>) -> Option<char> {
    let mut rest = literal.as_ref().strip_prefix(b"'")?.strip_suffix(b"'")?;
    let rune = match take_unit(&mut rest, b'\'')? {
        Unit::Byte(byte) => char::from(byte),
        Unit::Rune(rune) => rune,
    };
    rest.is_empty().then_some(rune)
}

/// What one character or escape of a literal stands for.
enum Unit {
    Byte(u8),
    Rune(char),
}

fn take_unit(rest: &mut &[u8], delimiter: u8) -> Option<Unit> {
    let text = *rest;
    let number = |start: usize, end: usize, radix: u32| {
        let add = |sum: u32, &digit: &u8| Some(sum * radix + char::from(digit).to_digit(radix)?);
        text.get(start..end)?.iter().try_fold(0, add)
    };
    let (unit, width) = match *text {
        [b'\\', b'x', ..] => (Unit::Byte(number(2, 4, 16)?.try_into().ok()?), 4),
        [b'\\', b'0'..=b'7', ..] => (Unit::Byte(number(1, 4, 8)?.try_into().ok()?), 4),
        [b'\\', b'u', ..] => (Unit::Rune(char::from_u32(number(2, 6, 16)?)?), 6),
        [b'\\', b'U', ..] => (Unit::Rune(char::from_u32(number(2, 10, 16)?)?), 10),
        [b'\\', letter, ..] if letter == delimiter => (Unit::Byte(delimiter), 2),
        [b'\\', letter, ..] => {
            (Unit::Byte(SHORT_ESCAPES.iter().find(|escape| escape.0 == letter)?.1), 2)
        }
        [first, ..] if [b'\\', b'\n', delimiter].contains(&first) => return None,
        _ => utf8::decode(text).map(|(rune, width)| (Unit::Rune(rune), width))?,
    };
    *rest = &text[width..];
    Some(unit)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quoting_round_trips() {
        let cases: [(&[u8], &str); 3] = [
            (b"a\"'\\\n\x07\x7F\xFF", r#""a\"'\\\n\a\x7f\xff""#),
            ("é😀\u{A0}\u{FFFD}".as_bytes(), "\"é😀\\u00a0\u{FFFD}\""),
            ("\u{E0001}".as_bytes(), r#""\U000e0001""#),
        ];
        for (text, literal) in cases {
            assert_eq!(quote(text), literal);
            assert_eq!(unquote(literal).as_deref(), Some(text));
        }
    }

    #[test]
    fn malformed_literals_are_refused() {
        for literal in [r#""\'""#, r#""\400""#, r#""\ud800""#, "\"\n\"", "'ab'", "\"", r#""\""#] {
            assert_eq!(unquote(literal), None, "{literal}");
        }
    }

    #[test]
    fn characters() {
        assert_eq!(quote_rune('é', Charset::Ascii), r"'\u00e9'");
        assert_eq!(unquote_rune(r"'\xff'"), Some('ÿ'));
    }
}
