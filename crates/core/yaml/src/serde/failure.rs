//! serde's errors in a user's words, with the path of the field.

use std::fmt::{self, Display};

use hydrant_diag::Error;
use serde::de::{Expected, Unexpected};

use crate::Node;

#[derive(Debug)]
pub(super) struct Failure {
    error: Error,
    path: String,
}

impl Failure {
    /// Names the line of `node`, unless a node inside it was named.
    pub(super) fn at(mut self, node: &Node) -> Self {
        if node.line() > 0 {
            self.error = self.error.at_line(node.line());
        }
        self
    }

    /// `step` is `.key` or `[index]`.
    pub(super) fn under(mut self, step: impl Display) -> Self {
        self.path = format!("{step}{}", self.path);
        self
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self { error, path: String::new() }
    }
}

impl From<Failure> for Error {
    fn from(Failure { error, path }: Failure) -> Self {
        if path.is_empty() { error } else { error.context(path.strip_prefix('.').unwrap_or(&path)) }
    }
}

impl Display for Failure {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.error.fmt(out)
    }
}

impl std::error::Error for Failure {}

impl serde::ser::Error for Failure {
    fn custom<T: Display>(message: T) -> Self {
        Error::new(message.to_string()).into()
    }
}

impl serde::de::Error for Failure {
    fn custom<T: Display>(message: T) -> Self {
        Error::new(message.to_string()).into()
    }

    /// The value itself is left out, as it may be a secret.
    fn invalid_type(found: Unexpected<'_>, expected: &dyn Expected) -> Self {
        let found = match found {
            Unexpected::Bool(_) => "a boolean",
            Unexpected::Unsigned(_) | Unexpected::Signed(_) | Unexpected::Float(_) => "a number",
            Unexpected::Unit | Unexpected::Option => "null",
            Unexpected::Seq => "a list",
            Unexpected::Map => "a mapping",
            _ => "a string",
        };
        Self::custom(format!("expected {expected}, found {found}"))
    }

    fn unknown_variant(typed: &str, known: &'static [&'static str]) -> Self {
        let error = Error::new(format!("{typed:?} is not one of {}", known.join(", ")));
        error.with_suggestion(typed, known.iter().copied()).into()
    }

    fn unknown_field(typed: &str, known: &'static [&'static str]) -> Self {
        let error = Error::new(format!("unknown field {typed:?}"));
        error.with_suggestion(typed, known.iter().copied()).into()
    }

    fn missing_field(name: &'static str) -> Self {
        Self::custom(format!("the field {name:?} is missing"))
    }
}
