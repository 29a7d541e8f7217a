//! What text means. The expected JSON is what `sigs.k8s.io/yaml` and go-yaml v3 give.

use hydrant_diag::{Limits, Result};
use hydrant_yaml::{Dialect, Node, parse_all, parse_first, parse_json, to_go_json, to_pretty_json};

fn json_of(source: impl AsRef<[u8]>, dialect: Dialect) -> Result<String> {
    to_go_json(&parse_first(source, dialect, &Limits::default())?, dialect)
}

#[track_caller]
fn check_dialects(source: impl AsRef<[u8]>, in_v2: &str, in_v3: &str) {
    for (dialect, expected) in [(Dialect::V2, in_v2), (Dialect::V3, in_v3)] {
        assert_eq!(
            json_of(&source, dialect).as_deref().unwrap_or("error"),
            expected,
            "{dialect:?}"
        );
    }
}

#[track_caller]
fn check(source: impl AsRef<[u8]>, expected: &str) {
    check_dialects(source, expected, expected);
}

#[test]
fn block_collections() {
    check(
        "a:\n- b\n-\n- - c\n  - d: 1\n    e:\nf: g",
        r#"{"a":["b",null,["c",{"d":1,"e":null}]],"f":"g"}"#,
    );
    check("? a\n: - b\n? c", r#"{"a":["b"],"c":null}"#);
    check("a:\n|\n text", r#"{"a":"text"}"#);
    check("a: b\n  \t\nc:\td", r#"{"a":"b","c":"d"}"#);
    check("--- a", r#""a""#);
}

#[test]
fn flow_collections() {
    check("[sh, -, x, a:b, c: d, {e}, ]", r#"["sh","-","x","a:b",{"c":"d"},{"e":null}]"#);
    check(r#"{"a":1, b:2, ? c : d, e: }"#, r#"{"a":1,"b:2":null,"c":"d","e":null}"#);
    check("a: [b\nc,\n# note\nd]", r#"{"a":["b c","d"]}"#);
}

#[test]
fn scalars_over_lines() {
    check("a  b \n c\n\n d#e #f", r#""a  b c\nd#e""#);
    check("'a''b \n\n  c'", r#""a'b\nc""#);
    check("\"a \\\n  b\\t\\x41\\u00e9\\_\n c\"", "\"a b\\tAé\u{A0} c\"");
    check(
        "- |\n a\n\n  b\n\n- |+\n a\n\n- |-\n a\n- |1\n  a\n- |\n- |\n a",
        r#"["a\n\n b\n","a\n\n","a"," a\n","","a"]"#,
    );
    check(">\n\n a\n b\n\n c\n  d\n e\n", r#""\na b\nc\n d\ne\n""#);
    check("a: |\r\n b\r\n c\r\n", r#"{"a":"b\nc\n"}"#);
    check("- 'a\u{2028}  b\u{85} c'", r#"["a\u2028b c"]"#);
}

#[test]
fn numbers() {
    check("[0644, 0o17, 0x1F, 0b-1, 1_000, +1, 08]", "[420,15,31,-1,1000,1,8]");
    check(
        "[1.0, 1e3, .5, 1e21, 1e-7, 1e999, 1.2.3, 1:30]",
        r#"[1,1000,0.5,1e+21,1e-7,"1e999","1.2.3","1:30"]"#,
    );
    check("[9007199254740993, 18446744073709551615]", "[9007199254740993,18446744073709551615]");
}

#[test]
fn tags_and_aliases() {
    check(
        r#"[!!str 1, !!int "2", !!float 3, !x 4, !!binary aGk=, !!null ]"#,
        r#"["1",2,3,"4","hi",null]"#,
    );
    check("%TAG !y! tag:yaml.org,2002:\n--- !y!str 1", r#""1""#);
    check("a: &x\n  &y b: 1\nc: [*x, *y]", r#"{"a":{"b":1},"c":[{"b":1},"b"]}"#);
    check(
        "- &a {x: 1}\n- &b {x: 2, z: 2}\n- <<: [*a, *b]",
        r#"[{"x":1},{"x":2,"z":2},{"x":1,"z":2}]"#,
    );
    check(r#""<<": {a: 1}"#, r#"{"\u003c\u003c":{"a":1}}"#);
}

#[test]
fn where_dialects_differ() {
    check_dialects(r#"[yes, Off, "y"]"#, r#"[true,false,"y"]"#, r#"["yes","Off","y"]"#);
    check_dialects(
        "[2001-2-3, 2001-02-30]",
        r#"["2001-2-3","2001-02-30"]"#,
        r#"["2001-02-03T00:00:00Z","2001-02-30"]"#,
    );
    check_dialects(
        "2001-12-14t21:59:43.10-05:00",
        r#""2001-12-14t21:59:43.10-05:00""#,
        r#""2001-12-14T21:59:43.1-05:00""#,
    );
    check_dialects(
        "{on: a, 0x10: b, 1.10: c}",
        r#"{"1.1":"c","16":"b","true":"a"}"#,
        r#"{"0x10":"b","1.10":"c","on":"a"}"#,
    );
    check_dialects("{a: 1, a: 2}", r#"{"a":2}"#, "error");
    check_dialects("{a: 1, <<: {a: 2}}", r#"{"a":2}"#, r#"{"a":1}"#);
    check_dialects("! 1", r#""1""#, "1");
    check_dialects("~: a", "error", r#"{"~":"a"}"#);
    check_dialects("# a\n\t# b\nc", "error", r#""c""#);
    check_dialects(".inf", "error", "error");
}

#[test]
fn byte_order_marks() {
    let units = || "\u{FEFF}a: é\r\n".encode_utf16();
    check("\u{FEFF}a: é", r#"{"a":"é"}"#);
    check(units().flat_map(u16::to_le_bytes).collect::<Vec<_>>(), r#"{"a":"é"}"#);
    check(units().flat_map(u16::to_be_bytes).collect::<Vec<_>>(), r#"{"a":"é"}"#);
}

#[test]
fn streams() {
    let count =
        |source| parse_all(source, Dialect::V2, &Limits::default()).map(|all| all.len()).ok();
    assert_eq!(count("# nothing\n"), Some(0));
    assert_eq!(count("a\n---\n---\nb\n...\n--- c"), Some(4));
    // Reading only the first document never comes to the stray key.
    assert_eq!(count("  a: 1\nb: 2"), None);
    check("  a: 1\nb: 2", r#"{"a":1}"#);
}

#[test]
fn nodes_know_their_place() {
    let root = parse_first("a:\r\n\r\n  - b: 'c'\r\n", Dialect::V3, &Limits::default()).unwrap();
    let node = root.get("a").unwrap().items()[0].get("b").unwrap();
    assert_eq!((node.line(), node.column()), (3, 8));
}

#[test]
fn a_retyped_tree_means_the_same_in_both_dialects() {
    for dialect in [Dialect::V2, Dialect::V3] {
        let source = "{on: [yes, 2001-12-14, 1.0, 0644, ~, !!binary aGk=]}";
        let mut node = parse_first(source, dialect, &Limits::default()).unwrap();
        node.retype(dialect);
        assert_eq!(to_go_json(&node, Dialect::V2), json_of(source, dialect));
        assert_eq!(to_go_json(&node, Dialect::V3), json_of(source, dialect));
    }
}

#[test]
fn json_input() {
    let read = |source| parse_json(source, &Limits::default());
    let node = read(r#"{"a": 0, "b": ["\/\ud83d\ude00\ud83d", "yes", {}], "a": 1e2}"#).unwrap();
    let expected =
        "{\n  \"a\": 100,\n  \"b\": [\n    \"/😀\u{FFFD}\",\n    \"yes\",\n    {}\n  ]\n}";
    assert_eq!(to_pretty_json(&node, Dialect::V2).unwrap(), expected);
    for invalid in
        ["", "[1,]", "{\"a\":1,}", "01", "1.", "1e999", "\"\n\"", "\"\\é\"", "{a:1}", "1 2"]
    {
        assert!(read(invalid).is_err(), "{invalid}");
    }
}

#[test]
fn a_big_mapping_keeps_its_order_through_edits() {
    let key = |number: i64| format!("key{number}");
    let mut node = Node::mapping((0..30_000).map(|number| (key(number), number.into())));
    for number in (0..30_000).filter(|number| number % 10_000 != 0) {
        assert_eq!(node.remove(&key(number)), Some(number.into()));
    }
    node.insert(key(1), true);
    node.insert(key(0), false);
    let expected = r#"{"key0": false, "key10000": 10000, "key20000": 20000, "key1": true}"#;
    assert_eq!(format!("{node:?}"), expected);
}
