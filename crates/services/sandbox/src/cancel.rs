use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use hydrant_diag::{Error, Result};

/// Tells work on other threads that nobody wants its result. Clones share one flag.
#[derive(Debug, Clone, Default)]
pub struct Cancel(Arc<AtomicBool>);

impl Cancel {
    pub fn cancel(&self) {
        self.0.store(true, Ordering::Relaxed);
    }

    /// Fails once [`Self::cancel`] was called.
    pub fn check(&self) -> Result<()> {
        if self.0.load(Ordering::Relaxed) {
            return Err(Error::unavailable("the request was cancelled"));
        }
        Ok(())
    }
}
