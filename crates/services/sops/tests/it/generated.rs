use hydrant_yaml::{Dialect, Node, to_json, to_yaml};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;

use crate::Sops;

fn text() -> impl Strategy<Value = String> {
    const PIECES: &[&str] =
        &["word", " ", "\n", ": ", "#", "'", "\"", "\\", "é", "😀", "<", "1", ".", "no"];
    // Text that starts with white space is where SOPS's own output is broken.
    vec(select(PIECES), 0..6).prop_map(|pieces| pieces.concat().trim_start().to_owned())
}

fn mapping_of(value: impl Strategy<Value = Node>, most: usize) -> impl Strategy<Value = Node> {
    let key =
        (0..1_000, select(&["", "", "", "_unencrypted", ": é"][..]), prop::bool::weighted(0.2));
    let key = key.prop_map(|(number, suffix, has_comment)| {
        let mut key = Node::string(format!("key{number}{suffix}"));
        if has_comment {
            key.comments_mut().head = format!("# about {number}");
        }
        key
    });
    vec((key, value), most / 4..most).prop_map(Node::mapping)
}

fn documents() -> impl Strategy<Value = Node> {
    let leaf = prop_oneof![
        4 => text().prop_map(Node::string),
        1 => any::<i64>().prop_map(Node::int),
        1 => (-9..19).prop_map(|exponent| Node::float(-1.25 * 10_f64.powi(exponent))),
        1 => select(vec![Node::null(), Node::bool(true), Node::bool(false)]),
    ];
    let value = leaf.prop_recursive(3, 12, 3, |inner| {
        prop_oneof![vec(inner.clone(), 0..4).prop_map(Node::sequence), mapping_of(inner, 4)]
    });
    mapping_of(value, 60)
}

#[test]
fn generated_documents() {
    let Some(sops) = Sops::find() else { return };
    let mut runner = TestRunner::deterministic();
    for rule in ["", "encrypted_regex: '[0-4]$'", "mac_only_encrypted: true"].repeat(3) {
        let document = documents().new_tree(&mut runner).unwrap().current();
        sops.check("a.yaml", to_yaml(&document, Dialect::V3), rule);
        sops.check("a.json", to_json(&document, Dialect::V3).unwrap(), rule);
    }
}
