//! `hydrant apps --changed` and `--generate-paths`.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::os::unix::fs::symlink;

use hydrant_testkit::remotes::{commit, git};
use hydrant_testkit::stdout_of;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngAlgorithm, TestRng, TestRunner};
use serde_json::Value;

use super::{CHART, THIS_REPOSITORY, application, committed, edit, shops};
use crate::support::{Repo, config_map};

fn listed(repo: &Repo, arguments: &[&str]) -> Vec<Value> {
    let mut apps = repo.hydrant(&["apps", THIS_REPOSITORY, "--output=json"]);
    serde_json::from_str(&stdout_of(apps.args(arguments))).unwrap()
}

fn by_name(apps: &[Value], field: &str) -> BTreeMap<String, String> {
    let text = |value: &Value| value.as_str().unwrap().to_owned();
    apps.iter().map(|app| (text(&app["name"]), text(&app[field]))).collect()
}

fn changed(repo: &Repo) -> Vec<String> {
    let changes = by_name(&listed(repo, &["--changed=HEAD"]), "change");
    changes.iter().map(|(name, change)| format!("{name} {change}")).collect()
}

#[test]
fn only_what_a_render_reads_or_looks_for_counts() {
    let repo = shops();
    repo.write(&[("base/README.md", "Unread"), ("base/unlisted.yaml", &config_map("unlisted"))]);
    assert_eq!(changed(&repo), [""; 0]);
    repo.write(&[("base/kustomization.yml", "")]);
    assert_eq!(changed(&repo), ["apps/east changed", "apps/west changed"]);

    git(&repo.path(""), &["clean", "--force", "--quiet"]);
    fs::rename(repo.path("apps/db"), repo.path("apps/store")).unwrap();
    edit(&repo, "apps/west/kustomization.yaml", "west", "north");
    assert_eq!(changed(&repo), ["apps/db removed", "apps/store added", "apps/west changed"]);
    let table = stdout_of(&mut repo.hydrant(&["apps", "--changed=HEAD", "apps/west"]));
    assert!(table.contains("apps/west") && !table.contains("apps/store"), "{table}");
}

#[test]
fn a_folder_that_an_application_takes_up_is_not_removed() {
    let repo = shops();
    repo.write(&[("db.yaml", &application("db", "path: apps/db", "db"))]);
    assert!(changed(&repo).iter().all(|line| line.ends_with(" added")), "{:?}", changed(&repo));
}

#[test]
fn generate_paths_hold_every_input_and_no_more() {
    let source = "path: chart, helm: {valueFiles: [/values/a.yaml, /values/b.yaml], ignoreMissingValueFiles: true}";
    let repo = shops();
    repo.write(&[
        ("argocd/shop.yaml", &application("shop", source, "shop")),
        ("chart/Chart.yaml", CHART),
        ("values/a.yaml", ""),
        ("values/other.yaml", ""),
    ]);
    let paths = by_name(&listed(&repo, &["--generate-paths"]), "generatePaths");
    assert_eq!(paths["apps/east"], "/apps/east;/base");
    assert_eq!(paths["shop"], "/chart;/values/a.yaml;/values/b.yaml");
}

/// Apps that share files in each way that a render can come by one.
fn tangle() -> Repo {
    let template = config_map("chart")
        + "data: {v: {{ toJson .Values | quote }}, f: {{ (.Files.Glob \"files/**\").AsConfig | quote }}}";
    let values =
        "valueFiles: [/values/one.yaml, /values/absent.yaml], ignoreMissingValueFiles: true";
    let declared = [
        ("chart", &*format!("path: chart, helm: {{{values}}}")),
        ("overlay", "path: overlay"),
        ("linked", "path: linked"),
        ("plain", "path: plain, directory: {recurse: true}"),
    ];
    let repo = committed(&[
        ("chart/Chart.yaml", CHART),
        ("chart/templates/map.yaml", &template),
        ("overlay/kustomization.yaml", "resources: [../base]"),
        ("linked/kustomization.yaml", "resources: [../current]"),
        ("base/kustomization.yaml", "resources: [one.yaml]"),
        ("spare/kustomization.yaml", "resources: [one.yaml]"),
    ]);
    for (name, source) in declared {
        repo.write(&[(&format!("argocd/{name}.yaml"), &application(name, source, name))]);
    }
    for file in FILES.iter().filter(|file| file.ends_with("one.yaml")) {
        repo.write(&[(file, &config_map(&file.replace('/', "-")))]);
    }
    symlink("base", repo.path("current")).unwrap();
    symlink("../../spare/one.yaml", repo.path("chart/files/link")).unwrap();
    commit(&repo.path(""), &[]);
    repo
}

const APPS: [&str; 4] = ["chart", "linked", "overlay", "plain"];
const FILES: [&str; 16] = [
    "base/one.yaml",
    "base/kustomization.yml",
    "base/unread.yaml",
    "spare/one.yaml",
    "spare/kustomization.yaml",
    "values/one.yaml",
    "values/absent.yaml",
    "values/unread.yaml",
    "chart/values.yaml",
    "chart/files/one.yaml",
    "chart/files/deep/new.yaml",
    "chart/templates/new.yaml",
    "plain/one.yaml",
    "plain/deep/new.yaml",
    "plain/Chart.yaml",
    "current",
];

fn apply(repo: &Repo, file: &str, action: u8) {
    let path = repo.path(file);
    let _ = fs::remove_file(&path);
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    match action {
        0 => {}
        1 if file == "current" => symlink("spare", path).unwrap(),
        1 => symlink("../".repeat(file.matches('/').count()) + "values/one.yaml", path).unwrap(),
        _ => fs::write(path, config_map("edited")).unwrap(),
    }
}

/// What `hydrant render` gives, which knows nothing of git. `None` is a failure.
fn outputs(repo: &Repo) -> [Option<Vec<u8>>; 4] {
    APPS.map(|name| {
        let file = format!("argocd/{name}.yaml");
        let output = repo.hydrant(&["render", THIS_REPOSITORY, &file]).output().unwrap();
        output.status.success().then_some(output.stdout)
    })
}

#[test]
fn no_app_whose_output_changed_is_missed() {
    let repo = tangle();
    let before = outputs(&repo);
    assert!(before.iter().all(Option::is_some));
    let annotations = by_name(&listed(&repo, &["--generate-paths"]), "generatePaths");
    let seen = std::cell::RefCell::new(BTreeSet::new());

    let config = Config { cases: 32, failure_persistence: None, ..Config::default() };
    let mut runner =
        TestRunner::new_with_rng(config, TestRng::deterministic_rng(RngAlgorithm::ChaCha));
    let edits = prop::collection::vec((prop::sample::select(&FILES[..]), 0..4_u8), 1..3);
    let outcome = runner.run(&edits, |edits| {
        git(&repo.path(""), &["clean", "--force", "-d", "--quiet"]);
        git(&repo.path(""), &["reset", "--hard", "--quiet"]);
        edits.iter().for_each(|&(file, action)| apply(&repo, file, action));
        let named = changed(&repo);
        for ((name, old), new) in APPS.iter().zip(&before).zip(outputs(&repo)) {
            let is_named = named.contains(&format!("{name} changed"));
            seen.borrow_mut().insert((name, is_named));
            let is_covered = |path: &str| {
                edits.iter().any(|(file, _)| format!("/{file}/").starts_with(&format!("{path}/")))
            };
            prop_assert!(*old == new || is_named, "{name} is not among {named:?}");
            prop_assert!(*old == new || annotations[*name].split(';').any(is_covered), "{name}");
        }
        Ok(())
    });
    outcome.unwrap();
    // Each app was named by some change, and spared by another.
    assert_eq!(seen.borrow().len(), 2 * APPS.len());
}
