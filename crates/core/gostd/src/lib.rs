//! Text formats and patterns as Go and its common libraries read and write them.
//!
//! The tools that Hydrant replaces are Go programs, so their users depend on Go's spelling of a
//! float, its quoting and its patterns. Each module gives the results of the Go package that it
//! is named after. Go's strings need not be UTF-8, so functions take bytes wherever a template
//! can supply the text. The crate is pure, and knows nothing of documents or template values.

pub mod glob;
pub mod json;
pub mod path;
pub mod regexp;
pub mod semver;
pub mod strconv;
pub mod strings;
pub mod time;
pub mod unicode;
pub mod url;
pub mod utf8;

/// Why a pattern, version, time or URL cannot be read.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct SyntaxError(String);

impl std::fmt::Display for SyntaxError {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str(&self.0)
    }
}

impl std::error::Error for SyntaxError {}
