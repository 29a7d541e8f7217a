//! Regular expressions that are nearly always plain names, and then need no compiling.

use hydrant_diag::{Result, error};
use hydrant_gostd::regexp::Regexp;

const OPERATORS: &[char] = &['\\', '+', '*', '?', '(', ')', '|', '[', ']', '{', '}', '^', '$'];

#[derive(Debug, Clone)]
pub(crate) enum Pattern {
    Any,
    /// No operator but `.`, to match a whole text.
    Whole(String),
    /// No operator but `.`, to match anywhere in a text.
    Part(String),
    Compiled(Regexp),
}

impl Pattern {
    /// An empty pattern matches anything.
    pub(crate) fn whole(pattern: &str) -> Result<Self> {
        match pattern {
            "" | ".*" => Ok(Self::Any),
            _ if is_plain(pattern) => Ok(Self::Whole(pattern.to_owned())),
            _ => Self::compile(&format!("^(?:{pattern})$")),
        }
    }

    pub(crate) fn anywhere(pattern: &str) -> Result<Self> {
        if is_plain(pattern) { Ok(Self::Part(pattern.to_owned())) } else { Self::compile(pattern) }
    }

    pub(crate) fn compile(pattern: &str) -> Result<Self> {
        Regexp::new(pattern).map(Self::Compiled).map_err(|cause| error!("{cause}"))
    }

    pub(crate) fn matches(&self, text: &str) -> bool {
        match self {
            Self::Any => true,
            Self::Whole(pattern) => Self::strip_plain(pattern, text) == Some(""),
            Self::Part(pattern) if !pattern.contains('.') => text.contains(pattern),
            Self::Part(pattern) => text
                .char_indices()
                .any(|(start, _)| Self::strip_plain(pattern, &text[start..]).is_some()),
            Self::Compiled(regexp) => regexp.is_match(text.as_bytes()),
        }
    }

    pub(crate) fn literal(&self) -> Option<&str> {
        match self {
            Self::Whole(pattern) if !pattern.contains('.') => Some(pattern),
            _ => None,
        }
    }

    /// What follows the start of `text` that a plain pattern matches.
    pub(crate) fn strip_plain<'a>(pattern: &str, text: &'a str) -> Option<&'a str> {
        let mut rest = text.chars();
        let agrees = |wanted| {
            rest.next().is_some_and(|found| found == wanted || (wanted == '.' && found != '\n'))
        };
        pattern.chars().all(agrees).then_some(rest.as_str())
    }
}

/// Whether `.` is its only operator.
pub(crate) fn is_plain(pattern: &str) -> bool {
    !pattern.contains(OPERATORS)
}
