//! Trees and values to text, byte for byte as go-yaml writes them: charts hash this text.
//!
//! [`emit`] and [`to_yaml`] write a tree as it is styled. [`marshal`] and [`Emitter`] write plain
//! values, for which the layout picks the styles.

mod order;
mod page;
mod quoting;
mod scalars;
mod tree;
mod values;

pub(crate) use quoting::looks_typed;
pub use tree::{emit, to_yaml, to_yaml_pieces};
pub use values::{Emitter, marshal};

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

impl Layout {
    fn is_v2(self) -> bool {
        matches!(self, Self::Sigs | Self::V2)
    }

    fn step(self) -> usize {
        match self {
            Self::V3 { indent: 0 } => 4,
            Self::V3 { indent: indent @ 2..=9 } => indent.into(),
            _ => 2,
        }
    }
}
