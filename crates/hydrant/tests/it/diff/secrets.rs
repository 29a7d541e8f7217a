//! Files that the real `sops` encrypted, with and without the key.

use std::process::Command;

use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD;
use hydrant_testkit::remotes::commit;
use hydrant_testkit::{stdout_of, tool};

use super::{CHART, THIS_REPOSITORY, application, apps, changed_lines, diff, edit, printed};
use crate::support::{Repo, config_map};

const TEMPLATE: &str = "\
apiVersion: v1
kind: Secret
metadata: {name: db}
data: {password: {{ .Values.db.password | b64enc }}, user: {{ .Values.db.user | b64enc }}}
{{- if .Values.enabled }}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: db}
data:
  shout: {{ .Values.db.password | upper | trunc 7 }}
  sum: {{ .Values.db.password | sha256sum }}
  url: db://{{ .Values.db.user }}:{{ .Values.db.password }}@east:{{ .Values.db.port }}
{{- end }}
";
const VALUES: &str = "enabled: true\ndb: {user: operator, password: swordfish, port: 5432}\n";
const GENERATOR: &str = "secretGenerator: [{name: db, envs: [db.env], files: [tls.key]}]";

fn with_key<'a>(repo: &Repo, command: &'a mut Command) -> &'a mut Command {
    command.env("SOPS_AGE_KEY_FILE", repo.path("../key.txt"))
}

fn sops(repo: &Repo, arguments: &[&str]) -> Option<()> {
    stdout_of(with_key(repo, tool("sops")?.current_dir(repo.path("")).args(arguments)));
    Some(())
}

/// The work tree has a new password in each app.
fn repo_with_new_passwords() -> Option<Repo> {
    let key = stdout_of(&mut tool("age-keygen")?);
    let repo = Repo::with(&[
        ("../key.txt", &key),
        (
            "argocd/db.yaml",
            &application("db", "path: chart, helm: {valueFiles: [secrets.yaml]}", "db"),
        ),
        ("chart/Chart.yaml", CHART),
        ("chart/templates/db.yaml", TEMPLATE),
        ("chart/secrets.yaml", VALUES),
        ("overlay/kustomization.yaml", GENERATOR),
        ("overlay/db.env", "password=swordfish\nuser=operator\n"),
        ("overlay/tls.key", "swordfish\n"),
    ]);
    let recipient = key.split_whitespace().find(|word| word.starts_with("age1")).unwrap();
    for file in ["chart/secrets.yaml", "overlay/db.env", "overlay/tls.key"] {
        sops(&repo, &["encrypt", "--in-place", "--age", recipient, file])?;
    }
    commit(&repo.path(""), &[]);
    sops(&repo, &["set", "chart/secrets.yaml", r#"["db"]["password"]"#, r#""marlinspike""#])?;
    sops(&repo, &["set", "overlay/db.env", r#"["password"]"#, r#""marlinspike""#])?;
    Some(repo)
}

#[test]
fn with_the_key_a_change_is_seen_and_no_form_of_a_secret() {
    let Some(repo) = repo_with_new_passwords() else { return };
    edit(&repo, "chart/templates/db.yaml", "east", "west");
    let run = |format| {
        printed(
            with_key(&repo, &mut repo.hydrant(&["diff", THIS_REPOSITORY, "--output", format])),
            1,
        )
    };
    let expected = [
        "-  password: [redacted]",
        "+  password: [redacted]",
        "-  shout: [redacted]",
        "-  sum: [redacted]",
        "-  url: db://[redacted]:[redacted]@east:[redacted]",
        "+  shout: [redacted]",
        "+  sum: [redacted]",
        "+  url: db://[redacted]:[redacted]@west:[redacted]",
        "-  password: [redacted]",
        "+  password: [redacted]",
        "-  name: db-[redacted]",
        "+  name: db-[redacted]",
    ];
    assert_eq!(changed_lines(&run("text")), expected);
    for text in ["text", "markdown", "json"].map(run) {
        for secret in ["swordfish", "marlinspike", "operator"] {
            assert!(!text.to_lowercase().contains(&secret[..6]), "{text}");
            assert!(!text.contains(&STANDARD_NO_PAD.encode(secret)), "{text}");
        }
        assert!(!text.contains("no key opens"), "{text}");
    }
}

#[test]
fn lines_are_withheld_where_a_template_cuts_a_secret_that_stand_ins_lack() {
    let Some(repo) = repo_with_new_passwords() else { return };
    let cut = r#"index (splitList ":" .Values.db.password) 1"#;
    edit(&repo, "chart/templates/db.yaml", ".Values.db.password | upper | trunc 7", cut);
    sops(&repo, &["set", "chart/secrets.yaml", r#"["db"]["password"]"#, r#""marlin:spike""#]);
    for format in ["text", "markdown", "json"] {
        let mut command = repo.hydrant(&["diff", THIS_REPOSITORY, "--output", format]);
        let text = printed(with_key(&repo, &mut command), 1);
        assert!(text.contains("its lines are withheld") && text.contains("ConfigMap"), "{text}");
        assert!(!text.contains("spike"), "{text}");
    }
}

#[test]
fn without_the_key_it_names_the_values_that_it_could_not_see() {
    let Some(repo) = repo_with_new_passwords() else { return };
    let text = diff(&repo, &[THIS_REPOSITORY], 1);
    assert_eq!(apps(&text), ["db: changed", "overlay: changed"]);
    for line in [
        "unseen: no key opens chart/secrets.yaml; changed: db.password; unchanged: db.port, db.user, enabled\n",
        "unseen: no key opens overlay/db.env; changed: password; unchanged: user\n",
        "unseen: no key opens overlay/tls.key; unchanged: data\n",
        "-  password: [redacted]\n+  password: [redacted]\n   user: [redacted]\n",
        "--- ConfigMap db/db: changed\n",
    ] {
        assert!(text.contains(line), "{line}{text}");
    }

    commit(&repo.path(""), &[]);
    sops(&repo, &["set", "chart/secrets.yaml", r#"["enabled"]"#, "false"]);
    assert!(diff(&repo, &[THIS_REPOSITORY], 1).contains("--- ConfigMap db/db: removed\n"));
}

#[test]
fn a_secret_that_an_app_of_apps_hands_down_stays_masked() {
    let Some(repo) = repo_with_new_passwords() else { return };
    let source = "path: child, helm: {valuesObject: {word: '{{ .Values.db.password }}'}}";
    let map = config_map("child")
        + "data: {word: '{{ .Values.word }}', shout: '{{ upper .Values.word }}'}\n";
    repo.write(&[
        ("chart/templates/child.yaml", &application("child", source, "child")),
        ("child/Chart.yaml", CHART),
        ("child/templates/map.yaml", &map),
    ]);
    let mut command = repo.hydrant(&["diff", THIS_REPOSITORY, "HEAD", "child"]);
    let text = printed(with_key(&repo, &mut command), 1);
    assert!(text.contains("+  word: [redacted]\n") && !text.contains("marlinspike"), "{text}");
    assert!(text.contains("+  shout: [redacted]\n") && !text.contains("MARLIN"), "{text}");
}

#[test]
fn the_lines_of_a_child_that_stand_ins_do_not_give_are_withheld() {
    let source = "path: child, helm: {valuesObject: {word: '{{ upper .Values.db.password }}'}}";
    let child = |name| application(name, source, "child");
    let condition = "{{ if eq .Values.db.user `operator` }}\n";
    for template in [
        format!("{condition}{}{{{{ end }}}}", child("child")),
        format!("{condition}{}{{{{ else }}}}{{{{ fail `who` }}}}{{{{ end }}}}", child("child")),
        child("'child-{{ sha256sum .Values.db.user | trunc 4 }}'"),
    ] {
        let Some(repo) = repo_with_new_passwords() else { return };
        repo.write(&[
            ("chart/templates/child.yaml", &template),
            ("child/Chart.yaml", CHART),
            ("child/templates/map.yaml", &(config_map("child") + "data: {a: {{ .Values.word }} }")),
        ]);
        let mut command = repo.hydrant(&["diff", THIS_REPOSITORY, "HEAD", "child"]);
        let text = printed(with_key(&repo, &mut command), 1);
        assert!(text.contains("its lines are withheld") && !text.contains("MARLIN"), "{text}");
    }
}

#[test]
fn a_destination_that_is_made_of_a_secret_is_not_named() {
    let Some(repo) = repo_with_new_passwords() else { return };
    let child = application("child", "path: child", "'{{ trunc 7 .Values.db.password }}'");
    repo.write(&[("chart/templates/child.yaml", &child), ("child/map.yaml", &config_map("child"))]);
    commit(&repo.path(""), &[]);
    sops(&repo, &["set", "chart/secrets.yaml", r#"["db"]["password"]"#, r#""swordfish""#]);
    let mut command = repo.hydrant(&["diff", THIS_REPOSITORY, "HEAD", "child"]);
    let text = printed(with_key(&repo, &mut command), 1);
    assert!(text.contains("its destination changes"), "{text}");
    assert!(!text.contains("marlin") && !text.contains("sword"), "{text}");
}

#[test]
fn a_file_that_was_altered_is_a_failure_and_no_missing_key() {
    let Some(repo) = repo_with_new_passwords() else { return };
    edit(&repo, "chart/secrets.yaml", "user:", "login:");
    let text = printed(with_key(&repo, &mut repo.hydrant(&["diff", THIS_REPOSITORY])), 2);
    assert_eq!(apps(&text), ["db: failed", "overlay: changed"]);
    assert!(text.contains("altered without sops"), "{text}");
}
