//! Bytes read as Go reads them: each byte that is not valid UTF-8 counts as one U+FFFD.

use std::borrow::Cow;

/// The first character and its width. An invalid byte gives U+FFFD with a width of 1.
#[inline]
pub fn decode(bytes: &[u8]) -> Option<(char, usize)> {
    let width = match *bytes.first()? {
        ascii @ 0..0x80 => return Some((char::from(ascii), 1)),
        0x80..0xE0 => 2,
        0xE0..0xF0 => 3,
        _ => 4,
    };
    let valid = bytes.get(..width).and_then(|head| str::from_utf8(head).ok()?.chars().next());
    Some(valid.map_or((char::REPLACEMENT_CHARACTER, 1), |rune| (rune, width)))
}

/// The last character and its width.
pub fn decode_last(bytes: &[u8]) -> Option<(char, usize)> {
    let tail = &bytes[bytes.len().saturating_sub(4)..];
    pieces(tail).last().map(|(rune, piece)| (rune, piece.len()))
}

/// Each character, with the bytes that it was read from.
pub fn pieces(mut bytes: &[u8]) -> impl Iterator<Item = (char, &[u8])> + Clone {
    std::iter::from_fn(move || {
        let (rune, width) = decode(bytes)?;
        let (piece, rest) = bytes.split_at(width);
        bytes = rest;
        Some((rune, piece))
    })
}

/// The characters that Go's `range` visits.
pub fn runes(bytes: &[u8]) -> impl Iterator<Item = char> + Clone {
    pieces(bytes).map(|(rune, _)| rune)
}

/// Go's `string([]rune(text))`. Unlike [`String::from_utf8_lossy`] it replaces byte by byte.
pub fn lossy(bytes: &[u8]) -> Cow<'_, str> {
    str::from_utf8(bytes).map_or_else(|_| Cow::Owned(runes(bytes).collect()), Cow::Borrowed)
}

/// Appends the encoding of `rune`.
#[inline]
pub fn push(out: &mut Vec<u8>, rune: char) {
    out.extend_from_slice(rune.encode_utf8(&mut [0; 4]).as_bytes());
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_invalid_byte_is_one_character() {
        assert_eq!(lossy(b"a\xE2\x82\xC3\xA9"), "a\u{FFFD}\u{FFFD}é");
        assert_eq!(decode_last("a€".as_bytes()), Some(('€', 3)));
        assert_eq!(decode_last(b"a\xE2\x82"), Some(('\u{FFFD}', 1)));
    }
}
