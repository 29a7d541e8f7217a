//! `.Files`.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use bytes::Bytes;
use hydrant_diag::{Result, error};
use hydrant_gostd::glob::Glob;
use hydrant_gostd::path::base;
use hydrant_gotemplate::{Context, Element, List, Map, Receiver, Str, Type, Value, functions};

use crate::functions::encoding::to_yaml;

type Files<'a> = Receiver<&'a Map>;

static FILES: Type = Type {
    name: "engine.files",
    element: Element::Bytes,
    methods: functions! {
        "Get" => get,
        "GetBytes" => get_bytes,
        "Glob" => glob,
        "Lines" => lines,
        "AsConfig" => as_config,
        "AsSecrets" => as_secrets,
    },
};

pub(super) fn files<'a>(files: impl Iterator<Item = (&'a str, &'a Bytes)>) -> Map {
    let entries = files.map(|(name, content)| (name, Value::Bytes(content.clone().into())));
    entries.collect::<Map>().with_type(&FILES)
}

fn content(file: &Value) -> &[u8] {
    if let Value::Bytes(bytes) = file { bytes } else { &[] }
}

fn get_bytes(Receiver(files): Files<'_>, name: &Str) -> Value {
    files.lookup(name).unwrap_or_else(|| Value::Bytes(Bytes::new().into()))
}

fn get(files: Files<'_>, name: &Str) -> Str {
    Str::new(content(&get_bytes(files, name)))
}

/// A pattern that cannot be read matches every file.
fn glob(Receiver(files): Files<'_>, pattern: &str) -> Map {
    let glob = Glob::new(pattern, &['/']).ok();
    let matches = |name: &Str| glob.as_ref().is_none_or(|glob| glob.is_match(&name.to_str_lossy()));
    files.entries().into_iter().filter(|(name, _)| matches(name)).collect::<Map>().with_type(&FILES)
}

fn lines(Receiver(files): Files<'_>, name: &Str) -> Result<List> {
    let Some(file) = files.lookup(name) else { return Ok(List::of_strings([""; 0])) };
    match content(&file) {
        [] => Err(error!("{name} is empty, and Helm cannot take the lines of an empty file")),
        [text @ .., b'\n'] | text => Ok(List::of_strings(text.split(|byte| *byte == b'\n'))),
    }
}

fn as_config(context: &mut Context<'_>, files: Files<'_>) -> Result<Str> {
    to_yaml(context, &by_base_name(files, |content| content.into()))
}

fn as_secrets(context: &mut Context<'_>, files: Files<'_>) -> Result<Str> {
    to_yaml(context, &by_base_name(files, |content| STANDARD.encode(content).into()))
}

fn by_base_name(Receiver(files): Files<'_>, encode: fn(&[u8]) -> Value) -> Value {
    let entry = |(name, file): (Str, Value)| {
        (Str::from(base(&name.to_str_lossy())), encode(content(&file)))
    };
    files.entries().into_iter().map(entry).collect::<Map>().into()
}
