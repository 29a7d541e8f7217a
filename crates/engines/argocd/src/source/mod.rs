//! One source of an Application, as the request that Argo CD's repo-server would act on.

mod helm;
mod host;
mod plugin;
mod tools;

use hydrant_diag::{Error, Result, ResultExt, bail, error};
use hydrant_host::{Host, Kind, Path, Remote, without_secrets};
use hydrant_render::{DIALECT, Engine, Parameters, Plan, Request, Value};
use hydrant_yaml::Node;

pub(crate) use self::host::SourceHost;
use crate::application::Application;
use crate::fields::{is_empty, mapping, merge_patch, text};
use crate::revision::Revision;
use crate::settings::{add_all, elsewhere};
use crate::{Settings, Summary};

/// The fields that each choose a tool.
const TOOLS: [&str; 4] = ["kustomize", "helm", "directory", "plugin"];
const OTHER_FIELDS: [&str; 7] =
    ["repoURL", "path", "targetRevision", "chart", "ref", "name", "tagPrefix"];

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Source {
    place: Place,
    url: String,
    path: String,
    target_revision: String,
    /// Of a source in the repository at hand.
    revision: Revision,
    node: Node,
}

#[derive(Debug, Clone, PartialEq)]
enum Place {
    Here(Path),
    Chart(Remote),
    Elsewhere,
}

/// A request, with the host on which it must be rendered.
pub struct Opened<'a> {
    host: SourceHost<'a>,
    pub request: Request,
    /// The commit whose files the host shows, if they are not those at hand.
    pub commit: Option<String>,
}

impl<'a> Opened<'a> {
    pub(crate) fn of_folder(host: &'a dyn Host, request: &Request, settings: &Settings) -> Self {
        let parameters = request.parameters.clone().with_defaults(settings.defaults.clone());
        let request = Request { parameters, ..request.clone() };
        Self { host: SourceHost::new(host), request, commit: None }
    }

    /// It adds the Application's variables, and the files of its chart.
    pub fn host(&self) -> &dyn Host {
        &self.host
    }

    /// Whether a render on its host asked for a remote source. Its own chart or commit is none.
    pub fn has_fetched(&self) -> bool {
        self.host.has_fetched()
    }

    pub(crate) fn summary(&self) -> Result<Summary> {
        let Request { app, parameters, .. } = &self.request;
        Ok(Summary { place: Ok(app.clone()), plan: Plan::of(&self.host, app, parameters)? })
    }
}

impl Source {
    pub(crate) fn read(node: &Node, settings: &Settings) -> Result<Self> {
        let (url, path) = (text(node, "repoURL")?, text(node, "path")?);
        let (chart, revision) = (text(node, "chart")?, text(node, "targetRevision")?);
        let place = match (url, chart) {
            ("", _) => bail!("a source needs a repoURL"),
            // Such a URL names the chart itself.
            _ if url.starts_with("oci://") && matches!(path, "" | ".") => {
                Place::Chart(Remote::chart(url, "", revision))
            }
            (_, "") if settings.is_here(url) => Place::Here(Path::new(path).context("path")?),
            (_, "") => Place::Elsewhere,
            _ if url.contains("://") => Place::Chart(Remote::chart(url, chart, revision)),
            _ => Place::Chart(Remote::chart(&format!("oci://{url}"), chart, revision)),
        };
        let mut node = node.clone();
        // Argo CD's controller removes settings that say nothing, so they choose no tool.
        for tool in ["kustomize", "helm", "directory"] {
            if mapping(&node, tool)?.is_some_and(|given| given.entries().all(says_nothing)) {
                node.remove(tool);
            }
        }
        let target_revision = revision.to_owned();
        let revision = match place {
            Place::Here(_) => Revision::of(revision, text(&node, "tagPrefix")?, settings),
            _ => Revision::AtHand,
        };
        Ok(Self { place, url: url.into(), path: path.into(), target_revision, revision, node })
    }

    /// Whether it is more than a `ref`.
    pub(crate) fn names_content(&self) -> bool {
        !self.path.is_empty() || matches!(self.place, Place::Chart(_))
    }

    pub(crate) fn folder(&self) -> Option<&Path> {
        if let Place::Here(folder) = &self.place { Some(folder) } else { None }
    }

    /// Whether it reads the manifests of the folders below its own.
    pub(crate) fn recurses(&self) -> bool {
        self.node.lookup(&["directory", "recurse"]).and_then(|on| on.as_bool(DIALECT)) == Some(true)
    }

    /// Whether its own settings suggest that it gives Applications.
    pub(crate) fn speaks_of_applications(&self) -> bool {
        let values = self.node.get("helm").map(|helm| hydrant_yaml::to_yaml(helm, DIALECT));
        self.node.get_str("chart") == Some("argocd-apps")
            || values.is_some_and(|values| values.contains("repoURL"))
    }

    /// The files and components of this repository that its settings name without a variable.
    pub(crate) fn named_paths(&self) -> Vec<Path> {
        let lists = [["helm", "valueFiles"], ["kustomize", "components"]];
        let items = lists.iter().filter_map(|list| self.node.lookup(list)).flat_map(Node::items);
        let locate = |written: &str| match written.split_once('/') {
            Some((first, rest)) if first.is_empty() || first.starts_with('$') => {
                Path::new(rest).ok()
            }
            _ => self.folder()?.join(written).ok(),
        };
        items.filter_map(Node::text).filter_map(locate).collect()
    }

    pub(crate) fn open<'a>(
        &self,
        base: &'a dyn Host,
        application: &Application,
        settings: &Settings,
    ) -> Result<Opened<'a>> {
        let commit = self.commit(base, application, settings)?;
        let mut host = SourceHost::at(base, commit.as_deref())?;
        let folder = match &self.place {
            Place::Here(folder) => match host.kind(folder)? {
                Some(Kind::Folder) => folder.clone(),
                Some(_) => bail!("the path {folder} is not a folder"),
                None => bail!("the path {folder} does not exist"),
            },
            Place::Chart(remote) => {
                host.mount_chart(remote, helm::passes_credentials(&self.node))?
            }
            Place::Elsewhere if self.url.starts_with("oci://") => {
                let url = without_secrets(&self.url);
                return Err(Error::unsupported(format!("{url} is an OCI artifact, not a chart")));
            }
            Place::Elsewhere => return Err(elsewhere(&self.url)),
        };
        let node = self.with_overrides(&host, &folder, &application.instance_name)?;
        let request = self.request(&mut host, folder, &node, application, settings)?;
        Ok(Opened { host, request, commit })
    }

    pub(crate) fn summary(
        &self,
        host: &dyn Host,
        application: &Application,
        settings: &Settings,
    ) -> Result<Summary> {
        let Place::Chart(remote) = &self.place else {
            return self.open(host, application, settings)?.summary();
        };
        self.commit(host, application, settings)?;
        let plan = Plan { engine: Engine::Helm, has_pipeline: false };
        Ok(Summary { place: Err(remote.clone()), plan })
    }

    /// The commit at which it reads this repository, if it pins one, itself or through a `ref`.
    fn commit(
        &self,
        host: &dyn Host,
        application: &Application,
        settings: &Settings,
    ) -> Result<Option<String>> {
        let own = self.folder().map(|_| self);
        let readers: Vec<_> =
            own.into_iter().chain(helm::references(&self.node, application)?).collect();
        let Some(first) = readers.first() else { return Ok(None) };
        for source in &readers {
            let [one, other] =
                [first, source].map(|it| it.revision.commit().unwrap_or(&settings.revision));
            if one != other {
                let (one, other) = (&first.target_revision, &source.target_revision);
                bail!("a source cannot read one repository at both {one:?} and {other:?}");
            }
            source.revision.warning().into_iter().for_each(|warning| host.warn(warning));
        }
        Ok(first.revision.commit().map(str::to_owned))
    }

    /// The source as the files in its folder patch it. They cannot move it.
    fn with_overrides(&self, host: &dyn Host, folder: &Path, app_name: &str) -> Result<Node> {
        let mut node = self.node.clone();
        for name in [".argocd-source.yaml".to_owned(), format!(".argocd-source-{app_name}.yaml")] {
            let file = folder.child(&name);
            if host.kind(&file)? != Some(Kind::File) {
                continue;
            }
            let patch = hydrant_yaml::parse_first(host.read(&file)?, DIALECT, host.limits());
            match patch.in_file(&file)? {
                patch if patch.is_mapping() => merge_patch(&mut node, &patch),
                patch if patch.is_null() => {}
                _ => return Err(error!("it must hold a map of a source's settings").in_file(file)),
            }
        }
        Ok(node)
    }

    fn request(
        &self,
        host: &mut SourceHost<'_>,
        folder: Path,
        node: &Node,
        application: &Application,
        settings: &Settings,
    ) -> Result<Request> {
        tools::warn_of_unknown(host, "source", node, &[&TOOLS[..], &OTHER_FIELDS].concat());
        let revision = match self.place {
            Place::Here(_) => self.revision.commit().unwrap_or(&settings.revision),
            _ => &self.target_revision,
        };
        let shortened = |length| revision.get(..length).unwrap_or(revision);
        for (name, value) in [
            ("NAME", application.instance_name.as_str()),
            ("NAMESPACE", &application.namespace),
            ("PROJECT_NAME", &application.project),
            ("REVISION", revision),
            ("REVISION_SHORT", shortened(7)),
            ("REVISION_SHORT_8", shortened(8)),
            ("SOURCE_REPO_URL", &self.url),
            ("SOURCE_PATH", &self.path),
            ("SOURCE_TARGET_REVISION", &self.target_revision),
        ] {
            host.set_variable(format!("ARGOCD_APP_{name}"), value);
        }

        let mut defaults = settings.defaults.clone();
        set_cluster(host, &defaults, application, settings);
        let (tool, given) = tool_of(host, &folder, node, settings)?;
        let parameters = match tool {
            "plugin" => {
                defaults = plugin::defaults(&given, settings)?;
                add_all(&mut defaults, &settings.defaults)?;
                plugin::parameters(host, &given)
            }
            "helm" => helm::parameters(host, &folder, &given, application),
            "kustomize" => tools::kustomize(host, &given),
            _ => tools::directory(host, &given),
        };
        let parameters = parameters.context(tool)?.with_defaults(defaults);
        Ok(Request { app: folder, parameters, ..Request::default() })
    }
}

/// These only qualify other settings.
fn says_nothing((name, value): (&str, &Node)) -> bool {
    const QUALIFIERS: [&str; 5] = [
        "forceCommonLabels",
        "forceCommonAnnotations",
        "commonAnnotationsEnvsubst",
        "labelWithoutSelector",
        "labelIncludeTemplates",
    ];
    is_empty(value)
        || QUALIFIERS.contains(&name)
        || (name == "jsonnet" && value.entries().all(|(_, list)| is_empty(list)))
}

/// The destination's version and APIs, as the flags or else the file of clusters say.
fn set_cluster(
    host: &mut SourceHost<'_>,
    defaults: &Parameters,
    application: &Application,
    settings: &Settings,
) {
    let cluster = application.cluster(settings);
    let version = match defaults.get("kube-version") {
        Some(Value::Text(version)) => Some(version.clone()),
        _ => cluster.map(|cluster| tools::plain_version(&cluster.kube_version).to_owned()),
    };
    let apis = match defaults.get("api-versions") {
        Some(Value::List(apis)) => Some(apis.join(",")),
        _ => cluster.map(|cluster| cluster.api_versions.join(",")),
    };
    for (name, value) in [("KUBE_VERSION", version), ("KUBE_API_VERSIONS", apis)] {
        if let Some(value) = value.filter(|value| !value.is_empty()) {
            host.set_variable(name.to_owned(), &value);
        }
    }
}

/// The tool that the source names, or else the one that Argo CD detects, and its settings.
fn tool_of(
    host: &dyn Host,
    folder: &Path,
    node: &Node,
    settings: &Settings,
) -> Result<(&'static str, Node)> {
    let mut named = Vec::new();
    for tool in TOOLS {
        named.extend(mapping(node, tool)?.map(|given| (tool, given.clone())));
    }
    if let [(first, _), (second, _), ..] = named[..] {
        bail!("a source takes the settings of one tool, but has both {first} and {second}");
    }
    match named.pop() {
        Some(("plugin", mut given)) if text(&given, "name")?.is_empty() => {
            let claimant = plugin::claimant(host, folder, settings)?;
            given.insert("name", Node::string(claimant.unwrap_or_default()));
            return Ok(("plugin", given));
        }
        Some(named) => return Ok(named),
        None => {}
    }
    if let Some(name) = plugin::claimant(host, folder, settings)? {
        return Ok(("plugin", Node::mapping([("name", Node::string(name))])));
    }
    // In the order of names, the last file that tells decides. `MyChart.yaml` tells too.
    let files = host.list(folder)?.into_iter().filter(|entry| entry.kind != Kind::Folder);
    let detected = files.rev().find_map(|entry| match entry.name.as_str() {
        name if hydrant_kustomize::FILE_NAMES.contains(&name) => Some("kustomize"),
        name => name.ends_with("Chart.yaml").then_some("helm"),
    });
    if detected.is_none() {
        let Plan { engine, .. } = Plan::of(host, folder, &Parameters::default())?;
        if engine != Engine::Directory {
            let message =
                format!("{folder} is read as plain manifests, though it is a {engine} app");
            host.warn(error!("{message}").with_hint("if a plugin discovers it, add --discover"));
        }
    }
    Ok((detected.unwrap_or("directory"), Node::empty_mapping()))
}
