//! Overrides, against the `kustomize edit` commands that Argo CD runs for them.

use std::collections::BTreeMap;

use hydrant_kustomize::{LabelPlaces, Options, Overrides, Patch};
use hydrant_yaml::Dialect;

use crate::{build, host_with, lines_of, reference};

const FILES: [(&str, &str); 3] = [
    (
        "kustomization.yaml",
        "resources: [web.yaml]
namePrefix: old-
commonLabels: {team: old}
labels: [{pairs: {tier: old}}]
replicas: [{name: web, count: 2}]
images: [{name: web, newName: shop/web, newTag: old}, {name: cache, newTag: old}]",
    ),
    (
        "web.yaml",
        "{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {template: {spec: {
           containers: [{name: a, image: web}, {name: b, image: cache}, {name: c, image: db}]}}}}",
    ),
    ("extra/kustomization.yaml", "{kind: Component, configMapGenerator: [{name: extra}]}"),
];

fn entries(key: &str) -> BTreeMap<String, String> {
    [(key.to_owned(), "new".to_owned())].into()
}

fn built_with(overrides: Overrides) -> Result<String, String> {
    let options = Options { overrides, ..Options::default() };
    let built = build(&host_with(&FILES), ".", &options);
    built.map(|resources| lines_of(&resources)).map_err(|error| error.to_string())
}

#[track_caller]
fn check(overrides: Overrides, edits: &[&str]) {
    let folder = tempfile::tempdir().unwrap();
    hydrant_testkit::write_files(folder.path(), &FILES);
    for edit in edits {
        let Some(mut command) = hydrant_testkit::tool("kustomize") else { return };
        hydrant_testkit::stdout_of(command.current_dir(&folder).arg("edit").args(edit.split(' ')));
    }
    assert_eq!(Some(built_with(overrides)), reference(&folder));
}

#[test]
fn names_and_replicas_replace_those_of_the_kustomization() {
    let overrides = Overrides {
        name_prefix: "a-".into(),
        name_suffix: "-z".into(),
        namespace: "shop".into(),
        replicas: [("web".into(), 5)].into(),
        ..Overrides::default()
    };
    check(
        overrides,
        &["set nameprefix a-", "set namesuffix -- -z", "set namespace shop", "set replicas web=5"],
    );
}

#[test]
fn an_image_replaces_its_whole_entry_but_for_stars() {
    for images in ["web:2 db@sha256:abc", "web=*:2 cache=redis:*", "db=web", "web=host:5000/web"] {
        let overrides = Overrides {
            images: images.split(' ').map(str::to_owned).collect(),
            ..Overrides::default()
        };
        check(overrides, &[&format!("set image {images}")]);
    }
}

#[test]
fn labels_and_annotations_reach_the_places_asked_for() {
    let cases = [
        (LabelPlaces::TemplatesAndSelectors, "team", "add label --force team:new"),
        (LabelPlaces::Nowhere, "tier", "add label --force --without-selector tier:new"),
        (
            LabelPlaces::Templates,
            "tier",
            "add label --without-selector --include-templates tier:new",
        ),
    ];
    for (label_places, key, edit) in cases {
        let overrides = Overrides {
            labels: entries(key),
            label_places,
            force_labels: true,
            annotations: entries("note"),
            ..Overrides::default()
        };
        check(overrides, &[edit, "add annotation note:new"]);
    }
}

#[test]
fn patches_and_components_are_appended() {
    let patch = r#"[{"op":"add","path":"/spec/paused","value":true}]"#;
    let list = format!("[{{target: {{kind: Deployment}}, patch: '{patch}'}}]");
    let list = hydrant_yaml::parse_first(list, Dialect::V2, &Default::default()).unwrap();
    let overrides = Overrides {
        patches: Patch::list_from(&list).unwrap(),
        components: vec!["absent".into(), "extra".into()],
        ignore_missing_components: true,
        ..Overrides::default()
    };
    check(
        overrides,
        &[&format!("add patch --kind Deployment --patch {patch}"), "add component extra"],
    );
}

#[test]
fn what_kustomize_edit_refuses_is_refused() {
    let cases = [
        (
            Overrides { labels: entries("team"), ..Overrides::default() },
            "already sets the label team",
        ),
        (Overrides { images: vec!["web".into()], ..Overrides::default() }, "must have the form"),
        (
            Overrides { components: vec!["absent".into()], ..Overrides::default() },
            "absent does not exist",
        ),
    ];
    for (overrides, expected) in cases {
        let message = built_with(overrides).unwrap_err();
        assert!(message.contains(expected), "{message}");
    }
}
