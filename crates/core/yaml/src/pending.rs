//! The signatures of the rest of the API, until each part has its own module.
#![allow(unused_variables, dead_code, clippy::unimplemented)]

use hydrant_diag::Result;

use crate::{Dialect, Node};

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
