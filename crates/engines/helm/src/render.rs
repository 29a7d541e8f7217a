//! Runs the templates of one release.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::ptr;
use std::sync::Arc;

use bytes::Bytes;
use hydrant_diag::{Limit, Result, ResultExt, error};
use hydrant_gotemplate::{Context, Map, MissingKey, Str, Template, Templates, Value};
use hydrant_host::Host;
use hydrant_krm::Resource;
use hydrant_provenance::{FieldPath, ReleaseValues, Rendering, Values};

use crate::builtins::{Builtins, KubeVersion, with_methods};
use crate::chart::{File, ParsedPartials, is_in_range};
use crate::functions::{Calls, library, without_no_value};
use crate::tables::table;
use crate::values::{Given, Instance, layers};
use crate::{Chart, Printed, Release, output, schema};

impl Chart {
    /// The objects of `helm template`, in its order. Each has its template or CRD file as origin.
    pub fn render(&self, host: &dyn Host, release: &Release) -> Result<Vec<Resource>> {
        let tracker = host.tracker().filter(|tracker| tracker.wants_only_values);
        let count_releases = || tracker.map(|tracker| tracker.records().releases.len());
        let before = count_releases();
        match self.run(host, release, output::collect, false) {
            Err(error) if count_releases() > before => {
                host.warn(error.context("the chart does not render"));
                Ok(Vec::new())
            }
            result => result,
        }
    }

    /// The text of `helm template`.
    pub fn print(&self, host: &dyn Host, release: &Release) -> Result<Printed> {
        self.run(host, release, output::print, false)
    }

    fn run<T>(
        &self,
        host: &dyn Host,
        release: &Release,
        finish: fn(&dyn Host, &Instance<'_>, &[Output<'_>], &Release) -> Result<T>,
        keeps_lines: bool,
    ) -> Result<T> {
        let helm = self.helm();
        let kube_version = release.kube_version.clone();
        let kube_version =
            KubeVersion::parse(&kube_version.unwrap_or_else(|| helm.default_kube_version()), helm)?;
        self.check_installable(&kube_version).in_file(self.metadata_path())?;
        release.check_name()?;

        let Given { values, layers, .. } = Given::read(host, release, helm)?;
        let root = Instance::resolve(self, &values, host.budget()).in_file(self.metadata_path())?;
        let tracked = host.tracker().map(|tracker| {
            let values = Arc::new(layers::track(host, &root, &values, layers));
            tracker.records().releases.push(ReleaseValues {
                name: release.name.clone(),
                namespace: release.namespace.clone(),
                chart: self.name().to_owned(),
                values: Arc::clone(&values),
                reads: None,
            });
            values
        });
        if !release.skip_schema_validation {
            schema::validate(host, &root, &values, "")?;
        }

        let mut plan = TemplateSet {
            host,
            builtins: Builtins::new(release, kube_version),
            partials: ParsedPartials::default(),
            steps: BTreeMap::new(),
        };
        let scope = plan.add(&root, &values, &Place::root(self.name()), true)?;
        let mapping = match tracked {
            Some(values) => Mapping::Reads(values, paths_of_scopes(&scope)),
            None if keeps_lines => Mapping::Lines,
            None => Mapping::None,
        };
        let outputs = plan.run(&root, release, &mapping)?;
        output::warn_of_exponents(host, &outputs, &values);
        finish(host, &root, &outputs, release).map_err(|error| {
            if !matches!(mapping, Mapping::None) || error.line().is_none() {
                return error;
            }
            // Only a source map knows which line of a template printed the faulty line.
            let again = self.run(host, release, finish, true).err();
            again.filter(|again| again.kind() == error.kind()).unwrap_or(error)
        })
    }

    fn check_installable(&self, kube_version: &KubeVersion) -> Result<()> {
        if self.metadata().is_library() {
            return Err(error!("{} is a library chart, which cannot be rendered", self.name()));
        }
        let (range, version) = (&self.metadata().kube_version, &kube_version.normalized);
        if range.is_empty() || is_in_range(version, range) {
            return Ok(());
        }
        Err(error!("the chart requires kubeVersion {range}, but Kubernetes is {version}"))
    }
}

/// What one template printed.
pub(crate) struct Output<'a> {
    pub(crate) file: &'a File,
    /// The chart's templates folder, as in `.Template.BasePath`.
    pub(crate) base_path: Str,
    /// The text, and then the line break that Helm prints after it.
    pub(crate) printed: Bytes,
    /// `None` without a source map.
    pub(crate) rendering: Option<Arc<Rendering>>,
}

impl Output<'_> {
    pub(crate) fn text(&self) -> &[u8] {
        &self.printed[..self.printed.len() - 1]
    }
}

/// What the source maps of a run hold.
enum Mapping {
    None,
    Lines,
    Reads(Arc<Values>, ScopePaths),
}

/// The way from the top chart's dot to the dot of each chart, by that dot's address.
type ScopePaths = BTreeMap<usize, FieldPath>;

fn paths_of_scopes(top: &Map) -> ScopePaths {
    let mut paths = BTreeMap::from([(top.address(), FieldPath::default())]);
    for (name, scope) in table(top, "Subcharts").unwrap_or_default().entries() {
        let way = FieldPath::of(&["Subcharts", &name.to_str_lossy()]);
        let below = scope.as_map().map(paths_of_scopes).unwrap_or_default();
        paths.extend(below.into_iter().map(|(address, path)| (address, way.join(&path))));
    }
    paths
}

struct TemplateSet<'a> {
    host: &'a dyn Host,
    builtins: Builtins,
    partials: ParsedPartials,
    /// By the name that Helm gives a template: `app/charts/db/templates/service.yaml`.
    steps: BTreeMap<String, Step<'a>>,
}

struct Step<'a> {
    file: &'a File,
    template: &'a Template,
    /// One map for all the templates of a chart: what one sets in it, the next can read.
    scope: Map,
    base_path: Str,
}

/// The names under which a chart's templates can be known: `app/charts/db`.
struct Place {
    path: String,
    /// The path as it would be if no chart on the way had an alias.
    unaliased: String,
    /// What replaces `path` in the names of the subcharts that this chart does not declare.
    for_undeclared: String,
}

impl Place {
    fn root(name: &str) -> Self {
        Self { path: name.into(), unaliased: name.into(), for_undeclared: name.into() }
    }

    fn of(&self, subchart: &Instance<'_>, parent: &Instance<'_>) -> Self {
        let base = if subchart.is_declared { &self.path } else { &self.for_undeclared };
        let path = format!("{base}/charts/{}", subchart.name);
        let unaliased = format!("{}/charts/{}", self.unaliased, subchart.chart.name());
        let mut aliases = parent.subcharts.iter().filter(|one| ptr::eq(one.chart, subchart.chart));
        let for_undeclared = match aliases.next_back() {
            Some(last) if subchart.is_declared && subchart.chart.helm().shares_below_aliases() => {
                match subchart.chart.metadata().dependencies {
                    Some(_) => format!("{base}/charts/{}", last.name),
                    None => unaliased.clone(),
                }
            }
            _ => path.clone(),
        };
        Self { path, unaliased, for_undeclared }
    }
}

impl<'a> TemplateSet<'a> {
    /// Adds the templates of `instance` and of its subcharts, and gives its scope.
    fn add(
        &mut self,
        instance: &Instance<'a>,
        values: &Map,
        place: &Place,
        is_root: bool,
    ) -> Result<Map> {
        let subcharts = Map::new();
        for subchart in &instance.subcharts {
            // A dot in a subchart's name is read as a path, so such a chart gets no values.
            let values = table(values, subchart.name).unwrap_or_default();
            let place = place.of(subchart, instance);
            subcharts.insert(subchart.name, self.add(subchart, &values, &place, false)?);
        }
        let scope = self.builtins.scope(self.host, instance, values, is_root)?;
        scope.insert("Subcharts", subcharts);
        let base_path = Str::from(format!("{}/templates", place.path));
        for (file, template) in instance.chart.templates(self.host, &mut self.partials)? {
            let step = Step { file, template, scope: scope.clone(), base_path: base_path.clone() };
            self.steps.insert([&*place.path, &file.name].join("/"), step);
        }
        Ok(scope)
    }

    /// The outputs, in the order of the templates' names.
    fn run(
        &self,
        root: &Instance<'_>,
        release: &Release,
        mapping: &Mapping,
    ) -> Result<Vec<Output<'a>>> {
        let chart = root.chart;
        // Templates go deepest first and then from z to a, so the top chart's first file wins.
        let mut steps: Vec<_> = self.steps.iter().enumerate().collect();
        steps.sort_by_cached_key(|(index, (name, _))| Reverse((name.matches('/').count(), *index)));
        let mut templates = Templates::new();
        for (_, (name, step)) in &steps {
            templates.add(*name, &step.file.path, step.template);
        }

        let calls = Calls::default();
        let mut context = Context::new(self.host, library(chart.helm()), &templates)
            .with_missing_key(MissingKey::Zero)
            .with_release(&[b"chart", release.namespace.as_bytes(), release.name.as_bytes()])
            .with_state(&calls);
        let tracked = match mapping {
            Mapping::None => None,
            Mapping::Lines => {
                context = context.with_source_maps();
                None
            }
            Mapping::Reads(values, paths) => Some((values, paths)),
        };
        let (mut outputs, mut written) = (BTreeMap::new(), 0);
        for (index, (name, step)) in steps.iter().filter(|(_, (_, step))| !step.file.is_partial()) {
            let current = [("Name", Str::from(*name)), ("BasePath", step.base_path.clone())];
            step.scope.insert("Template", with_methods(Map::from_iter(current), chart.helm()));
            let dot = Value::Map(with_methods(step.scope.clone(), chart.helm()));
            if let Some(path) = tracked.and_then(|it| it.1.get(&step.scope.address())) {
                context.follow_reads(path, &dot);
            }
            let text = context.execute_file(name.as_bytes(), &dot).in_file(&step.file.path)?;
            calls.take_warnings().for_each(|one| self.host.warn(one.in_file(&step.file.path)));
            written += text.len() as u64;
            self.host.limits().check(Limit::OutputBytes, written).in_file(&step.file.path)?;
            // `NOTES.txt` is run, since it can fail, but its output is not a manifest.
            if !name.ends_with("NOTES.txt") {
                let (file, base_path) = (step.file, step.base_path.clone());
                let values = tracked.map(|(values, _)| Arc::clone(values));
                let rendering =
                    context.take_source_map().map(|map| Rendering { map, values }.into());
                let mut text = without_no_value(text);
                text.reserve_exact(1);
                text.push(b'\n');
                outputs.insert(*index, Output { file, base_path, printed: text.into(), rendering });
            }
        }
        if let Some(tracker) = self.host.tracker()
            && let Some(release) = tracker.records().releases.last_mut()
        {
            release.reads = Some([context.take_reads(), layers::switches(root)].concat());
        }
        Ok(outputs.into_values().collect())
    }
}
