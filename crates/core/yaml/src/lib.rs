//! YAML and JSON as Go's libraries read and write them.
//!
//! Kubernetes tools share a syntax, go-yaml's, and disagree on what its scalars mean: `yes` is
//! true to Helm and a string to Kustomize. So a [`Node`] keeps a scalar's text and style, and a
//! [`Dialect`] types it on demand. A tree of typed values was refused: it cannot pass from one
//! engine to the next as text does, and typing scalars that nobody reads costs time.

mod emit;
mod json;
mod mapping;
mod node;
mod pasted;
mod read;
mod scalar;
mod serde;
mod timestamp;

pub use self::serde::{Fit, from_node, from_node_fitting, to_node};
pub use emit::{Emitter, Layout, emit, marshal, to_yaml, to_yaml_pieces};
pub use json::{parse_json, parse_json_stream, to_go_json, to_json, to_pretty_json};
pub use mapping::Mapping;
pub use node::{Comments, Kind, Node, Style, Tag};
pub use read::{
    Document, Duplicates, Reader, SchemaForm, decode_text, decode_text_lossy, parse_all,
    parse_first, parse_first_filled,
};
pub use scalar::{ARGO_CD, Dialect, KYAML, Scalar, decode_binary};
pub use timestamp::rfc3339;

/// A string that is inline up to 23 bytes and shared beyond.
pub type Text = smol_str::SmolStr;
