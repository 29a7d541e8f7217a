//! A chart with its subcharts, as it is on disk or in an archive.

mod archive;
mod dependencies;
mod folder;
mod ignore;
mod load;
mod lock;
mod metadata;
mod show;

use std::borrow::Cow;
use std::sync::{Arc, OnceLock};

pub use archive::{pack_chart, unpack_chart};
use bytes::Bytes;
use foldhash::HashMap;
use hydrant_diag::{Result, ResultExt};
use hydrant_gotemplate::{Map, Template, Value};
use hydrant_host::{Host, Path, Remote};
use hydrant_yaml::Node;
pub use metadata::Dependency;
pub(crate) use metadata::{Metadata, is_in_range};
pub(crate) use show::{dependency_struct, metadata_fields};

use crate::HelmVersion;
use crate::documents::merge_documents;
use crate::functions::library;

pub(crate) const CHART_FILE: &str = "Chart.yaml";
const VALUES_FILE: &str = "values.yaml";
/// Helm removes a byte order mark from every file of a chart, even from a binary one.
const UTF8_BOM: &[u8] = b"\xEF\xBB\xBF";

/// A loaded chart. Clones share its files and parsed templates.
#[derive(Clone)]
pub struct Chart {
    metadata: Arc<Metadata>,
    contents: Arc<Contents>,
    subcharts: Vec<Chart>,
}

struct Contents {
    helm: HelmVersion,
    /// The folder, or the archive, whose members count as files below it.
    location: Path,
    is_packaged: bool,
    /// The documents of `values.yaml`.
    values: Vec<Node>,
    values_file: Option<File>,
    schema: Option<File>,
    lock: Option<File>,
    templates: Vec<File>,
    /// What `.Files` shows.
    files: Vec<File>,
    parsed_templates: OnceLock<Result<Vec<Template>>>,
    file_contents: OnceLock<Result<Vec<Bytes>>>,
}

#[derive(Clone)]
pub(crate) struct File {
    /// The file's path, relative to its chart.
    pub(crate) name: String,
    pub(crate) path: Path,
    /// The content of a file from an archive, or `None` if the file is still on disk.
    unpacked: Option<Bytes>,
}

/// Partials by their text. Subcharts often bring the same library chart.
pub(crate) type ParsedPartials = HashMap<Bytes, Template>;

impl File {
    pub(crate) fn read(&self, host: &dyn Host) -> Result<Bytes> {
        let content = self.unpacked.clone().map_or_else(|| host.read(&self.path), Ok)?;
        Ok(if content.starts_with(UTF8_BOM) { content.slice(UTF8_BOM.len()..) } else { content })
    }

    /// Helm cannot parse UTF-16, so converting a template from it changes no chart that works.
    fn read_template(&self, host: &dyn Host) -> Result<Bytes> {
        let content = self.read(host)?;
        Ok(match hydrant_yaml::decode_text(&content) {
            Ok(Cow::Owned(converted)) => converted.into(),
            _ => content.clone(),
        })
    }

    /// A template that only defines others, and is not run.
    pub(crate) fn is_partial(&self) -> bool {
        hydrant_gostd::path::base(&self.name).starts_with('_')
    }
}

impl Chart {
    /// Loads the folder or `.tgz` at `path`, and fetches the dependencies that it lacks.
    pub fn load(host: &dyn Host, path: &Path, helm: HelmVersion) -> Result<Self> {
        Self::load_with(host, path, helm, &Dependency::remote)
    }

    /// Loads only what is at `path`, as `helm template` does.
    pub fn load_as_it_is(host: &dyn Host, path: &Path, helm: HelmVersion) -> Result<Self> {
        load::load(host, path, helm)
    }

    /// A chart with no templates and no values, to hold dependencies. Messages place it at `folder`.
    pub fn empty(host: &dyn Host, folder: &Path, helm: HelmVersion) -> Result<Self> {
        load::empty(host, folder, helm)
    }

    pub fn dependencies(&self) -> &[Dependency] {
        self.metadata.dependencies.as_deref().unwrap_or_default()
    }

    /// Whether there is a list of dependencies, even an empty one.
    pub fn lists_dependencies(&self) -> bool {
        self.metadata.dependencies.is_some()
    }

    /// The names of the dependencies that the chart declares, and `charts/` lacks.
    pub fn missing_dependencies(&self) -> Vec<&str> {
        let declared = self.dependencies().iter().map(|one| one.name.as_str());
        declared.filter(|name| self.subcharts.iter().all(|chart| chart.name() != *name)).collect()
    }

    /// Like [`Self::load`], and `locate` gives each dependency's address and credentials.
    pub fn load_with(
        host: &dyn Host,
        path: &Path,
        helm: HelmVersion,
        locate: &dyn Fn(&Dependency) -> Remote,
    ) -> Result<Self> {
        dependencies::complete(host, load::load(host, path, helm)?, locate, 0)
    }

    /// Loads a chart from a Helm repository, an OCI registry or git. `version` may be a range, and
    /// an empty one means the latest.
    pub fn fetch(
        host: &dyn Host,
        repository: &str,
        name: &str,
        version: &str,
        helm: HelmVersion,
    ) -> Result<Self> {
        Self::load(host, &host.fetch(&Remote::chart(repository, name, version))?, helm)
    }

    /// This chart as if it listed `dependency`, and had `subchart` in `charts/`. The name and the
    /// version are taken from `subchart`.
    pub fn with_dependency(mut self, dependency: Dependency, subchart: Self) -> Result<Self> {
        let (name, version) = (subchart.name().to_owned(), subchart.version().to_owned());
        let chart_file = self.metadata_path();
        let metadata = Arc::make_mut(&mut self.metadata);
        let dependency = Dependency { name, version, ..dependency };
        if !self.subcharts.iter().any(|present| dependency.accepts(present)) {
            self.subcharts.push(subchart);
        }
        metadata.dependencies.get_or_insert_default().push(dependency);
        metadata.validate().in_file(chart_file)?;
        Ok(self)
    }

    pub fn name(&self) -> &str {
        &self.metadata.name
    }

    pub fn version(&self) -> &str {
        &self.metadata.version
    }

    /// The chart's own `values.yaml`, without the defaults of its subcharts.
    pub fn default_values(&self, host: &dyn Host) -> Result<Node> {
        Value::Map(self.defaults()?).to_node(host.limits())
    }

    /// The path and the text of that file, which is empty if the chart has none.
    pub fn values_file(&self, host: &dyn Host) -> Result<(Path, Bytes)> {
        Ok(match &self.contents.values_file {
            Some(file) => (file.path.clone(), file.read(host)?),
            None => (self.contents.location.child(VALUES_FILE), Bytes::new()),
        })
    }

    pub(crate) fn helm(&self) -> HelmVersion {
        self.contents.helm
    }

    pub(crate) fn metadata(&self) -> &Metadata {
        &self.metadata
    }

    pub(crate) fn metadata_path(&self) -> Path {
        self.contents.location.child(CHART_FILE)
    }

    pub(crate) fn subcharts(&self) -> &[Self] {
        &self.subcharts
    }

    pub(crate) fn values(&self) -> &[Node] {
        &self.contents.values
    }

    /// A new copy of `values.yaml`.
    pub(crate) fn defaults(&self) -> Result<Map> {
        merge_documents(self.values()).map_err(|error| error.in_file(self.values_path()))
    }

    pub(crate) fn values_path(&self) -> Path {
        self.contents.location.child(VALUES_FILE)
    }

    pub(crate) fn schema(&self) -> Option<&File> {
        self.contents.schema.as_ref()
    }

    /// The chart's files with their content, which is read on the first call.
    pub(crate) fn files(&self, host: &dyn Host) -> Result<impl Iterator<Item = (&File, &Bytes)>> {
        let Contents { files, file_contents, .. } = &*self.contents;
        let read = || files.iter().map(|file| file.read(host)).collect();
        Ok(files.iter().zip(file_contents.get_or_init(read).as_ref().map_err(Clone::clone)?))
    }

    /// The chart's templates, which are read and parsed on the first call.
    pub(crate) fn templates(
        &self,
        host: &dyn Host,
        partials: &mut ParsedPartials,
    ) -> Result<Vec<(&File, &Template)>> {
        let Contents { templates, parsed_templates, helm, .. } = &*self.contents;
        let parse_text =
            |text: &Bytes| Template::parse_shared(text.clone(), library(*helm), host.limits());
        let parse = |file: &File| {
            let text = file.read_template(host)?;
            if !file.is_partial() {
                return parse_text(&text).in_file(&file.path);
            }
            if let Some(template) = partials.get(&text) {
                return Ok(template.clone());
            }
            let template = parse_text(&text).in_file(&file.path)?;
            partials.insert(text, template.clone());
            Ok(template)
        };
        let parsed = parsed_templates.get_or_init(|| templates.iter().map(parse).collect());
        Ok(templates.iter().zip(parsed.as_ref().map_err(Clone::clone)?).collect())
    }
}
