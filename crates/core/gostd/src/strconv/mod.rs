//! Go's `strconv`: numbers and quoted strings, to and from text.

mod format;
mod parse;
mod quote;

pub use format::{FloatFormat, format_float};
pub use parse::{NumberError, parse_bool, parse_float, parse_int, parse_uint};
pub use quote::{Charset, append_quoted, can_backquote, quote, quote_rune, unquote, unquote_rune};

pub use crate::unicode::is_print;
