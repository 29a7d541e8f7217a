//! One app, and its render.

use std::collections::BTreeMap;
use std::sync::Arc;

use hydrant_diag::{Error, Result, error};
use hydrant_host::{Host, Path, Remote};
use hydrant_krm::{Origin, Resource};
use hydrant_render::{AppType, Request};
use hydrant_yaml::Node;

use crate::application::{Application, warn_of_mistakes};
use crate::source::{Source, SourceHost};
use crate::{Cluster, DeletionPolicy, Identity, Opened, Protection, Settings, set};

/// An Application, or a folder that none deploys.
#[derive(Debug, Clone)]
pub struct App {
    /// The name is unique within an `AppIndex`.
    pub name: String,
    pub identity: Identity,
    /// `None` for a folder.
    pub declared: Option<Declared>,
    /// The folders of this repository that it renders.
    pub paths: Vec<Path>,
    /// What to render, or why that is not known.
    pub definition: Result<Definition>,
    pub deletion: DeletionPolicy,
    /// The settings of its root, if `.hydrant.yaml` declares that.
    settings: Option<Arc<Settings>>,
    /// Its definition on stand-ins, if that differs: see [`Self::note_twins`].
    pub(crate) twin: Option<Result<Definition>>,
}

/// Where an Application, or the ApplicationSet that gives it, is written.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Declared {
    pub file: Path,
    /// The line is 0 in a template.
    pub line: usize,
    /// The name of the ApplicationSet that generates the app.
    pub set: Option<String>,
    /// The app whose render contains this declaration.
    pub parent: Option<String>,
    /// What keeps the Application, or its ApplicationSet, from being deleted.
    pub protection: Protection,
}

#[derive(Debug, Clone)]
pub struct Definition(Form);

#[derive(Debug, Clone)]
enum Form {
    Folder(Box<Request>),
    Application(Arc<Application>),
}

/// What one source of an app renders.
#[derive(Debug, Clone)]
pub struct Summary {
    pub location: Location,
    pub app_type: AppType,
}

#[derive(Debug, Clone)]
pub enum Location {
    /// A folder of this repository.
    Folder(Path),
    /// A folder of another repository.
    Git {
        url: String,
        path: Path,
        revision: String,
    },
    Chart(Remote),
}

impl App {
    pub fn of_folder(name: String, request: Request) -> Self {
        let paths = vec![request.app.clone()];
        Self { paths, ..Self::new(name, None, Ok(Form::Folder(request.into()))) }
    }

    /// A file of Applications that cannot be read counts as one broken app.
    pub(crate) fn of_unreadable(file: &Path, error: Error) -> Self {
        let (file, protection) = (file.clone(), Protection::default());
        let name = file.to_string();
        Self::new(
            name,
            Some(Declared { file, line: 0, set: None, parent: None, protection }),
            Err(error),
        )
    }

    fn new(name: String, declared: Option<Declared>, form: Result<Form>) -> Self {
        Self {
            identity: Identity { name: name.clone(), ..Identity::default() },
            name,
            declared,
            paths: Vec::new(),
            definition: form.map(Definition),
            deletion: DeletionPolicy::default(),
            settings: None,
            twin: None,
        }
    }

    /// The app that an Application is, or those that an ApplicationSet gives.
    pub fn declared_by(host: &dyn Host, object: &Resource, settings: &Settings) -> Vec<Self> {
        let own = settings.of_root_at(&object.origin.file);
        let apps = Self::declared_in(host, object, own.map_or(settings, |own| own));
        apps.into_iter().map(|app| app.under(own)).collect()
    }

    /// Like [`Self::declared_by`], with the settings of the object's root.
    pub(crate) fn declared_in(
        host: &dyn Host,
        object: &Resource,
        settings: &Settings,
    ) -> Vec<Self> {
        let Origin { file, line } = object.origin.clone();
        let set = (object.kind() == "ApplicationSet").then(|| object.name().to_owned());
        let applications = match set {
            Some(_) => set::applications(host, object, settings),
            None => vec![Ok(object.clone())],
        };
        let declared =
            Declared { file, line, set, parent: None, protection: Protection::of(object) };
        let app = |given: Result<Resource>| {
            let names = [given.as_ref().map_or("", Resource::name), object.name()];
            let name = names.into_iter().find(|name| !name.is_empty());
            let name = name.map_or_else(|| declared.file.to_string(), str::to_owned);
            let mut deletion = DeletionPolicy::default();
            if let Ok(given) = &given {
                warn_of_mistakes(&SourceHost::locating(host, &object.origin), given);
                deletion = DeletionPolicy::of(&given.node);
            }
            let application = given.and_then(|given| Application::read(&given, settings));
            let paths = application.as_ref().map(Application::paths).unwrap_or_default();
            let form = application.map(|application| Form::Application(application.into()));
            let form = form.map_err(|error| object.origin.locate(error));
            let mut app = Self { paths, deletion, ..Self::new(name, Some(declared.clone()), form) };
            app.identity.namespace = object.namespace().to_owned();
            app
        };
        applications.into_iter().map(app).collect()
    }

    /// The app, with the settings of its root.
    pub(crate) fn under(self, settings: Option<&Arc<Settings>>) -> Self {
        Self { settings: settings.cloned(), ..self }
    }

    fn settings<'a>(&'a self, shared: &'a Settings) -> &'a Settings {
        self.settings.as_deref().unwrap_or(shared)
    }

    /// Whether Argo CD renders both apps with the same tools and options, for the same cluster.
    pub fn has_same_settings(&self, own: &Settings, other: &Self, others: &Settings) -> bool {
        let [own, others] = [(self, own), (other, others)].map(|(app, shared)| {
            let settings = app.settings(shared);
            let cluster = app.application().and_then(|it| it.cluster(settings));
            let info = cluster.map(|cluster| (&cluster.kube_version, &cluster.api_versions));
            let info = info.filter(|(version, apis)| !version.is_empty() || !apis.is_empty());
            (&settings.defaults, &settings.plugins, &settings.discovery, info)
        });
        own == others
    }

    /// Whether it is a folder of the repository at hand, or has a source or a `ref` there.
    pub fn reads_this_repository(&self) -> bool {
        let is_here = |source: &Source| source.folder().is_some();
        self.application().is_none_or(|application| application.all_sources().any(is_here))
    }

    /// The folders that it renders from repositories of which no clone is at hand, with their URLs.
    pub fn fetched_folders(&self) -> impl Iterator<Item = (&str, &Path)> {
        self.sources().filter_map(Source::fetched_folder)
    }

    /// The folders, values files and components that its Application names.
    pub fn named_paths(&self, host: &dyn Host) -> Vec<Path> {
        let sources = self.application().into_iter().flat_map(|it| it.named_paths(host));
        sources.flatten().flatten().collect()
    }

    /// The branches of this repository that it follows, and that the work tree does not stand for.
    pub fn other_branches(&self) -> impl Iterator<Item = &str> {
        self.sources().filter_map(|source| source.revision.other_branch())
    }

    fn sources(&self) -> impl Iterator<Item = &Source> {
        self.application().into_iter().flat_map(Application::all_sources)
    }

    /// Whether both apps give the same objects from the same files.
    pub fn has_same_definition(&self, other: &Self) -> bool {
        match (&self.definition, &other.definition) {
            (Ok(Definition(left)), Ok(Definition(right))) => match (left, right) {
                (Form::Application(left), Form::Application(right)) => left == right,
                (Form::Folder(left), Form::Folder(right)) => {
                    (&left.app, &left.options) == (&right.app, &right.options)
                }
                _ => false,
            },
            (Err(left), Err(right)) => left.message() == right.message(),
            _ => false,
        }
    }

    /// The cluster, by its address or else its name, and the namespace. A folder has none.
    pub fn destination(&self) -> Option<(&str, &str)> {
        let Application { server, cluster_name, namespace, .. } = self.application()?;
        let cluster = match (server.as_str(), cluster_name.as_str()) {
            ("", Cluster::LOCAL_NAME) => Cluster::LOCAL_SERVER,
            ("", name) => name,
            (server, _) => server,
        };
        Some((cluster, namespace))
    }

    /// An app without a definition counts one source, so that opening it gives the reason.
    pub fn source_count(&self) -> usize {
        self.application().map_or(1, |application| application.sources.len())
    }

    /// Makes a source ready to render, by Hydrant or by the real tool. A chart is downloaded.
    pub fn open<'a>(
        &self,
        host: &'a dyn Host,
        settings: &Settings,
        source: usize,
    ) -> Result<Opened<'a>> {
        let settings = self.settings(settings);
        match self.form()? {
            Form::Folder(request) => Ok(Opened::of_folder(host, request, settings)),
            Form::Application(application) => {
                self.locate(application.sources[source].open(host, application, settings))
            }
        }
    }

    /// Its sources, or what is wrong with them as far as that shows without a render or a chart's download.
    pub fn summaries(&self, host: &dyn Host, settings: &Settings) -> Result<Vec<Summary>> {
        let settings = self.settings(settings);
        match self.form()? {
            Form::Folder(request) => {
                Ok(vec![Opened::of_folder(host, request, settings).summary()?])
            }
            Form::Application(application) => {
                let sources = application.sources.iter();
                self.locate(sources.map(|one| one.summary(host, application, settings)).collect())
            }
        }
    }

    /// The objects of all its sources, or none.
    pub fn render(&self, host: &dyn Host, settings: &Settings) -> Result<Vec<Resource>> {
        self.render_with(host, settings, &mut |_, _| Ok(()))
    }

    /// Like [`Self::render`]. `prepare` gets each source as it is written and as it is opened.
    pub fn render_with(
        &self,
        host: &dyn Host,
        settings: &Settings,
        prepare: &mut dyn FnMut(Option<&Node>, &mut Opened<'_>) -> Result<()>,
    ) -> Result<Vec<Resource>> {
        let mut resources = Vec::new();
        for source in 0..self.source_count() {
            let mut opened = self.open(host, settings, source)?;
            prepare(self.application().map(|it| &it.sources[source].node), &mut opened)?;
            let later = hydrant_render::render(opened.host(), &opened.request);
            let mut later = self.locate(later.map_err(|error| opened.placed(error)))?.resources;
            for origin in later.iter_mut().map(|object| &mut object.origin) {
                origin.file = opened.at_home(&origin.file);
            }
            resources.extend(later);
        }
        Ok(self.without_replaced(host, resources))
    }

    /// When an object appears several times, Argo CD applies the last copy.
    fn without_replaced(&self, host: &dyn Host, resources: Vec<Resource>) -> Vec<Resource> {
        let fallback = self.application().map_or("", |application| &application.namespace);
        let mut places = BTreeMap::new();
        let mut is_replaced = vec![false; resources.len()];
        for (place, last) in resources.iter().enumerate().filter(|(_, one)| !one.name().is_empty())
        {
            let id = last.id();
            let namespace = if id.namespace.is_empty() { fallback } else { id.namespace };
            if let Some(earlier) = places.insert([id.group, id.kind, namespace, id.name], place) {
                let warning = error!("{id} replaces that of {}", resources[earlier].origin.file);
                host.warn(last.origin.locate(warning));
                is_replaced[earlier] = true;
            }
        }
        let all = resources.into_iter().zip(is_replaced);
        all.filter_map(|(resource, is_replaced)| (!is_replaced).then_some(resource)).collect()
    }

    pub(crate) fn application(&self) -> Option<&Application> {
        match &self.definition {
            Ok(Definition(Form::Application(application))) => Some(application),
            _ => None,
        }
    }

    fn form(&self) -> Result<&Form> {
        self.definition.as_ref().map(|definition| &definition.0).map_err(Clone::clone)
    }

    /// An error with no location of its own gets the Application's.
    fn locate<T>(&self, result: Result<T>) -> Result<T> {
        let Some(Declared { file, line, .. }) = &self.declared else { return result };
        result.map_err(|error| Origin { file: file.clone(), line: *line }.locate(error))
    }
}
