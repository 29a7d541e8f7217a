//! One quoted line of a source, with an underline.

use std::fmt;
use std::ops::Range;

use serde::{Deserialize, Serialize};

const CHARS_BEFORE: usize = 60;
const CHARS_IN_ALL: usize = 140;

/// The line, counted from 1, that holds the byte at `offset`.
pub fn line_of(source: &[u8], offset: usize) -> usize {
    1 + source.iter().take(offset).filter(|&&byte| byte == b'\n').count()
}

/// The line is kept whole until it is printed: a secret that was cut in two would escape redaction.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Excerpt {
    pub(crate) text: String,
    chars_before: usize,
    chars_marked: usize,
}

impl Excerpt {
    pub(crate) fn new(source: &[u8], span: Range<usize>) -> Self {
        let start = span.start.min(source.len());
        let (before, after) = source.split_at(start);
        let line_start = before.iter().rposition(|&byte| byte == b'\n').map_or(0, |at| at + 1);
        let line_end = start + after.iter().take_while(|&&byte| byte != b'\n').count();
        let text = |range: Range<usize>| String::from_utf8_lossy(&source[range]);
        Self {
            text: text(line_start..line_end).trim_end().to_owned(),
            chars_before: text(line_start..start).chars().count(),
            chars_marked: text(start..span.end.clamp(start, line_end)).chars().count(),
        }
    }

    pub(crate) fn write(&self, line: usize, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let skipped = self.chars_before.saturating_sub(CHARS_BEFORE);
        let shown: String = (self.text.chars().skip(skipped).take(CHARS_IN_ALL))
            .map(|character| if character.is_control() { ' ' } else { character })
            .collect();
        let indent = self.chars_before - skipped;
        let marks = "^".repeat(self.chars_marked.clamp(1, CHARS_IN_ALL - indent));
        let gutter = " ".repeat(line.to_string().len());
        write!(out, "\n{gutter} |\n{line} | {shown}\n{gutter} | {:indent$}{marks}", "")
    }
}
