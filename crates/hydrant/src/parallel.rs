//! Many renders at once.

use std::collections::BTreeMap;
use std::num::NonZero;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc;
use std::thread;

use hydrant_diag::Result;

/// Does `work` on each item, on `jobs` threads or one for each core, and hands each result to
/// `take` in the items' order. An error from `take` stops the work.
pub(crate) fn in_order<Item: Sync, Done: Send>(
    items: &[Item],
    jobs: Option<NonZero<usize>>,
    work: impl Fn(&Item) -> Done + Sync,
    mut take: impl FnMut(&Item, Done) -> Result<()>,
) -> Result<()> {
    let jobs = jobs.or_else(|| thread::available_parallelism().ok()).map_or(1, NonZero::get);
    let started = AtomicUsize::new(0);
    thread::scope(|scope| {
        let (sender, receiver) = mpsc::channel();
        let drain = |sender: mpsc::Sender<_>| {
            hydrant_system::on_large_stack(|| {
                loop {
                    let place = started.fetch_add(1, Ordering::Relaxed);
                    let Some(item) = items.get(place) else { break };
                    if sender.send((place, work(item))).is_err() {
                        break;
                    }
                }
            })
        };
        let senders = std::iter::repeat_n(sender, jobs.min(items.len()));
        let workers: Vec<_> = senders.map(|sender| scope.spawn(move || drain(sender))).collect();

        let (mut early, mut taken) = (BTreeMap::new(), 0);
        for (place, done) in receiver {
            early.insert(place, done);
            while let Some(done) = early.remove(&taken) {
                take(&items[taken], done)?;
                taken += 1;
            }
        }
        workers.into_iter().try_for_each(|worker| {
            worker.join().unwrap_or_else(|payload| std::panic::resume_unwind(payload))
        })
    })
}
