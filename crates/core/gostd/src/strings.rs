//! Go's `strings`, where Rust's own methods differ or do not take bytes.

use crate::{unicode, utf8};

pub fn trim_start_by(mut text: &[u8], is_trimmed: impl Fn(char) -> bool) -> &[u8] {
    while let Some((_, width)) = utf8::decode(text).filter(|&(rune, _)| is_trimmed(rune)) {
        text = &text[width..];
    }
    text
}

pub fn trim_end_by(mut text: &[u8], is_trimmed: impl Fn(char) -> bool) -> &[u8] {
    while let Some((_, width)) = utf8::decode_last(text).filter(|&(rune, _)| is_trimmed(rune)) {
        text = &text[..text.len() - width];
    }
    text
}

pub fn trim_by(text: &[u8], is_trimmed: impl Fn(char) -> bool) -> &[u8] {
    trim_end_by(trim_start_by(text, &is_trimmed), &is_trimmed)
}

pub fn trim_space(text: &[u8]) -> &[u8] {
    trim_by(text, char::is_whitespace)
}

pub fn to_upper(text: &[u8]) -> String {
    utf8::runes(text).map(unicode::to_upper).collect()
}

pub fn to_lower(text: &[u8]) -> String {
    utf8::runes(text).map(unicode::to_lower).collect()
}

/// Capitalises each word. Digits, `_` and punctuation outside ASCII do not end a word.
pub fn title(text: &[u8]) -> String {
    let mut starts_word = true;
    let capitalise = |rune: char| {
        let mapped = if starts_word { unicode::to_title(rune) } else { rune };
        starts_word = rune.is_whitespace()
            || (rune.is_ascii() && !rune.is_ascii_alphanumeric() && rune != '_');
        mapped
    };
    utf8::runes(text).map(capitalise).collect()
}

/// Go's `os.Expand`. There is no escape: `$$` asks `value` for the variable `$`.
pub fn expand_variables(mut rest: &str, mut value: impl FnMut(&str) -> Option<String>) -> String {
    let mut expanded = String::with_capacity(rest.len());
    while let Some((before, after)) = rest.split_once('$') {
        expanded += before;
        let name;
        (name, rest) = split_variable(after);
        if !name.is_empty() {
            expanded.extend(value(name));
        } else if rest.len() == after.len() {
            expanded.push('$');
        }
    }
    expanded + rest
}

/// An empty or unclosed brace is dropped.
fn split_variable(text: &str) -> (&str, &str) {
    if let Some(braced) = text.strip_prefix('{') {
        return braced.split_once('}').unwrap_or(("", braced));
    }
    if text.starts_with(|first: char| first.is_ascii_digit() || "*#$@!?-".contains(first)) {
        return text.split_at(1);
    }
    let is_in_name = |byte: &u8| byte.is_ascii_alphanumeric() || *byte == b'_';
    text.split_at(text.bytes().take_while(is_in_name).count())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn case_maps_one_character_to_one() {
        assert_eq!(to_upper("straße ǆ".as_bytes()), "STRAßE Ǆ");
        assert_eq!(to_lower("İΣ".as_bytes()), "iσ");
        assert_eq!(title("it's a_b-c ǆ 1x".as_bytes()), "It'S A_b-C ǅ 1x");
    }

    #[test]
    fn trimming_keeps_invalid_bytes() {
        assert_eq!(trim_space(b"\xC2\xA0 \xA0a\xC2\x85\n"), b"\xA0a");
    }
}
