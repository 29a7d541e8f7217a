//! Text formats and patterns as Go and its common libraries read and write them.
//!
//! The tools that Hydrant replaces are Go programs, so their users depend on Go's spelling of a
//! float, its quoting and its patterns. Each module gives the results of the Go package that it
//! is named after. Go's strings need not be UTF-8, so functions take bytes wherever a template
//! can supply the text. The crate is pure, and knows nothing of documents or template values.

pub mod json;
pub mod path;
pub mod strconv;
pub mod strings;
pub mod unicode;
pub mod utf8;
