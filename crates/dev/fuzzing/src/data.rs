//! YAML and JSON: whatever is read is written so that it reads back the same.

use hydrant_diag::{Error, Result};
use hydrant_gostd::utf8;
use hydrant_yaml::{
    Dialect, Duplicates, Layout, Node, Reader, SchemaForm, Style, emit, marshal, parse_first,
    parse_json, parse_json_stream, to_go_json, to_json, to_pretty_json, to_yaml,
};

use crate::limits;

pub fn yaml(input: &[u8]) {
    for dialect in [Dialect::V2, Dialect::V3] {
        let reader = Reader::new(dialect, &limits());
        let (plain, commented) = (reader.all(input), reader.with_comments().all(input));
        assert_eq!(plain.as_ref().err(), commented.as_ref().err(), "comments change the error");
        for (plain, commented) in plain.iter().flatten().zip(commented.iter().flatten()) {
            assert_eq!(meaning(plain, dialect), meaning(commented, dialect));
            reads_back(commented, dialect);
        }
    }
    let as_written = Reader::new(Dialect::V3, &limits()).with_duplicates(Duplicates::Keep);
    for document in as_written.without_merging().documents(input).unwrap_or_default() {
        document.emit(Layout::Kyaml);
    }
}

fn meaning(node: &Node, dialect: Dialect) -> Option<String> {
    to_go_json(node, dialect).ok()
}

/// As in Go, `-0` loses its sign when it is read, and the escape that stands for a byte which is
/// not UTF-8 becomes a character.
fn meaning_once_read(node: &Node, dialect: Dialect) -> Option<String> {
    let read = parse_json(meaning(node, dialect)?, &Default::default()).unwrap();
    meaning(&read, Dialect::V2)
}

/// Hydrant prints objects with `to_yaml`, and functions exchange them with `emit`.
pub(crate) fn reads_back(node: &Node, dialect: Dialect) {
    let Some(expected) = meaning_once_read(node, dialect) else { return };
    let check = |writer: &str, text: String, dialect| {
        let again = parse_first(&text, dialect, &Default::default());
        let again = again.map(|node| meaning_once_read(&node, dialect));
        assert_eq!(again, Ok(Some(expected.clone())), "{writer} wrote {text:?}");
    };
    check("to_yaml", to_yaml(node, dialect), Dialect::V2);
    if !is_changed_by_go_yaml(node) {
        check("emit", emit(node, Layout::Kyaml), dialect);
    }
    // Go's encoders, which these follow, lose some values. They must only not panic.
    for layout in [Layout::Sigs, Layout::V2, Layout::V3 { indent: 2 }] {
        _ = marshal(node, dialect, layout);
    }
}

/// Like go-yaml, `emit` may add a line break to folded text or lose one, and it quotes a null that
/// has no text in flow style or as a key.
fn is_changed_by_go_yaml(node: &Node) -> bool {
    let mut children = node.pairs().flat_map(|(key, value)| [key, value]).chain(node.items());
    let is_blank = |node: &Node| node.is_null() && node.text() == Some("");
    node.style() == Style::Folded || is_blank(node) || children.any(is_changed_by_go_yaml)
}

/// The lines of a CRD's schema, which get its indentation except after a NUL for a line break.
/// Read without a tree, it gives the same objects or the same error.
pub fn crd_schema(input: &[u8]) {
    const HEAD: &str = "spec:\n versions:\n - schema:\n    openAPIV3Schema:";
    let lines = format!("\n{}", utf8::lossy(input)).replace('\n', "\n     ");
    let source = HEAD.to_owned() + &lines.replace('\0', "\n");
    let reader = Reader::new(Dialect::V2, &limits());
    let printed = |form, print: fn(&Node) -> Result<String>| -> Result<_> {
        let documents = reader.with_schemas(form).all(&source)?;
        let lines = |root: &Node| Vec::from_iter(root.pairs().map(|(key, _)| key.line()));
        Ok(Vec::from_iter(documents.iter().map(|root| (print(root), lines(root)))))
    };
    let same = |form, print| assert_eq!(printed(form, print), printed(SchemaForm::Tree, print));
    same(SchemaForm::Json, |root| to_json(root, Dialect::V2));
    same(SchemaForm::Yaml, |root| through_yaml(root, Dialect::V2));
    same(SchemaForm::Yaml, |root| through_yaml(root, Dialect::V3));
}

/// What a reader of `dialect` makes of the printed `node`.
fn through_yaml(node: &Node, dialect: Dialect) -> Result<String> {
    let read = parse_first(to_yaml(node, Dialect::V2), dialect, &Default::default());
    to_go_json(&read.map_err(|error| Error::new(error.message()))?, dialect)
        .map_err(|error| Error::new(error.message()))
}

pub fn json(input: &[u8]) {
    let ours = parse_json(input, &limits());
    let stream = parse_json_stream(input, &limits());
    let theirs = serde_json::from_slice::<serde_json::Value>(input);
    let node = match ours {
        Ok(node) => node,
        Err(error) => {
            let is_limit = error.kind() == hydrant_diag::ErrorKind::Limit;
            return assert!(theirs.is_err() || is_limit, "valid JSON is refused: {error}");
        }
    };
    assert_eq!(stream.map(|values| values.len()), Ok(1));
    // Only Go takes a lone surrogate, and only Hydrant a byte order mark.
    if input.is_ascii() {
        serde_json::from_slice::<serde::de::IgnoredAny>(input).unwrap();
    }
    let Some(expected) = meaning_once_read(&node, Dialect::V2) else { return };
    for write in [to_json, to_pretty_json, to_go_json] {
        let text = write(&node, Dialect::V2).unwrap();
        let written: serde_json::Value = serde_json::from_str(&text).unwrap();
        assert!(theirs.iter().all(|theirs| is_same(theirs, &written)), "{text}");
        let again = parse_json(&text, &limits()).unwrap();
        assert_eq!(meaning(&again, Dialect::V2).as_ref(), Some(&expected));
    }
    reads_back(&node, Dialect::V2);
}

/// serde_json tells `1.0` from `1`, and may read a float's last digits wrongly.
fn is_same(left: &serde_json::Value, right: &serde_json::Value) -> bool {
    use serde_json::Value::{Array, Number, Object};

    match (left, right) {
        (Number(left), Number(right)) => {
            let (left, right) = (left.as_f64().unwrap(), right.as_f64().unwrap());
            (left - right).abs() <= left.abs() * 1e-14 + 1e-300
        }
        (Array(left), Array(right)) => {
            left.len() == right.len() && left.iter().zip(right).all(|(a, b)| is_same(a, b))
        }
        (Object(left), Object(right)) => {
            let is_in_right = |(key, a)| right.get::<String>(key).is_some_and(|b| is_same(a, b));
            left.len() == right.len() && left.iter().all(is_in_right)
        }
        _ => left == right,
    }
}
