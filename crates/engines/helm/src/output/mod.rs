//! From the templates' text to objects: CRDs first, then manifests by kind, then hooks by kind.

mod crds;
mod exponents;
mod hooks;
mod order;
mod printed;
mod split;

pub(crate) use exponents::warn_of_exponents;
pub use hooks::HOOK;
pub(crate) use printed::print;
pub use printed::{Printed, Section};

use std::sync::Arc;

use bytes::Bytes;
use hydrant_diag::{Error, ErrorKind, Result};
use hydrant_gostd::strings::{trim_end_by, trim_space};
use hydrant_host::{Host, Path};
use hydrant_krm::{Resource, note_inclusion, resources_of};
use hydrant_provenance::{Cause, Shape, Written};
use hydrant_yaml::{Dialect, Node, Reader};

use crate::chart::CHART_FILE;
use crate::fields::wrong_type;
use crate::render::Output;
use crate::values::Instance;
use crate::{HelmVersion, Release};

struct Document<'a> {
    output: &'a Output<'a>,
    text: &'a [u8],
    node: Node,
}

/// The manifests and the hooks, each in Helm's order.
fn sorted_documents<'a>(
    host: &dyn Host,
    helm: HelmVersion,
    reader: &Reader,
    outputs: &'a [Output<'a>],
    release: &Release,
) -> Result<[Vec<Document<'a>>; 2]> {
    let (mut manifests, mut hooks) = (Vec::new(), Vec::new());
    for output in outputs {
        for text in split::documents(output.text(), helm) {
            let document = Document::parse(host, reader, output, text)?;
            match hooks::events_of(&document.node) {
                None => manifests.push(document),
                Some(events)
                    if release.keeps_hook(host, document.kind(), &output.file.path, &events) =>
                {
                    hooks.push(document)
                }
                Some(_) => {}
            }
        }
    }
    sort_by_kind(&mut manifests, helm);
    sort_by_kind(&mut hooks, helm);
    Ok([manifests, hooks])
}

pub(crate) fn collect(
    host: &dyn Host,
    root: &Instance<'_>,
    outputs: &[Output<'_>],
    release: &Release,
) -> Result<Vec<Resource>> {
    let reader = Reader::new(Dialect::V2, host.limits()).with_schemas(release.schemas);
    let [mut manifests, hooks] =
        sorted_documents(host, root.chart.helm(), &reader, outputs, release)?;
    // Helm trims the end of all that it prints before the hooks.
    if let Some(last) = manifests.last_mut().filter(|last| depends_on_final_space(last.text)) {
        *last = Document::parse(host, &reader, last.output, trim_space(last.text))?;
    }

    let mut resources = Vec::with_capacity(manifests.len() + hooks.len());
    let top = root.chart.metadata_path().parent();
    let kyaml = Reader::kyaml(host.limits());
    if release.include_crds {
        let reader = if release.is_for_kustomize { &kyaml } else { &reader };
        resources.extend(crds::collect(host, root, &top, reader, manifests.is_empty())?);
    }
    for Document { output, text, mut node } in manifests.into_iter().chain(hooks) {
        if release.is_for_kustomize && node.has_irregular_keys() {
            node = kyaml
                .first(output.with_line_break(text))
                .map_err(|error| output.blame(host, text, error))?;
        }
        let first = resources.len();
        let objects = resources_of([node], &output.file.path);
        resources.extend(objects.map_err(|error| output.blame(host, text, error))?);
        if output.rendering.is_some() {
            resources[first..]
                .iter_mut()
                .for_each(|one| one.record(&output.cause(text, &one.node)));
        }
        note_subchart(&mut resources[first..], &top, &output.base_path);
        // Lines of the output are not lines of the template.
        resources[first..].iter_mut().for_each(|resource| resource.origin.line = 0);
    }
    Ok(resources)
}

/// A subchart's objects belong to `charts/NAME`, even if it is packaged, fetched or has an alias.
fn note_subchart(resources: &mut [Resource], top: &Path, base_path: &[u8]) {
    let base_path = String::from_utf8_lossy(base_path);
    if let Some((_, below)) = base_path.split_once("/charts/") {
        note_inclusion(resources, &top.child("charts").child(below).parent().child(CHART_FILE));
    }
}

impl<'a> Document<'a> {
    fn parse(
        host: &dyn Host,
        reader: &Reader,
        output: &'a Output<'a>,
        text: &'a [u8],
    ) -> Result<Self> {
        let node = (reader.first_sharing(&output.with_line_break(text)))
            .and_then(|node| check_head(&node).map(|()| node))
            .map_err(|error| output.blame(host, text, error))?;
        Ok(Self { output, text, node })
    }

    fn kind(&self) -> &str {
        self.node.get_str("kind").unwrap_or_default()
    }
}

impl Output<'_> {
    /// For an error in `document`, which is a part of this output.
    fn blame(&self, host: &dyn Host, document: &[u8], error: Error) -> Error {
        let mut error = error.in_file(&self.file.path);
        if error.kind() == ErrorKind::Input && error.line().is_some() {
            error = error.context("the template's output is not valid");
        }
        match &self.rendering {
            Some(rendering) => {
                rendering.map.blame(error, self.lines_before(document), host.tracker())
            }
            None => {
                error.with_note("the line is that of the rendered document, not of the template")
            }
        }
    }

    /// The definition of `object`, which is in `document`.
    fn cause(&self, document: &[u8], object: &Node) -> Arc<Cause> {
        let (rendering, lines_before) = (self.rendering.clone(), self.lines_before(document));
        let whole = Written { rendering, lines_before, ..Written::parsed(&self.file.path, object) };
        let folder = self.base_path.to_str_lossy();
        let chart = folder.split_once('/').and_then(|(_, rest)| rest.strip_suffix("templates"));
        let name = format!("{}{}", chart.unwrap_or_default(), self.file.name);
        Cause::new("template", whole.with(object), Shape::ChartFile(name))
    }

    fn lines_before(&self, document: &[u8]) -> usize {
        memchr::memchr_iter(b'\n', &self.printed[..self.start_of(document)]).count()
    }

    /// Helm prints a line break after each document.
    fn with_line_break(&self, document: &[u8]) -> Bytes {
        let start = self.start_of(document);
        let lines = self.printed.slice(start..=start + document.len());
        if lines.ends_with(b"\n") { lines } else { [document, b"\n"].concat().into() }
    }

    fn start_of(&self, document: &[u8]) -> usize {
        document.as_ptr().addr() - self.printed.as_ptr().addr()
    }
}

/// Helm decodes these few fields, and fails if they have other shapes.
fn check_head(document: &Node) -> Result<()> {
    let mapping = |node: Option<&Node>, what| match node {
        Some(node) if !node.is_mapping() && !node.is_null() => {
            Err(wrong_type(node, what, "a mapping"))
        }
        _ => Ok(()),
    };
    let annotations = document.lookup(&["metadata", "annotations"]);
    mapping(Some(document), "a document")?;
    mapping(document.get("metadata"), "metadata")?;
    mapping(annotations, "metadata.annotations")?;

    let fields = [&["apiVersion"][..], &["kind"], &["metadata", "name"]].into_iter();
    let fields = fields.filter_map(|path| Some((*path.last()?, document.lookup(path)?)));
    let mut strings = fields.chain(annotations.into_iter().flat_map(Node::entries));
    match strings.find(|(_, node)| !node.is_scalar()) {
        Some((name, node)) => Err(wrong_type(node, name, "a string")),
        None => Ok(()),
    }
}

/// Kinds that Helm does not know go last, by name. Equal kinds keep their order.
fn sort_by_kind(documents: &mut [Document<'_>], helm: HelmVersion) {
    documents.sort_by_cached_key(|one| (order::rank(one.kind(), helm), one.kind().to_owned()));
}

/// Whether trimming the end of `text` may change what it means. Final line breaks matter only to a
/// block scalar that keeps them, whose header has a `+`.
fn depends_on_final_space(text: &[u8]) -> bool {
    let is_line_break = |character| matches!(character, '\n' | '\r');
    let follows_header = |position: usize| {
        matches!(text[..position], [.., b'|' | b'>'] | [.., b'|' | b'>', b'1'..=b'9'])
    };
    trim_end_by(text, is_line_break).len() != trim_end_by(text, char::is_whitespace).len()
        || memchr::memchr_iter(b'+', text).any(follows_header)
}
