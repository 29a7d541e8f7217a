//! The apps of a commit and of the work tree, and which of them a change reaches.

use std::num::NonZero;

use hydrant_argocd::{App, CONFIG_FILE, Settings};
use hydrant_checkout::{Checkout, DeterministicRender, Sides, Variation};
use hydrant_diag::{Error, Redactor, Result, ResultExt};
use hydrant_host::{Host, Path};
use hydrant_krm::{Resource, Schema, Scope};

use crate::{Releases, blind_spots, pairing, removal};

pub type Render = DeterministicRender<Vec<Resource>>;

pub struct Review {
    pub sides: Sides,
    pub settings: Settings,
    pub(crate) base_releases: Releases,
    /// The settings for the commit: those of its own `.hydrant.yaml`, with its releases.
    base_settings: Settings,
    /// The flags with the commit's own `.hydrant.yaml`, or with none. `None` if that is invalid.
    pub(crate) committed: Option<Settings>,
    /// The apps, in the order of their names.
    pub pairs: Vec<Pair>,
    pub warnings: Vec<Error>,
}

#[derive(Clone, Copy)]
pub enum When {
    Before,
    After,
}

/// One app. It is on at least one side.
pub struct Pair {
    pub before: Option<App>,
    pub after: Option<App>,
    pub(crate) name: String,
    /// Why the Application of a removed app stays in the cluster.
    pub(crate) survival: Option<String>,
}

impl Review {
    /// Reviews the apps at or below `top`.
    pub fn new(
        mut sides: Sides,
        top: &Path,
        settings: Settings,
        base_releases: Releases,
        jobs: Option<NonZero<usize>>,
    ) -> Result<Self> {
        let committed = settings.flags.as_deref().and_then(|flags| {
            sides.before.with_host(|host| flags.clone().configured(host)).result.ok()
        });
        let own_base_settings = settings_at_commit(&sides.before, committed.as_ref(), &settings);
        let base_settings = Settings {
            ignored: settings.ignored.clone(),
            ..base_releases.applied_to(&own_base_settings)?
        };
        let discover = |&(checkout, settings): &(&Checkout, &Settings)| {
            let work = |host: &dyn Host| match host.kind(top)? {
                Some(_) => hydrant_argocd::discover(host, top, settings).map(Some),
                None => Ok(None),
            };
            let DeterministicRender { mut outcome, has_decrypted, .. } =
                checkout.render_deterministically(Variation::None, work);
            if let (true, Ok(Some(index))) = (has_decrypted, &mut outcome.result) {
                let twins = checkout.with_stand_ins(work).flatten().unwrap_or_default();
                App::note_twins(&mut index.apps, &twins.apps);
            }
            outcome
        };
        let (mut found, mut redactor) = (Vec::new(), Redactor::default());
        let both = [(&sides.after, &settings), (&sides.before, &base_settings)];
        hydrant_threads::in_order(&both, jobs, discover, |_, outcome| {
            redactor.merge(&outcome.redactor);
            let index = if found.is_empty() {
                outcome.result
            } else {
                outcome.result.context("at the commit")
            }?;
            found.push(index.map(|index| index.redacted(&redactor)).unwrap_or_default());
            Ok(())
        })?;
        sides.before.conceal(&redactor);
        sides.after.conceal(&redactor);
        let (before, mut after) =
            (found.pop().unwrap_or_default(), found.pop().unwrap_or_default());

        let mut warnings = std::mem::take(&mut after.warnings);
        warnings.extend(blind_spots::of(
            &after,
            &sides.edits,
            [committed.as_ref().unwrap_or(&settings), &settings],
        ));
        let mut pairs = pairing::paired(&before, &after);
        removal::note_survivors(&mut pairs, [&before, &after], &sides.after, &settings);
        Ok(Self { pairs, sides, settings, base_releases, base_settings, committed, warnings })
    }

    /// Each object has the namespace that it would get in the cluster, and no ignored field.
    pub fn render(&self, when: When, app: &App, variation: Variation) -> Render {
        let mut render = self.render_whole(when, app, variation);
        if let Ok(objects) = &mut render.outcome.result {
            self.settings.ignored.remove_fields(&app.identity, objects);
        }
        render
    }

    pub(crate) fn render_whole(&self, when: When, app: &App, variation: Variation) -> Render {
        let (side, settings) = match when {
            When::Before => (&self.sides.before, &self.base_settings),
            When::After => (&self.sides.after, &self.settings),
        };
        let twin = (variation == Variation::NoSecrets).then(|| app.with_stand_ins());
        let app = twin.as_ref().unwrap_or(app);
        side.render_deterministically(variation, |host| {
            let mut objects = app.render(host, settings)?;
            hydrant_render::to_json(&objects, host.limits())?;
            let namespace = app.destination().map_or("", |(_, namespace)| namespace);
            for object in
                objects.iter_mut().filter(|one| one.namespace().is_empty() && !namespace.is_empty())
            {
                if Schema::default().scope(object.id()) == Some(Scope::Namespace) {
                    object.set_namespace(namespace);
                }
            }
            Ok(objects)
        })
    }

    /// Whether the app's tools, options or cluster are others at the commit.
    pub fn is_reconfigured(&self, pair: &Pair) -> bool {
        let both = pair.before.as_ref().zip(pair.after.as_ref());
        both.is_some_and(|(old, new)| {
            !old.has_same_settings(&self.base_settings, new, &self.settings)
        })
    }

    /// Whether all that the app renders is elsewhere, and its Application is as it was. Such an
    /// app needs no render, and so no download.
    pub fn is_out_of_reach(&self, pair: &Pair) -> bool {
        let both = pair.before.as_ref().zip(pair.after.as_ref());
        both.is_some_and(|(old, new)| !new.reads_this_repository() && old.has_same_definition(new))
            && !self.is_reconfigured(pair)
    }

    /// Whether the app may render differently at the commit. `render` is its work tree render.
    pub fn reaches(&self, pair: &Pair, render: &Render) -> bool {
        let (Some(before), Some(after)) = (&pair.before, &pair.after) else { return true };
        let edits = &self.sides.edits;
        // A render that failed did not get to read all of its files.
        let is_edited = || {
            let named = self.sides.after.with_host(|host| Ok(after.named_paths(host))).result;
            let mut paths =
                named.iter().flatten().filter(|it| it.source().is_none()).chain(&after.paths);
            paths.any(|path| edits.are_below(path.as_str()))
        };
        !before.has_same_definition(after)
            || edits.touch(&render.reads)
            || render.outcome.result.is_err() && is_edited()
    }
}

impl Pair {
    pub fn apps(&self) -> impl Iterator<Item = &App> {
        self.after.iter().chain(&self.before)
    }

    /// A name that no other pair has.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Whether the app's folder or declaration is at or below `path`, or its folder holds `path`.
    pub fn is_at(&self, path: &Path) -> bool {
        self.is_below(path) || self.apps().flat_map(|app| &app.paths).any(|it| path.starts_with(it))
    }

    pub(crate) fn is_below(&self, path: &Path) -> bool {
        self.apps().any(|app| app.is_below(path))
    }
}

/// The settings by the commit's own `.hydrant.yaml`, so that an edit to that file shows. Where the
/// commit has none that can be compared with the work tree's, that one holds for both.
fn settings_at_commit(commit: &Checkout, own: Option<&Settings>, settings: &Settings) -> Settings {
    let file = commit.with_host(|host| host.kind(&Path::root().child(CONFIG_FILE))).result;
    match (file, own) {
        (Ok(Some(_)), Some(own)) if own.declares_roots() == settings.declares_roots() => {
            Settings { repository: settings.repository.clone(), ..own.clone() }
        }
        _ => settings.clone(),
    }
}
