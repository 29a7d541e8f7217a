#![allow(unused_variables, clippy::unimplemented)]
use crate::{Library, Str};
use hydrant_diag::{Limits, Result};

/// A parsed file with the templates that it defines. Cheap to clone, `Send` and `Sync`.
#[derive(Clone)]
pub struct Template(());

impl Template {
    /// An error has its line. The caller adds `.in_file(…)`.
    pub fn parse(source: impl Into<Str>, library: &Library, limits: &Limits) -> Result<Self> {
        unimplemented!()
    }
}

/// The templates that can call each other by name.
#[derive(Clone, Default)]
pub struct Templates(());

impl Templates {
    pub fn new() -> Self {
        Self::default()
    }
    /// Adds `template` as `name`, and all that it defines. Errors name `file`. A later definition
    /// replaces an earlier one, unless it is blank.
    pub fn add(&mut self, name: impl Into<Str>, file: impl std::fmt::Display, template: &Template) {
        unimplemented!()
    }
}
