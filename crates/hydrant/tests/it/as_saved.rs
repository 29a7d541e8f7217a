//! Files as editors and shells save them give the objects of the clean file.

use std::fs;
use std::path::Path;

use crate::support::{Repo, config_map, names, project};

type Saving = fn(&str) -> Vec<u8>;

const SAVINGS: [(&str, Saving); 6] = [
    ("CRLF", |text| text.replace('\n', "\r\n").into()),
    ("a byte order mark", |text| format!("\u{FEFF}{text}").into()),
    ("UTF-16", |text| {
        let text = format!("\u{FEFF}{}", text.replace('\n', "\r\n"));
        text.encode_utf16().flat_map(u16::to_le_bytes).collect()
    }),
    ("no final newline", |text| text.trim_end().into()),
    ("empty documents above", |text| format!("---\n# Licence\n---\n{text}").into()),
    ("empty documents below", |text| format!("{text}---\n---\n").into()),
];

/// Each example's folder, and the app in it.
const EXAMPLES: [(&str, &str); 5] = [
    ("directory", ""),
    ("helm", ""),
    ("kustomize", "overlays/production"),
    ("kpt-package", ""),
    ("kpt-over-chart", ""),
];

/// Templates stay as they are, since Helm copies their bytes into its output.
fn copy(from: &Path, to: &Path, save: Saving) {
    fs::create_dir_all(to).unwrap();
    for entry in fs::read_dir(from).unwrap().map(Result::unwrap) {
        let (name, target) = (entry.file_name(), to.join(entry.file_name()));
        if entry.path().is_dir() {
            copy(&entry.path(), &target, if name == "templates" { unchanged } else { save });
            continue;
        }
        let is_yaml = name == "Kptfile" || name.to_string_lossy().ends_with(".yaml");
        let text = fs::read_to_string(entry.path()).unwrap();
        fs::write(target, if is_yaml { save(&text) } else { text.into() }).unwrap();
    }
}

fn unchanged(text: &str) -> Vec<u8> {
    text.into()
}

fn objects_of(example: &str, app: &str, folder: &str, save: Saving) -> Vec<serde_json::Value> {
    let repo = Repo::with(&[]);
    copy(&project().join("examples").join(example), &repo.path(folder), save);
    repo.render(&[&format!("{folder}/{app}")])
}

#[test]
fn encodings_line_ends_and_empty_documents_change_nothing() {
    for (example, app) in EXAMPLES {
        let clean = objects_of(example, app, "app", unchanged);
        assert!(!clean.is_empty());
        for (how, save) in SAVINGS {
            assert_eq!(objects_of(example, app, "app", save), clean, "{example} with {how}");
        }
    }
}

#[test]
fn a_path_may_have_spaces_and_accents() {
    for (example, app) in EXAMPLES.into_iter().chain([("helmfile", "")]) {
        let clean = objects_of(example, app, "app", unchanged);
        assert_eq!(objects_of(example, app, "équipe [été]/mon app", unchanged), clean, "{example}");
    }
}

const CHART: &str = "apiVersion: v2\nname: shop\nversion: 1.0.0\n";

#[test]
fn yml_serves_for_a_helmfile_and_a_kustomization() {
    let repo = Repo::with(&[
        ("chart/Chart.yaml", CHART),
        ("chart/templates/a.yml", &config_map("{{ .Release.Name }}")),
        ("plain/helmfile.yml", "releases: [{name: plain, chart: ../chart}]\n"),
        ("filled/helmfile.yml.gotmpl", "releases: [{name: {{ lower \"A\" }}, chart: ../chart}]\n"),
        ("both/helmfile.yaml", "releases: [{name: long, chart: ../chart}]\n"),
        ("both/helmfile.yml", "releases: [{name: short, chart: ../chart}]\n"),
        ("base/kustomization.yml", "resources: [a.yml]\n"),
        ("base/a.yml", &config_map("base")),
    ]);
    for (app, name) in [("plain", "plain"), ("filled", "a"), ("both", "long"), ("base", "base")] {
        assert_eq!(names(&repo.render(&[app])), [name]);
    }
}

#[test]
fn yml_is_named_as_the_cause_where_helm_does_not_read_it() {
    let repo = Repo::with(&[
        ("misnamed/Chart.yml", CHART),
        ("misnamed/templates/a.yaml", &config_map("a")),
        ("chart/Chart.yaml", CHART),
        ("chart/values.yml", "name: unread\n"),
        ("chart/templates/a.yaml", &config_map("{{ .Values.name | default \"fallback\" }}")),
    ]);
    assert!(repo.refusal(&["misnamed"]).contains("misnamed/Chart.yml: Helm reads only Chart.yaml"));
    assert_eq!(names(&repo.render(&["chart"])), ["fallback"]);
    let said = repo.hydrant(&["render", "chart"]).output().unwrap().stderr;
    let said = String::from_utf8(said).unwrap();
    assert!(said.contains("chart/values.yml: Helm reads only values.yaml"), "{said}");
    let named = repo.hydrant(&["render", "chart", "-f", "chart/values.yml"]).output().unwrap();
    assert!(String::from_utf8(named.stdout).unwrap().contains("name: unread"));
}
