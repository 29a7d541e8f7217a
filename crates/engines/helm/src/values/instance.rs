//! The tree of charts that takes part in one release: aliases, conditions, tags and imports.

use std::collections::BTreeSet;

use hydrant_diag::{Limit, Limits, Result, ResultExt};
use hydrant_gotemplate::{Map, Str, Value};
use hydrant_host::Budget;
use hydrant_yaml::Node;

use super::coalesce::{GLOBAL, coalesce};
use super::merge_documents;
use crate::HelmVersion;
use crate::chart::{Chart, Dependency};
use crate::tables::{Nulls, copy_where, deep_copy, fill, hand_back_nulls, leaf, table};

const TAGS: &str = "tags";

/// Each subchart costs steps, since subcharts with two aliases double the work at every level.
const STEPS_PER_SUBCHART: u64 = 2_000;

/// The keys that decide which subcharts are enabled.
type Switches<'a> = BTreeSet<&'a [u8]>;

/// The state of the walk that chooses subcharts.
struct Choice<'a> {
    switches: Switches<'a>,
    budget: &'a Budget,
    /// The charts that were visited, by address, alone and with each dependency that was enabled.
    visited: BTreeSet<(usize, Option<&'a str>)>,
}

impl<'a> Choice<'a> {
    /// Whether an earlier alias has used up the chart's list of dependencies, or one of them.
    fn is_used_up(&mut self, chart: &Chart, dependency: Option<&'a str>) -> bool {
        let address = std::ptr::from_ref(chart).addr();
        chart.helm().shares_below_aliases() && !self.visited.insert((address, dependency))
    }
}

/// One use of a chart. A chart with two aliases has two instances.
pub(crate) struct Instance<'a> {
    pub(crate) chart: &'a Chart,
    /// The alias, or else the chart's name.
    pub(crate) name: &'a str,
    /// True if the parent chart lists this one as a dependency.
    pub(crate) is_declared: bool,
    /// The enabled dependencies, named by their aliases, as `.Chart.Dependencies` shows them.
    pub(crate) dependencies: Option<Vec<Dependency>>,
    pub(crate) subcharts: Vec<Instance<'a>>,
    /// The defaults after `import-values`, with those of the subcharts inside.
    gathered: Option<Map>,
}

impl<'a> Instance<'a> {
    /// Chooses the subcharts by the user's `values`, and fills `values` with all the defaults.
    pub(crate) fn resolve(chart: &'a Chart, values: &Map, budget: &'a Budget) -> Result<Self> {
        let mut root = Self::new(chart, chart.name());
        let mut switches = Switches::from([GLOBAL.as_bytes(), TAGS.as_bytes()]);
        collect_switches(chart, &mut switches);
        root.choose_subcharts(
            values,
            "",
            &mut Choice { switches, budget, visited: BTreeSet::new() },
        )?;
        root.gather_defaults(budget.limits())?;
        coalesce(
            &root,
            values,
            chart.helm().deleted_nulls(),
            &|instance| match &instance.gathered {
                Some(gathered) => Ok(gathered.clone()),
                None => instance.chart.defaults(),
            },
        )?;
        Ok(root)
    }

    fn new(chart: &'a Chart, name: &'a str) -> Self {
        let subcharts = chart.subcharts().iter().map(|chart| Self::new(chart, chart.name()));
        Self {
            chart,
            name,
            is_declared: false,
            dependencies: chart.metadata().dependencies.clone(),
            subcharts: subcharts.collect(),
            gathered: None,
        }
    }

    /// `prefix` leads from the top of `values` to this chart's section.
    fn choose_subcharts(
        &mut self,
        values: &Map,
        prefix: &str,
        choice: &mut Choice<'a>,
    ) -> Result<()> {
        // Below a chart that declares no dependencies, Helm heeds no alias and no condition.
        let Some(declared) = &self.chart.metadata().dependencies else { return Ok(()) };
        self.apply_aliases(declared, choice.is_used_up(self.chart, None));
        let (switches, limits) = (&choice.switches, choice.budget.limits());

        // Coalescing treats each key alone, so the few keys that matter here stand for all.
        let values = copy_where(values, &|key: &Str| switches.contains(key.as_bytes()), limits)?;
        // Even a subchart's defaults go to the top here, so its own `tags` count.
        coalesce(self, &values, self.chart.helm().deleted_nulls(), &|instance| {
            let documents = instance.chart.values().iter();
            merge_documents(&documents.map(|node| pruned(node, switches)).collect::<Vec<_>>())
                .in_file(instance.chart.values_path())
        })?;

        let (enabled, disabled): (Vec<_>, Vec<_>) =
            declared.iter().partition(|dependency| is_enabled(dependency, &values, prefix));
        self.subcharts.retain(|subchart| disabled.iter().all(|off| off.key() != subchart.name));
        let enabled = enabled.into_iter().map(|dependency| {
            let name = dependency.key().to_owned();
            let mut resolved = Dependency { name, enabled: true, ..dependency.clone() };
            if choice.is_used_up(self.chart, Some(dependency.key())) {
                resolved.import_values.clear();
            }
            resolved
        });
        self.dependencies = Some(enabled.collect::<Vec<_>>()).filter(|list| !list.is_empty());

        for subchart in &mut self.subcharts {
            let prefix = format!("{prefix}{}.", subchart.name);
            choice.budget.spend(STEPS_PER_SUBCHART)?;
            subchart.choose_subcharts(&values, &prefix, choice)?;
        }
        Ok(())
    }

    /// A subchart that matches no dependency's name and version stays, under its own name.
    fn apply_aliases(&mut self, declared: &'a [Dependency], are_used_up: bool) {
        let declared = declared.iter().filter(|one| !are_used_up || one.key() == one.name);
        self.subcharts.retain(|subchart| !declared.clone().any(|one| one.accepts(subchart.chart)));
        for dependency in declared {
            let found = self.chart.subcharts().iter().find(|chart| dependency.accepts(chart));
            let instance = found.map(|chart| Self::new(chart, dependency.key()));
            self.subcharts.extend(instance.map(|instance| Self { is_declared: true, ..instance }));
        }
    }

    /// Imports see only defaults, never the user's values.
    fn gather_defaults(&mut self, limits: &Limits) -> Result<()> {
        for subchart in &mut self.subcharts {
            subchart.gather_defaults(limits)?;
        }
        let Some(dependencies) = &self.dependencies else { return Ok(()) };
        let defaults = Map::new();
        coalesce(self, &defaults, Nulls::Keep, &|instance| match &instance.gathered {
            Some(gathered) => deep_copy(gathered, limits),
            None => instance.chart.defaults(),
        })?;

        let helm = self.chart.helm();
        self.gathered = Some(match import(dependencies, &defaults, helm, limits)? {
            Some(imported) => {
                let defaults = deep_copy(&defaults, limits)?;
                add_import(&defaults, &imported, helm);
                // A map may be imported to two places, which must not change together.
                deep_copy(&defaults, limits)?
            }
            None => {
                self.unshare_globals(&defaults, limits)?;
                defaults
            }
        });
        Ok(())
    }

    /// Globals are all that coalescing shares, so this has the effect of a deep copy.
    fn unshare_globals(&self, values: &Map, limits: &Limits) -> Result<()> {
        if let Some(globals) = table(values, GLOBAL) {
            values.insert(GLOBAL, deep_copy(&globals, limits)?);
        }
        for subchart in &self.subcharts {
            if let Some(Value::Map(section)) = values.get(subchart.name) {
                subchart.unshare_globals(&section, limits)?;
            }
        }
        Ok(())
    }
}

fn collect_switches<'a>(chart: &'a Chart, switches: &mut Switches<'a>) {
    for dependency in chart.metadata().dependencies.iter().flatten() {
        let conditions = dependency.condition.trim().split([',', '.']);
        let tags = dependency.tags.iter().map(String::as_str);
        let name = dependency.key();
        switches.extend(conditions.chain(tags).chain([name]).map(str::as_bytes));
    }
    for subchart in chart.subcharts() {
        switches.insert(subchart.name().as_bytes());
        collect_switches(subchart, switches);
    }
}

fn pruned(node: &Node, switches: &Switches<'_>) -> Node {
    let Some(mapping) = node.as_mapping() else { return node.clone() };
    let is_switch = |key: &Node| key.text().is_some_and(|key| switches.contains(key.as_bytes()));
    let kept = mapping.pairs().filter(|(key, _)| is_switch(key));
    Node::mapping(kept.map(|(key, value)| (key.clone(), pruned(value, switches))))
}

/// The first condition that is a boolean decides. Without one, any true tag beats the false ones.
fn is_enabled(dependency: &Dependency, values: &Map, prefix: &str) -> bool {
    // Spaces after a comma are not trimmed, so such a path is never found.
    let mut paths = dependency.condition.trim().split(',').filter(|path| !path.is_empty());
    let condition = paths.find_map(|path| leaf(values, &format!("{prefix}{path}"))?.as_bool());
    let tags = || {
        let tags = table(values, TAGS)?;
        dependency.tags.iter().filter_map(|tag| tags.get(tag)?.as_bool()).max()
    };
    condition.or_else(tags).unwrap_or(true)
}

/// What `import-values` takes from `defaults`, if anything. An earlier import wins.
fn import(
    dependencies: &[Dependency],
    defaults: &Map,
    helm: HelmVersion,
    limits: &Limits,
) -> Result<Option<Map>> {
    let mut imported = None;
    for dependency in dependencies {
        for (child, parent) in dependency.imports() {
            let path = format!("{}.{child}", dependency.name);
            let Some(mut found) = table(defaults, &path) else { continue };
            // Helm shares an imported map with the subchart, unless the map is empty.
            if found.is_empty() {
                found = Map::new();
            }
            if parent != "." {
                limits.check(Limit::Nesting, parent.split('.').count() as u64)?;
                found = parent.rsplit('.').fold(found, |map, key| Map::from_iter([(key, map)]));
            }
            let imported = imported.get_or_insert_with(Map::new);
            // Imports share their maps with the subchart's section, and later ones show there too.
            add_import(imported, &found, helm);
            // Sharing can make a map hold itself. A deep copy detects that, at the nesting limit.
            deep_copy(imported, limits)?;
        }
    }
    Ok(imported)
}

fn add_import(target: &Map, import: &Map, helm: HelmVersion) {
    if helm.writes_nulls_into_imports() {
        hand_back_nulls(target, import);
    }
    fill(target, import, Nulls::Keep);
}
