//! Systems other than Linux, where nothing can be confined.

use std::io;
use std::path::Path;

use hydrant_diag::{Error, Result};

use crate::Confinement;

const MISSING: &str = "only Linux can keep a child process from files and the network";

/// What this system cannot confine, a sentence each.
pub fn missing_features() -> Vec<&'static str> {
    vec![MISSING]
}

pub(crate) fn die_with_parent() -> io::Result<()> {
    Ok(())
}

pub(crate) struct Rules;

impl Rules {
    pub(crate) fn new(confinement: &Confinement, _program: &Path) -> Result<Self> {
        if confinement.best_effort { Ok(Self) } else { Err(Error::unsupported(MISSING)) }
    }

    pub(crate) fn enforce(&self) -> io::Result<()> {
        Ok(())
    }
}

pub(crate) fn adopt_orphans() {}
