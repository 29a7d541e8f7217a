//! The walk over a kustomization and its bases, and the steps that end a build.

use std::rc::Rc;

use hydrant_diag::{Error, Result, ResultExt, bail};
use hydrant_host::Host;
use hydrant_krm::{
    DIALECT, Functions, Origin, Resource, Schema, follow_renames, note_inclusion, read_resources,
};
use hydrant_yaml::{Dialect, Node, Style, Tag};

use crate::folder::{Entry, Folder};
use crate::generate::{self, Generating};
use crate::layer::Layer;
use crate::plugin::Plugin;
use crate::provenance::BuildMetadata;
use crate::resource_set::ResourceSet;
use crate::tables::{Tables, merge_shared};
use crate::transform::Transforming;
use crate::vars::Vars;
use crate::{Options, crds, decode, notes, order};

/// The only version of Kubernetes' schema that Kustomize has.
const BUILT_IN_OPENAPI: &str = "v1.21.2";

pub(crate) struct Build<'a> {
    pub host: &'a dyn Host,
    pub functions: &'a dyn Functions,
    pub options: &'a Options,
    pub metadata: BuildMetadata,
    /// The first `openapi` that the walk meets holds for the rest of the build.
    pub schema: Schema,
    is_schema_chosen: bool,
    /// A custom schema replaces Kubernetes' own, unless something needed that before.
    pub has_used_kubernetes_schema: bool,
    built_in_tables: Rc<Tables>,
}

/// What a layer hands to the one above it, and what a component works on.
#[derive(Default)]
struct Gathered {
    resources: ResourceSet,
    tables: Option<Rc<Tables>>,
    vars: Vars,
}

impl<'a> Build<'a> {
    pub(crate) fn new(
        host: &'a dyn Host,
        functions: &'a dyn Functions,
        options: &'a Options,
    ) -> Self {
        Self {
            host,
            functions,
            options,
            metadata: BuildMetadata::default(),
            schema: Schema::default(),
            is_schema_chosen: false,
            has_used_kubernetes_schema: false,
            built_in_tables: Rc::new(Tables::built_in()),
        }
    }

    pub(crate) fn run(mut self, mut top: Layer<'_>, given: Vec<Resource>) -> Result<Vec<Resource>> {
        self.options.overrides.apply(&mut top.fields, &top.folder).in_file(&top.file)?;
        self.metadata = BuildMetadata::new(&top.fields.build_metadata);
        top.trail = self.metadata.trail();
        self.choose_schema(&top)?;
        let mut gathered = Gathered::default();
        gathered.resources.extend(given, &self.schema)?;
        self.gather(&top, &mut gathered)?;
        self.finish(&top, gathered)
    }

    fn finish(&self, top: &Layer<'_>, gathered: Gathered) -> Result<Vec<Resource>> {
        let Gathered { mut resources, tables, vars } = gathered;
        let tables = tables.as_ref().unwrap_or(&self.built_in_tables);
        let all = resources.all_mut();
        generate::add_hash_suffixes(all, &self.schema)?;
        follow_renames(all, &tables.name_reference, &self.schema)?;
        vars.substitute(all, &tables.var_reference, top.folder.limits())?;
        all.iter().try_for_each(Resource::check_complete)?;
        all.retain(|resource| self.options.in_pipeline || !resource.is_local_config());
        resources.check_unique(&self.schema)?;

        let mut resources = resources.take();
        order::sort(&mut resources, top.fields.sort_options.as_ref())
            .map_err(|error| top.place("sortOptions").locate(error))?;
        for resource in &mut resources {
            if !self.options.in_pipeline {
                notes::remove(resource);
            }
            self.metadata.finish(resource);
            resource.break_links();
            resource.history = Default::default();
            as_printed(&mut resource.node, false).map_err(|error| resource.blame(error))?;
            resource.node.retype(DIALECT);
        }
        Ok(resources)
    }

    fn gather(&mut self, layer: &Layer<'_>, into: &mut Gathered) -> Result<()> {
        let fields = &layer.fields;
        let listed = layer.placed("resources", &fields.resources);
        for (place, entry) in listed.chain(layer.placed("bases", &fields.bases)) {
            self.add_entry(layer, entry, &place, into).map_err(|error| place.locate(error))?;
        }
        self.add_tables(layer, &mut into.tables).in_file(&layer.file)?;

        let generators = self.plugins(layer, "generators", &fields.generators)?;
        Generating { build: self, layer, resources: &mut into.resources }.run(&generators)?;

        for (place, entry) in layer.placed("components", &fields.components) {
            let added = layer.folder.enter(entry).and_then(|folder| {
                let component = self.inner_layer(layer, folder, entry, true)?;
                self.gather(&component, into)
            });
            added.map_err(|error| place.locate(error))?;
        }

        let transformers = self.plugins(layer, "transformers", &fields.transformers)?;
        let validators = self.plugins(layer, "validators", &fields.validators)?;
        let tables = into.tables.clone().unwrap_or_else(|| self.built_in_tables.clone());
        let mut transforming = Transforming { build: self, layer, resources: &mut into.resources };
        transforming.run(&tables, &transformers)?;
        transforming.validate(&validators)?;

        for (place, var) in layer.placed("vars", &fields.vars) {
            let declared = into.vars.declare(var, place.clone(), &mut into.resources, &self.schema);
            declared.map_err(|error| place.locate(error))?;
        }
        Ok(())
    }

    /// Adds the objects of a file, or the result of a base.
    fn add_entry(
        &mut self,
        layer: &Layer<'_>,
        entry: &str,
        place: &Origin,
        into: &mut Gathered,
    ) -> Result<()> {
        self.host.budget().check_deadline()?;
        let folder = match layer.folder.open(entry)? {
            Entry::Folder(folder) => folder,
            Entry::File(file) => {
                let mut resources = file.resources(&layer.folder)?;
                if let Some(trail) = &layer.trail {
                    trail.join(entry).mark(&mut resources);
                }
                resources.iter_mut().try_for_each(notes::adopt)?;
                self.note_kinds(&resources);
                note_inclusion(&mut resources, &layer.file);
                return into.resources.extend(resources, &self.schema);
            }
        };
        let had_schema = self.is_schema_chosen;
        let base = self.inner_layer(layer, folder, entry, false)?;
        let mut result = Gathered::default();
        self.gather(&base, &mut result).map_err(|error| reached_from(error, place))?;
        if had_schema != self.is_schema_chosen {
            into.resources.forget_scopes();
        }
        for resource in result.resources.contents_mut().map(std::slice::from_mut) {
            note_inclusion(resource, &base.file);
            note_inclusion(resource, &layer.file);
        }
        into.resources.append(result.resources, &self.schema)?;
        if let Some(tables) = result.tables {
            merge_shared(&mut into.tables, tables)?;
        }
        into.vars.extend(result.vars)
    }

    fn inner_layer<'l>(
        &mut self,
        outer: &'l Layer<'_>,
        folder: Folder<'l>,
        entry: &str,
        is_component: bool,
    ) -> Result<Layer<'l>> {
        self.host.budget().check_deadline()?;
        let mut layer = Layer::load(folder)?;
        let path = layer.folder.path();
        match (is_component, layer.fields.is_component()) {
            (true, false) => bail!("{path} is a Kustomization, so it belongs under resources"),
            (false, true) => bail!("{path} is a Component, so it belongs under components"),
            _ => {}
        }
        layer.trail = outer.trail.as_ref().map(|trail| trail.join(entry));
        layer.outer_namespace = outer.chart_namespace();
        self.choose_schema(&layer)?;
        Ok(layer)
    }

    fn add_tables(&self, layer: &Layer<'_>, into: &mut Option<Rc<Tables>>) -> Result<()> {
        let Layer { folder, fields, .. } = layer;
        if fields.configurations.is_empty() {
            merge_shared(into, self.built_in_tables.clone())?;
        } else {
            let mut custom = Tables::default();
            for entry in &fields.configurations {
                let file = folder.read(entry)?;
                let node = file.parse(Dialect::V2, folder.limits())?;
                let mut added: Tables = decode::strictly(&node).in_file(&file.path)?;
                added.sort();
                custom.merge(added).in_file(&file.path)?;
            }
            let mut tables = Tables::clone(&self.built_in_tables);
            tables.merge(custom)?;
            // Merged even into nothing: a spec for one kind then displaces that for every kind.
            Rc::make_mut(into.get_or_insert_default()).merge(tables)?;
        }
        for entry in &fields.crds {
            let file = folder.read(entry)?;
            let definitions = file.parse(Dialect::V2, folder.limits())?;
            let marked = crds::tables_of(&definitions, folder.limits()).in_file(&file.path)?;
            merge_shared(into, Rc::new(marked)).in_file(&file.path)?;
        }
        Ok(())
    }

    /// The configs under `field`: first those written inline, then those of files and bases.
    fn plugins(
        &mut self,
        layer: &Layer<'_>,
        field: &str,
        entries: &[String],
    ) -> Result<Vec<Plugin>> {
        let mut configs = Gathered::default();
        let mut paths = Vec::new();
        for (place, entry) in layer.placed(field, entries) {
            let Some(mut inline) = inline_resources(entry, &place, &layer.folder)? else {
                paths.push((place, entry));
                continue;
            };
            if let Some(trail) = layer.trail_to_file() {
                trail.mark(&mut inline);
            }
            configs.resources.extend(inline, &self.schema)?;
        }
        for (place, entry) in paths {
            self.add_entry(layer, entry, &place, &mut configs)
                .map_err(|error| place.locate(error))?;
        }
        Ok(configs.resources.take().into_iter().map(|config| Plugin::new(config, layer)).collect())
    }

    fn choose_schema(&mut self, layer: &Layer<'_>) -> Result<()> {
        let setting = |key| layer.fields.openapi.get(key);
        let at_field = |error| layer.place("openapi").locate(error);
        let file =
            setting("path").map(|path| layer.folder.read(path)).transpose().map_err(at_field)?;
        match (file, setting("version").map(String::as_str)) {
            _ if self.is_schema_chosen => return Ok(()),
            (None, None | Some("")) => return Ok(()),
            (None, Some(BUILT_IN_OPENAPI)) => {}
            (None, Some(other)) => {
                let message =
                    format!("openapi version {other} is not built in: only {BUILT_IN_OPENAPI} is");
                return Err(at_field(Error::new(message)));
            }
            (Some(_), Some(_)) => {
                return Err(at_field(Error::new("openapi takes a path or a version, not both")));
            }
            (Some(file), None) => {
                let document = file.parse(Dialect::V2, layer.folder.limits())?;
                let custom = Schema::from_openapi(&document).in_file(&file.path)?;
                self.schema =
                    if self.has_used_kubernetes_schema { custom.with_kubernetes() } else { custom };
            }
        }
        self.is_schema_chosen = true;
        Ok(())
    }

    /// Kustomize turns to its schema for the scope of any kind that it does not know by heart.
    fn note_kinds(&mut self, resources: &[Resource]) {
        self.has_used_kubernetes_schema = self.has_used_kubernetes_schema
            || resources.iter().any(|resource| self.schema.scope(resource.id()).is_none());
    }
}

/// The objects in an entry that may be either their text or a path; `None` for a path.
pub(crate) fn inline_resources(
    entry: &str,
    place: &Origin,
    folder: &Folder<'_>,
) -> Result<Option<Vec<Resource>>> {
    match read_resources(entry.as_bytes(), &place.file, folder.limits()) {
        Ok(mut resources) => {
            resources.iter_mut().for_each(|resource| resource.origin = place.clone());
            Ok(Some(resources))
        }
        Err(error) if entry.trim().contains('\n') => Err(in_inline_text(&error, place)),
        Err(_) => Ok(None),
    }
}

/// An error in text inside a kustomization counts its lines from that text's start.
pub(crate) fn in_inline_text(error: &Error, place: &Origin) -> Error {
    let line = error.line().map(|line| format!("line {line} of the text: ")).unwrap_or_default();
    place.locate(Error::of_kind(error.kind(), format!("{line}{}", error.message())))
}

fn reached_from(error: Error, place: &Origin) -> Error {
    error.with_note(place.locate(Error::new("includes it")).headline())
}

/// What printing does: text in a field that is held to another type fails, the missing value
/// in `{name: }` becomes an empty string, and a `>` block may gain blank lines.
fn as_printed(node: &mut Node, is_in_flow: bool) -> Result<()> {
    if !node.is_scalar() {
        let is_flow = is_in_flow || node.style() == Style::Flow;
        node.items_mut().iter_mut().try_for_each(|item| as_printed(item, is_flow))?;
        return node.entries_mut().try_for_each(|(_, value)| as_printed(value, is_flow));
    }
    if is_in_flow && node.text() == Some("") {
        node.set_value(Node::string(""));
    } else if !is_in_flow {
        hydrant_krm::scalar::reprint_folded(node);
    }
    if node.tag() != Tag::None {
        node.try_resolve(DIALECT).map_err(|error| Error::new(error.message()))?;
    }
    Ok(())
}
