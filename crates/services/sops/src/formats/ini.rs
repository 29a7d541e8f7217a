//! INI as Go's `ini` package writes it, which is the only kind that an encrypted file has.
//!
//! In the tree, a section's comment comes first in it, and a key's comment comes after the key.

use hydrant_diag::{Error, Result};
use hydrant_gostd::utf8;
use hydrant_yaml::Node;

use super::{Parts, flat};
use crate::tree::{Item, Leaf, Value};

/// The section of the keys above the first header.
const DEFAULT_SECTION: &str = "DEFAULT";
const LONG_QUOTE: &str = "\"\"\"";

pub(super) fn read(text: &str) -> Result<Parts> {
    let mut sections = Vec::new();
    let mut section = (DEFAULT_SECTION, Vec::new());
    let mut comment = Vec::new();
    let mut lines = text.split('\n').zip(1..);
    while let Some((line, number)) = lines.next() {
        let line = line.trim_start();
        if line.starts_with(['#', ';']) {
            comment.push(line);
        } else if !line.is_empty() {
            if let Some((name, _)) = line.strip_prefix('[').and_then(|rest| rest.rsplit_once(']')) {
                sections.push(std::mem::replace(&mut section, (name, Vec::new())));
            } else {
                let entry = read_entry(line, &mut lines.by_ref().map(|(line, _)| line));
                section
                    .1
                    .push(entry.ok_or_else(|| Error::new("expected key = value").at_line(number))?);
            }
            if let Some(marker) = comment.first().and_then(|line| line.chars().next()) {
                let joined = std::mem::take(&mut comment).join("\n");
                section.1.push(Item::comment(joined.trim_end().trim_start_matches([marker, ' '])));
            }
        }
    }
    sections.push(section);
    let mut metadata = Node::null();
    for (_, items) in sections.extract_if(.., |(name, _)| *name == "sops") {
        for (key, value) in items.iter().filter_map(Item::as_entry) {
            flat::insert(&mut metadata, key, &text_of(value));
        }
    }
    flat::finish(&mut metadata);
    let sections = sections
        .into_iter()
        .map(|(name, items)| Item::Entry { key: name.to_owned(), value: Value::Mapping(items) });
    Ok((vec![sections.collect()], metadata))
}

fn split_quote(text: &str) -> Option<(&'static str, &str)> {
    [LONG_QUOTE, "`"].into_iter().find_map(|quote| Some((quote, text.strip_prefix(quote)?)))
}

fn read_entry<'a>(line: &'a str, more_lines: &mut impl Iterator<Item = &'a str>) -> Option<Item> {
    let (key, value) = match split_quote(line) {
        Some((quote, rest)) => {
            let (key, rest) = rest.split_once(quote)?;
            (key, rest.split_once(['=', ':'])?.1)
        }
        None => line.split_once(['=', ':'])?,
    };
    let Some((quote, mut line)) = split_quote(value.trim_start()) else {
        let value = value.trim();
        let inside = |quote| {
            value.strip_prefix(quote)?.strip_suffix(quote).filter(|it: &&str| !it.contains(quote))
        };
        return Some(Item::text(key.trim(), inside('"').or_else(|| inside('\'')).unwrap_or(value)));
    };
    let mut value = String::new();
    loop {
        if let Some((last, _)) = line.rsplit_once(quote) {
            return Some(Item::text(key.trim(), &(value + last)));
        }
        value.extend([line, "\n"]);
        line = more_lines.next()?;
    }
}

fn text_of(value: &Value) -> String {
    match value {
        Value::Leaf(Leaf::Bool(value)) => value.to_string(),
        Value::Leaf(leaf) => utf8::lossy(&leaf.bytes()).into_owned(),
        _ => String::new(),
    }
}

pub(super) fn write(sections: &[Item]) -> String {
    let mut written = Vec::new();
    for (index, (name, section)) in sections.iter().filter_map(Item::as_entry).enumerate() {
        let Value::Mapping(items) = section else { continue };
        let mut text = comment_lines(items.first());
        if index > 0 || name != DEFAULT_SECTION {
            text.extend(["[", name, "]\n"]);
        }
        let entries =
            items.iter().enumerate().filter_map(|(at, item)| Some((at, item.as_entry()?)));
        let entries =
            Vec::from_iter(entries.map(|(at, (key, value))| (at, quoted_key(key), value)));
        let width = entries.iter().map(|(_, key, _)| key.len()).max().unwrap_or(0);
        for (at, key, value) in entries {
            let (comment, padding) =
                (comment_lines(items.get(at + 1)), " ".repeat(width - key.len()));
            text.extend([&comment, &key, &padding, " = ", &quoted_value(text_of(value)), "\n"]);
        }
        written.extend((!text.is_empty()).then_some(text));
    }
    written.join("\n")
}

fn comment_lines(item: Option<&Item>) -> String {
    let Some(Item::Comment { text, .. }) = item else { return String::new() };
    let marked = |line: &str| match line.split_at_checked(1) {
        Some((marker @ ("#" | ";"), rest)) => format!("{marker} {}\n", rest.trim()),
        _ => format!("; {}\n", line.trim()),
    };
    text.lines().map(marked).collect()
}

fn quoted_key(key: &str) -> String {
    match key {
        _ if key.contains(['"', '=', ':']) => format!("`{key}`"),
        _ if key.contains('`') => format!("{LONG_QUOTE}{key}{LONG_QUOTE}"),
        _ => key.to_owned(),
    }
}

fn quoted_value(value: String) -> String {
    match value {
        _ if value.contains(['\n', '`']) => format!("{LONG_QUOTE}{value}{LONG_QUOTE}"),
        _ if value.contains(['#', ';']) => format!("`{value}`"),
        _ if value.trim() != value => format!("\"{value}\""),
        _ => value,
    }
}
