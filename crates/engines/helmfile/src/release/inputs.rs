//! All that one release is given, with its templates run and its secrets decrypted.

use hydrant_diag::{Result, ResultExt, bail, error};
use hydrant_gotemplate::{JsonStyle, Map, Value};
use hydrant_helm::{Release, SecretsUrl, SetKind, Setting, ValuesSource};
use hydrant_host::{Path, Remote};
use hydrant_provenance::{Layer, Written};
use hydrant_yaml::{Dialect, Node};

use super::charts::{ChartSource, Repositories};
use crate::files::{self, Secrecy};
use crate::flags::HelmExtras;
use crate::programs::Invocation;
use crate::references::{self, Resolver};
use crate::state::State;
use crate::state::spec::{ReleaseSpec, SetValue};
use crate::template::FileText;
use crate::values::Rule;
use crate::{Planning, flags, values};

pub(crate) struct Inputs<'a> {
    pub(crate) planning: &'a Planning<'a>,
    pub(crate) state: &'a State,
    pub(crate) spec: &'a ReleaseSpec,
}

/// A file's rendered text, or a map that is written in the helmfile.
pub(crate) enum Document {
    Text(FileText),
    /// Where the map is written is known only in a tracked render.
    Tree(Node, Written),
}

/// Settings, each with where it is written if the render is tracked.
type Settings = Vec<(Setting, Option<Written>)>;

impl Inputs<'_> {
    pub(crate) fn template_data(&self) -> Value {
        self.spec.template_data(self.planning, self.state, &self.state.values)
    }

    fn resolver(&self) -> Resolver<'_> {
        Resolver::new(self.planning.host, &self.state.place.working)
    }

    pub(super) fn chart(&self, repositories: &Repositories) -> Result<ChartSource> {
        let Self { planning, state, spec } = *self;
        let defaults = &state.spec.helm_defaults;
        let version = match spec.version.as_str() {
            "" if spec.devel.unwrap_or(defaults.devel) => ">0.0.0-0",
            version => version,
        };
        let mut source = repositories.locate(planning.host, &state.place, &spec.chart, version)?;
        if let ChartSource::Remote(Remote::Chart { options, .. }, _) = &mut source {
            options.username = self.resolver().text(&options.username)?;
            options.password = self.resolver().text(&options.password)?;
        }
        Ok(source)
    }

    /// `extras` gets those of `helmDefaults`' flags that a release does not hold.
    pub(super) fn release(
        &self,
        documents: Vec<Document>,
        is_unchanged: bool,
        extras: &mut HelmExtras,
    ) -> Result<Release> {
        let Self { planning, state, spec } = *self;
        let mut release = planning.options.helm.clone();
        release.name.clone_from(&spec.name);
        if !spec.namespace.is_empty() {
            release.namespace.clone_from(&spec.namespace);
        }
        release.folder = state.place.folder.clone();
        release.takes_absolute_paths = true;
        let mut own_versions = [&spec.kube_version, &state.spec.kube_version].into_iter();
        let own_version = own_versions.find(|version| !version.is_empty()).cloned();
        release.kube_version = release.kube_version.or(own_version);
        let own_apis = if spec.api_versions.is_empty() {
            &state.spec.api_versions
        } else {
            &spec.api_versions
        };
        release.api_versions.extend_from_slice(own_apis);
        release.skip_schema_validation |=
            spec.skip_schema_validation || state.spec.helm_defaults.skip_schema_validation;

        let values = documents.into_iter().map(|document| match document {
            Document::Text(FileText { file, rendering: Some(rendering), .. }) => {
                ValuesSource::Rendered(file, rendering)
            }
            Document::Text(FileText { file, text, entry, .. }) => {
                let values =
                    || hydrant_yaml::parse_first(&text, Dialect::V2, planning.host.limits());
                let layers =
                    entry.map(|it| vec![Layer::new("secrets", values().unwrap_or_default(), it)]);
                ValuesSource::Content(file, text).made_of(layers)
            }
            Document::Tree(node, written) => {
                let layer = |_| vec![Layer::new("values of the release", node.clone(), written)];
                let layers = planning.host.tracker().map(layer);
                ValuesSource::Node(node).made_of(layers)
            }
        });
        release.values.splice(..0, values);
        let mut settings = self.settings(&spec.set, SetKind::Typed)?;
        if is_unchanged {
            settings.extend(self.settings(&spec.set_string, SetKind::String)?);
            settings.extend(self.settings_from_variables()?);
        } else if !spec.set_string.is_empty() || !spec.env.is_empty() {
            // Helmfile renders a chart that it changes without these.
            let message = "setString and env do not apply beside patches or forceNamespace";
            planning.host.warn(spec.blame(error!("{message}").with_hint("use values")));
        }
        for (setting, written) in &settings {
            let layer = |written: &Written| Layer::new("set", Node::null(), written.clone());
            release.origins.extend(written.iter().map(|written| (setting.clone(), layer(written))));
        }
        release.settings.splice(..0, settings.into_iter().map(|(setting, _)| setting));
        let defaults = &state.spec.helm_defaults;
        self.apply_arguments("templateArgs", &defaults.template_args, &mut release, extras)?;
        if is_unchanged {
            self.apply_arguments("args", &defaults.args, &mut release, extras)?;
            return Ok(release);
        }
        // These reach only Helm's second run, over objects that are already rendered and changed.
        let mut second = Release { values: Vec::new(), settings: Vec::new(), ..release.clone() };
        self.apply_arguments("args", &defaults.args, &mut second, extras)?;
        if !second.values.is_empty() || !second.settings.is_empty() {
            let message =
                "values in helmDefaults.args do not apply beside patches or forceNamespace";
            planning.host.warn(spec.blame(error!("{message}").with_hint("use values")));
        }
        let Release { include_crds, skip_tests, skip_hooks, .. } = second;
        Ok(Release { include_crds, skip_tests, skip_hooks, ..release })
    }

    fn apply_arguments(
        &self,
        field: &str,
        words: &[String],
        release: &mut Release,
        extras: &mut HelmExtras,
    ) -> Result<()> {
        let (host, folder) = (self.planning.host, &self.state.place.working);
        flags::apply_to_helm(host, &words.join(" "), folder, release, extras)
            .context(format_args!("helmDefaults.{field}"))
    }

    /// `.Values` for the templates of patches and transformers. `own` are the release's values.
    pub(super) fn values_for_patches(&self, own: &[Document]) -> Result<Map> {
        let Self { planning, state, spec } = *self;
        let patches = [&spec.json_patches, &spec.strategic_merge_patches, &spec.transformers];
        let version = planning.options.version;
        let has_files = patches.into_iter().flatten().any(|entry| entry.as_str().is_some());
        if !version.shows_release_values_to_patches() || !has_files {
            return Ok(state.values.clone());
        }
        let mut merged = Map::new();
        for document in own {
            let later = values::from_node(&document.tree(planning.host)?, version.dialect())?;
            merged = values::merge(&merged, &values::expect_map(later)?, Rule::Sparse);
        }
        Ok(values::merge(&state.values, &merged, Rule::Sparse))
    }

    /// For a list whose items are paths or maps, with `ref+` values resolved. Templates see `seen`.
    pub(crate) fn documents(
        &self,
        entries: &[Node],
        prefix: &str,
        secrecy: Secrecy,
        seen: &Map,
    ) -> Result<Vec<Document>> {
        let Planning { host, options, .. } = *self.planning;
        let (dialect, limits) = (options.version.dialect(), host.limits());
        let resolve = |value: Value| self.resolver().value(&value)?.to_node(limits);
        let mut documents = Vec::new();
        for entry in entries {
            let text = match entry.as_str() {
                Some(written) => {
                    let Some(file) = self.find(&format!("{prefix}{written}"))? else { continue };
                    let dot = || self.spec.template_data(self.planning, self.state, seen);
                    let data = || Ok(self.state.environment.data(dot()));
                    self.planning.read_values(&self.state.place, &file, secrecy, data)?
                }
                None if !entry.is_mapping() => bail!("values must be paths or mappings"),
                None if secrecy == Secrecy::Required => {
                    let file = self.state.file.clone();
                    let text =
                        host.decrypt(&file, hydrant_yaml::to_yaml(entry, dialect).as_bytes())?;
                    // The lines of this text are not those of the helmfile.
                    let text = FileText::plain(&file, text);
                    FileText { entry: host.tracker().map(|_| self.planning.written(entry)), ..text }
                }
                None if hydrant_host::has_sops_metadata(entry) => {
                    bail!("values that SOPS encrypted belong under secrets, or in a file")
                }
                None => {
                    let tree = resolve(values::from_node(entry, dialect)?)?;
                    documents.push(Document::Tree(tree, self.planning.written(entry)));
                    continue;
                }
            };
            // Helmfile reads such a file itself, so its own YAML dialect applies and not Helm's.
            documents.push(if references::may_be_in(&text.text) {
                let blame = |error| text.blame(host, error);
                let node = hydrant_yaml::parse_first(&text.text, dialect, limits).map_err(blame)?;
                let tree = values::from_node(&node, dialect).and_then(resolve).map_err(blame)?;
                Document::Tree(tree, text.written(&node))
            } else {
                Document::Text(text)
            });
        }
        Ok(documents)
    }

    fn find(&self, written: &str) -> Result<Option<Path>> {
        let Self { planning, state, spec } = *self;
        let url = SecretsUrl::parse(written)?;
        let written =
            url.map_or(written, |url| url.import_key(planning.host, &state.place.working));
        let written = self.resolver().text(written)?;
        let if_missing = spec.missing_file_handler.or(state.spec.missing_file_handler);
        let folder = &state.place.folder;
        let mut found =
            files::find(planning.host, folder, &written, "file", if_missing.unwrap_or_default())?;
        if found.len() > 1 {
            bail!("the glob {written} matches {} files, and may match only one", found.len());
        }
        Ok(found.pop())
    }

    /// An item whose value is empty sets nothing.
    fn settings(&self, items: &[SetValue], kind: SetKind) -> Result<Settings> {
        let resolve = |text: &String| self.resolver().text(text).map(|text| escape(&text));
        let mut settings = Vec::new();
        for SetValue { name, value, file, values, written } in items {
            let (kind, value) = if !value.is_empty() {
                (kind, resolve(value)?)
            } else if !file.is_empty() && kind == SetKind::Typed {
                (SetKind::File, file.clone())
            } else if !values.is_empty() {
                // Helmfile's YAML reader leaves a null out of a list of strings.
                let version = self.planning.options.version;
                let keeps_nulls = version.types_set_values() || version.dialect() == Dialect::V2;
                let items = values.iter().filter(|item| keeps_nulls || !item.is_null());
                let items = items.map(|item| resolve(&self.item_text(item)?));
                let items = items.collect::<Result<Vec<_>>>()?;
                (kind, format!("{{{}}}", items.join(",")))
            } else {
                continue;
            };
            let text = format!("{}={value}", escape(name));
            settings.push((Setting { kind, text }, written.clone()));
        }
        Ok(settings)
    }

    fn item_text(&self, item: &Node) -> Result<String> {
        let Planning { host, options, .. } = *self.planning;
        if !options.version.types_set_values() && !item.is_mapping() && !item.is_sequence() {
            return Ok(item.as_str().unwrap_or_default().to_owned());
        }
        Ok(match values::from_node(item, options.version.dialect())? {
            Value::String(text) => text.to_string(),
            other => {
                String::from_utf8_lossy(&other.to_json(JsonStyle::Compact, host.limits())?).into()
            }
        })
    }

    fn settings_from_variables(&self) -> Result<Settings> {
        let setting = |SetValue { name, value: variable, written, .. }: &SetValue| {
            let value = self.planning.host.variable(variable);
            let value = value.ok_or_else(|| error!("the variable {variable} is not set"))?;
            let text = format!("{}={}", escape(name), escape(&value));
            Ok((Setting { kind: SetKind::Typed, text }, written.clone()))
        };
        self.spec.env.iter().map(setting).collect()
    }

    pub(super) fn post_renderer(&self) -> Result<Option<Invocation>> {
        let Self { planning, state, spec } = *self;
        let defaults = &state.spec.helm_defaults;
        let mut programs = [&spec.post_renderer, &defaults.post_renderer].into_iter();
        let Some(program) = programs.find(|program| !program.is_empty()) else { return Ok(None) };
        let mut words = vec![program.clone()];
        words.extend_from_slice(&spec.post_renderer_args);
        for argument in
            defaults.post_renderer_args.iter().filter(|_| spec.post_renderer_args.is_empty())
        {
            words.push(planning.render_field(&state.place, argument, &self.template_data())?);
        }
        words.retain(|word| !word.is_empty());
        Ok(Some(Invocation::new(words, &state.place.working)))
    }
}

fn escape(text: &str) -> String {
    text.replace('{', r"\{").replace('}', r"\}").replace(',', r"\,")
}
