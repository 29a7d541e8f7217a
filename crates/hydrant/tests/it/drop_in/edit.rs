//! The `kustomize edit` commands that Argo CD runs.

use hydrant_testkit::stdout_of;

use super::{assert_same_work, command, repo};
use crate::support::{config_map, failure_of};

const EDITS: &[&str] = &[
    "kustomize edit set nameprefix -- -a",
    "kustomize edit set namesuffix -- b-",
    "kustomize edit set image web=example.com:5000/web:2 db:3 cache@sha256:0a old=*:9 new=other:*",
    "kustomize edit set replicas web=3 api=0",
    "kustomize edit add label --force team:shop number:1",
    "kustomize edit add label --force --without-selector tier:yes",
    "kustomize edit add label --force --without-selector --include-templates zone:a",
    "kustomize edit add annotation --force note:a:b␣c empty: when:2001-12-14",
    "kustomize edit set namespace -- shop",
    "kustomize edit add component part",
];

const WRITTEN_BY_HAND: &str = r#"# The shop.
resources:
  - map.yaml   # A comment at the end of a line is lost.

  # A comment in a field moves.
bases: [base]
images:
  - {name: old, newName: example.com/old, newTag: "1.10"}
  - {name: new, newTag: "010"}
commonLabels: {team: other}
labels: [{pairs: {a: b}, includeSelectors: true}]
configMapGenerator:
  - name: settings
    literals: ["A=1"]
    env: a.env
    options: {disableNameSuffixHash: false, labels: {a: ""}}
patches:
  - target: {kind: ConfigMap}
    patch: |-
      - {op: add, path: /data, value: {}}
replicas: [{name: web, count: 1}]
sortOptions: {order: legacy, legacySortOptions: {orderFirst: [], orderLast: [A]}}
replacements:
  - sourceValue: ""
    targets: [{select: {kind: A}, fieldPaths: [a], options: {delimiter: /, index: 0}}]
# The last comment.
"#;

#[test]
fn edits_leave_the_real_programs_file() {
    let Some(repo) = repo("helm") else { return };
    let crlf = WRITTEN_BY_HAND.replace('\n', "\r\n");
    for text in
        [WRITTEN_BY_HAND, &crlf, "resources: [map.yaml]", "kind: Component\nnamePrefix: a\n"]
    {
        let files = [
            ("kustomization.yaml", text),
            ("map.yaml", &config_map("map")),
            ("a.env", "B=2"),
            ("base/kustomization.yaml", "resources: []"),
            ("part/kustomization.yaml", "kind: Component"),
        ];
        EDITS.iter().for_each(|edit| assert_same_work(&repo, &files, &[edit]));
        assert_same_work(&repo, &files, EDITS);
    }
}

#[test]
fn a_comment_with_an_unusual_line_break_is_left_to_the_real_program() {
    let Some(repo) = repo("helm") else { return };
    let edit = |folders| command(&repo, folders, "kustomize edit set nameprefix a");
    let written = || std::fs::read_to_string(repo.path("kustomization.yaml")).unwrap();
    for line_break in ['\r', '\u{85}', '\u{2028}', '\u{2029}'] {
        let text = format!("patches:\n- patch: |\n    # a{line_break}    ---\nresources: []\n");
        let [ours, theirs] = [&["ours", "real"][..], &["real"]].map(|folders| {
            repo.write(&[("kustomization.yaml", &text)]);
            stdout_of(&mut edit(folders));
            written()
        });
        assert_eq!(ours, theirs);

        repo.write(&[("kustomization.yaml", &text)]);
        let message = failure_of(&mut edit(&["ours"]), 1);
        assert!(message.contains("a comment has a line break"), "{message}");
        assert_eq!(written(), text);
    }
}

#[test]
fn build_writes_to_a_file() {
    let Some(repo) = repo("helm") else { return };
    assert_same_work(&repo, &[], &["kustomize build ../base -o all.yaml"]);
}
