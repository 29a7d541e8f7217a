//! The variables that the host lets a render see. Helm withdraws both functions.

use hydrant_diag::Result;

use crate::{Context, Function, functions};

pub(super) const FUNCTIONS: &[Function] = functions! {
    "env" => |context: &mut Context, name: &str| variable(context, name),
    "expandenv" => expand,
};

fn variable(context: &Context, name: &str) -> String {
    context.host().variable(name).unwrap_or_default()
}

/// Go's `os.ExpandEnv`. There is no escape: `$$` is the variable `$`.
fn expand(context: &mut Context, mut rest: &str) -> Result<String> {
    let mut out = String::with_capacity(rest.len());
    while let Some((before, after)) = rest.split_once('$') {
        out += before;
        let (name, remainder) = split_name(after);
        if !name.is_empty() {
            out += &variable(context, name);
        } else if remainder.len() == after.len() {
            out.push('$');
        }
        context.check_size(out.len())?;
        rest = remainder;
    }
    Ok(out + rest)
}

/// An empty or unclosed brace is dropped.
fn split_name(text: &str) -> (&str, &str) {
    if let Some(braced) = text.strip_prefix('{') {
        return braced.split_once('}').unwrap_or(("", braced));
    }
    if text.starts_with(|first: char| first.is_ascii_digit() || "*#$@!?-".contains(first)) {
        return text.split_at(1);
    }
    text.split_at(
        text.find(|rune: char| !rune.is_ascii_alphanumeric() && rune != '_').unwrap_or(text.len()),
    )
}
