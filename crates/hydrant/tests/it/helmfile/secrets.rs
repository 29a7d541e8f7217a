//! Helmfiles with files that the real `sops` encrypted.

use std::process::Command;

use hydrant_testkit::{QUIET_TOOLS, find_tool, search_path, stdout_of};

use super::{ECHO, summary};
use crate::support::{Repo, failure_of, objects_of, project};

/// The example, with the key and the secrets file that its script makes.
fn example() -> Option<Repo> {
    find_tool("sops").and(find_tool("age-keygen"))?;
    let repo = Repo::with(&ECHO);
    let example = project().join("examples/helmfile-secrets/.");
    stdout_of(Command::new("cp").arg("-R").arg(example).arg(repo.path("")));
    let mut script = Command::new("sh");
    stdout_of(
        script.arg(repo.path("make-secrets.sh")).env("PATH", search_path()).envs(QUIET_TOOLS),
    );
    Some(repo)
}

fn render(repo: &Repo) -> Command {
    let mut command = repo.hydrant(&["render"]);
    command.env("SOPS_AGE_KEY_FILE", repo.path("key.txt")).env("PATH", "");
    command
}

#[test]
fn every_way_to_a_secret_decrypts_it_and_needs_the_key() {
    let Some(repo) = example() else { return };
    assert_eq!(objects_of(&mut render(&repo))[0]["stringData"]["password"], "hunter2");
    let sealed = std::fs::read_to_string(repo.path("secrets.yaml")).unwrap();
    let inline = format!("secrets:\n  - {}", sealed.replace('\n', "\n    "));
    let from_state = "values: [{{ toJson .Values }}]";
    for (environment, fields) in [
        ("", "secrets: [secrets.yaml]\n  values: [{password: weaker}]"),
        ("", "values: [secrets.yaml]"),
        ("", "values: ['secrets://secrets.yaml']"),
        ("", "values: [{password: 'ref+sops://secrets.yaml#/password'}]"),
        ("", &inline),
        ("secrets: [secrets.yaml], values: [{password: weaker}]", from_state),
        ("values: [secrets.yaml]", from_state),
    ] {
        let helmfile = format!(
            "environments: {{default: {{{environment}}}}}\n---\n\
             releases:\n- name: a\n  chart: ./echo\n  {fields}"
        );
        repo.write(&[("ways.yaml.gotmpl", &helmfile)]);
        let objects = objects_of(render(&repo).args(["--file", "ways.yaml.gotmpl"]));
        assert_eq!(summary(&objects), [r#"default/a {"password":"hunter2"}"#], "{helmfile}");
        assert!(repo.refusal(&["--file", "ways.yaml.gotmpl"]).contains("age1"), "{helmfile}");
    }
}

#[test]
fn errors_do_not_show_the_password() {
    let Some(repo) = example() else { return };
    let schema = r#"{"properties": {"password": {"pattern": "^.{20}"}}}"#;
    repo.write(&[("chart/values.schema.json", schema)]);
    let message = failure_of(&mut render(&repo), 1);
    assert!(message.contains("password") && !message.contains("hunter2"), "{message}");

    let helmfile = "values: [secrets.yaml]\n---\n{{ .Values.password }}: 1";
    repo.write(&[("bad.yaml.gotmpl", helmfile)]);
    let message = failure_of(render(&repo).args(["--file", "bad.yaml.gotmpl"]), 1);
    assert!(message.contains("[redacted]") && !message.contains("hunter2"), "{message}");
}
