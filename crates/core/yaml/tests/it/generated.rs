//! Generated input, with libyaml and Helm as oracles.

use hydrant_diag::Limits;
use hydrant_testkit::{stdout_of, tool, write_files};
use hydrant_yaml::{
    Dialect, Layout, Node, Reader, SchemaForm, Tag, marshal, parse_all, parse_first, to_go_json,
    to_json, to_yaml, to_yaml_pieces,
};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;
use serde::Deserialize;

/// The same samples on every run.
fn samples<T: std::fmt::Debug>(strategy: impl Strategy<Value = T>, count: usize) -> Vec<T> {
    let mut runner = TestRunner::deterministic();
    (0..count).map(|_| strategy.new_tree(&mut runner).unwrap().current()).collect()
}

fn text_of(pieces: &'static [&'static str], most: usize) -> impl Strategy<Value = String> {
    vec(select(pieces), 0..most).prop_map(|pieces| pieces.concat())
}

fn values() -> impl Strategy<Value = Node> {
    const WORDS: &[&str] = &[
        "some words that make a line long ",
        "a",
        " ",
        " ",
        "\n",
        "\t",
        ":",
        "#",
        "-",
        "'",
        "\"",
        "\\",
        "é",
        "😀",
        "\u{2028}",
        "\x1B",
        "{",
        ",",
        "1",
        "0",
        ".",
        "yes",
        "~",
        "<",
    ];
    const KEYS: &[&str] = &["a", "B", "_", "9", "10", ".", "\n", ": ", "on"];
    let leaf = prop_oneof![
        6 => text_of(WORDS, 12).prop_map(Node::string),
        1 => any::<i32>().prop_map(|number| Node::int(number.into())),
        1 => (-9..25).prop_map(|exponent| Node::float(1.5 * 10_f64.powi(exponent))),
        1 => select(vec![Node::null(), Node::bool(true)]),
    ];
    leaf.prop_recursive(3, 20, 4, |inner| {
        prop_oneof![
            vec(inner.clone(), 0..4).prop_map(Node::sequence),
            // With three keys, the natural order may have a cycle, which Go breaks at random.
            vec((text_of(KEYS, 4), inner), 0..3).prop_map(Node::mapping),
        ]
    })
}

#[test]
fn syntax_agrees_with_libyaml() {
    // These omit what libyaml has changed since go-yaml's port: tags, and `?` or `:` inside words.
    const PIECES: &[&str] = &[
        "a",
        "b c",
        "k: ",
        "j: ",
        "- ",
        "- ",
        "\n",
        "\n",
        "\n ",
        "\n  ",
        " ",
        "[",
        "]",
        "{",
        "}",
        ", ",
        "\"",
        "'",
        "\"q\"",
        "|",
        ">-",
        "|+\n  t",
        ">\n  t\n  u",
        " #c",
        "\t",
        "\n--- ",
        "\r\n",
    ];
    let mut accepted = 0;
    for source in samples(text_of(PIECES, 9), 10_000) {
        let source = format!("--- \n{source}");
        let theirs: Option<Vec<Node>> = serde_yaml_ng::Deserializer::from_str(&source)
            .map(|document| Node::deserialize(document).ok())
            .collect();
        let ours = parse_all(&source, Dialect::V3, &Limits::default());
        if ours.as_ref().is_err_and(|error| error.message().contains("already defined")) {
            continue;
        }
        accepted += usize::from(theirs.is_some());
        assert_eq!(ours.ok(), theirs, "{source:?}");
    }
    assert!(accepted > 2_000, "{accepted}");
}

#[test]
fn whatever_parses_is_written_so_that_it_reads_back() {
    const PIECES: &[&str] = &[
        "a", "é", "k: ", "yes", "- ", "? ", ":", "\n", "\n  ", " ", "[", "]", "{", "}", ",", "\"",
        "'", "\\", "\\u", "|", ">2", " #é", "\t", "---", "%", "&a ", "*a", "!", "!!str ", "<<: ",
    ];
    let reader = Reader::new(Dialect::V3, &Limits::default()).with_comments();
    for source in samples(text_of(PIECES, 10), 10_000) {
        for node in reader.all(&source).unwrap_or_default() {
            let text = to_yaml(&node, Dialect::V3);
            assert_eq!(parse_first(&text, Dialect::V2, &Limits::default()), Ok(node), "{source:?}");
        }
    }
}

#[test]
fn schemas_give_the_same_json_with_and_without_a_tree() {
    const HEAD: &str = "x: &x {k: 1}\nspec:\n versions:\n - schema:\n    openAPIV3Schema:\n";
    const PIECES: &[&str] = &[
        "k: ",
        "j: ",
        "\nk: ",
        "\nj: ",
        "\n'k': ",
        "\nyes: ",
        "\ntrue: ",
        "\n0x1: ",
        "\n~: ",
        "\n<<: ",
        "\n? ",
        "\n: ",
        "\n  a-b: ",
        "\n- ",
        "- ",
        "\n  ",
        "a é",
        "1.0",
        "no",
        ".inf",
        "{k: 1}",
        "[]",
        "\"\\n\"",
        "|\n  t",
        " #c",
        "&a ",
        "*a",
        "*x",
        "!!str ",
        "!!binary ",
    ];
    let reader = Reader::new(Dialect::V2, &Limits::default());
    let written = samples(values(), 500).into_iter().map(|node| to_yaml(&node, Dialect::V3));
    let mut without_tree = 0;
    for schema in samples(text_of(PIECES, 8), 10_000).into_iter().chain(written) {
        let source = format!("{HEAD}      {}\n    z: 1\n", schema.replace('\n', "\n      "));
        let [tree, direct] =
            [reader, reader.with_schemas(SchemaForm::Json)].map(|it| it.first(&source));
        let found = direct.as_ref().ok().and_then(|root| {
            root.lookup(&["spec", "versions"])?.items()[0].lookup(&["schema", "openAPIV3Schema"])
        });
        without_tree += usize::from(found.is_some_and(|node| node.tag() == Tag::Json));
        let [tree, direct] = [tree, direct].map(|root| to_json(&root?, Dialect::V2));
        assert_eq!(direct, tree, "{source}");
    }
    assert!(without_tree > 2_000, "{without_tree}");
}

#[test]
fn schemas_that_are_kept_as_text_mean_the_same_in_every_dialect() {
    const HEADS: [(&str, &str); 2] = [
        ("spec:\n versions:\n - schema:\n    openAPIV3Schema:", "\n     "),
        ("spec:\n  versions:\n    - schema:\n        openAPIV3Schema:", "\n          "),
    ];
    const STARTS: &[&str] =
        &["", "", "", "", "", " ", "  ", "  ", "  ", "    ", "- ", "  - ", "\t"];
    const KEYS: &[&str] = &["k:", "j:", "a-b:", "$ref:", "x:", "z9:", "", "", "on:", "1:"];
    const VALUES: &[&str] = &[
        "",
        "",
        "",
        "",
        " a é",
        " b",
        "c",
        " a:b#c",
        " a: b",
        " a #c",
        " a:",
        " a ",
        " |",
        " |-",
        " >",
        " |+",
        " 'a'",
        " 'a''",
        "b'",
        " \"\\t\"",
        " \"\\q\"",
        " \"a\\",
        "b\"",
        " []",
        " {}",
        " [",
        " 1",
        " -1.5",
        " 1.0",
        " 010",
        " 1m",
        " 2001-12-14",
        " true",
        " no",
        " ~",
        " -",
        " &a b",
        " *a",
        "# c",
        " a\u{2028}b",
        " a\n",
        "---",
    ];
    let line =
        (select(STARTS), select(KEYS), select(VALUES)).prop_map(|(a, b, c)| [a, b, c].concat());
    let typed = samples(vec(line, 1..5).prop_map(|lines| lines.join("\n")), 30_000);
    let written = samples(values(), 2_000)
        .into_iter()
        .map(|node| marshal(&Node::mapping([("k", node)]), Dialect::V3, Layout::Sigs).unwrap());
    let (limits, mut kept) = (Limits::default(), 0);
    let reader = Reader::new(Dialect::V2, &limits);
    for (schema, (head, indent)) in typed.into_iter().chain(written).zip(HEADS.iter().cycle()) {
        let lines =
            format!("\n{schema}").replace('\n', indent).replace(&format!("{indent}\n"), "\n\n");
        let source = format!("{head}{lines}\nlast: 1\n");
        let [tree, direct] = [reader, reader.with_schemas(SchemaForm::Yaml)]
            .map(|it| it.first_sharing(&source.clone().into()));
        let (Ok(tree), Ok(direct)) = (&tree, &direct) else {
            assert_eq!(direct.err(), tree.err(), "{source}");
            continue;
        };
        let version = &direct.lookup(&["spec", "versions"]).unwrap().items()[0];
        if version.lookup(&["schema", "openAPIV3Schema"]).unwrap().tag() == Tag::Yaml {
            kept += 1;
            let pieces = to_yaml_pieces(direct, Dialect::V2);
            assert_eq!(pieces.concat(), to_yaml(direct, Dialect::V2).as_bytes(), "{source}");
            for dialect in [Dialect::V2, Dialect::V3] {
                let again = parse_first(to_yaml(direct, Dialect::V2), dialect, &limits).unwrap();
                assert_eq!(to_json(&again, dialect), to_json(tree, Dialect::V2), "{source}");
            }
            assert_eq!(direct.get("last").map(Node::line), tree.get("last").map(Node::line));
        }
    }
    assert!(kept > 1_000, "{kept}");
}

#[test]
fn written_values_read_back() {
    for node in samples(values(), 1_000) {
        for text in [to_yaml(&node, Dialect::V3), marshal(&node, Dialect::V3, Layout::V2).unwrap()]
        {
            assert_eq!(
                parse_first(&text, Dialect::V2, &Limits::default()).as_ref(),
                Ok(&node),
                "{text}"
            );
        }
    }
}

#[test]
fn helm_reads_and_writes_the_same() {
    const TEMPLATE: &str = "results:\n{{- range .Values.cases }}\n\
        - {{ list (toJson .) (toYaml .) (toYamlPretty .) | toJson }}\n{{- end }}";
    let Some(mut helm) = tool("helm") else { return };
    let cases = samples(values(), 400);
    let values = to_yaml(&Node::mapping([("cases", Node::sequence(cases.clone()))]), Dialect::V3);
    let chart = tempfile::tempdir().unwrap();
    let manifest = "{apiVersion: v2, name: oracle, version: 1.0.0}";
    let files =
        [("Chart.yaml", manifest), ("values.yaml", &values), ("templates/a.yaml", TEMPLATE)];
    write_files(chart.path(), &files);
    let output = stdout_of(helm.arg("template").arg(chart.path()));
    let output = parse_first(output, Dialect::V2, &Limits::default()).unwrap();
    let results = output.get("results").unwrap().items();
    assert_eq!(results.len(), cases.len());
    for (case, result) in cases.iter().zip(results) {
        let yaml = |node: &Node, layout| {
            let text = marshal(node, Dialect::V3, layout).unwrap();
            text.strip_suffix('\n').unwrap_or(&text).to_owned()
        };
        let json = to_go_json(case, Dialect::V3).unwrap();
        let ours =
            [json, yaml(case, Layout::Sigs), yaml(&as_floats(case), Layout::V3 { indent: 2 })];
        assert_eq!(&Node::sequence(ours.map(Node::string)), result);
    }
}

/// Helm holds every number of a values file as a float.
fn as_floats(node: &Node) -> Node {
    let mut node = node.as_f64().map_or_else(|| node.clone(), Node::float);
    node.items_mut().iter_mut().for_each(|item| *item = as_floats(item));
    node.entries_mut().for_each(|(_, value)| *value = as_floats(value));
    node
}
