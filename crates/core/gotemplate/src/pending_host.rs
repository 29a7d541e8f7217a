//! The part of `hydrant-host` that the evaluator needs, until that crate exists.

use std::cell::Cell;

use hydrant_diag::{Limit, Limits, Result};

#[derive(Default)]
pub struct Budget(Limits, Cell<u64>);

impl Budget {
    pub fn limits(&self) -> &Limits {
        &self.0
    }

    pub fn spend(&self, steps: u64) -> Result<()> {
        self.1.set(self.1.get().saturating_add(steps));
        self.0.check(Limit::TemplateSteps, self.1.get())
    }
}

pub trait Host {
    fn budget(&self) -> &Budget;
}

#[derive(Default)]
pub struct MemoryHost(Budget);

impl MemoryHost {
    pub fn new() -> Self {
        Self::default()
    }

    pub fn with_limits(self, limits: Limits) -> Self {
        Self(Budget(limits, Cell::new(0)))
    }
}

impl Host for MemoryHost {
    fn budget(&self) -> &Budget {
        &self.0
    }
}
