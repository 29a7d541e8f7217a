//! Parsed files, and the sets in which their templates find each other.

use std::fmt::Display;
use std::sync::Arc;

use bytes::Bytes;
use foldhash::HashMap;
use hydrant_diag::{Limits, Result};

use crate::syntax::tree::{Body, Tree};
use crate::{Library, Str, syntax};

/// A parsed file with the templates that it defines. Cheap to clone, `Send` and `Sync`.
#[derive(Clone)]
pub struct Template(pub(crate) Arc<Tree>);

impl Template {
    /// Parses a file. An error has its line, and the caller adds `.in_file(…)`.
    pub fn parse(source: impl AsRef<[u8]>, library: &Library, limits: &Limits) -> Result<Self> {
        Self::parse_shared(Bytes::copy_from_slice(source.as_ref()), library, limits)
    }

    /// Like [`Self::parse`], and keeps `source` without a copy.
    pub fn parse_shared(source: Bytes, library: &Library, limits: &Limits) -> Result<Self> {
        syntax::parse(source, library, limits).map(|tree| Self(Arc::new(tree)))
    }

    /// The body that this file defines for `name`. A blank definition yields to any other.
    pub(crate) fn definition(&self, name: &[u8]) -> Option<Body> {
        let named = self.0.definitions.iter().filter(|(defined, _)| **defined == *name);
        named.map(|(_, body)| *body).max_by_key(|body| !body.is_blank)
    }
}

/// The templates that can call each other by name.
#[derive(Clone, Default)]
pub struct Templates {
    files: Vec<(String, Template)>,
    /// Each name's file and body.
    bodies: HashMap<Str, (usize, Body)>,
}

impl Templates {
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds `template` as `name`, and all that it defines. Errors name `file`. A later definition
    /// replaces an earlier one, unless it is blank.
    pub fn add(&mut self, name: impl Into<Str>, file: impl Display, template: &Template) {
        self.define(name.into(), template.0.main);
        for (name, body) in &template.0.definitions {
            self.define(name.clone(), *body);
        }
        self.files.push((file.to_string(), template.clone()));
    }

    fn define(&mut self, name: Str, body: Body) {
        if !body.is_blank || !self.bodies.contains_key(&name) {
            self.bodies.insert(name, (self.files.len(), body));
        }
    }

    pub(crate) fn get(&self, name: &[u8]) -> Option<(&str, &Template, Body)> {
        let &(index, body) = self.bodies.get(name)?;
        let (file, template) = &self.files[index];
        Some((file, template, body))
    }

    /// Whether `name` is that of a file that runs by itself: no `define`, and no `_partial`.
    pub(crate) fn is_file(&self, name: &[u8]) -> bool {
        let is_partial =
            name.rsplit(|&byte| byte == b'/').next().is_some_and(|it| it.starts_with(b"_"));
        !is_partial && self.get(name).is_some_and(|(_, file, _)| file.definition(name).is_none())
    }

    /// The templates' names, sorted so that a suggestion does not depend on hash order.
    pub(crate) fn names(&self) -> Vec<&str> {
        let names = self.bodies.keys().filter_map(|name| std::str::from_utf8(name).ok());
        let mut names: Vec<_> = names.collect();
        names.sort_unstable();
        names
    }
}
