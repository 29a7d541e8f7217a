//! A cursor over the source: delimiters, trimming, comments, spaces and names.

use std::ops::Range;

use hydrant_diag::{Error, Result};
use hydrant_gostd::{unicode, utf8};

pub(super) struct Scanner<'a> {
    pub(super) source: &'a [u8],
    pub(super) at: usize,
    /// Where the `{{` of the current action is.
    pub(super) action_start: usize,
}

/// What ended a stretch of text.
#[derive(PartialEq, Eq)]
pub(super) enum After {
    Action,
    Comment,
    End,
}

#[inline]
pub(super) fn is_space(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t' | b'\r' | b'\n')
}

static IS_ASCII_NAME: [bool; 256] = {
    let (mut set, mut byte) = ([false; 256], 0_u8);
    while byte.is_ascii() {
        set[byte as usize] = byte.is_ascii_alphanumeric() || byte == b'_';
        byte += 1;
    }
    set
};

/// How many bytes at the start of `text` are in `set`.
#[inline]
pub(super) fn run_length(text: &[u8], set: &[bool; 256]) -> usize {
    let is_outside = |byte: &u8| !set[usize::from(*byte)];
    let (blocks, rest) = text.as_chunks::<8>();
    // The search in a block is unrolled, and needs no check for the end.
    for (index, block) in blocks.iter().enumerate() {
        if let Some(offset) = block.iter().position(is_outside) {
            return index * 8 + offset;
        }
    }
    blocks.len() * 8 + rest.iter().position(is_outside).unwrap_or(rest.len())
}

#[cold]
fn unicode_name_length(text: &[u8]) -> usize {
    let is_in_name = |it: char| it == '_' || unicode::is_letter(it) || unicode::is_digit(it);
    utf8::pieces(text).take_while(|piece| is_in_name(piece.0)).map(|piece| piece.1.len()).sum()
}

/// The offset of the first `{{`.
#[inline]
fn find_opening(text: &[u8]) -> Option<usize> {
    // Most actions follow the last one after nothing but its line's break and indentation.
    let blank = text.iter().take(16).take_while(|&&byte| is_space(byte)).count();
    if text[blank..].starts_with(b"{{") {
        return Some(blank);
    }
    memchr::memchr_iter(b'{', text).find(|&at| text.get(at + 1) == Some(&b'{'))
}

impl<'a> Scanner<'a> {
    #[inline]
    pub(super) fn rest(&self) -> &'a [u8] {
        &self.source[self.at..]
    }

    #[inline]
    pub(super) fn peek(&self) -> Option<u8> {
        self.source.get(self.at).copied()
    }

    #[inline]
    pub(super) fn eat<const LENGTH: usize>(&mut self, expected: &[u8; LENGTH]) -> bool {
        let is_next = self.rest().first_chunk() == Some(expected);
        self.at += if is_next { LENGTH } else { 0 };
        is_next
    }

    #[inline]
    pub(super) fn eat_while(&mut self, accept: impl Fn(u8) -> bool) {
        self.at += self.rest().iter().take_while(|&&byte| accept(byte)).count();
    }

    /// Reads up to the next action and past its `{{`, or past the next comment.
    pub(super) fn text(&mut self) -> Result<(Range<usize>, After)> {
        let start = self.at;
        let Some(length) = find_opening(self.rest()) else {
            self.at = self.source.len();
            return Ok((start..self.at, After::End));
        };
        self.action_start = start + length;
        self.at = self.action_start + 2;
        let mut text = start..self.action_start;
        if matches!(self.rest(), [b'-', next, ..] if is_space(*next)) {
            self.at += 2;
            let spaces = self.source[text.clone()].iter().rev().take_while(|&&byte| is_space(byte));
            text.end -= spaces.count();
        }
        if !self.eat(b"/*") {
            return Ok((text, After::Action));
        }
        let Some(length) = memchr::memmem::find(self.rest(), b"*/") else {
            return Err(self.error_at("this comment is never closed", self.action_start..self.at));
        };
        self.at += length + 2;
        if !self.eat_closing() {
            return Err(self
                .error_at("a comment must end its action", self.at - 2..self.at)
                .with_hint("end it with */}} or */ -}}"));
        }
        Ok((text, After::Comment))
    }

    #[inline]
    fn at_trimming_closing(&self) -> bool {
        matches!(self.rest(), [first, b'-', b'}', b'}', ..] if is_space(*first))
    }

    #[inline]
    pub(super) fn at_closing(&self) -> bool {
        self.rest().starts_with(b"}}") || self.at_trimming_closing()
    }

    #[inline]
    fn eat_closing(&mut self) -> bool {
        if !self.at_trimming_closing() {
            return self.eat(b"}}");
        }
        self.at += 4;
        self.eat_while(is_space);
        true
    }

    /// Reads the `}}` of an action, and the text that it trims.
    pub(super) fn close_action(&mut self) -> Result<()> {
        self.skip_spaces();
        if self.eat_closing() { Ok(()) } else { Err(self.unexpected("}}")) }
    }

    /// Skips spaces, except the one that belongs to ` -}}`. Tells whether it skipped any.
    #[inline]
    pub(super) fn skip_spaces(&mut self) -> bool {
        let start = self.at;
        while self.peek().is_some_and(is_space) && !self.at_trimming_closing() {
            self.at += 1;
        }
        self.at > start
    }

    /// The letters, digits and underscores that come next.
    #[inline(always)]
    pub(super) fn peek_word(&self) -> &'a [u8] {
        let rest = self.rest();
        let mut length = run_length(rest, &IS_ASCII_NAME);
        if rest.get(length).is_some_and(|byte| !byte.is_ascii()) {
            length += unicode_name_length(&rest[length..]);
        }
        &rest[..length]
    }

    /// Reads a name, which may be empty, and checks that what follows can end one.
    #[inline]
    pub(super) fn word(&mut self) -> Result<&'a [u8]> {
        let word = self.peek_word();
        self.finish_word(word).map(|()| word)
    }

    /// Moves past what [`Self::peek_word`] gave.
    #[inline]
    pub(super) fn finish_word(&mut self, word: &[u8]) -> Result<()> {
        self.at += word.len();
        match self.rest() {
            [] | [b'.' | b',' | b'|' | b':' | b'(' | b')', ..] | [b'}', b'}', ..] => Ok(()),
            [next, ..] if is_space(*next) => Ok(()),
            _ => Err(self.bad_name()),
        }
    }

    #[cold]
    fn bad_name(&self) -> Error {
        let (character, width) = utf8::decode(self.rest()).unwrap_or_default();
        let message = format!("bad character {character:?} in a name");
        let error = self.error_at(message, self.at..self.at + width);
        match character {
            '-' if self.rest().starts_with(b"-}}") => error.with_hint("put a space before -}}"),
            '-' | '/' => {
                error.with_hint("reach such a key with index, as in: index .Values \"a-b\"")
            }
            '=' => error.with_hint("put a space before ="),
            _ => error,
        }
    }

    #[cold]
    pub(super) fn unexpected(&self, expected: &str) -> Error {
        let Some((_, width)) = utf8::decode(self.rest()) else {
            let opening = self.action_start..self.action_start + 2;
            return self.error_at("this action is never closed", opening);
        };
        let found = match self.rest() {
            [b' ', b'-', b'}', b'}', ..] => self.at + 1..self.at + 4,
            [b'}', b'}', ..] => self.at..self.at + 2,
            _ => self.at..self.at + self.peek_word().len().max(width),
        };
        let text = utf8::lossy(&self.source[found.clone()]);
        self.error_at(format!("expected {expected}, found {text:?}"), found)
    }

    #[cold]
    pub(super) fn error_at(&self, message: impl Into<String>, span: Range<usize>) -> Error {
        self.place(Error::new(message), span)
    }

    /// A forgotten `}}` shows only lines later, so the error also says where its action began.
    #[cold]
    pub(super) fn place(&self, error: Error, span: Range<usize>) -> Error {
        let since_opening = self.source.get(self.action_start..span.start).unwrap_or_default();
        let error = error.at_span(self.source, span);
        if !since_opening.contains(&b'\n') {
            return error;
        }
        let line = hydrant_diag::line_of(self.source, self.action_start);
        error.with_note(format!("this is inside the action that opens on line {line}"))
    }
}
