//! Files that the real `sops` encrypted, through whole renders.

use std::process::Command;

use hydrant_testkit::{stdout_of, tool};

use crate::support::{Repo, failure_of, objects_of};

const SECRET_TEMPLATE: &str = "apiVersion: v1\nkind: Secret\nmetadata: {name: db}\n\
    stringData: {password: {{ .Values.password | quote }}}\n";

/// A chart and a kustomization, each with a secret, and the key's recipient.
fn repo_with_secrets() -> Option<(Repo, String)> {
    let repo = Repo::with(&[
        ("chart/Chart.yaml", "{apiVersion: v2, name: db, version: 1.0.0}"),
        ("chart/templates/secret.yaml", SECRET_TEMPLATE),
        ("chart/secrets.yaml", "password: hunter2\n"),
        ("base/kustomization.yaml", "secretGenerator: [{name: db, envs: [db.env]}]"),
        ("base/db.env", "password=hunter2\n"),
    ]);
    let key = stdout_of(&mut tool("age-keygen")?);
    repo.write(&[("../key.txt", &key)]);
    let recipient = key.split_whitespace().find(|word| word.starts_with("age1")).unwrap();
    for file in ["chart/secrets.yaml", "base/db.env"] {
        stdout_of(tool("sops")?.args(["encrypt", "-i", "--age", recipient]).arg(repo.path(file)));
    }
    Some((repo, recipient.to_owned()))
}

fn with_key(repo: &Repo, arguments: &[&str]) -> Command {
    let mut command = repo.hydrant(arguments);
    command.env("SOPS_AGE_KEY_FILE", repo.path("../key.txt")).env("PATH", "");
    command
}

const CHART: [&str; 4] = ["render", "chart", "-f", "chart/secrets.yaml"];

#[test]
fn engines_decrypt_without_the_program() {
    let Some((repo, _)) = repo_with_secrets() else { return };
    assert_eq!(objects_of(&mut with_key(&repo, &CHART))[0]["stringData"]["password"], "hunter2");
    let generated = objects_of(&mut with_key(&repo, &["render", "base"]));
    assert_eq!(generated[0]["data"]["password"], "aHVudGVyMg==");
}

#[test]
fn a_missing_key_is_one_line_with_the_file_and_the_recipient() {
    let Some((repo, recipient)) = repo_with_secrets() else { return };
    let message = failure_of(&mut repo.hydrant(&CHART), 1);
    let line = message.lines().next().unwrap();
    assert!(line.contains("chart/secrets.yaml") && line.contains(&recipient), "{message}");
}

#[test]
fn errors_do_not_show_a_decrypted_value() {
    let Some((repo, _)) = repo_with_secrets() else { return };
    let template = "{{ fail (list .Values.password (b64enc .Values.password) | toJson) }}";
    repo.write(&[("chart/templates/secret.yaml", template)]);
    let message = failure_of(&mut with_key(&repo, &CHART), 1);
    assert!(message.contains("[redacted]"), "{message}");
    assert!(!message.contains("hunter2") && !message.contains("aHVudGVyMg"), "{message}");
}
