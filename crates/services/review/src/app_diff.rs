//! Renders one app on both sides, and says what became of it.

use std::collections::BTreeSet;

use hydrant_argocd::App;
use hydrant_checkout::{Undecrypted, Variation};
use hydrant_compare::{Unmatched, changes, derived_texts, replace_derived};
use hydrant_diag::{Error, ErrorKind, Redactor};
use hydrant_host::without_secrets;
use hydrant_krm::Resource;

use crate::apps::{Pair, Render, Review, When};
use crate::report::{AppDiff, Home, ObjectDiff, Status, UnseenFile};
use crate::stable_random::replaced_values;

const UNMATCHED: Unmatched = Unmatched::PairedWithoutHash;
const RANDOM: &str = "[random]";
const WITHHELD: &str = "its lines are withheld: it does not render with stand-ins for its secrets, \
                        so what a template made of them cannot be masked";

/// An app on one side.
struct Side<'a> {
    when: When,
    app: &'a App,
    render: Render,
}

/// `None` if there is nothing to report about the app.
pub(crate) fn judge(review: &Review, pair: &Pair) -> Option<AppDiff> {
    if review.is_out_of_reach(pair) {
        return None;
    }
    let side = |when, app| Side { when, app, render: review.render(when, app, Variation::None) };
    let render_before = || pair.before.as_ref().map(|app| side(When::Before, app));
    let after = pair.after.as_ref().map(|app| side(When::After, app));
    if let Some(Side { render, .. }) = &after {
        let is_upgrade = review.is_reconfigured(pair);
        let rendered_before = || render_before().is_some_and(|it| it.render.outcome.result.is_ok());
        match (review.reaches(pair, render), &render.outcome.result) {
            (false, Ok(_)) if !is_upgrade => return None,
            (false, Err(error)) if !(is_upgrade && rendered_before()) => {
                return Some(not_compared(pair, error));
            }
            (_, Err(error)) => return Some(failed(pair, error.to_string())),
            (_, Ok(_)) => {}
        }
    }
    let before = render_before();
    let mut app = AppDiff::new(pair.name(), Status::Changed);
    match before.as_ref().map(|side| &side.render.outcome.result) {
        // A change that mends or removes a broken app must be able to pass.
        Some(Err(error)) if error.kind() == ErrorKind::Input || after.is_none() => {
            app.warnings.push(format!("it does not render at the commit: {}", error.headline()));
            let is_fetched = pair.apps().any(|app| app.fetched_folders().next().is_some());
            let is_withheld = is_fetched && error.kind() == ErrorKind::Denied;
            app.is_trouble = (is_transient(error) || is_withheld) && pair.deletes_objects();
        }
        Some(Err(error)) => return Some(failed(pair, format!("at the commit: {error}"))),
        _ => {}
    }
    if let Some((text, after)) = new_destination(pair).zip(after.as_ref()) {
        app.warnings.push(after.render.outcome.redactor.text(&text));
    }
    app.home = pair.apps().next().map(Home::of).unwrap_or_default();
    let differs_anyway = !app.warnings.is_empty();

    let mut sides = [before, after];
    app.warnings.extend(new_warnings(&sides));
    app.unseen = unseen(sides.each_ref().map(|side| side.as_ref().map(|it| &it.render.unseen)));
    app.objects = compare(review, &mut sides, &mut app.warnings);
    app.warnings.extend(app.objects.iter().filter_map(ObjectDiff::warning));
    crate::removal::note_kept(pair, objects(&sides[0]), &mut app);
    app.warnings.extend(pair.new_owner());
    if let [Some(before), None] = &sides
        && before.render.outcome.result.is_err()
        && may_delete_objects(review, pair, before.app)
    {
        app.deletes_unknown = true;
        app.warnings.push("Argo CD deletes its objects, which may hold data".to_owned());
    }
    app.status = match sides {
        [None, _] => Status::Added,
        [_, None] => Status::Removed,
        _ if differs_anyway || !app.objects.is_empty() => Status::Changed,
        _ if app.warnings.is_empty() && app.unseen.is_empty() => return None,
        _ => Status::Unchanged,
    };
    Some(app)
}

/// For the removed app `old`. A set whose Applications are not known may give them the finalizer.
fn may_delete_objects(review: &Review, pair: &Pair, old: &App) -> bool {
    fn set_of(app: &App) -> Option<(&str, Option<&str>)> {
        let root = app.identity.root.as_ref().map(|root| &*root.name);
        Some((app.declared.as_ref()?.set.as_deref()?, root))
    }
    let is_removed_set = || {
        let mut remaining = review.pairs.iter().filter_map(|pair| set_of(pair.after.as_ref()?));
        old.definition.is_err() && set_of(old).is_some_and(|set| remaining.all(|it| it != set))
    };
    pair.deletes_objects() || pair.survival.is_none() && is_removed_set()
}

fn failed(pair: &Pair, error: String) -> AppDiff {
    AppDiff { error: Some(error), is_trouble: true, ..AppDiff::new(pair.name(), Status::Failed) }
}

/// Where a server was down or time ran out, another run may find what the change does to the app.
fn is_transient(error: &Error) -> bool {
    matches!(error.kind(), ErrorKind::Unavailable | ErrorKind::Limit)
}

/// An app that was broken already must not fail every change.
fn not_compared(pair: &Pair, error: &Error) -> AppDiff {
    AppDiff {
        error: Some(error.headline()),
        is_trouble: is_transient(error),
        ..AppDiff::new(pair.name(), Status::NotCompared)
    }
}

fn new_destination(pair: &Pair) -> Option<String> {
    let (old, new) = (pair.before.as_ref()?.destination()?, pair.after.as_ref()?.destination()?);
    let name =
        |(cluster, namespace)| format!("namespace {namespace:?} of {}", without_secrets(cluster));
    let is_secret = |app: &App| app.with_stand_ins().destination() != app.destination();
    (old != new).then(|| match pair.apps().any(is_secret) {
        true => "its destination changes, and may be made of a secret".to_owned(),
        false => format!("its destination was {}, and is now {}", name(old), name(new)),
    })
}

fn compare(
    review: &Review,
    sides: &mut [Option<Side<'_>>; 2],
    warnings: &mut Vec<String>,
) -> Vec<ObjectDiff> {
    if changes(objects(&sides[0]), objects(&sides[1]), UNMATCHED).is_empty() {
        return Vec::new();
    }
    let has_same_randomness = match &*sides {
        [Some(before), Some(after)] => {
            before.render.randomness.is_same_as(&after.render.randomness)
        }
        _ => false,
    };
    let mut redactor = Redactor::default();
    let mut can_mask = true;
    if let [Some(before), Some(after)] = &*sides
        && (before.render.randomness.is_stable || after.render.randomness.is_stable)
        && let [Ok(old), Ok(new)] = [before, after]
            .map(|it| review.render(it.when, it.app, Variation::OtherSeed).outcome.result)
    {
        let replaced = replaced_values([(objects(&sides[0]), &old), (objects(&sides[1]), &new)]);
        warnings.extend(replaced.iter().map(|text| after.render.outcome.redactor.text(text)));
    }
    for Side { when, app, render } in sides.iter_mut().flatten() {
        redactor.merge(&render.outcome.redactor);
        let Ok(objects) = &mut render.outcome.result else { continue };
        let again = |variation| review.render(*when, app, variation).outcome.result;
        match (render.has_decrypted || app.has_secrets()).then(|| again(Variation::NoSecrets)) {
            Some(Ok(other)) => {
                let derived = derived_texts(objects, &other, &render.outcome.redactor);
                derived.iter().for_each(|text| redactor.add_secret(text));
            }
            Some(Err(_)) => can_mask = false,
            None => {}
        }
        if render.randomness.is_used()
            && !has_same_randomness
            && let Ok(other) = again(Variation::OtherSeed)
        {
            replace_derived(objects, &other, RANDOM);
        }
    }
    warnings.dedup();
    let changes = changes(objects(&sides[0]), objects(&sides[1]), UNMATCHED);
    let describe = |change, redactor| ObjectDiff::of(change, objects(&sides[1]), redactor);
    if can_mask {
        return changes.iter().map(|change| describe(change, &redactor)).collect();
    }
    warnings.push(WITHHELD.to_owned());
    let redactor = redactor.with_words();
    changes.iter().map(|change| describe(change, &redactor).withheld()).collect()
}

fn objects<'a>(side: &'a Option<Side<'_>>) -> &'a [Resource] {
    side.as_ref().and_then(|side| side.render.outcome.result.as_deref().ok()).unwrap_or_default()
}

/// Warnings are compared by message, since an edit moves the lines of old ones.
fn new_warnings([before, after]: &[Option<Side<'_>>; 2]) -> Vec<String> {
    let [old, new] =
        [before, after].map(|side| side.iter().flat_map(|it| &it.render.outcome.warnings));
    let known: BTreeSet<_> = old.map(Error::message).collect();
    new.filter(|warning| !known.contains(warning.message())).map(Error::headline).collect()
}

fn unseen(sides: [Option<&Undecrypted>; 2]) -> Vec<UnseenFile> {
    let files: BTreeSet<_> = sides.iter().flatten().flat_map(|unseen| unseen.keys()).collect();
    let describe = |file| {
        let [old, new] = sides.map(|side| {
            BTreeSet::from_iter(side.and_then(|all| all.get(file)).into_iter().flatten())
        });
        let place = |(place, _): &&(String, u64)| place.clone();
        let changed: BTreeSet<_> = old.symmetric_difference(&new).map(place).collect();
        let unchanged: BTreeSet<_> = old.intersection(&new).map(place).collect();
        UnseenFile {
            file: format!("{file}"),
            unchanged: unchanged.difference(&changed).cloned().collect(),
            changed: changed.into_iter().collect(),
        }
    };
    files.into_iter().map(describe).collect()
}
