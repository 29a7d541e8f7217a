//! The text being written: lines, indentation and comments.

use std::mem;

use bytes::Bytes;

use super::Layout;

/// What a node is a child of, with that collection's indentation.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Parent {
    Document,
    Sequence(usize),
    Mapping(usize),
    Flow(usize),
}

impl Parent {
    pub(super) fn indent(self) -> usize {
        match self {
            Self::Document => 0,
            Self::Sequence(indent) | Self::Mapping(indent) | Self::Flow(indent) => indent,
        }
    }
}

pub(super) struct Page {
    pub(super) layout: Layout,
    /// What comes before `text`, if the caller takes the page in pieces.
    pub(super) pieces: Option<Vec<Bytes>>,
    pub(super) text: String,
    /// The current column, counted in characters.
    pub(super) column: usize,
    /// Whether the line has more than indentation and `-`, `?` or `:` of a block.
    has_content: bool,
    needs_space: bool,
    /// An empty line parts a foot comment from the next line at this indentation.
    pub(super) foot_indent: Option<usize>,
}

impl Page {
    pub(super) fn new(layout: Layout) -> Self {
        Self {
            layout,
            pieces: None,
            text: String::new(),
            column: 0,
            has_content: false,
            needs_space: false,
            foot_indent: None,
        }
    }

    /// The indentation of the further lines of a scalar or of a flow collection.
    pub(super) fn inner_indent(&self, parent: Parent) -> usize {
        let step = self.layout.step();
        match parent {
            Parent::Document => step,
            Parent::Sequence(indent) => indent + 2,
            Parent::Mapping(indent) | Parent::Flow(indent) => (indent / step + 1) * step,
        }
    }

    pub(super) fn block_indent(&self, parent: Parent, is_sequence: bool) -> usize {
        let is_level_with_key = is_sequence
            && !matches!(self.layout, Layout::V3 { .. })
            && (self.has_content || self.column == 0);
        match parent {
            Parent::Document => 0,
            Parent::Mapping(indent) if is_level_with_key => indent,
            _ => self.inner_indent(parent),
        }
    }

    /// `text` has no line break.
    #[inline]
    pub(super) fn push(&mut self, text: &str) {
        self.text.push_str(text);
        self.column += if text.is_ascii() { text.len() } else { text.chars().count() };
        self.has_content = true;
        self.needs_space = true;
    }

    /// Like [`Self::push`], after a space if one is needed.
    pub(super) fn word(&mut self, text: &str) {
        if self.needs_space {
            self.text.push(' ');
            self.column += 1;
        }
        self.push(text);
    }

    /// Like [`Self::word`], for text that is known to be ASCII.
    #[inline]
    pub(super) fn ascii_word(&mut self, text: &str) {
        if self.needs_space {
            self.text.push(' ');
        }
        self.text.push_str(text);
        self.column += usize::from(self.needs_space) + text.len();
        (self.has_content, self.needs_space) = (true, true);
    }

    pub(super) fn open_bracket(&mut self, bracket: &str) {
        self.word(bracket);
        self.needs_space = false;
    }

    /// `-`, `?` or `:` at the start of a line. A block may begin on the same line.
    pub(super) fn indicator(&mut self, indent: usize, indicator: &str) {
        self.start_line(indent);
        self.push(indicator);
        self.has_content = false;
    }

    pub(super) fn line_break(&mut self, character: char) {
        self.text.push(character);
        (self.column, self.has_content, self.needs_space) = (0, false, false);
    }

    /// Moves to the column `indent`, on a new line unless this one is still free up to there.
    #[inline]
    pub(super) fn start_line(&mut self, indent: usize) {
        const SPACES: &str = "                                                                ";
        if self.has_content || self.column + usize::from(self.needs_space) > indent {
            self.line_break('\n');
        }
        if self.foot_indent.take() == Some(indent) {
            self.line_break('\n');
        }
        while self.column < indent {
            let count = SPACES.len().min(indent - self.column);
            // A copy of a fixed size takes a few instructions, while a variable size needs a call.
            self.text.push_str(SPACES);
            self.text.truncate(self.text.len() - (SPACES.len() - count));
            self.column += count;
        }
        self.needs_space = false;
    }

    /// Writes whole lines below this one. They move right if the first starts before `least`.
    pub(super) fn indented_lines(&mut self, least: usize, lines: &Bytes) {
        let first = lines.iter().skip_while(|&&byte| byte == b'\n');
        let missing = least.saturating_sub(first.take_while(|&&byte| byte == b' ').count());
        self.line_break('\n');
        if let (0, Some(pieces)) = (missing, &mut self.pieces) {
            return pieces.extend([mem::take(&mut self.text).into(), lines.clone()]);
        }
        for line in String::from_utf8_lossy(lines).split_inclusive('\n') {
            self.text.extend(std::iter::repeat_n(' ', if line == "\n" { 0 } else { missing }));
            self.text.push_str(line);
        }
    }

    /// Writes a comment from here on, and ends its line.
    #[inline]
    pub(super) fn comment(&mut self, indent: usize, comment: &str) {
        if !comment.is_empty() {
            self.comment_lines(indent, comment);
        }
    }

    fn comment_lines(&mut self, indent: usize, comment: &str) {
        for (index, line) in comment.split_terminator('\n').enumerate() {
            if !line.is_empty() {
                if index > 0 {
                    self.start_line(indent);
                }
                self.word(if line.starts_with('#') { "" } else { "# " });
                self.push(line);
            }
            self.line_break('\n');
        }
    }

    pub(super) fn finish(mut self) -> String {
        self.foot_indent = None;
        if self.has_content || self.column > 0 || self.text.is_empty() {
            self.line_break('\n');
        }
        self.text
    }

    pub(super) fn finish_in_pieces(mut self) -> Vec<Bytes> {
        let mut pieces = self.pieces.take().unwrap_or_default();
        if pieces.is_empty() || !self.text.is_empty() {
            pieces.push(self.finish().into());
        }
        pieces
    }
}
