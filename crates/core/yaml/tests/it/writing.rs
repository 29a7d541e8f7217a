//! The text that is written. The expected text is go-yaml's.

use hydrant_diag::Limits;
use hydrant_yaml::{Dialect, Emitter, Layout, Node, Reader, emit, marshal, parse_first, to_yaml};

#[track_caller]
fn check(layout: Layout, source: &str, expected: &str) {
    let dialect = if matches!(layout, Layout::V3 { .. }) { Dialect::V3 } else { Dialect::V2 };
    let reader = Reader::new(dialect, &Limits::default());
    let written = match layout {
        Layout::Kyaml => {
            let reader = Reader::new(Dialect::V3, &Limits::default()).with_comments();
            reader.without_merging().documents(source).unwrap()[0].emit(layout)
        }
        _ => marshal(&reader.first(source).unwrap(), dialect, layout).unwrap(),
    };
    assert_eq!(written, expected);
}

#[test]
fn natural_order() {
    check(
        Layout::Sigs,
        "{a10: 1, a9: 2, a_: 3, B: 4, a09: 5}",
        "B: 4\na_: 3\na9: 2\na09: 5\na10: 1\n",
    );
    check(Layout::Sigs, "{1a: 1, 1_: 2}", "\"1\": 2\n1a: 1\n");
    check(
        Layout::V3 { indent: 2 },
        "{1a: 1, 1-: 2, 10: 3, true: 4}",
        "true: 4\n10: 3\n1a: 1\n1-: 2\n",
    );
}

#[test]
fn quoting() {
    check(
        Layout::Sigs,
        r#"["8080:22", "80:80", "y", "", "2001-1-2", "1e3"]"#,
        "- \"8080:22\"\n- 80:80\n- \"y\"\n- \"\"\n- \"2001-1-2\"\n- \"1e3\"\n",
    );
    check(
        Layout::Sigs,
        r#"["a: b", "a #b", "- a", "-a", " a", "---", "'"]"#,
        "- 'a: b'\n- 'a #b'\n- '- a'\n- -a\n- ' a'\n- '---'\n- ''''\n",
    );
    check(
        Layout::Sigs,
        "[\"\\U0001F600\", \"é\\t\", \"\\uFEFFa\"]",
        "- \"\\U0001F600\"\n- \"é\\t\"\n- \"\\uFEFF\\x61\"\n",
    );
    check(
        Layout::Sigs,
        r#"["a\nb", " a\n\n", "a \nb"]"#,
        "- |-\n  a\n  b\n- |2+\n   a\n\n- \"a \\nb\"\n",
    );
    check(Layout::V3 { indent: 2 }, r#"["a\tb\n"]"#, "- |\n  a\tb\n");
}

#[test]
fn numbers() {
    check(
        Layout::Sigs,
        "[1e6, 1234567.5, 1e21, 1e-7]",
        "- 1000000\n- 1.2345675e+06\n- 1e+21\n- 1e-07\n",
    );
    check(Layout::V2, "[1e6, 1.0, .inf]", "- 1e+06\n- 1\n- .inf\n");
}

#[test]
fn indentation() {
    check(Layout::Sigs, "{a: [{b: [[c]]}, [], {}]}", "a:\n- b:\n  - - c\n- []\n- {}\n");
    check(Layout::Sigs, r#"{"a\nb": [c]}"#, "? |-\n  a\n  b\n: - c\n");
    check(Layout::V3 { indent: 2 }, "{a: [{b: [[c]]}]}", "a:\n  - b:\n      - - c\n");
    check(Layout::V3 { indent: 4 }, "{a: [{b: [[c]]}]}", "a:\n    - b:\n        - - c\n");
}

#[test]
fn styles_and_tags_are_kept() {
    check(
        Layout::Kyaml,
        "b: 'x'\na:   [1, {c: \"d\"}]\ne: !t yes",
        "b: 'x'\na: [1, {c: \"d\"}]\ne: !t yes\n",
    );
    check(Layout::Kyaml, "a: >\n b\n c\n\n d", "a: >-\n  b c\n\n  d\n");
    check(Layout::Kyaml, "<<: {a: 1}", "!!merge <<: {a: 1}\n");
}

#[test]
fn comments_are_kept() {
    check(
        Layout::Kyaml,
        "# file\n\n# head\na: 1 # line\n# foot\n\nb: 2\n\n# end",
        "# file\n\n# head\na: 1 # line\n# foot\n\nb: 2\n\n# end\n",
    );
    check(
        Layout::Kyaml,
        "a: # key\n  # item\n  - b: 1\n    # foot\n  - c # line\n# next\nd: [e] # flow",
        "a: # key\n# item\n- b: 1\n  # foot\n- c # line\n# next\nd: [e] # flow\n",
    );
    check(
        Layout::Kyaml,
        "a:\n  b:\n    c: | # block\n      text\n  # of b\nd: 1",
        "a:\n  b:\n    c: | # block\n      text\n    # of b\nd: 1\n",
    );
    check(
        Layout::Kyaml,
        "a: [\n  # head\n  b, # line\n  c]",
        "a: [\n  # head\n  b, # line\n  c]\n",
    );
}

#[test]
fn a_next_line_character_folds_on_the_way_through_json() {
    check(Layout::Sigs, r#"["a \N b", "c\N \Nd"]"#, "- a b\n- |-\n  c\n  d\n");
    check(Layout::V2, r#""a\Nb""#, "\"a\\Nb\"\n");
}

#[test]
fn only_v2_folds() {
    let words = ["word"; 20].join(" ");
    let (first, second) = words.split_at(79);
    check(Layout::Sigs, &format!("a: {words}"), &format!("a: {first}\n {second}\n"));
    check(Layout::V3 { indent: 2 }, &format!("a: {words}"), &format!("a: {words}\n"));
}

#[test]
fn setters_find_their_comments() {
    let reader = Reader::new(Dialect::V3, &Limits::default()).with_comments();
    let root =
        reader.first("list: # on the key\n- a # on the item\nflow: [] # on the value").unwrap();
    let (key, list) = root.as_mapping().unwrap().get_pair("list").unwrap();
    assert_eq!(key.comments().line, "# on the key");
    assert_eq!(list.items()[0].comments().line, "# on the item");
    assert_eq!(root.get("flow").unwrap().comments().line, "# on the value");
}

#[test]
fn bytes_that_are_not_text() {
    for (layout, expected) in [(Layout::Sigs, "a\u{FFFD}\n"), (Layout::V2, "!!binary Yf8=\n")] {
        let mut emitter = Emitter::new(layout);
        emitter.bytes(b"a\xFF");
        assert_eq!(emitter.finish(), expected);
    }
}

#[test]
fn strings_stay_strings() {
    let node = Node::sequence(["yes", "1", "<<", "a"].map(Node::string));
    assert_eq!(emit(&node, Layout::Kyaml), "- \"yes\"\n- \"1\"\n- \"<<\"\n- a\n");
}

#[test]
fn portable_text_settles_what_dialects_disagree_on() {
    let node =
        parse_first("on: [yes, 2001-12-14, {a: }]", Dialect::V3, &Limits::default()).unwrap();
    assert_eq!(to_yaml(&node, Dialect::V2), "\"true\": [true, \"2001-12-14\", {a: null}]\n");
    assert_eq!(
        to_yaml(&node, Dialect::V3),
        "\"on\": [\"yes\", \"2001-12-14T00:00:00Z\", {a: null}]\n"
    );
}

#[test]
fn tags_keep_their_escapes() {
    for tag in ["!a%20b", "!a%25b%C3%A9", "!<x:a%3Eb>", "!a%21b", "!!a%20b", "!a,b[%7B%23", "!%21"]
    {
        let text = format!("a: {tag} c\n");
        check(Layout::Kyaml, &text, &text);
    }
}
