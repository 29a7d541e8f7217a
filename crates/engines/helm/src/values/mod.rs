//! A release's values: what the user gives, and how the charts' defaults join it.

mod coalesce;
mod instance;
mod set;
mod tables;

use std::borrow::Cow;
use std::fmt::Display;

use hydrant_diag::{Limits, Result, ResultExt, error};
use hydrant_gotemplate::{Map, Numbers, Value};
use hydrant_host::{Host, Path, Remote, has_sops_metadata};
use hydrant_yaml::{Dialect, Node};
pub(crate) use instance::Instance;
pub(crate) use set::parse_json;
pub use set::{SetKind, Setting};
use tables::overlay;
pub(crate) use tables::{leaf, table};

use crate::chart::wrong_type;
use crate::{HelmVersion, Release};

/// The prefix by which the helm-secrets plugin names an encrypted file.
pub const SECRETS_SCHEME: &str = "secrets://";
const INLINE: &str = "inline values";

/// One argument of `--values`. A file that SOPS encrypted is decrypted.
#[derive(Debug, Clone)]
pub enum ValuesSource {
    File(Path),
    /// What stands for a file's content, such as its rendered or decrypted text.
    Content(Path, bytes::Bytes),
    Url(String),
    /// YAML.
    Text(String),
    /// Read in [`Dialect::V2`].
    Node(Node),
}

/// The user's values, before any default.
pub(crate) fn given(host: &dyn Host, release: &Release, helm: HelmVersion) -> Result<Map> {
    let values = Map::new();
    let read_file = |path: &Path| {
        merge_documents(&read_documents(host, &host.read(path)?, path, helm)?).in_file(path)
    };
    for source in &release.values {
        let more = match source {
            ValuesSource::File(path) => read_file(path)?,
            ValuesSource::Content(path, text) => {
                merge_documents(&read_documents(host, text, path, helm)?).in_file(path)?
            }
            ValuesSource::Url(url) => read_file(&host.fetch(&Remote::File { url: url.clone() })?)?,
            ValuesSource::Text(text) => parse_plain(host, text.as_bytes(), &INLINE, helm)
                .and_then(|documents| merge_documents(&documents))
                .in_file(INLINE)?,
            ValuesSource::Node(node) => merge_documents(std::slice::from_ref(node))?,
        };
        overlay(&values, &more);
    }
    let mut settings: Vec<_> = release.settings.iter().collect();
    settings.sort_by_key(|setting| setting.kind);
    for setting in settings {
        apply(host, &values, setting, &release.folder, helm).context(setting.kind.flag())?;
    }
    Ok(values)
}

fn apply(
    host: &dyn Host,
    values: &Map,
    setting: &Setting,
    folder: &Path,
    helm: HelmVersion,
) -> Result<()> {
    let is_object = setting.kind == SetKind::Json && setting.text.trim_start().starts_with('{');
    if is_object && helm.sets_whole_json_objects() {
        if let Value::Map(object) = parse_json(setting.text.as_bytes(), host.limits())? {
            overlay(values, &object);
        }
        return Ok(());
    }
    let read_file = |name: &str| {
        let content = match name.strip_prefix(SECRETS_SCHEME) {
            Some(name) => {
                let path = folder.join(name)?;
                host.decrypt(&path, &host.read(&path)?)?
            }
            None if name.starts_with("https://") || name.starts_with("http://") => {
                host.read(&host.fetch(&Remote::File { url: name.to_owned() })?)?
            }
            None => host.read(&folder.join(name)?)?,
        };
        Ok(Value::from(&content[..]))
    };
    set::apply(values, setting, &read_file, host.limits())
}

/// The documents of the values file at `path`, decrypted if need be.
pub(crate) fn read_documents(
    host: &dyn Host,
    text: &[u8],
    path: &Path,
    helm: HelmVersion,
) -> Result<Vec<Node>> {
    let documents = parse(host, text, path, helm).in_file(path)?;
    if !documents.iter().any(has_sops_metadata) {
        return Ok(documents);
    }
    parse_plain(host, &host.decrypt(path, text)?, path, helm).in_file(path)
}

fn parse_plain(
    host: &dyn Host,
    text: &[u8],
    file: &dyn Display,
    helm: HelmVersion,
) -> Result<Vec<Node>> {
    let documents = parse(host, text, file, helm)?;
    if documents.iter().any(has_sops_metadata) {
        return Err(error!("these values are encrypted by SOPS, which only a values file may be"));
    }
    Ok(documents)
}

fn parse(host: &dyn Host, text: &[u8], file: &dyn Display, helm: HelmVersion) -> Result<Vec<Node>> {
    let limits = host.limits();
    let documents = if helm.merges_all_documents_of_values() {
        let mut text = Cow::Borrowed(text);
        if !text.ends_with(b"\n") {
            text = Cow::Owned([hydrant_yaml::decode_text(&text)?.as_bytes(), b"\n"].concat());
        }
        hydrant_yaml::parse_all(&text, Dialect::V2, limits).or_else(|error| {
            let Some(documents) = parse_starts(&text, limits) else { return Err(error) };
            let warning = error!("Helm ignores the rest of this document")
                .with_hint("indent its first key like the others");
            host.warn(warning.at_line(error.line().unwrap_or(1)).in_file(file));
            Ok(documents)
        })?
    } else {
        vec![hydrant_yaml::parse_first(text, Dialect::V2, limits)?]
    };
    documents.iter().try_for_each(check_document)?;
    Ok(documents)
}

/// Helm cuts the text at each `---`, and reads each piece only to the end of its first value.
fn parse_starts(text: &[u8], limits: &Limits) -> Option<Vec<Node>> {
    let text = hydrant_yaml::decode_text(text).ok()?;
    let mut cuts: Vec<_> = text.match_indices("\n---").map(|(at, _)| at + 1).collect();
    cuts.push(text.len());
    let mut start = 0;
    let parse_piece = |end| {
        let piece = &text[std::mem::replace(&mut start, end)..end];
        hydrant_yaml::parse_first(piece, Dialect::V2, limits).ok()
    };
    cuts.into_iter().map(parse_piece).collect()
}

fn check_document(document: &Node) -> Result<()> {
    if document.is_mapping() || document.is_null() {
        return Ok(());
    }
    Err(wrong_type(document, "values", "a mapping"))
}

/// A new map, which shares nothing with any other.
pub(crate) fn merge_documents(documents: &[Node]) -> Result<Map> {
    let mut merged: Option<Map> = None;
    for document in documents {
        check_document(document)?;
        if let Value::Map(map) = Value::from_node(document, Dialect::V2, Numbers::Float)? {
            match &merged {
                Some(merged) => overlay(merged, &map),
                None => merged = Some(map),
            }
        }
    }
    Ok(merged.unwrap_or_default())
}

/// What `value` is, for a message that must not quote it.
fn describe(value: &Value) -> &'static str {
    match value {
        Value::Nil => "null",
        Value::Bool(_) => "a boolean",
        Value::String(_) => "a string",
        Value::List(_) => "a list",
        Value::Map(_) => "a map",
        _ => "a number",
    }
}
