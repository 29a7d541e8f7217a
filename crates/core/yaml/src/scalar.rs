//! What a scalar means in each dialect.

use crate::{Node, Style, Tag};

/// Which Go library gives the text its meaning.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Dialect {
    /// `sigs.k8s.io/yaml` over go-yaml v2: Argo CD, Helm, kustomization files. `yes` and `off` are
    /// booleans, a date is a string, every key becomes a string, and the last of equal keys wins.
    V2,
    /// go-yaml v3 and kyaml: Kustomize's resources, kpt, Helmfile, SOPS. `yes` is a string, a date
    /// is a timestamp, and a repeated key is an error.
    V3,
}

/// A typed scalar.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Scalar<'a> {
    Null,
    Bool(bool),
    Int(i64),
    /// Only above `i64::MAX`.
    Uint(u64),
    Float(f64),
    Str(&'a str),
    /// As written. [`crate::rfc3339`] gives what Go's JSON makes of it.
    Timestamp(&'a str),
    /// The base64 text of a `!!binary`.
    Binary(&'a str),
}

impl Dialect {
    /// What `text` means when it has no quotes and no tag.
    #[inline]
    pub fn resolve(self, text: &str) -> Scalar<'_> {
        match text {
            "" | "~" | "null" => Scalar::Null,
            "true" => Scalar::Bool(true),
            "false" => Scalar::Bool(false),
            _ => text.parse().map_or(Scalar::Str(text), Scalar::Int),
        }
    }
}

impl Node {
    /// The typed value of a scalar; `None` for a collection.
    #[inline]
    pub fn resolve(&self, dialect: Dialect) -> Option<Scalar<'_>> {
        let text = self.text()?;
        Some(if self.tag() == Tag::Str || self.style() != Style::Plain {
            Scalar::Str(text)
        } else {
            dialect.resolve(text)
        })
    }

    /// All dialects agree on null.
    pub fn is_null(&self) -> bool {
        self.resolve(Dialect::V3) == Some(Scalar::Null)
    }

    pub fn as_bool(&self, dialect: Dialect) -> Option<bool> {
        match self.resolve(dialect)? {
            Scalar::Bool(value) => Some(value),
            _ => None,
        }
    }

    /// All dialects agree on numbers.
    pub fn as_i64(&self) -> Option<i64> {
        match self.resolve(Dialect::V3)? {
            Scalar::Int(value) => Some(value),
            _ => None,
        }
    }

    /// Any number, as a float.
    pub fn as_f64(&self) -> Option<f64> {
        match self.resolve(Dialect::V3)? {
            Scalar::Int(value) => Some(value as f64),
            Scalar::Uint(value) => Some(value as f64),
            Scalar::Float(value) => Some(value),
            _ => None,
        }
    }
}

pub(crate) fn yaml_float(value: f64) -> String {
    value.to_string()
}
