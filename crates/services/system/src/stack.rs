//! Room for the deepest recursion that the limits allow.

use std::{panic, thread};

use hydrant_diag::{Error, Result};

/// Runs `work` on a thread whose stack is large enough for a render.
pub fn on_large_stack<T: Send>(work: impl FnOnce() -> T + Send) -> Result<T> {
    thread::scope(|scope| {
        let thread = thread::Builder::new()
            .stack_size(hydrant_gotemplate::STACK_BYTES)
            .spawn_scoped(scope, work)
            .map_err(|cause| Error::unavailable(format!("cannot start a thread: {cause}")))?;
        Ok(thread.join().unwrap_or_else(|payload| panic::resume_unwind(payload)))
    })
}
