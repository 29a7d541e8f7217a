//! From a template's text to its tree, in one pass and with no list of tokens between.

mod expressions;
mod literals;
mod scanner;
mod scope;
mod statements;
pub(crate) mod tree;

pub(crate) use statements::parse;
