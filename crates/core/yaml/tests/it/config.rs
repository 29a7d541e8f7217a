//! Config types through serde.

use std::collections::BTreeMap;

use hydrant_diag::{Limits, Result};
use hydrant_yaml::{
    Dialect, Fit, Layout, Node, emit, from_node, from_node_fitting, parse_first, to_node,
};
use serde::{Deserialize, Serialize};

#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
struct Release {
    app_version: String,
    wait: bool,
    ports: Vec<u16>,
    labels: BTreeMap<String, String>,
    policy: Option<Policy>,
    values: Node,
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
enum Policy {
    Always,
    After { seconds: u32 },
}

fn parse(source: &str) -> Node {
    parse_first(source, Dialect::V3, &Limits::default()).unwrap()
}

fn read(source: &str, dialect: Dialect) -> Result<Release> {
    from_node(&parse(source), dialect)
}

#[test]
fn scalars_convert_as_in_go() {
    let source = "{appVersion: 1.10, wait: yes, ports: ~, labels: {a: on, b: }}";
    for (dialect, version, label) in [(Dialect::V2, "1.1", "true"), (Dialect::V3, "1.10", "on")] {
        let labels =
            [("a", label), ("b", "")].map(|(key, value)| (key.into(), value.into())).into();
        let expected =
            Release { app_version: version.into(), wait: true, labels, ..Release::default() };
        assert_eq!(read(source, dialect), Ok(expected));
    }
}

#[test]
fn errors_name_the_line_and_the_field() {
    let check =
        |source, expected| assert_eq!(read(source, Dialect::V3).unwrap_err().to_string(), expected);
    check("ports:\n- 1\n- http", "line 3: ports[1]: expected a whole number, found a string");
    check("wait: no\nlabel:", "line 2: unknown field \"label\"\nhint: did you mean labels?");
    check("policy: Never", "line 1: policy: \"Never\" is not one of Always, After");
    check("policy:\n  After: {}", "line 2: policy.After: the field \"seconds\" is missing");
    check("- a", "line 1: expected a mapping, found a list");
}

#[test]
fn field_names_may_ignore_case() {
    let node = parse("{APPVERSION: a, appversion: b}");
    let release: Release = from_node_fitting(&node, Dialect::V2, Fit::Exact).unwrap();
    assert_eq!(release.app_version, "b");
    assert!(from_node::<Release>(&node, Dialect::V2).is_err());
}

#[test]
fn a_raw_node_keeps_its_text_and_line() {
    let source = "appVersion: \"1\"\nwait: true\nports:\n- 80\nlabels: {}\n\
                  policy:\n  After:\n    seconds: 5\nvalues: {a: yes, b: 'c', d: 0644}\n";
    let release = read(source, Dialect::V2).unwrap();
    assert_eq!(release.values.line(), 9);
    assert_eq!(emit(&to_node(&release).unwrap(), Layout::Kyaml), source);
}
