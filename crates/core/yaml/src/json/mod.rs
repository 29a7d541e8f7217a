//! JSON to and from nodes.

mod read;
mod write;

pub use read::{parse_json, parse_json_stream};
pub(crate) use write::Writer;
pub(crate) use write::not_finite;
pub use write::{to_go_json, to_json, to_pretty_json};
