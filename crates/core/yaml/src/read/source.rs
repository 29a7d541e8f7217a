//! Bytes to text that has only `\n` for a line break and no control characters.

use std::borrow::Cow;

use bytes::Bytes;
use hydrant_diag::{Error, Result, line_of};

/// UTF-8 or UTF-16 text without its byte order mark.
pub fn decode_text(source: &[u8]) -> Result<Cow<'_, str>> {
    let (text, encoding, is_malformed) = encoding_rs::UTF_8.decode(source);
    if is_malformed {
        let line = line_of(text.as_bytes(), text.find('\u{FFFD}').unwrap_or(0));
        let name = encoding.name().trim_end_matches(['L', 'B', 'E']);
        let error = Error::new(format!("the text is not valid {name}"));
        return Err(error.at_line(line).with_hint("save the file as UTF-8"));
    }
    Ok(text)
}

/// Like [`decode_text`], with U+FFFD for bytes that are not valid text.
pub fn decode_text_lossy(source: &[u8]) -> Cow<'_, str> {
    encoding_rs::UTF_8.decode(source).0
}

pub(super) struct SourceText<'a> {
    pub(super) text: Cow<'a, str>,
    /// The buffer that `text` is a part of, if nodes may share it.
    pub(super) buffer: Option<&'a Bytes>,
    /// The offsets where `\n` stands for U+2028 or U+2029, which break lines but stay in scalars.
    separators: Vec<(usize, char)>,
}

impl<'a> SourceText<'a> {
    pub(super) fn new(bytes: &'a [u8]) -> Result<Self> {
        let text = decode_text(bytes)?;
        let mut separators = Vec::new();
        let mut rewritten = String::new();
        let (mut copied, mut searched) = (0, 0);
        while let Some((offset, character)) = next_unusual(&text, searched) {
            searched = offset + character.len_utf8();
            match character {
                '\r' | '\u{85}' | '\u{2028}' | '\u{2029}' => {
                    rewritten.push_str(&text[copied..offset]);
                    copied = searched;
                    if character > '\u{85}' {
                        separators.push((rewritten.len(), character));
                    }
                    if !text[offset..].starts_with("\r\n") {
                        rewritten.push('\n');
                    }
                }
                '\0' if offset < 2 => {
                    let error = Error::new("the text looks like UTF-16 with no byte order mark");
                    return Err(error.at_line(1).with_hint("save the file as UTF-8"));
                }
                ..'\u{A0}' | '\u{FFFE}' | '\u{FFFF}' => {
                    let code = u32::from(character);
                    let message = format!("the control character U+{code:04X} is not allowed");
                    return Err(Error::new(message).at_span(&*text, offset..searched));
                }
                _ => {}
            }
        }
        let text = if copied == 0 { text } else { Cow::Owned(rewritten + &text[copied..]) };
        Ok(Self { text, buffer: None, separators })
    }

    pub(super) fn shared(bytes: &'a Bytes) -> Result<Self> {
        let source = Self::new(bytes)?;
        Ok(Self { buffer: matches!(source.text, Cow::Borrowed(_)).then_some(bytes), ..source })
    }

    pub(super) fn has_separators(&self) -> bool {
        !self.separators.is_empty()
    }

    /// The character that the `\n` at `offset` stands for.
    #[inline]
    pub(super) fn line_break(&self, offset: usize) -> char {
        let found = self.separators.binary_search_by_key(&offset, |&(offset, _)| offset);
        found.map_or('\n', |index| self.separators[index].1)
    }
}

/// The next character that is neither printable ASCII, a tab nor `\n`.
fn next_unusual(text: &str, from: usize) -> Option<(usize, char)> {
    const BLOCK: usize = 64;
    let is_unusual = |byte: u8| !(b' '..0x7F).contains(&byte) & (byte != b'\n') & (byte != b'\t');
    let rest = &text.as_bytes()[from..];
    // Without an early exit, the test of a block compiles to vector instructions.
    let usual_blocks = (rest.as_chunks::<BLOCK>().0.iter())
        .take_while(|block| !block.iter().fold(false, |found, &byte| found | is_unusual(byte)));
    let skipped = usual_blocks.count() * BLOCK;
    let offset = from + skipped + rest[skipped..].iter().position(|&byte| is_unusual(byte))?;
    Some((offset, text[offset..].chars().next()?))
}
