//! Paths that cannot name anything outside their root.

use std::fmt::{self, Display};
use std::sync::Arc;

use hydrant_diag::{Error, Result};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// The source of the paths that are elsewhere on the machine.
const MACHINE: &str = "/";

/// A file or folder of the repository, a fetched source or the machine. It has no `.` or `..` in it.
#[derive(Clone, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Path {
    source: Option<Arc<str>>,
    names: Arc<str>,
}

impl Path {
    /// The root of the repository.
    pub fn root() -> Self {
        Self::default()
    }

    /// A path from the root of the repository.
    pub fn new(relative: &str) -> Result<Self> {
        Self::root().join(relative)
    }

    /// The root of a fetched source. Messages show `source`, so it must hold no secret.
    pub fn source_root(source: &str) -> Self {
        Self { source: Some(source.into()), ..Self::default() }
    }

    /// An absolute path. A host shows only what is in the folders that the render is granted.
    pub fn on_machine(absolute: &str) -> Result<Self> {
        Self::source_root(MACHINE).join(absolute.trim_start_matches('/'))
    }

    pub fn is_on_machine(&self) -> bool {
        self.source() == Some(MACHINE)
    }

    /// The root that this path is in.
    #[must_use]
    pub fn own_root(&self) -> Self {
        self.with_names("")
    }

    /// The fetched source that the path is in, or `None` for the repository.
    pub fn source(&self) -> Option<&str> {
        self.source.as_deref()
    }

    /// The names from its root, joined by slashes. Empty for the root.
    pub fn as_str(&self) -> &str {
        &self.names
    }

    pub fn name(&self) -> &str {
        self.names.rsplit('/').next().unwrap_or_default()
    }

    /// A root is its own parent.
    #[must_use]
    pub fn parent(&self) -> Self {
        self.with_names(self.names.rsplit_once('/').map_or("", |(parent, _)| parent))
    }

    /// Appends a name that is known to be below this path: a constant, or an entry of a listing.
    /// Any `..` in the name is left out.
    #[must_use]
    pub fn child(&self, name: &str) -> Self {
        let mut names = String::with_capacity(self.names.len() + "/".len() + name.len());
        names.push_str(&self.names);
        for name in name.split('/').filter(|name| !matches!(*name, "" | "." | "..")) {
            names.extend([if names.is_empty() { "" } else { "/" }, name]);
        }
        self.with_names(&names)
    }

    /// Appends a path that a user wrote. It is refused if it is absolute or leaves the root.
    pub fn join(&self, relative: &str) -> Result<Self> {
        let outside = || {
            let root = self.source().unwrap_or("the repository");
            Error::denied(format!("{relative} is outside {root}"))
        };
        if relative.starts_with('/') {
            return Err(outside());
        }
        let mut names = Vec::new();
        for name in self.names.split('/').chain(relative.split('/')) {
            match name {
                "" | "." => {}
                ".." => drop(names.pop().ok_or_else(outside)?),
                name => names.push(name),
            }
        }
        Ok(self.with_names(&names.join("/")))
    }

    /// The rest of the path below `folder`; empty if it is `folder`, and `None` if it is outside.
    pub fn relative_to(&self, folder: &Self) -> Option<&str> {
        let rest =
            self.names.strip_prefix(&*folder.names).filter(|_| self.source == folder.source)?;
        if rest.is_empty() || folder.names.is_empty() { Some(rest) } else { rest.strip_prefix('/') }
    }

    /// Whether this path is `folder`, or inside that folder.
    pub fn starts_with(&self, folder: &Self) -> bool {
        self.relative_to(folder).is_some()
    }

    pub(crate) fn with_names(&self, names: &str) -> Self {
        Self { source: self.source.clone(), names: names.into() }
    }
}

impl Display for Path {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.source(), self.as_str()) {
            (None, "") => out.write_str("."),
            (Some(MACHINE), names) => write!(out, "/{names}"),
            (None, text) | (Some(text), "") => out.write_str(text),
            (Some(source), names) => write!(out, "{source}//{names}"),
        }
    }
}

impl fmt::Debug for Path {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        Display::fmt(self, out)
    }
}

impl Serialize for Path {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        (self.source(), self.as_str()).serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Path {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let (source, names) = <(Option<String>, String)>::deserialize(deserializer)?;
        Ok(source.as_deref().map_or_else(Self::root, Self::source_root).child(&names))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn stays_inside_its_root() {
        let app = Path::new("apps/./shop/").unwrap();
        assert_eq!(app.join("../../base//a.yaml").unwrap().as_str(), "base/a.yaml");
        assert!(app.join("../../..").is_err() && app.join("/etc").is_err());
        assert_eq!(app.child("../a").as_str(), "apps/shop/a");
        assert!(Path::source_root("git").join("..").is_err());
    }

    #[test]
    fn compares_whole_names() {
        let path = |text| Path::new(text).unwrap();
        assert_eq!(path("a/b/c").relative_to(&path("a")), Some("b/c"));
        assert_eq!(path("a").relative_to(&Path::root()), Some("a"));
        assert!(!path("ab").starts_with(&path("a")));
        assert!(!Path::source_root("git").child("a").starts_with(&Path::root()));
    }
}
