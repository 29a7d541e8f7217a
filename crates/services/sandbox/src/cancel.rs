use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use hydrant_diag::{Error, Result};

type Action = Box<dyn FnOnce() + Send>;

/// Tells work on other threads that nobody wants its result. Clones share one flag.
#[derive(Clone, Default)]
pub struct Cancel(Arc<Shared>);

#[derive(Default)]
struct Shared {
    is_cancelled: AtomicBool,
    actions: Mutex<Vec<Action>>,
    cancelled: Condvar,
}

impl Cancel {
    pub fn cancel(&self) {
        self.0.is_cancelled.store(true, Ordering::SeqCst);
        let actions = std::mem::take(&mut *self.actions());
        self.0.cancelled.notify_all();
        actions.into_iter().for_each(|action| action());
    }

    /// Fails once [`Self::cancel`] was called.
    pub fn check(&self) -> Result<()> {
        if self.0.is_cancelled.load(Ordering::SeqCst) {
            return Err(Error::unavailable("the request was cancelled"));
        }
        Ok(())
    }

    /// For work that blocks and cannot [check](Self::check). `interrupt` itself must not block.
    pub fn on_cancel(&self, interrupt: impl FnOnce() + Send + 'static) {
        let mut actions = self.actions();
        match self.check() {
            Ok(()) => actions.push(Box::new(interrupt)),
            Err(_) => interrupt(),
        }
    }

    /// Fails as soon as the work is cancelled.
    pub fn sleep(&self, pause: Duration) -> Result<()> {
        drop(self.0.cancelled.wait_timeout_while(self.actions(), pause, |_| self.check().is_ok()));
        self.check()
    }

    fn actions(&self) -> MutexGuard<'_, Vec<Action>> {
        self.0.actions.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
