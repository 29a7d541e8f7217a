//! The tree: what a node holds, and how one is made.

mod children;
mod meaning;
mod written;

use std::sync::Arc;

use bytes::Bytes;
pub use written::{Comments, Style, Tag};

use crate::{Mapping, Text};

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
    /// The lines of a [`Tag::Yaml`], which share the buffer that they were read from.
    Lines(Arc<Bytes>),
    Sequence(Arc<Vec<Node>>),
    Mapping(Arc<Mapping>),
}

/// The fields that few nodes have.
#[derive(Clone, Default)]
struct Rare {
    comments: Comments,
    written_tag: Option<Text>,
    link: Option<usize>,
    anchor: Option<Text>,
    is_alias: bool,
}

/// A node's content, to match on.
#[derive(Debug, Clone, Copy)]
pub enum Kind<'a> {
    Scalar(&'a str),
    Sequence(&'a [Node]),
    Mapping(&'a Mapping),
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

    /// `lines` are UTF-8.
    pub(crate) fn from_lines(lines: Bytes) -> Self {
        Self::new(Content::Lines(Arc::new(lines)), Tag::Yaml)
    }

    #[inline]
    pub(crate) fn lines(&self) -> Option<&Bytes> {
        if let Content::Lines(lines) = &self.content { Some(lines) } else { None }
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
            Content::Lines(lines) => Kind::Scalar(text_of(lines)),
            Content::Sequence(items) => Kind::Sequence(items),
            Content::Mapping(mapping) => Kind::Mapping(mapping),
        }
    }

    pub fn is_scalar(&self) -> bool {
        matches!(self.content, Content::Scalar(_) | Content::Lines(_))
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
        if let Kind::Scalar(text) = self.kind() { Some(text) } else { None }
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
}

#[cold]
fn text_of(lines: &Bytes) -> &str {
    str::from_utf8(lines).unwrap_or_default()
}

impl Default for Node {
    fn default() -> Self {
        Self::null()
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
}
