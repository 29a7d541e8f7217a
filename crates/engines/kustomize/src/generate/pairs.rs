//! The keys and values of a generated ConfigMap or Secret.

use std::collections::BTreeMap;

use hydrant_diag::{Error, Result, ResultExt, bail};
use hydrant_gostd::path;

use super::{DataGenerator, DataKind};
use crate::folder::Folder;

pub(super) type Pairs = BTreeMap<String, Vec<u8>>;

pub(super) fn collect(
    generator: &DataGenerator,
    kind: DataKind,
    folder: &Folder<'_>,
) -> Result<Pairs> {
    let mut pairs = Pairs::new();
    let mut add = |key: &str, value: &[u8]| match pairs.insert(key.to_owned(), value.to_vec()) {
        Some(_) => bail!("the key {key} is given twice"),
        None => Ok(()),
    };
    for entry in &generator.envs {
        let file = folder.read(entry)?;
        let text = hydrant_yaml::decode_text(&file.content).in_file(&file.path)?;
        env_pairs(&text).try_for_each(|(key, value)| add(key, value.as_bytes()))?;
    }
    for (index, literal) in generator.literals.iter().enumerate() {
        match literal.split_once('=') {
            Some((key, value)) if !key.is_empty() => add(key, unquoted(value).as_bytes())?,
            _ => return Err(malformed_literal(literal, index, kind)),
        }
    }
    for entry in &generator.files {
        let (key, entry) = key_and_file(entry)?;
        add(key, &folder.read(entry)?.content)?;
    }
    Ok(pairs)
}

/// A Secret's literal is named by its position, since it may be a password without its key.
fn malformed_literal(literal: &str, index: usize, kind: DataKind) -> Error {
    Error::new(match kind {
        DataKind::Secret => format!("literal {} must have the form key=value", index + 1),
        DataKind::ConfigMap => format!("the literal {literal:?} must have the form key=value"),
    })
}

/// Values keep their quotes and trailing spaces, and a key alone has an empty value.
pub(super) fn env_pairs(text: &str) -> impl Iterator<Item = (&str, &str)> {
    text.split('\n')
        .map(|line| line.strip_suffix('\r').unwrap_or(line).trim_start())
        .filter(|line| !line.starts_with('#'))
        .map(|line| line.split_once('=').unwrap_or((line, "")))
        .filter(|(key, _)| !key.is_empty())
}

fn unquoted(value: &str) -> &str {
    let between = |quote| value.strip_prefix(quote)?.strip_suffix(quote);
    between('"').or_else(|| between('\'')).unwrap_or(value)
}

pub(super) fn key_and_file(entry: &str) -> Result<(&str, &str)> {
    match entry.split_once('=') {
        None => Ok((path::base(entry), entry)),
        Some((key, file)) if !key.is_empty() && !file.is_empty() && !file.contains('=') => {
            Ok((key, file))
        }
        Some(_) => bail!("the file {entry:?} must have the form path or key=path"),
    }
}
