//! Trees with their order, styles and comments.

use std::mem;

use bytes::Bytes;

use super::Layout;
use super::page::{Page, Parent};
use super::quoting::{
    Context, LONGEST_KEY, escaped_tag, is_evidently_plain, is_simple_key, looks_typed,
};
use crate::{Dialect, Document, Kind, Mapping, Node, Scalar, Style, Tag};

/// Text that means in every dialect what `node` means in `dialect`. Order, style and comments stay.
pub fn to_yaml(node: &Node, dialect: Dialect) -> String {
    let mut writer = Writer::new(Layout::Kyaml, Some(dialect));
    writer.root(node);
    writer.page.finish()
}

/// [`to_yaml`] in pieces, so that the text of a [`crate::SchemaForm::Yaml`] is not copied.
pub fn to_yaml_pieces(node: &Node, dialect: Dialect) -> Vec<Bytes> {
    let mut writer = Writer::new(Layout::Kyaml, Some(dialect));
    writer.page.pieces = Some(Vec::new());
    writer.root(node);
    writer.page.finish_in_pieces()
}

/// As go-yaml v3 writes a tree of nodes: order, styles and comments kept, plain scalars untouched.
pub fn emit(node: &Node, layout: Layout) -> String {
    let mut writer = Writer::new(layout, None);
    writer.root(node);
    writer.page.finish()
}

impl Document {
    /// Like [`emit`], with the document's own comments.
    pub fn emit(&self, layout: Layout) -> String {
        let mut writer = Writer::new(layout, None);
        if !self.comments.head.is_empty() {
            writer.page.comment(0, &self.comments.head);
            writer.page.line_break('\n');
        }
        writer.root(&self.root);
        writer.page.foot_indent = Some(0);
        writer.foot_comment(0, &self.comments.foot);
        writer.page.finish()
    }
}

fn is_block(node: &Node, parent: Parent) -> bool {
    let has_children = !node.items().is_empty() || node.has_entries();
    has_children && node.style() != Style::Flow && !matches!(parent, Parent::Flow(_))
}

fn replace_if_any<'a>(waiting: &mut &'a str, comment: &'a str) {
    if !comment.is_empty() {
        *waiting = comment;
    }
}

struct Writer<'a> {
    page: Page,
    /// If set, scalars are written so that every dialect reads them as this one does.
    meaning: Option<Dialect>,
    /// A comment that cannot be written at its node waits for the next place for its kind.
    head: &'a str,
    line: &'a str,
    foot: &'a str,
    key_line: &'a str,
}

impl<'a> Writer<'a> {
    fn new(layout: Layout, meaning: Option<Dialect>) -> Self {
        Self { page: Page::new(layout), meaning, head: "", line: "", foot: "", key_line: "" }
    }

    fn root(&mut self, node: &'a Node) {
        self.head_comment(0, node);
        self.node(node, Parent::Document, "");
    }

    /// Writes a value, `suffix`, and the comments after it.
    fn node(&mut self, node: &'a Node, parent: Parent, suffix: &str) {
        if let Some(lines) = node.lines() {
            return self.page.indented_lines(parent.indent() + 1, lines);
        }
        if node.is_scalar() {
            self.note_trailing_comments(node);
            let context =
                if matches!(parent, Parent::Flow(_)) { Context::Flow } else { Context::Block };
            self.scalar(node, parent, context, false);
        } else {
            self.collection(node, parent);
            self.note_trailing_comments(node);
        }
        if !is_block(node, parent) {
            self.page.text.push_str(suffix);
            let line = mem::take(&mut self.line);
            self.page.comment(parent.indent(), line);
            let foot = mem::take(&mut self.foot);
            self.foot_comment(parent.indent(), foot);
        }
    }

    fn collection(&mut self, node: &'a Node, parent: Parent) {
        self.anchor(node);
        self.tag(node);
        match node.kind() {
            _ if !is_block(node, parent) => self.flow(node, parent),
            Kind::Mapping(mapping) => self.block_mapping(mapping, parent),
            _ => {
                let indent = self.page.block_indent(parent, true);
                for item in node.items() {
                    self.head_comment(indent, item);
                    self.page.indicator(indent, "-");
                    self.node(item, Parent::Sequence(indent), "");
                }
            }
        }
    }

    fn block_mapping(&mut self, mapping: &'a Mapping, parent: Parent) {
        let indent = self.page.block_indent(parent, false);
        let parent = Parent::Mapping(indent);
        for (key, value) in mapping.pairs() {
            if self.bare_entry(key, value, indent) {
                continue;
            }
            self.head_comment(indent, key);
            replace_if_any(&mut self.key_line, &key.comments().line);
            if key.text().is_some_and(is_simple_key) {
                self.page.start_line(indent);
                self.scalar(key, parent, Context::Key, true);
                self.page.push(":");
            } else {
                self.page.indicator(indent, "?");
                self.scalar(key, parent, Context::Block, true);
                self.page.indicator(indent, ":");
            }
            replace_if_any(&mut self.head, &value.comments().head);
            if is_block(value, parent) {
                self.page.comment(indent, mem::take(&mut self.key_line));
            } else if value.is_scalar() && value.comments().line.is_empty() {
                replace_if_any(&mut self.line, mem::take(&mut self.key_line));
            }
            self.node(value, parent, "");
            self.foot_comment(indent, &key.comments().foot);
        }
        self.waiting_head_comment(indent);
    }

    /// Writes an entry if its key is a simple word and no comment is near, as in nearly all output.
    #[inline]
    fn bare_entry(&mut self, key: &'a Node, value: &'a Node, indent: usize) -> bool {
        let is_waiting =
            [self.head, self.line, self.foot, self.key_line].iter().any(|it| !it.is_empty());
        let Some(name) = self.plain_word(key).filter(|name| name.len() <= LONGEST_KEY) else {
            return false;
        };
        if is_waiting || !value.is_bare() {
            return false;
        }
        self.page.start_line(indent);
        self.page.ascii_word(name);
        self.page.push(":");
        match self.plain_word(value) {
            Some(word) => self.page.ascii_word(word),
            None => self.node(value, Parent::Mapping(indent), ""),
        }
        true
    }

    /// The text of a scalar that is written just as it is.
    #[inline]
    fn plain_word(&self, node: &'a Node) -> Option<&'a str> {
        let is_untyped = matches!((node.style(), node.tag()), (Style::Plain, Tag::None | Tag::Str));
        let may_fold = self.page.layout.is_v2();
        let text = node.shared_text().filter(|_| is_untyped && node.is_bare() && !may_fold)?;
        is_evidently_plain(text).then_some(text)
    }

    fn flow(&mut self, node: &'a Node, parent: Parent) {
        let indent = self.page.inner_indent(parent);
        let entries = node.pairs();
        let children = entries.map(|(key, value)| (Some(key), value));
        let mut needs_comma = false;
        self.page.open_bracket(if node.is_mapping() { "{" } else { "[" });
        for (key, value) in children.chain(node.items().iter().map(|item| (None, item))) {
            if needs_comma {
                self.page.push(",");
            }
            self.head_comment(indent, key.unwrap_or(value));
            if self.page.column == 0 {
                self.page.start_line(indent);
            }
            let mut foot = "";
            if let Some(key) = key {
                self.flow_key(key, indent);
                foot = &key.comments().foot;
            }
            let comments = value.comments();
            needs_comma = [self.line, &comments.line, &comments.foot, foot].concat().is_empty();
            self.node(value, Parent::Flow(indent), if needs_comma { "" } else { "," });
            self.foot_comment(indent, foot);
        }
        if self.page.column == 0 && node.is_sequence() {
            self.page.start_line(parent.indent());
        }
        self.page.push(if node.is_mapping() { "}" } else { "]" });
    }

    fn flow_key(&mut self, key: &'a Node, indent: usize) {
        let is_simple = key.text().is_some_and(is_simple_key);
        if !is_simple {
            self.page.word("?");
        }
        if key.is_scalar() {
            self.scalar(key, Parent::Flow(indent), Context::Flow, true);
        } else {
            self.collection(key, Parent::Flow(indent));
        }
        self.page.push(if is_simple { ":" } else { " :" });
        replace_if_any(&mut self.line, &key.comments().line);
    }

    fn anchor(&mut self, node: &Node) {
        if let Some(name) = node.anchor() {
            self.page.word(&format!("{}{name}", if node.is_alias() { '*' } else { '&' }));
        }
    }

    fn tag(&mut self, node: &Node) {
        if let Some(tag) = node.written_tag().filter(|_| self.meaning.is_none()) {
            self.page.word(&escaped_tag(tag));
        }
    }

    fn scalar(&mut self, node: &Node, parent: Parent, context: Context, is_key: bool) {
        self.anchor(node);
        if node.is_alias() && node.anchor().is_some() {
            return;
        }
        let portable = self.meaning.map(|dialect| portable(node, dialect, is_key));
        let node = portable.as_ref().unwrap_or(node);
        let text = node.text().unwrap_or_default();
        let is_untagged = node.written_tag().is_none();
        let style = match (node.style(), node.tag()) {
            (Style::Plain, _) if text.contains('\n') => Style::Literal,
            (Style::Plain, Tag::Str) if is_untagged && (looks_typed(text) || text == "<<") => {
                Style::DoubleQuoted
            }
            (style, _) => style,
        };
        match (style, node.tag()) {
            _ if !is_untagged => self.tag(node),
            (Style::Plain, Tag::None) if text == "<<" => self.page.word("!!merge"),
            (_, Tag::Binary) => self.page.word(Tag::Binary.name()),
            _ => {}
        }
        let comment = if is_key { &mut "" } else { &mut self.line };
        self.page.scalar(text, style, parent, context, comment);
    }

    fn note_trailing_comments(&mut self, node: &'a Node) {
        replace_if_any(&mut self.line, &node.comments().line);
        replace_if_any(&mut self.foot, &node.comments().foot);
    }

    fn head_comment(&mut self, indent: usize, node: &'a Node) {
        replace_if_any(&mut self.head, &node.comments().head);
        self.waiting_head_comment(indent);
    }

    fn waiting_head_comment(&mut self, indent: usize) {
        if !self.head.is_empty() {
            self.page.start_line(indent);
            self.page.comment(indent, mem::take(&mut self.head));
        }
    }

    fn foot_comment(&mut self, indent: usize, comment: &str) {
        if !comment.is_empty() {
            self.page.start_line(indent);
            self.page.comment(indent, comment);
            self.page.foot_indent = Some(indent);
        }
    }
}

/// A scalar that no reader can take for anything but what `node` is in `dialect`.
fn portable(node: &Node, dialect: Dialect, is_key: bool) -> Node {
    let key = is_key.then(|| node.key_text(dialect).ok()).flatten();
    let value = key.as_deref().map(Scalar::Str).or(node.resolve(dialect)).unwrap_or(Scalar::Null);
    let portable = match (value, node.shared_text()) {
        // Sharing spares a copy of each long text.
        (Scalar::Str(text), Some(shared)) if text == shared => Node::string(shared.clone()),
        _ => value.through_json(),
    };
    let text = portable.text().unwrap_or_default();
    let style = match node.style() {
        _ if portable.tag() != Tag::Str => Style::Plain,
        // go-yaml cannot read back a block that starts with a tab, nor some folded blocks.
        _ if text.starts_with('\t') => Style::DoubleQuoted,
        Style::Folded => Style::Literal,
        style => style,
    };
    portable.with_style(style)
}
