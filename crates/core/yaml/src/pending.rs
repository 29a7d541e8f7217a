//! The signatures of the rest of the API, until each part has its own module.
#![allow(unused_variables, dead_code, clippy::unimplemented)]

use hydrant_diag::{Limits, Result};

use crate::{Comments, Dialect, Node};

/// Every document of a stream; an empty one is a null node. The caller adds `.in_file(…)`.
/// Aliases are expanded and `<<` is merged.
pub fn parse_all(source: impl AsRef<[u8]>, dialect: Dialect, limits: &Limits) -> Result<Vec<Node>> {
    unimplemented!()
}
/// The first document, or null. Like Go's `Unmarshal`, it does not look at the others.
pub fn parse_first(source: impl AsRef<[u8]>, dialect: Dialect, limits: &Limits) -> Result<Node> {
    unimplemented!()
}
/// One JSON value, as strictly as Go's `encoding/json` reads it.
pub fn parse_json(source: impl AsRef<[u8]>, limits: &Limits) -> Result<Node> {
    unimplemented!()
}
/// JSON values, one after another.
pub fn parse_json_stream(source: impl AsRef<[u8]>, limits: &Limits) -> Result<Vec<Node>> {
    unimplemented!()
}
/// UTF-8 or UTF-16 text without its byte order mark.
pub fn decode_text(source: &[u8]) -> Result<std::borrow::Cow<'_, str>> {
    unimplemented!()
}

/// What to do with a key that a mapping has twice.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Duplicates {
    LastWins,
    Refuse,
    Keep,
}

/// A document with the comments that belong to none of its nodes.
#[derive(Debug, Clone, Default)]
pub struct Document {
    pub root: Node,
    pub comments: Comments,
}

/// Parsing with options.
#[derive(Debug, Clone, Copy)]
pub struct Reader(());
impl Reader {
    pub fn new(dialect: Dialect, limits: &Limits) -> Self {
        unimplemented!()
    }
    pub fn with_comments(self) -> Self {
        unimplemented!()
    }
    pub fn with_duplicates(self, duplicates: Duplicates) -> Self {
        unimplemented!()
    }
    /// Leaves `<<` as a key.
    pub fn without_merging(self) -> Self {
        unimplemented!()
    }
    pub fn all(&self, source: impl AsRef<[u8]>) -> Result<Vec<Node>> {
        unimplemented!()
    }
    pub fn first(&self, source: impl AsRef<[u8]>) -> Result<Node> {
        unimplemented!()
    }
    pub fn documents(&self, source: impl AsRef<[u8]>) -> Result<Vec<Document>> {
        unimplemented!()
    }
}

impl Node {
    /// Makes every scalar mean in all dialects what it means in `dialect`: a hand-off as JSON.
    /// A hand-off as unchanged YAML text needs no call: read the same tree in the other dialect.
    pub fn retype(&mut self, dialect: Dialect) {
        unimplemented!()
    }
}

/// A timestamp as Go's JSON writes it; `None` if `text` is no timestamp.
pub fn rfc3339(text: &str) -> Option<String> {
    unimplemented!()
}

/// Appends compact JSON, with keys in the tree's order.
pub fn write_json(out: &mut String, node: &Node, dialect: Dialect) -> Result<()> {
    unimplemented!()
}
pub fn to_json(node: &Node, dialect: Dialect) -> Result<String> {
    unimplemented!()
}
/// Indented by two spaces, with keys in the tree's order.
pub fn to_pretty_json(node: &Node, dialect: Dialect) -> Result<String> {
    unimplemented!()
}
/// Byte for byte as Go's `json.Marshal`: keys sorted, and `<`, `>` and `&` escaped.
pub fn to_go_json(node: &Node, dialect: Dialect) -> Result<String> {
    unimplemented!()
}

/// Whose output to match.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Layout {
    /// `sigs.k8s.io/yaml`: Helm's `toYaml` and Kustomize's output. Values pass through JSON.
    Sigs,
    /// go-yaml v2.
    V2,
    /// go-yaml v3 with `SetIndent`.
    V3 { indent: u8 },
    /// kyaml: v3 with an indent of two, and list items level with their key.
    Kyaml,
}

/// Text that means in every dialect what `node` means in `dialect`, with order, styles and comments kept.
pub fn to_yaml(node: &Node, dialect: Dialect) -> String {
    unimplemented!()
}
/// As go-yaml v3 writes a tree of nodes: order, styles and comments kept, plain scalars untouched.
pub fn emit(node: &Node, layout: Layout) -> String {
    unimplemented!()
}
/// As Go writes the value that `node` decodes to in `dialect`: keys sorted, styles forgotten.
pub fn marshal(node: &Node, dialect: Dialect, layout: Layout) -> Result<String> {
    unimplemented!()
}

/// Writes one document from any value model, as Go marshals values. In a mapping, keys and values
/// alternate, and the caller sorts the keys with [`Layout::sort_keys`].
pub struct Emitter(());
impl Emitter {
    pub fn new(layout: Layout) -> Self {
        unimplemented!()
    }
    pub fn begin_mapping(&mut self) {
        unimplemented!()
    }
    pub fn begin_sequence(&mut self) {
        unimplemented!()
    }
    /// Ends the innermost collection.
    pub fn end(&mut self) {
        unimplemented!()
    }
    pub fn scalar(&mut self, value: crate::Scalar<'_>) {
        unimplemented!()
    }
    /// A Go string, which need not be UTF-8.
    pub fn bytes(&mut self, value: &[u8]) {
        unimplemented!()
    }
    /// The bytes written so far, to check against a limit.
    pub fn written(&self) -> usize {
        unimplemented!()
    }
    pub fn finish(self) -> String {
        unimplemented!()
    }
}
impl Layout {
    /// Puts entries in go-yaml's natural order of keys: `a9` before `a10`.
    pub fn sort_keys<T>(self, entries: &mut [T], key_of: impl Fn(&T) -> &[u8]) {
        unimplemented!()
    }
}

/// Reads a config type. Errors have the line; `deny_unknown_fields` gives a suggestion.
/// A field may be a raw [`Node`]. A null field counts as absent, and a `String` takes any scalar.
pub fn from_node<T: serde::de::DeserializeOwned>(node: &Node, dialect: Dialect) -> Result<T> {
    unimplemented!()
}
/// Like [`from_node`], and field names ignore case, as in Go's `encoding/json`.
pub fn from_node_ignoring_case<T: serde::de::DeserializeOwned>(
    node: &Node,
    dialect: Dialect,
) -> Result<T> {
    unimplemented!()
}
pub fn to_node<T: serde::Serialize + ?Sized>(value: &T) -> Result<Node> {
    unimplemented!()
}

impl serde::Serialize for Node {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        unimplemented!()
    }
}
impl<'de> serde::Deserialize<'de> for Node {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        unimplemented!()
    }
}
