//! The tree.

use std::fmt;
use std::sync::Arc;

use crate::{Dialect, Mapping, Scalar, Text};

/// A scalar, a sequence or a mapping. A clone shares the children until one side changes them.
#[derive(Clone)]
pub struct Node {
    content: Content,
    rare: Option<Arc<Rare>>,
    line: u32,
    column: u16,
    style: Style,
    tag: Tag,
}

#[derive(Clone)]
enum Content {
    Scalar(Text),
    Sequence(Arc<Vec<Node>>),
    Mapping(Arc<Mapping>),
}

/// What few nodes have.
#[derive(Clone, Default)]
struct Rare {
    comments: Comments,
    written_tag: Option<Text>,
}

/// A node's content, to match on.
#[derive(Debug, Clone, Copy)]
pub enum Kind<'a> {
    Scalar(&'a str),
    Sequence(&'a [Node]),
    Mapping(&'a Mapping),
}

/// How a node is written. A collection is `Plain` (a block) or `Flow`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Style {
    Plain,
    SingleQuoted,
    DoubleQuoted,
    Literal,
    Folded,
    Flow,
}

/// The type that a scalar is held to, by a tag in the source or by its constructor.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Tag {
    /// A plain scalar is typed by the dialect, and any other is a string.
    None,
    Null,
    Bool,
    Int,
    Float,
    Str,
    Binary,
    Timestamp,
    /// The text is a whole value in JSON. Only [`crate::Reader::with_json_schemas`] gives it.
    Json,
}

/// Comments with their `#`, lines joined by `\n`, where go-yaml v3 attaches them.
///
/// In `key: value # note` the value has the line comment. The key has the head and foot comments,
/// and also the line comment if the value is a block collection.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Comments {
    pub head: String,
    pub line: String,
    pub foot: String,
}

impl Comments {
    pub fn is_empty(&self) -> bool {
        self.head.is_empty() && self.line.is_empty() && self.foot.is_empty()
    }
}

impl Node {
    #[inline]
    const fn new(content: Content, tag: Tag) -> Self {
        Self { content, rare: None, line: 0, column: 0, style: Style::Plain, tag }
    }

    pub const fn null() -> Self {
        Self::new(Content::Scalar(Text::new_inline("null")), Tag::Null)
    }

    pub fn bool(value: bool) -> Self {
        Self::plain(if value { "true" } else { "false" }).with_tag(Tag::Bool)
    }

    pub fn int(value: i64) -> Self {
        Self::plain(smol_str::format_smolstr!("{value}")).with_tag(Tag::Int)
    }

    pub fn uint(value: u64) -> Self {
        Self::plain(smol_str::format_smolstr!("{value}")).with_tag(Tag::Int)
    }

    pub fn float(value: f64) -> Self {
        Self::plain(crate::scalar::yaml_float(value)).with_tag(Tag::Float)
    }

    /// A string in every dialect, whatever it looks like.
    pub fn string(text: impl Into<Text>) -> Self {
        Self::plain(text).with_tag(Tag::Str)
    }

    /// A scalar as if written without quotes: the dialect decides its type.
    #[inline]
    pub fn plain(text: impl Into<Text>) -> Self {
        Self::new(Content::Scalar(text.into()), Tag::None)
    }

    pub fn sequence(items: impl IntoIterator<Item = Node>) -> Self {
        Self::from(Vec::from_iter(items))
    }

    /// `Node::mapping([("name", "web".into())])`. A later entry replaces one with the same key.
    pub fn mapping<K: Into<Node>>(entries: impl IntoIterator<Item = (K, Node)>) -> Self {
        Self::from(Mapping::from_iter(entries))
    }

    pub fn empty_mapping() -> Self {
        Self::from(Mapping::new())
    }

    pub fn empty_sequence() -> Self {
        Self::from(Vec::new())
    }

    #[inline]
    pub fn kind(&self) -> Kind<'_> {
        match &self.content {
            Content::Scalar(text) => Kind::Scalar(text),
            Content::Sequence(items) => Kind::Sequence(items),
            Content::Mapping(mapping) => Kind::Mapping(mapping),
        }
    }

    pub fn is_scalar(&self) -> bool {
        matches!(self.content, Content::Scalar(_))
    }

    pub fn is_sequence(&self) -> bool {
        matches!(self.content, Content::Sequence(_))
    }

    pub fn is_mapping(&self) -> bool {
        matches!(self.content, Content::Mapping(_))
    }

    /// The text of any scalar, whatever its type: `8080` gives `"8080"`, and `~` gives `"~"`.
    #[inline]
    pub fn text(&self) -> Option<&str> {
        self.shared_text().map(Text::as_str)
    }

    /// Like [`Self::text`], to keep without a copy.
    #[inline]
    pub fn shared_text(&self) -> Option<&Text> {
        match &self.content {
            Content::Scalar(text) => Some(text),
            _ => None,
        }
    }

    /// The text of any scalar but null, which is what Go puts in a `string` field.
    /// To ask whether it is a string, use [`Self::resolve`].
    pub fn as_str(&self) -> Option<&str> {
        self.text().filter(|_| !self.is_null())
    }

    pub fn as_sequence(&self) -> Option<&[Node]> {
        match &self.content {
            Content::Sequence(items) => Some(items),
            _ => None,
        }
    }

    pub fn as_sequence_mut(&mut self) -> Option<&mut Vec<Node>> {
        match &mut self.content {
            Content::Sequence(items) => Some(Arc::make_mut(items)),
            _ => None,
        }
    }

    pub fn as_mapping(&self) -> Option<&Mapping> {
        match &self.content {
            Content::Mapping(mapping) => Some(mapping),
            _ => None,
        }
    }

    pub fn as_mapping_mut(&mut self) -> Option<&mut Mapping> {
        match &mut self.content {
            Content::Mapping(mapping) => Some(Arc::make_mut(mapping)),
            _ => None,
        }
    }

    /// The items of a sequence; none for anything else.
    pub fn items(&self) -> &[Node] {
        self.as_sequence().unwrap_or_default()
    }

    pub fn items_mut(&mut self) -> &mut [Node] {
        self.as_sequence_mut().map(Vec::as_mut_slice).unwrap_or_default()
    }

    /// The keys' text and the values of a mapping; none for anything else.
    pub fn entries(&self) -> impl Iterator<Item = (&str, &Node)> {
        self.as_mapping().into_iter().flat_map(Mapping::iter)
    }

    pub fn entries_mut(&mut self) -> impl Iterator<Item = (&str, &mut Node)> {
        self.as_mapping_mut().into_iter().flat_map(Mapping::iter_mut)
    }

    pub fn get(&self, key: &str) -> Option<&Node> {
        self.as_mapping()?.get(key)
    }

    pub fn get_mut(&mut self, key: &str) -> Option<&mut Node> {
        // A miss must not copy a shared mapping.
        self.get(key)?;
        self.as_mapping_mut()?.get_mut(key)
    }

    pub fn get_str(&self, key: &str) -> Option<&str> {
        self.get(key)?.as_str()
    }

    /// The node under a path of keys: `lookup(&["metadata", "name"])`.
    pub fn lookup(&self, path: &[&str]) -> Option<&Node> {
        path.iter().try_fold(self, |node, key| node.get(key))
    }

    pub fn lookup_mut(&mut self, path: &[&str]) -> Option<&mut Node> {
        path.iter().try_fold(self, |node, key| node.get_mut(key))
    }

    pub fn lookup_str(&self, path: &[&str]) -> Option<&str> {
        self.lookup(path)?.as_str()
    }

    /// The mapping under `path`, made where missing or null. `None` if something else is there.
    pub fn ensure_mapping(&mut self, path: &[&str]) -> Option<&mut Mapping> {
        let mut node = self;
        for key in path {
            node = node.ensure_mapping(&[])?.get_or_insert_with(key, Node::null);
        }
        if node.is_null() {
            node.set_value(Node::empty_mapping());
        }
        node.as_mapping_mut()
    }

    /// [`Mapping::insert`], for a node known to be a mapping: anything else becomes one first.
    pub fn insert(&mut self, key: impl Into<Node>, value: impl Into<Node>) -> Option<Node> {
        if !self.is_mapping() {
            self.set_value(Node::empty_mapping());
        }
        self.as_mapping_mut()?.insert(key, value)
    }

    pub fn remove(&mut self, key: &str) -> Option<Node> {
        self.get(key)?;
        self.as_mapping_mut()?.remove(key)
    }

    /// Takes the content, style and tag of `value`, and keeps its own position and comments.
    pub fn set_value(&mut self, value: Node) {
        self.set_tag(value.tag);
        if let Some(tag) = value.written_tag() {
            self.set_written_tag(tag.into());
        }
        self.content = value.content;
        self.style = value.style;
    }

    /// Replaces the content with a scalar's text, and keeps the style and tag.
    pub fn set_text(&mut self, text: impl Into<Text>) {
        self.content = Content::Scalar(text.into());
        if self.style == Style::Flow {
            self.style = Style::Plain;
        }
    }

    #[inline]
    pub fn style(&self) -> Style {
        self.style
    }

    pub fn set_style(&mut self, style: Style) {
        self.style = style;
    }

    #[must_use]
    #[inline]
    pub fn with_style(mut self, style: Style) -> Self {
        self.style = style;
        self
    }

    #[inline]
    pub fn tag(&self) -> Tag {
        self.tag
    }

    /// Holds a scalar to a type, and forgets any tag that the source had.
    pub fn set_tag(&mut self, tag: Tag) {
        self.tag = tag;
        if self.written_tag().is_some() {
            self.rare_mut().written_tag = None;
        }
    }

    #[must_use]
    pub fn with_tag(mut self, tag: Tag) -> Self {
        self.set_tag(tag);
        self
    }

    /// The tag in the source, such as `!!str` or `!Ref`.
    pub fn written_tag(&self) -> Option<&str> {
        self.rare.as_ref()?.written_tag.as_deref()
    }

    pub(crate) fn set_written_tag(&mut self, tag: Text) {
        self.rare_mut().written_tag = Some(tag);
    }

    /// The line where it starts, counted from 1. It is 0 for a node that was not parsed.
    pub fn line(&self) -> usize {
        self.line as usize
    }

    /// The column where it starts, counted in bytes from 1.
    pub fn column(&self) -> usize {
        self.column.into()
    }

    #[must_use]
    #[inline]
    pub fn at(mut self, line: usize, column: usize) -> Self {
        self.line = line.try_into().unwrap_or(u32::MAX);
        self.column = column.try_into().unwrap_or(u16::MAX);
        self
    }

    /// An error that names this node's line, if it has one.
    pub fn error(&self, message: impl Into<String>) -> hydrant_diag::Error {
        let error = hydrant_diag::Error::new(message);
        if self.line == 0 { error } else { error.at_line(self.line()) }
    }

    pub fn comments(&self) -> &Comments {
        static NONE: Comments =
            Comments { head: String::new(), line: String::new(), foot: String::new() };
        self.rare.as_ref().map_or(&NONE, |rare| &rare.comments)
    }

    pub fn comments_mut(&mut self) -> &mut Comments {
        &mut self.rare_mut().comments
    }

    /// Whether it surely has no comments and no written tag.
    #[inline]
    pub(crate) fn is_bare(&self) -> bool {
        self.rare.is_none()
    }

    fn rare_mut(&mut self) -> &mut Rare {
        Arc::make_mut(self.rare.get_or_insert_default())
    }

    /// What it is, for a message: "a list", "a number".
    pub fn describe(&self, dialect: Dialect) -> &'static str {
        match self.resolve(dialect) {
            None if self.is_mapping() => "a mapping",
            None => "a list",
            Some(Scalar::Null) => "null",
            Some(Scalar::Bool(_)) => "a boolean",
            Some(Scalar::Int(_) | Scalar::Uint(_) | Scalar::Float(_)) => "a number",
            Some(Scalar::Str(_) | Scalar::Binary(_)) => "a string",
            Some(Scalar::Timestamp(_)) => "a timestamp",
        }
    }

    /// Whether both mean the same, as `1` and `1.0` do. Styles, comments and order of keys do not count.
    pub fn same_value(&self, other: &Node, dialect: Dialect) -> bool {
        match (self.kind(), other.kind()) {
            (Kind::Sequence(left), Kind::Sequence(right)) => {
                left.len() == right.len()
                    && left.iter().zip(right).all(|(left, right)| left.same_value(right, dialect))
            }
            (Kind::Mapping(left), Kind::Mapping(right)) => {
                left.len() == right.len()
                    && left.iter().all(|(key, value)| {
                        right.get(key).is_some_and(|other| value.same_value(other, dialect))
                    })
            }
            (Kind::Scalar(_), Kind::Scalar(_)) => {
                match (self.resolve(dialect), other.resolve(dialect)) {
                    (Some(Scalar::Float(_)), _) | (_, Some(Scalar::Float(_))) => {
                        self.as_f64() == other.as_f64()
                    }
                    (left, right) => left == right,
                }
            }
            _ => false,
        }
    }
}

/// [`Node::same_value`] in [`Dialect::V3`].
impl PartialEq for Node {
    fn eq(&self, other: &Self) -> bool {
        self.same_value(other, Dialect::V3)
    }
}

impl Default for Node {
    fn default() -> Self {
        Self::null()
    }
}

impl fmt::Debug for Node {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.kind() {
            Kind::Scalar(text) if self.resolve(Dialect::V3) == Some(Scalar::Str(text)) => {
                text.fmt(out)
            }
            Kind::Scalar(text) => out.write_str(text),
            Kind::Sequence(items) => items.fmt(out),
            Kind::Mapping(mapping) => mapping.fmt(out),
        }
    }
}

macro_rules! node_from {
    ($($source:ty => $build:expr,)*) => {$(
        impl From<$source> for Node {
            #[inline]
            fn from(value: $source) -> Self {
                $build(value)
            }
        }
    )*};
}

node_from! {
    &str => Node::string,
    &String => Node::string,
    String => Node::string,
    Text => Node::string,
    bool => Node::bool,
    i64 => Node::int,
    f64 => Node::float,
    Vec<Node> => |items| Node::new(Content::Sequence(Arc::new(items)), Tag::None),
    Mapping => |mapping| Node::new(Content::Mapping(Arc::new(mapping)), Tag::None),
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn is_small_and_crosses_threads() {
        fn size_of_shared<T: Send + Sync>() -> usize {
            size_of::<T>()
        }
        assert_eq!(size_of_shared::<Node>(), 40);
    }

    #[test]
    fn a_change_leaves_clones_alone() {
        let original = Node::mapping([("metadata", Node::mapping([("labels", Node::null())]))]);
        let mut changed = original.clone();
        changed.ensure_mapping(&["metadata", "labels"]).unwrap().insert("app", "web");
        assert_eq!(changed.lookup_str(&["metadata", "labels", "app"]), Some("web"));
        assert!(original.lookup(&["metadata", "labels"]).unwrap().is_null());
        assert!(changed.ensure_mapping(&["metadata", "labels", "app"]).is_none());
    }
}
