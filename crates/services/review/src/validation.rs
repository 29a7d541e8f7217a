//! Checks the added and changed objects against Kubernetes' schemas and the repository's CRDs.

use std::collections::{BTreeMap, BTreeSet};
use std::num::NonZero;

use hydrant_checkout::Variation;
use hydrant_diag::{Limit, Redactor, Result};
use hydrant_host::{Budget, Host, Kind, Path};
use hydrant_krm::{Finding, Resource, resources_of};
use hydrant_schemas::Schemas;
use hydrant_yaml::ARGO_CD;

use crate::apps::{Review, When};
use crate::report::Report;

const DEFINITION: &str = "CustomResourceDefinition";

/// Each different definition of a group and kind. Two clusters may have two releases of one.
type Definitions = BTreeMap<[String; 2], Vec<Resource>>;

/// The work tree's render of an app in the report.
struct Rendered {
    objects: Vec<Resource>,
    redactor: Redactor,
}

impl Review {
    /// Gives each added or changed object of `report` its faults.
    pub fn validate(&self, report: &mut Report, jobs: Option<NonZero<usize>>) -> Result<()> {
        let built_in = Schemas::with([])?;
        let is_built_in = |group: &str| !group.contains('.') || built_in.has_group(group);
        let mut changed = BTreeMap::from_iter(report.apps.iter_mut().filter_map(|app| {
            app.objects.iter().any(|it| it.place.is_some()).then(|| (app.name.clone(), app))
        }));
        let has_custom_kinds = changed.values().flat_map(|app| &app.objects).any(|object| {
            !is_built_in(hydrant_krm::Id::of_type(&object.api_version, &object.kind).group)
        });
        let definitions =
            if has_custom_kinds { self.definitions(jobs)? } else { Definitions::new() };

        let apps = self.pairs.iter().filter(|pair| changed.contains_key(pair.name()));
        let apps =
            Vec::from_iter(apps.filter_map(|pair| Some((pair.name(), pair.after.as_ref()?))));
        let render = |&(_, app): &(_, _)| {
            let outcome = self.render_whole(When::After, app, Variation::None).outcome;
            outcome
                .result
                .map(|objects| Rendered { objects, redactor: outcome.redactor.with_words() })
        };
        let mut unknown = BTreeSet::new();
        hydrant_threads::in_order(&apps, jobs, render, |(name, _), rendered| {
            let Rendered { objects, redactor } = rendered?;
            let mut own = Definitions::new();
            add(&mut own, objects.iter().filter(|it| it.kind() == DEFINITION).cloned());
            let budget = Budget::new(*self.sides.after.limits());
            for diff in changed.get_mut(*name).into_iter().flat_map(|app| &mut app.objects) {
                let Some(object) = diff.place.and_then(|place| objects.get(place)) else {
                    continue;
                };
                let id = object.id();
                let key = [id.group, id.kind].map(String::from);
                let faults = match own.get(&key).or(definitions.get(&key)) {
                    Some(definitions) => fewest_faults(object, definitions, &budget)?,
                    None if is_built_in(id.group) => faults(object, &built_in, &budget),
                    None => {
                        unknown.insert(diff.kind.clone());
                        continue;
                    }
                };
                diff.invalid = faults.iter().map(|fault| redactor.text(fault)).collect();
            }
            Ok(())
        })?;
        if !unknown.is_empty() {
            let kinds = Vec::from_iter(unknown).join(", ");
            report
                .warnings
                .push(format!("not validated, since the repository has no CRD for {kinds}"));
        }
        Ok(())
    }

    /// The definitions that the apps give. For a kind that none gives, those in any file count.
    fn definitions(&self, jobs: Option<NonZero<usize>>) -> Result<Definitions> {
        let apps = Vec::from_iter(self.pairs.iter().filter_map(|pair| pair.after.as_ref()));
        let render = |app: &&_| {
            let objects = self.render_whole(When::After, app, Variation::None).outcome.result;
            Vec::from_iter(objects.into_iter().flatten().filter(|it| it.kind() == DEFINITION))
        };
        let mut rendered = Definitions::new();
        hydrant_threads::in_order(&apps, jobs, render, |_, found| {
            add(&mut rendered, found);
            Ok(())
        })?;
        let mut all = Definitions::new();
        self.sides.after.with_host(|host| add_files(host, &Path::root(), 0, &mut all)).result?;
        all.extend(rendered);
        Ok(all)
    }
}

fn add(definitions: &mut Definitions, objects: impl IntoIterator<Item = Resource>) {
    for object in objects.into_iter().filter(|it| it.kind() == DEFINITION) {
        // A patch of a definition has no schema.
        let versions = object.node.items_at(&["spec", "versions"]);
        if !versions.iter().any(|version| version.get("schema").is_some()) {
            continue;
        }
        let key = [&["spec", "group"][..], &["spec", "names", "kind"]]
            .map(|path| object.node.lookup_str(path).unwrap_or_default().to_owned());
        let known = definitions.entry(key).or_default();
        if !known.iter().any(|other| other.node.same_value(&object.node, ARGO_CD)) {
            known.push(object);
        }
    }
}

fn add_files(host: &dyn Host, folder: &Path, depth: u64, found: &mut Definitions) -> Result<()> {
    host.limits().check(Limit::SourceDepth, depth)?;
    for entry in host.list(folder)?.iter().filter(|entry| !entry.name.starts_with('.')) {
        let path = folder.child(&entry.name);
        if entry.kind == Kind::Folder {
            add_files(host, &path, depth + 1, found)?;
        } else if [".yaml", ".yml", ".json"].iter().any(|end| entry.name.ends_with(end)) {
            // A template is no YAML, and what it gives is among the apps' objects.
            add(found, objects_in(host, &path).unwrap_or_default());
        }
    }
    Ok(())
}

fn objects_in(host: &dyn Host, file: &Path) -> Result<Vec<Resource>> {
    let content = host.read(file)?;
    if !hydrant_yaml::decode_text(&content)?.contains(DEFINITION) {
        return Ok(Vec::new());
    }
    resources_of(hydrant_yaml::parse_all(&content, ARGO_CD, host.limits())?, file)
}

/// Which of the definitions an app's cluster has is not known, so the most lenient one counts.
fn fewest_faults(
    object: &Resource,
    definitions: &[Resource],
    budget: &Budget,
) -> Result<Vec<String>> {
    let schemas = definitions.iter().map(|it| Schemas::with([it])).collect::<Result<Vec<_>>>()?;
    let each = schemas.iter().map(|it| (!it.has_schema(object), faults(object, it, budget)));
    let best = each.min_by_key(|(lacks_version, faults)| (*lacks_version, faults.len()));
    Ok(best.unwrap_or_default().1)
}

fn faults(object: &Resource, schemas: &Schemas<'_>, budget: &Budget) -> Vec<String> {
    let describe = |Finding { field, message, .. }| match field {
        Some(field) => format!("{field}: {message}"),
        None => message,
    };
    match schemas.check(object, true, budget) {
        Ok(Some(findings)) => findings.into_iter().map(describe).collect(),
        Ok(None) => vec![schemas.explain_missing(object, "check its kind and apiVersion")],
        Err(error) => vec![error.message().to_owned()],
    }
}
