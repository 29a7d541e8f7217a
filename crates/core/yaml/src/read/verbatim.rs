//! A CRD's schema, kept as its text.
//!
//! YAML that goes back out as YAML needs only to be checked. This scan knows the part of the syntax
//! that generators of CRDs write, in which every dialect reads the same value. At anything else,
//! right or wrong, it gives up and the parser reads the schema.

use bytes::Bytes;
use memchr::{memchr, memchr2, memchr3};

use super::Parser;
use super::cursor::{count_spaces, is_separator};
use super::scalars::byte_set;
use crate::{Dialect, Node, Scalar};

/// The search for a repeated key is quadratic, so a larger mapping goes to the parser.
const MOST_KEYS: usize = 512;
const LONGEST_KEY: usize = 128;

static IS_IN_KEY: [bool; 256] =
    byte_set(b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_-./$");
static IS_INDICATOR: [bool; 256] = byte_set(b"\t\n ,[]{}#&*!|>'\"%@`?:<");

impl Parser<'_> {
    /// Reads the lines below the key that just ended, if the scan can vouch for them.
    #[inline(never)]
    pub(super) fn schema_as_written(&mut self) -> Option<Node> {
        let text = self.text[self.offset..].strip_prefix('\n')?;
        let mut scan = Scan { text, ..Scan::default() };
        scan.block(self.indent.cast_unsigned())?;
        if self.source.has_separators() || self.check_depth(self.depth + scan.deepest).is_err() {
            return None;
        }
        let lines = &text.as_bytes()[..scan.end];
        let lines = self
            .source
            .buffer
            .map_or_else(|| Bytes::copy_from_slice(lines), |all| all.slice_ref(lines));
        let node = self.place().put(Node::from_lines(lines));
        self.offset += scan.end;
        self.line += scan.lines_to_end;
        self.has_unread_schema = true;
        Some(node)
    }
}

#[derive(Default)]
struct Scan<'a> {
    text: &'a str,
    /// The start of the next line.
    next: usize,
    lines: usize,
    /// The end of the last line that is not empty, after its line break.
    end: usize,
    lines_to_end: usize,
    open: Vec<Collection>,
    /// The keys of all open mappings.
    keys: Vec<&'a str>,
    deepest: u64,
}

#[derive(Clone, Copy)]
struct Collection {
    column: usize,
    is_sequence: bool,
    first_key: usize,
}

impl<'a> Scan<'a> {
    /// Passes the lines that are indented by more than `parent`.
    fn block(&mut self, parent: usize) -> Option<()> {
        let mut awaits_value = true;
        while let Some(mut column) = self.indent()?.filter(|column| *column > parent) {
            let is_item = self.from(column).starts_with(b"- ");
            let is_below =
                |top: &Collection| column > top.column || column == top.column && is_item;
            if awaits_value && self.open.last().is_none_or(is_below) {
                self.begin(column, is_item);
            } else {
                self.return_to(column, is_item)?;
            }
            column += if is_item { "- ".len() } else { 0 };
            awaits_value = false;
            let Some(key) = key_of(&self.text[self.next + column..]) else {
                is_item.then(|| self.scalar(column, column - "- ".len()))??;
                continue;
            };
            if is_item {
                self.begin(column, false);
            }
            let keys = &self.keys[self.open.last()?.first_key..];
            (keys.len() < MOST_KEYS && !keys.contains(&key)).then(|| self.keys.push(key))?;
            let after = column + key.len() + ":".len();
            awaits_value = self.from(after).starts_with(b"\n");
            if awaits_value {
                self.pass(after);
            } else {
                self.scalar(after + " ".len(), column)?;
            }
        }
        // More of the schema may follow a comment, at any indentation.
        (self.end > 0 && !self.text[self.next..].trim_start().starts_with('#')).then_some(())
    }

    fn begin(&mut self, column: usize, is_sequence: bool) {
        self.open.push(Collection { column, is_sequence, first_key: self.keys.len() });
        // An empty `[]` or `{}` is one more level.
        self.deepest = self.deepest.max(self.open.len() as u64 + 1);
    }

    /// Ends the collections inside the one that a line at `column` continues.
    fn return_to(&mut self, column: usize, is_sequence: bool) -> Option<()> {
        let is_it = |one: &Collection| (one.column, one.is_sequence) == (column, is_sequence);
        let inner = self.open.iter().rposition(is_it)? + 1;
        if let Some(ended) = self.open.get(inner) {
            self.keys.truncate(ended.first_key);
            self.open.truncate(inner);
        }
        Some(())
    }

    /// The text from `column` of the next line on.
    fn from(&self, column: usize) -> &'a [u8] {
        &self.text.as_bytes()[self.next + column..]
    }

    /// Passes the next line, whose break is at `column`.
    fn pass(&mut self, column: usize) {
        (self.next, self.lines) = (self.next + column + 1, self.lines + 1);
        (self.end, self.lines_to_end) = (self.next, self.lines);
    }

    /// Skips empty lines, and gives the next line's indentation unless the text ends.
    #[inline(always)]
    fn indent(&mut self) -> Option<Option<usize>> {
        while self.from(0).starts_with(b"\n") {
            (self.next, self.lines) = (self.next + 1, self.lines + 1);
        }
        let rest = self.from(0);
        let column = count_spaces(rest);
        match rest.get(column) {
            None if column == 0 => Some(None),
            None | Some(b'\n' | b'\t') => None,
            Some(_) => Some(Some(column)),
        }
    }

    /// Passes the scalar at `column`, in a collection at `parent`.
    fn scalar(&mut self, column: usize, parent: usize) -> Option<()> {
        match *self.from(column) {
            [b'[', b']', b'\n', ..] | [b'{', b'}', b'\n', ..] => self.pass(column + 2),
            [b'|' | b'>', b'\n', ..] => self.block_scalar(column + 1, parent)?,
            [b'|' | b'>', b'-', b'\n', ..] => self.block_scalar(column + 2, parent)?,
            [quote @ (b'\'' | b'"'), ..] => self.quoted(quote, column + 1, parent)?,
            [b'-', next, ..] if is_separator(next) => return None,
            [first, ..] if !IS_INDICATOR[usize::from(first)] => {
                is_portable(self.plain_line(column)?).then_some(())?;
                while let Some(column) = self.indent()?.filter(|column| *column > parent) {
                    self.plain_line(column)?;
                }
            }
            _ => return None,
        }
        Some(())
    }

    fn plain_line(&mut self, column: usize) -> Option<&'a str> {
        let (text, mut at) = (&self.text[self.next + column..], 0);
        let bytes = text.as_bytes();
        loop {
            at += memchr3(b'\n', b':', b'#', &bytes[at..])?;
            let follows_space = at == 0 || is_separator(bytes[at - 1]);
            match bytes[at] {
                b':' if !is_separator(*bytes.get(at + 1)?) => at += 1,
                b'#' if !follows_space => at += 1,
                b'\n' if !follows_space => break,
                _ => return None,
            }
        }
        self.pass(column + at);
        Some(&text[..at])
    }

    fn block_scalar(&mut self, header_end: usize, parent: usize) -> Option<()> {
        self.pass(header_end);
        let least = self.indent()?.filter(|column| *column > parent)?;
        loop {
            let line = self.from(0);
            // Past the indentation, a tab or a space is text.
            if count_spaces(line) >= least {
                self.pass(least + memchr(b'\n', &line[least..])?);
            } else if self.indent()?.is_none_or(|column| column < least) {
                return Some(());
            }
        }
    }

    /// Passes the text from `column` to the closing quote, which must end its line.
    fn quoted(&mut self, quote: u8, mut column: usize, parent: usize) -> Option<()> {
        loop {
            let bytes = self.from(column);
            let at = match quote {
                b'"' => memchr3(b'\n', b'"', b'\\', bytes)?,
                _ => memchr2(b'\n', b'\'', bytes)?,
            };
            column += at;
            match bytes[at..] {
                [b'\n', ..] => {
                    self.pass(column);
                    column = self.indent()?.filter(|column| *column > parent)?;
                }
                [b'\\', b'\n', ..] => column += 1,
                [b'\\', b'\\' | b'"' | b' ' | b'n' | b'r' | b't', ..] | [b'\'', b'\'', ..] => {
                    column += 2;
                }
                [_, b'\n', ..] => {
                    self.pass(column + 1);
                    return Some(());
                }
                _ => return None,
            }
        }
    }
}

/// The key that `text` starts with, if it is a word that every dialect reads as a string.
fn key_of(text: &str) -> Option<&str> {
    let length = text.bytes().position(|byte| !IS_IN_KEY[usize::from(byte)])?;
    let (key, rest) = text.split_at(length);
    let is_key = matches!(rest.as_bytes(), [b':', b' ' | b'\n', ..])
        && matches!(key.as_bytes(), [b'a'..=b'z' | b'A'..=b'Z' | b'$', ..])
        && length <= LONGEST_KEY
        && matches!(Dialect::V2.resolve(key), Scalar::Str(_));
    is_key.then_some(key)
}

/// Whether any reader of YAML gives the plain scalar `text` the same type and value.
fn is_portable(text: &str) -> bool {
    if text.starts_with(|first: char| first.is_ascii_digit() || "+-.".contains(first)) {
        let is_decimal = |number: f64| number.abs() < 1e15 && number.to_string() == text;
        let is_whole = |number: i64| number.to_string() == text;
        return text != "-0"
            && (text.parse().is_ok_and(is_decimal)
                || text.parse().is_ok_and(is_whole)
                || !crate::emit::looks_typed(text));
    }
    matches!(Dialect::V2.resolve(text), Scalar::Str(_)) || matches!(text, "true" | "false" | "null")
}
