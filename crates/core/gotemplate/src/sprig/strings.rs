//! Searching, cutting, splitting and joining text. Positions count bytes, not characters.

use hydrant_diag::{Result, error};
use hydrant_gostd::strconv::{self, Charset};
use hydrant_gostd::{strings, utf8};
use memchr::memmem;

use super::convert::{to_text, to_texts};
use super::{at_most, collect_items};
use crate::{Context, Function, List, Map, Str, Type, Value, format, functions};

pub(super) static FUNCTIONS: &[Function] = functions! {
    "cat" => |context: &mut Context, values: &[Value]| {
        spaced(context, values, |out, value, context| format::append(out, value, context.limits()))
    },
    "contains" => |part: &[u8], text: &[u8]| memmem::find(text, part).is_some(),
    "hasPrefix" => |prefix: &[u8], text: &[u8]| text.starts_with(prefix),
    "hasSuffix" => |suffix: &[u8], text: &[u8]| text.ends_with(suffix),
    "hello" => || "Hello!",
    "join" => join,
    "nospace" => without_spaces,
    "plural" => |one: &Str, many: &Str, count: isize| if count == 1 { one } else { many }.clone(),
    "quote" => quote,
    "repeat" => repeat,
    "replace" => replace,
    "split" => |context: &mut Context, separator: &[u8], text: &[u8]| {
        split_to_map(context, separator, -1, text)
    },
    "splitList" => |context: &mut Context, separator: &[u8], text: &[u8]| {
        split(context, separator, usize::MAX, text).map(List::of_strings)
    },
    "splitn" => split_to_map,
    "squote" => single_quote,
    "substr" => substring,
    "trim" => strings::trim_space,
    "trimAll" | "trimall" => trim_any_of,
    "trimPrefix" => |prefix: &[u8], text: &[u8]| Str::new(text.strip_prefix(prefix).unwrap_or(text)),
    "trimSuffix" => |suffix: &[u8], text: &[u8]| Str::new(text.strip_suffix(suffix).unwrap_or(text)),
    "trunc" => truncate,
};

/// Writes each value that is not nil, with spaces between.
fn spaced(
    context: &Context,
    values: &[Value],
    append: impl Fn(&mut Vec<u8>, &Value, &Context) -> Result<()>,
) -> Result<Vec<u8>> {
    let mut out = Vec::new();
    for value in values.iter().filter(|value| !value.is_nil()) {
        append(&mut out, value, context)?;
        context.check_size(out.len())?;
        out.push(b' ');
    }
    out.pop();
    Ok(out)
}

fn quote(context: &mut Context, values: &[Value]) -> Result<Vec<u8>> {
    spaced(context, values, |out, value, context| {
        strconv::append_quoted(out, &to_text(value, context.limits())?, Charset::Unicode);
        Ok(())
    })
}

/// Puts each value in single quotes, and escapes nothing.
fn single_quote(context: &mut Context, values: &[Value]) -> Result<Vec<u8>> {
    spaced(context, values, |out, value, context| {
        out.push(b'\'');
        format::append(out, value, context.limits())?;
        out.push(b'\'');
        Ok(())
    })
}

fn join(context: &mut Context, separator: &[u8], list: &Value) -> Result<Vec<u8>> {
    let texts = to_texts(context, list)?;
    context.check_size(separator.len().saturating_mul(texts.len()))?;
    Ok(texts.join(separator))
}

/// Sprig reads bytes as Latin-1, which garbles non-ASCII text if there is a space to remove.
fn without_spaces(text: &Str) -> Str {
    let runes = text.iter().map(|&byte| char::from(byte));
    if !runes.clone().any(char::is_whitespace) {
        return text.clone();
    }
    runes.filter(|rune| !rune.is_whitespace()).collect::<String>().into()
}

fn repeat(context: &mut Context, count: isize, text: &[u8]) -> Result<Vec<u8>> {
    let count = usize::try_from(count).map_err(|_| error!("the count {count} is negative"))?;
    context.check_size(count.saturating_mul(text.len()))?;
    Ok(text.repeat(count))
}

fn replace(context: &mut Context, old: &[u8], new: &[u8], text: &[u8]) -> Result<Vec<u8>> {
    let mut out = Vec::with_capacity(text.len());
    let mut copied = 0;
    let mut replace_at = |start: usize| {
        out.extend_from_slice(&text[copied..start]);
        out.extend_from_slice(new);
        copied = start + old.len();
        context.check_size(out.len())
    };
    if old.is_empty() {
        std::iter::once(0).chain(character_ends(text)).try_for_each(&mut replace_at)?;
    } else {
        memmem::find_iter(text, old).try_for_each(&mut replace_at)?;
    }
    out.extend_from_slice(&text[copied..]);
    Ok(out)
}

fn character_ends(text: &[u8]) -> impl Iterator<Item = usize> {
    utf8::pieces(text).scan(0, |end, (_, piece)| {
        *end += piece.len();
        Some(*end)
    })
}

/// An empty separator splits into characters.
fn split<'a>(
    context: &mut Context,
    separator: &[u8],
    max_parts: usize,
    text: &'a [u8],
) -> Result<Vec<&'a [u8]>> {
    if max_parts == 0 || (text.is_empty() && separator.is_empty()) {
        return Ok(Vec::new());
    }
    let cuts: &mut dyn Iterator<Item = usize> = if separator.is_empty() {
        &mut character_ends(text).filter(|&end| end < text.len())
    } else {
        &mut memmem::find_iter(text, separator)
    };
    let mut start = 0;
    let part_up_to = |end| &text[std::mem::replace(&mut start, end + separator.len())..end];
    collect_items(context, cuts.take(max_parts - 1).chain([text.len()]).map(part_up_to))
}

fn split_to_map(
    context: &mut Context,
    separator: &[u8],
    max_parts: isize,
    text: &[u8],
) -> Result<Map> {
    let parts = split(context, separator, at_most(max_parts), text)?.into_iter().enumerate();
    Ok(Map::from_iter(parts.map(|(index, part)| (format!("_{index}"), part)))
        .with_type(Type::STRING_MAP))
}

/// An end beyond the text is forgiven, unless the start is negative.
fn substring(start: isize, end: isize, text: &[u8]) -> Result<&[u8]> {
    let range = match usize::try_from(start) {
        Ok(start) => start..at_most(end).min(text.len()),
        Err(_) => 0..at_most(end),
    };
    text.get(range)
        .ok_or_else(|| error!("bounds {start}:{end} are out of range for {} bytes", text.len()))
}

fn trim_any_of<'a>(unwanted: &[u8], text: &'a [u8]) -> &'a [u8] {
    strings::trim_by(text, |rune| utf8::runes(unwanted).any(|listed| listed == rune))
}

/// A negative count keeps the end.
fn truncate(count: isize, text: &[u8]) -> &[u8] {
    let kept = count.unsigned_abs().min(text.len());
    if count < 0 { &text[text.len() - kept..] } else { &text[..kept] }
}
