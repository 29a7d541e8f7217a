//! Indenting, wrapping and abbreviating. Widths count bytes.

use hydrant_diag::{Result, error};
use memchr::{memchr, memchr_iter, memrchr};

use crate::{Context, Function, functions};

pub(super) static FUNCTIONS: &[Function] = functions! {
    "abbrev" => |width: isize, text: &[u8]| abbreviate(0, width, text),
    "abbrevboth" => abbreviate,
    "indent" => |context: &mut Context, width: isize, text: &[u8]| indent(context, b"", width, text),
    "nindent" => |context: &mut Context, width: isize, text: &[u8]| indent(context, b"\n", width, text),
    "wrap" => |context: &mut Context, width: isize, text: &[u8]| {
        wrap(context, width, b"\n", LongWords::Keep, text)
    },
    "wrapWith" => |context: &mut Context, width: isize, newline: &[u8], text: &[u8]| {
        wrap(context, width, if newline.is_empty() { b"\n" } else { newline }, LongWords::Cut, text)
    },
};

const ELLIPSIS: &[u8] = b"...";

/// Empty lines are indented too.
fn indent(context: &Context, opening: &[u8], width: isize, text: &[u8]) -> Result<Vec<u8>> {
    let width = usize::try_from(width).map_err(|_| error!("the indent {width} is negative"))?;
    let lines = memchr_iter(b'\n', text).count() + 1;
    let size = lines.saturating_mul(width).saturating_add(opening.len() + text.len());
    context.check_size(size)?;
    let mut out = Vec::with_capacity(size);
    out.extend_from_slice(opening);
    let mut start = 0;
    for end in memchr_iter(b'\n', text).map(|newline| newline + 1).chain([text.len()]) {
        out.resize(out.len() + width, b' ');
        out.extend_from_slice(&text[start..end]);
        start = end;
    }
    Ok(out)
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum LongWords {
    Keep,
    Cut,
}

/// Only spaces are places to break, and a newline in the text does not start a new count.
fn wrap(
    context: &Context,
    width: isize,
    newline: &[u8],
    long_words: LongWords,
    mut rest: &[u8],
) -> Result<Vec<u8>> {
    let width = width.max(1).unsigned_abs();
    let mut out = Vec::with_capacity(rest.len());
    while rest.len() > width {
        if let [b' ', after @ ..] = rest {
            rest = after;
            continue;
        }
        let space = match long_words {
            LongWords::Keep => memrchr(b' ', &rest[..=width]).or_else(|| memchr(b' ', rest)),
            LongWords::Cut => memrchr(b' ', &rest[..=width]),
        };
        let (line, after) = match space {
            Some(space) => (&rest[..space], &rest[space + 1..]),
            None if long_words == LongWords::Cut => rest.split_at(width),
            None => break,
        };
        out.extend_from_slice(line);
        out.extend_from_slice(newline);
        context.check_size(out.len())?;
        rest = after;
    }
    out.extend_from_slice(rest);
    Ok(out)
}

/// Keeps `width` bytes around `offset`, ellipses included. Too small a width keeps all.
fn abbreviate(offset: isize, width: isize, text: &[u8]) -> Vec<u8> {
    let least_width = if offset > 0 { 7 } else { 4 };
    if width < least_width || text.len() <= width.unsigned_abs() {
        return text.to_vec();
    }
    let kept = width.unsigned_abs() - ELLIPSIS.len();
    let last_start = text.len() - kept;
    match offset.max(0).unsigned_abs().min(last_start) {
        ..=4 => [&text[..kept], ELLIPSIS].concat(),
        start if start == last_start => [ELLIPSIS, &text[start..]].concat(),
        start => [ELLIPSIS, &text[start..start + kept - ELLIPSIS.len()], ELLIPSIS].concat(),
    }
}
