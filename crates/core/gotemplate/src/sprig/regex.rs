//! Regular expressions.

use hydrant_diag::{Limit, Result, error};
use hydrant_gostd::regexp::{self, Regexp};

use super::{at_most, collect_items, input_error, reserve_items};
use crate::{Context, Function, List, Type, functions};

pub(super) static FUNCTIONS: &[Function] = functions! {
    "mustRegexMatch" => |pattern: &[u8], text: &[u8]| compile(pattern).map(|regexp| regexp.is_match(text)),
    "regexFind" | "mustRegexFind" => find,
    "regexFindAll" | "mustRegexFindAll" => find_all,
    // A malformed pattern matches nothing.
    "regexMatch" => |pattern: &[u8], text: &[u8]| compile(pattern).is_ok_and(|regexp| regexp.is_match(text)),
    "regexQuoteMeta" => |context: &mut Context, text: &[u8]| {
        context.check_size(text.len()).map(|()| regexp::quote_meta(text))
    },
    "regexReplaceAll" | "mustRegexReplaceAll" => replace_all,
    "regexReplaceAllLiteral" | "mustRegexReplaceAllLiteral" => replace_all_literally,
    "regexSplit" | "mustRegexSplit" => split,
};

fn compile(pattern: &[u8]) -> Result<Regexp> {
    let pattern =
        str::from_utf8(pattern).map_err(|_| error!("error parsing regexp: invalid UTF-8"))?;
    Regexp::new(pattern).map_err(input_error)
}

fn find<'a>(pattern: &[u8], text: &'a [u8]) -> Result<&'a [u8]> {
    Ok(&text[compile(pattern)?.find(text).unwrap_or_default()])
}

fn find_all(context: &mut Context, pattern: &[u8], text: &[u8], count: isize) -> Result<List> {
    let regexp = compile(pattern)?;
    let matches = regexp.find_all(text).take(at_most(count)).map(|found| &text[found]);
    collect_items(context, matches).map(strings_or_nil)
}

fn split(context: &mut Context, pattern: &[u8], text: &[u8], count: isize) -> Result<List> {
    // Splitting stops one part past the limit, which is enough to report the limit.
    let over_limit = max_bytes(context) / size_of::<crate::Value>() + 1;
    let parts = compile(pattern)?.split(text, at_most(count).min(over_limit));
    reserve_items(context, parts.len())?;
    Ok(if count == 0 { strings_or_nil(parts) } else { List::of_strings(parts) })
}

fn strings_or_nil(texts: Vec<&[u8]>) -> List {
    if texts.is_empty() {
        List::nil().with_type(Type::STRING_LIST)
    } else {
        List::of_strings(texts)
    }
}

fn max_bytes(context: &Context) -> usize {
    usize::try_from(context.limits().get(Limit::OutputBytes)).unwrap_or(usize::MAX)
}

fn replace_all(
    context: &mut Context,
    pattern: &[u8],
    text: &[u8],
    template: &[u8],
) -> Result<Vec<u8>> {
    let replaced = compile(pattern)?.replace_all_within(text, template, max_bytes(context));
    replaced.ok_or_else(|| context.limits().exceeded(Limit::OutputBytes))
}

fn replace_all_literally(
    context: &mut Context,
    pattern: &[u8],
    text: &[u8],
    new: &[u8],
) -> Result<Vec<u8>> {
    let between_dollars: Vec<_> = new.split(|&byte| byte == b'$').collect();
    replace_all(context, pattern, text, &between_dollars.join(b"$$".as_slice()))
}
