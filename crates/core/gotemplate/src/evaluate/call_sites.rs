//! Names each call in a file by what it is for, so that the name outlasts edits around it.
//!
//! Stable random values are derived from these names, so they are a stored format.

use foldhash::HashMap;
use memchr::memmem;

use crate::Str;
use crate::syntax::tree::{Kind, Statement, Tree};

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct CallSite {
    /// The variable that the action sets, or else the key that is before it on its line.
    pub(super) label: Str,
    pub(super) function: &'static str,
    /// The first argument if it is a string literal, such as the name of an included template.
    pub(super) literal: Str,
    /// How many calls before this one in the same `define` have the same three names.
    pub(super) ordinal: u64,
}

/// The sites of a file's calls, by their offsets.
pub(super) fn call_sites(tree: &Tree) -> HashMap<usize, CallSite> {
    let text = |kind: &Kind| match *kind {
        Kind::String(literal) => tree.string(literal),
        _ => Str::default(),
    };
    let functions = tree.expressions.iter().filter_map(|expression| {
        let Kind::Call { function, arguments } = expression.kind else { return None };
        let literal = tree.expressions[arguments].first().map(|first| text(&first.kind));
        Some((expression.span.range().start, function.name, literal.unwrap_or_default()))
    });
    // A chart keeps its values when it changes `template` for `include`.
    let templates = tree.statements.iter().filter_map(|statement| {
        let Statement::Template { name, .. } = *statement else { return None };
        let name = &tree.expressions[name];
        Some((name.span.range().start, "include", text(&name.kind)))
    });
    let mut calls: Vec<_> = functions.chain(templates).collect();
    calls.sort_by_key(|(at, ..)| *at);

    let actions = actions(&tree.source);
    let mut counts: HashMap<_, u64> = HashMap::default();
    let site = |(at, function, literal)| {
        let earlier = &actions[..actions.partition_point(|(opening, _)| *opening < at)];
        let (opening, key) = earlier.last().cloned().unwrap_or_default();
        let label = variable(&tree.source[opening..at]).unwrap_or(key);
        let site = CallSite { label, function, literal, ordinal: 0 };
        let count = counts.entry((definition_at(tree, at), site.clone())).or_default();
        *count += 1;
        (at, CallSite { ordinal: *count - 1, ..site })
    };
    calls.into_iter().map(site).collect()
}

fn definition_at(tree: &Tree, at: usize) -> Option<usize> {
    let index = tree.definition_spans.partition_point(|span| span.range().end <= at);
    tree.definition_spans.get(index)?.range().contains(&at).then_some(index)
}

/// `action` is the start of one, as in `{{- with $password := `.
fn variable(action: &[u8]) -> Option<Str> {
    let end = action.iter().position(|byte| b"=\"`(|".contains(byte))?;
    let start = action[..end].iter().rposition(|&byte| byte == b'$')?;
    (action[end] == b'=').then(|| name(&action[start..end]))
}

/// Where each action starts, and the nearest name before it on its line, as in `- password: "`.
fn actions(source: &[u8]) -> Vec<(usize, Str)> {
    let (mut key, mut previous) = (Str::default(), 0);
    let action = |opening| {
        let between = &source[std::mem::replace(&mut previous, opening)..opening];
        let start = between.iter().rposition(|byte| b"\n}".contains(byte));
        let own = name(&between[start.unwrap_or_default()..]);
        if !own.is_empty() || between.contains(&b'\n') {
            key = own;
        }
        (opening, key.clone())
    };
    memmem::find_iter(source, b"{{").map(action).collect()
}

/// Indentation, quotes and punctuation do not count.
fn name(text: &[u8]) -> Str {
    let kept = text.iter().copied().filter(|&byte| byte.is_ascii_alphanumeric() || byte == b'$');
    kept.collect::<Vec<_>>().into()
}
