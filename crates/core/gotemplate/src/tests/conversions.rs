//! Values to and from YAML and JSON.

use hydrant_diag::{ErrorKind, Limits};
use hydrant_yaml::Layout;

use super::{Point, from_yaml};
use crate::{JsonStyle, List, Map, Numbers, Value};

fn json(value: &Value, style: JsonStyle) -> String {
    String::from_utf8(value.to_json(style, &Limits::default()).unwrap()).unwrap()
}

fn sample() -> Value {
    let members = [
        ("a10", Value::Float(1e6)),
        ("a9", vec![Value::from("<b>"), Map::new().into(), List::nil().into()].into()),
        ("point", Value::object(Point(2))),
    ];
    Map::from_iter(members).into()
}

#[test]
fn numbers_are_floats_only_through_json() {
    let types = |numbers| format!("{:?}", from_yaml("[1000000, 0.5, yes]", numbers).unwrap());
    assert_eq!(types(Numbers::Float), "[]interface {}{1e+06, 0.5, true}");
    assert_eq!(types(Numbers::Int), "[]interface {}{1000000, 0.5, true}");
    assert!(from_yaml("a: .inf", Numbers::Float).is_err());
}

#[test]
fn keys_become_strings() {
    let value = from_yaml("{yes: a, 0x10: b, 1.50: c, d: !!binary aGk=}", Numbers::Float).unwrap();
    assert_eq!(json(&value, JsonStyle::Compact), r#"{"1.5":"c","16":"b","d":"hi","true":"a"}"#);
}

#[test]
fn json_sorts_keys_by_byte_and_keeps_the_order_of_fields() {
    let compact = r#"{"a10":1000000,"a9":["\u003cb\u003e",{},null],"point":{"X":2,"Label":"p"}}"#;
    assert_eq!(json(&sample(), JsonStyle::Compact), compact);
    let list = sample().as_map().unwrap().get("a9").unwrap();
    assert_eq!(json(&list, JsonStyle::Raw), r#"["<b>",{},null]"#);
    assert_eq!(json(&list, JsonStyle::Pretty), "[\n  \"\\u003cb\\u003e\",\n  {},\n  null\n]");
}

#[test]
fn yaml_follows_the_library() {
    let yaml = |layout| sample().to_yaml(layout, &Limits::default()).unwrap();
    assert_eq!(
        yaml(Layout::Sigs),
        "a9:\n- <b>\n- {}\n- null\na10: 1000000\npoint:\n  Label: p\n  X: 2\n"
    );
    assert_eq!(
        yaml(Layout::V3 { indent: 2 }),
        "a9:\n  - <b>\n  - {}\n  - []\na10: 1e+06\npoint:\n  x: 2\n  label: p\n"
    );
}

#[test]
fn a_cycle_is_refused() {
    let limits = Limits::default().with(hydrant_diag::Limit::Nesting, 50);
    let map = Map::new();
    map.insert("self", map.clone());
    let value = Value::from(map);
    assert_eq!(value.to_json(JsonStyle::Raw, &limits).unwrap_err().kind(), ErrorKind::Limit);
    assert_eq!(value.to_yaml(Layout::Sigs, &limits).unwrap_err().kind(), ErrorKind::Limit);
}
