//! Bounds on a script's steps, memory and depth.

use std::cell::Cell;

use hydrant_diag::{Limit, Limits, Result};
use hydrant_host::Budget;

/// Steps are passed on in batches, since the budget reads the clock.
const BATCH: u64 = 1024;
const BYTES_IN_A_STEP: usize = 8;

/// A call takes at least a statement and an expression.
const LEVELS_IN_A_CALL: u64 = 2;

pub(crate) struct Meter<'a> {
    budget: &'a Budget,
    unspent: Cell<u64>,
    depth: Cell<u64>,
}

impl<'a> Meter<'a> {
    pub(crate) fn new(budget: &'a Budget) -> Self {
        Self { budget, unspent: Cell::new(0), depth: Cell::new(0) }
    }

    pub(crate) fn limits(&self) -> &'a Limits {
        self.budget.limits()
    }

    /// An item that is made or visited is a step. Callers charge before they allocate.
    pub(crate) fn charge(&self, steps: usize) -> Result<()> {
        self.unspent.set(self.unspent.get().saturating_add(steps.min(u32::MAX as usize) as u64));
        if self.unspent.get() < BATCH { Ok(()) } else { self.budget.spend(self.unspent.take()) }
    }

    pub(crate) fn charge_text(&self, bytes: usize) -> Result<()> {
        self.limits().check(Limit::OutputBytes, bytes as u64)?;
        self.charge(bytes / BYTES_IN_A_STEP)
    }

    /// One step, one level deeper. Every recursion over a script or its values goes through here.
    pub(crate) fn nested<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        self.charge(1)?;
        if self.depth.get() / LEVELS_IN_A_CALL >= self.limits().get(Limit::TemplateDepth) {
            return Err(self.limits().exceeded(Limit::TemplateDepth));
        }
        self.depth.set(self.depth.get() + 1);
        let result = work();
        self.depth.set(self.depth.get() - 1);
        result
    }
}
