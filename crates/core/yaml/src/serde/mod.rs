//! Config types to and from nodes.

mod de;
mod failure;
mod raw;
mod ser;

pub use de::{Fit, from_node, from_node_fitting};
pub use ser::to_node;
