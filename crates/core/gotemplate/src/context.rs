#![allow(unused_variables, dead_code, clippy::unimplemented)]
use crate::{Str, Templates, Value};
use hydrant_diag::{Limits, Result};
use std::any::Any;

/// What `.key` gives when the map lacks it: Go's option `missingkey`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum MissingKey {
    NoValue,
    Zero,
    Error,
}

/// The state of one render, which every function can reach.
pub struct Context<'a> {
    templates: &'a Templates,
}

impl<'a> Context<'a> {
    pub fn with_missing_key(self, missing_key: MissingKey) -> Self {
        unimplemented!()
    }
    /// Gives the engine's own functions something to find through [`Self::state`].
    pub fn with_state(self, state: &'a dyn Any) -> Self {
        unimplemented!()
    }
    pub fn state<T: Any>(&self) -> Result<&'a T> {
        unimplemented!()
    }
    pub fn limits(&self) -> &'a Limits {
        unimplemented!()
    }
    /// Counts work against the limits on steps and time. Call it before a long loop.
    pub fn spend(&mut self, steps: usize) -> Result<()> {
        unimplemented!()
    }
    /// Fails if a string of this size is over the limit. Call it before a big allocation.
    pub fn check_size(&self, bytes: usize) -> Result<()> {
        unimplemented!()
    }
    /// The output of the template called `name`. A function may call it again: that is `include`.
    pub fn execute(&mut self, name: &[u8], data: &Value) -> Result<Str> {
        unimplemented!()
    }
    /// Parses and executes `text`, whose definitions last until it ends: that is `tpl`.
    pub fn execute_text(&mut self, text: &Str, data: &Value) -> Result<Str> {
        unimplemented!()
    }
    /// A warning for each place where an action printed a whole number in the form `1e+06`.
    pub fn take_warnings(&mut self) -> Vec<hydrant_diag::Warning> {
        unimplemented!()
    }
}
