//! The ways in which objects are written.

use std::iter::once;

use clap::ValueEnum;
use hydrant_diag::{Limit, Limits, Result};
use hydrant_host::Bytes;
use hydrant_krm::Resource;
use hydrant_yaml::ARGO_CD;

/// The text of one object, in pieces, so that a CRD's schema can stay in its file's buffer.
pub(crate) type Document = Vec<Bytes>;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, ValueEnum)]
pub(crate) enum Format {
    /// YAML documents
    #[default]
    Yaml,
    /// One JSON object of kind List
    Json,
    /// One JSON object on each line
    Jsonl,
}

impl Format {
    /// A text for each object, with no line end after it.
    pub(crate) fn encode(self, resources: &[Resource], limits: &Limits) -> Result<Vec<Document>> {
        if self == Self::Jsonl {
            let lines = hydrant_render::to_json(resources, limits)?;
            return Ok(lines.into_iter().map(|line| vec![line.into()]).collect());
        }
        let mut total = 0;
        let encode = |resource: &Resource| {
            let mut pieces = match self {
                Self::Yaml => hydrant_yaml::to_yaml_pieces(&resource.node, ARGO_CD),
                _ => vec![
                    hydrant_yaml::to_pretty_json(&resource.node, ARGO_CD)
                        .map_err(|cause| resource.error(cause.message()))?
                        .into(),
                ],
            };
            if let Some(last) = pieces.last_mut().filter(|last| last.ends_with(b"\n")) {
                last.truncate(last.len() - 1);
            }
            total += pieces.iter().map(|piece| piece.len() as u64).sum::<u64>();
            limits.check(Limit::OutputBytes, total)?;
            Ok(pieces)
        };
        resources.iter().map(encode).collect()
    }

    /// The pieces of one stream that holds all of `documents`.
    pub(crate) fn stream(self, documents: &[Document]) -> impl Iterator<Item = &[u8]> {
        let (start, between, end) = match self {
            Self::Json => {
                ("{\"apiVersion\": \"v1\", \"kind\": \"List\", \"items\": [", ", ", "]}\n")
            }
            _ if documents.is_empty() => ("", "", ""),
            Self::Yaml => ("---\n", "\n---\n", "\n"),
            Self::Jsonl => ("", "\n", "\n"),
        };
        let separated = documents.iter().flat_map(move |document| {
            once(between.as_bytes()).chain(document.iter().map(|piece| &piece[..]))
        });
        once(start.as_bytes()).chain(separated.skip(1)).chain([end.as_bytes()])
    }

    pub(crate) fn extension(self) -> &'static str {
        if self == Self::Yaml { "yaml" } else { "json" }
    }
}
