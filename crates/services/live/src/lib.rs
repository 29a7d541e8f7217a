//! Compares an app's objects with a cluster, applies them, and deletes them.
//!
//! A [`Survey`] reads the cluster once. It gives the differences, or an [`ApplyPlan`] that passed
//! every refusal before its first write. Runs share no state but what is in the cluster, so one
//! that is killed is simply repeated.
//!
//! The `kube` crate was refused: this crate needs four verbs on untyped objects, and `kube` would
//! add a second HTTP client, a second YAML parser and Kubernetes' generated types to every build.

mod client;
mod dependencies;
mod diff;
mod discovery;
mod enclosing;
#[cfg(feature = "fuzzing")]
pub mod fuzzing;
mod generated;
mod key;
mod order;
mod ownership;
mod plan;
mod readiness;
mod run;
mod secrets;
mod set;
mod set_name;
mod survey;
mod takeover;
mod wanted;

use std::num::NonZero;

use hydrant_diag::{Error, Result};
use hydrant_host::Path;

pub use crate::client::Choice;
pub use crate::diff::{Comparison, Difference};
pub use crate::discovery::Cluster;
pub use crate::enclosing::Enclosing;
pub use crate::key::Key;
pub use crate::plan::{ApplyPlan, Options};
pub use crate::run::{Action, Event};
pub use crate::set::Set;
pub use crate::set_name::set_name;
pub use crate::survey::Survey;

use hydrant_yaml::ARGO_CD;

/// Requests under way at once.
const PARALLEL: usize = 16;

/// An app, and the part of it that a run is about.
pub struct App {
    pub folder: Path,
    /// The app's ApplySet. Objects that name no namespace get the set's.
    pub set: Set,
    pub only: Option<Path>,
    /// A selector left objects out of the render, so an absent one was not removed.
    pub is_partial: bool,
    /// Like `is_partial`, but only CRDs were left out.
    pub omits_crds: bool,
}

/// Does `work` on all items in parallel, and hands each result to `take` in the items' order.
fn for_each<Item: Sync, Done: Send>(
    items: &[Item],
    work: impl Fn(&Item) -> Done + Sync,
    take: impl FnMut(&Item, Done) -> Result<()>,
) -> Result<()> {
    hydrant_threads::in_order(items, NonZero::new(PARALLEL), work, take)
}

/// The results of `work` on all items, or the first error.
fn map_all<Item: Sync, Done: Send>(
    items: &[Item],
    work: impl Fn(&Item) -> Result<Done> + Sync,
) -> Result<Vec<Done>> {
    let mut results = Vec::with_capacity(items.len());
    for_each(items, work, |_, done| done.map(|done| results.push(done)))?;
    Ok(results)
}

/// The first error, with the next few as its notes.
fn as_one(errors: Vec<Error>) -> Result<()> {
    const MOST_NOTES: usize = 10;

    let mut errors = errors.into_iter();
    let Some(first) = errors.next() else { return Ok(()) };
    let shown = errors.by_ref().take(MOST_NOTES);
    let error = shown.fold(first, |error, other| error.with_note(other.headline()));
    Err(match errors.count() {
        0 => error,
        left => error.with_note(format!("and {left} more")),
    })
}

#[cfg(any(test, feature = "fuzzing"))]
fn object(flow_entries: &str) -> hydrant_krm::Resource {
    let node =
        hydrant_yaml::parse_first(format!("{{{flow_entries}}}"), ARGO_CD, &Default::default());
    hydrant_krm::Resource::new(node.expect("the entries are YAML"), Path::root())
}
