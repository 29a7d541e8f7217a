//! The fast path against the full validator, on generated schemas and values.

use hydrant_diag::Limits;
use hydrant_gotemplate::Numbers;
use hydrant_host::MemoryHost;
use hydrant_yaml::Dialect;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;
use serde_json::json;

use super::*;
use crate::schema::full;

fn parsed(choices: &str) -> impl Strategy<Value = Json> + use<> {
    select(serde_json::from_str::<Vec<Json>>(choices).unwrap())
}

fn value() -> impl Strategy<Value = Json> {
    let scalar = parsed(r#"[null, true, 0, 1, 2, 1.5, -1, 1e300, "", "a", "ab", "é", "string"]"#);
    scalar.prop_recursive(2, 6, 3, |inner| {
        let entries = prop::collection::vec((select(&["a", "b", "ab"][..]), inner.clone()), 0..3);
        prop_oneof![
            prop::collection::vec(inner, 0..3).prop_map(Json::from),
            entries.prop_map(Json::from_iter)
        ]
    })
}

fn schema() -> impl Strategy<Value = Json> {
    let keyword = |names: &'static str| select(Vec::from_iter(names.split(' ')));
    let bounds = "minimum maximum exclusiveMinimum exclusiveMaximum minLength maxLength minItems \
                  maxItems minProperties maxProperties";
    let assertion = prop_oneof![
        4 => (keyword("type"), parsed(r#"["string", "integer", "number", "object", ["array", "null"]]"#)),
        4 => (keyword(bounds), parsed("[0, 1, 2]")),
        2 => (keyword("enum required"), parsed(r#"[["a"], ["a", "b"], [], [1, null], [1, 1.0]]"#)),
        2 => (keyword("pattern format"), parsed(r#"["^a", "b$", "(", "ipv4"]"#)),
        2 => (keyword("$ref"), parsed(r##"["#/$defs/a", "#/$defs/a", "#/$defs/none"]"##)),
        2 => (keyword("const uniqueItems examples title type minimum nullable $id"), value()),
    ]
    .boxed();
    let leaf = prop::collection::vec(assertion.clone(), 0..3).prop_map(Json::from_iter);
    leaf.prop_recursive(3, 8, 2, move |inner| {
        let inner = prop_oneof![5 => inner, 1 => any::<bool>().prop_map(Json::from)];
        let list = prop::collection::vec(inner.clone(), 1..3).prop_map(Json::from);
        let named = prop::collection::vec((select(&["a", "b"][..]), inner.clone()), 1..3);
        let entry = prop_oneof![
            assertion.clone(),
            (keyword("items additionalProperties not if then else"), inner),
            (keyword("allOf anyOf oneOf"), list),
            (keyword("properties patternProperties"), named.prop_map(Json::from_iter)),
        ];
        prop::collection::vec(entry, 1..4).prop_map(Json::from_iter)
    })
}

#[test]
fn each_answer_is_that_of_the_full_validator() {
    let (mut runner, mut answers) = (TestRunner::deterministic(), [0; 2]);
    let cases = (select(&DIALECTS[..]), schema(), schema(), prop::collection::vec(value(), 20));
    for _ in 0..1_000 {
        let (dialect, mut schema, defined, values) = cases.new_tree(&mut runner).unwrap().current();
        schema["$schema"] = json!(format!("https://{dialect}"));
        schema["$defs"] = json!({"a": defined});
        let plain = PlainSchema { root: &schema };
        if !plain.is_valid(&schema) {
            continue;
        }
        let (mut compiler, mut full) = (boon::Compiler::new(), boon::Schemas::new());
        compiler.add_resource("file:///schema", schema.clone()).unwrap();
        let index = compiler.compile("file:///schema", &mut full);
        let index = index.unwrap_or_else(|error| panic!("{schema}: {error:#}"));
        for value in values {
            let node = hydrant_yaml::parse_json(value.to_string(), &Limits::default()).unwrap();
            let read = Value::from_node(&node, Dialect::V2, Numbers::Float).unwrap();
            if let Some(answer) = plain.accepts(&schema, &read, 0) {
                assert_eq!(answer, full.validate(&value, index).is_ok(), "{value} under {schema}");
                answers[usize::from(answer)] += 1;
            }
        }
    }
    assert!(answers.iter().all(|count| *count > 1_000), "{answers:?}");
}

#[test]
fn an_id_that_only_go_can_parse_is_accepted_on_both_paths() {
    for id in ["https://app-1.0/values.json", "http://xn--a/b"] {
        let schema = json!({"$id": id, "$ref": "#/$defs/a", "$defs": {"a": {"type": "null"}}});
        assert!(surely_accepts(&schema, &Value::Nil));
        let validate = |values| {
            full::validate(&MemoryHost::new(), schema.clone(), &values, "", Default::default())
        };
        assert_eq!(validate(Json::Null), Ok(()));
        assert!(validate(json!(1)).unwrap_err().message().contains("do not meet the schema"));
    }
}
