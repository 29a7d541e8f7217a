//! Where fuzzing starts: the examples, the cases of other tests, and `seeds/` for the rest.

use std::fs;
use std::path::{Path, PathBuf};

use hydrant_yaml::{Dialect, Node};

/// Valid input for `target`.
pub fn seeds(target: &str) -> Vec<Vec<u8>> {
    let own = project().join(format!("crates/dev/fuzzing/seeds/{target}.txt"));
    let own = fs::read_to_string(own).unwrap_or_default();
    let own = own.split_terminator("\n===\n").map(|seed| unescaped(seed.trim_end_matches('\n')));
    own.chain(borrowed(target).into_iter().map(String::into_bytes)).collect()
}

fn borrowed(target: &str) -> Vec<String> {
    let in_examples = |suffix: &str| {
        let files = files_below(&project().join("examples")).into_iter();
        files.filter(|(path, _)| path.ends_with(suffix)).map(|(_, text)| text).collect()
    };
    match target {
        "yaml" => in_examples(".yaml"),
        "json" => in_examples(".json"),
        "template" => {
            let calls = sources_in("crates/core/gotemplate/src/sprig/cases.txt");
            let calls = calls.into_iter().map(|call| match call.starts_with("{{") {
                true => call,
                false => format!("{{{{ {call} }}}}"),
            });
            calls.chain(sources_in("crates/core/gotemplate/src/tests/language.txt")).collect()
        }
        "helm" => {
            let cases = text_cases("crates/engines/helm/tests/cases");
            cases.iter().map(|case| helm_app(case)).chain([example("helm")]).collect()
        }
        "argocd" => vec![example("applications")],
        "fleet" => vec![example("fleet")],
        "kustomize" => text_cases("crates/engines/kustomize/tests/it/cases"),
        "kpt" => ["kpt-package", "kpt-over-chart", "kcl", "directory"].map(example).into(),
        "helmfile" => {
            helmfile_cases().iter().map(helmfile_app).chain([example("helmfile")]).collect()
        }
        "hcl" => {
            let cases = helmfile_cases();
            let files = cases.iter().filter_map(|case| case.lookup_str(&["files", "a.hcl"]));
            files.map(String::from).collect()
        }
        _ => Vec::new(),
    }
}

fn project() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../..")
}

fn read(file: &str) -> String {
    fs::read_to_string(project().join(file)).expect(file)
}

/// `‹00 ff›` stands for bytes.
fn unescaped(seed: &str) -> Vec<u8> {
    let bytes_of = |(place, part): (usize, &str)| match place % 2 {
        0 => part.as_bytes().to_vec(),
        _ => part.split(' ').map(|hex| u8::from_str_radix(hex, 16).unwrap()).collect(),
    };
    seed.split(['‹', '›']).enumerate().flat_map(bytes_of).collect()
}

/// Each text file's path from `folder`, and its content, in order.
fn files_below(folder: &Path) -> Vec<(String, String)> {
    let (mut pending, mut files) = (vec![folder.to_owned()], Vec::new());
    while let Some(path) = pending.pop() {
        if path.is_dir() {
            pending.extend(fs::read_dir(path).unwrap().map(|entry| entry.unwrap().path()));
        } else if let Ok(text) = fs::read_to_string(&path) {
            files.push((path.strip_prefix(folder).unwrap().display().to_string(), text));
        }
    }
    assert!(!files.is_empty(), "{} has no files", folder.display());
    files.sort();
    files
}

fn file_section(path: &str, content: &str) -> String {
    format!("\n-- {path}\n{}", content.trim_end())
}

fn example(name: &str) -> String {
    let files = files_below(&project().join("examples").join(name));
    files.iter().map(|(path, content)| file_section(path, content)).collect()
}

fn sources_in(file: &str) -> Vec<String> {
    read(file).lines().filter_map(|line| Some(line.split_once("  ⇒  ")?.0.to_owned())).collect()
}

/// The test cases in `folder`, which have their files as [`crate::app`] takes them.
fn text_cases(folder: &str) -> Vec<String> {
    let files = files_below(&project().join(folder));
    let cases = files.iter().flat_map(|(_, text)| text.split("=== ").skip(1));
    cases.map(|case| case.split("-- objects").next().unwrap_or(case).to_owned()).collect()
}

/// Spells out what a case of Helm's implies.
fn helm_app(case: &str) -> String {
    let chart = |path: &str, name: &str| {
        file_section(path, &format!("apiVersion: v2\nname: {name}\nversion: 1.0.0"))
    };
    let mut app = String::new();
    for line in case.lines().skip(1).filter(|line| !line.starts_with(['>', '!'])) {
        app += &match line.strip_prefix("-- ").map(|header| header.split_once(' ')) {
            Some(Some((path, name))) => chart(path, name),
            _ => format!("\n{}", line.replace("--set", "helm-set")),
        };
    }
    if !app.contains("-- Chart.yaml") {
        app += &chart("Chart.yaml", "app");
    }
    app + &file_section("templates/all.yaml", VALUES_OBJECT)
}

const VALUES_OBJECT: &str =
    "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: all}\ndata: {{ toJson .Values }}";

fn helmfile_cases() -> Vec<Node> {
    let cases = read("crates/hydrant/tests/it/helmfile/cases.yaml");
    hydrant_yaml::parse_first(cases, Dialect::V3, &Default::default()).unwrap().items().to_vec()
}

fn helmfile_app(case: &Node) -> String {
    let files = case.get("files").into_iter().flat_map(Node::entries);
    let echo = [
        ("echo/Chart.yaml", "{apiVersion: v2, name: echo, version: 1.0.0}"),
        ("echo/templates/a.yaml", VALUES_OBJECT),
    ];
    let files = files.filter_map(|(path, content)| Some((path, content.text()?))).chain(echo);
    files.map(|(path, content)| file_section(path, content)).collect()
}
