//! Decrypted values, and what a template makes of them, are masked unless they are asked for.

use hydrant_testkit::{stdout_of, tool};

use super::CHART;
use crate::diff::{THIS_REPOSITORY, application};
use crate::support::Repo;

const TEMPLATE: &str = "\
kind: Secret
metadata: {name: db}
user: {{ .Values.user }}
shouted: {{ .Values.password | upper }}
{{ if .Values.broken }}a: b: {{ .Values.password | upper }}{{ end }}
keyed: { {{ .Values.password | upper }}: {{ index .Values .Values.password | default 1 }} }
---
kind: Named
metadata: {name: after-{{ .Values.password }}}
";

struct Secrets(Repo);

impl Secrets {
    /// The note takes three lines in plain text, and one in the encrypted file.
    fn new() -> Option<Self> {
        let repo = Repo::with(&[
            ("Chart.yaml", CHART),
            ("values.yaml", "user: admin\n"),
            ("templates/db.yaml", TEMPLATE),
            ("secrets.yaml", "note: |\n  first line\n  second line\npassword: hunter2\n"),
        ]);
        let key = stdout_of(&mut tool("age-keygen")?);
        repo.write(&[("../key.txt", &key)]);
        let recipient = key.split_whitespace().find(|word| word.starts_with("age1")).unwrap();
        let file = repo.path("secrets.yaml");
        stdout_of(tool("sops")?.args(["encrypt", "-i", "--age", recipient]).arg(file));
        Some(Self(repo))
    }

    fn run(&self, line: &str, has_key: bool) -> String {
        let mut command = self.0.hydrant(&Vec::from_iter(line.split(' ')));
        command.args(["-f", "secrets.yaml"]).env("PATH", "");
        command.envs(has_key.then(|| ("SOPS_AGE_KEY_FILE", self.0.path("../key.txt"))));
        let output = command.output().unwrap();
        String::from_utf8([output.stderr, output.stdout].concat()).unwrap()
    }
}

#[test]
fn a_secret_is_masked_in_every_form_until_it_is_asked_for() {
    let Some(secrets) = Secrets::new() else { return };
    for (line, public) in [
        ("explain . Secret/db shouted", "secrets.yaml:2  values file  \"[redacted]\""),
        ("explain . Secret/db shouted -o json", "\"line\": 2"),
        (
            "values --origins",
            "password: '[redacted]' # secrets.yaml:2\nuser: admin # values.yaml:1",
        ),
        ("explain . Secret/db keyed", "keyed is {\"[redacted] 1\":1}"),
        ("explain . Secret/db keyed -o json", "\"path\": \"[redacted]\""),
        ("explain . Named/*", "Named after-[redacted]"),
        ("values -o json", "\"user\": \"admin\""),
        ("render --debug --set broken=1", "3 | user: admin\n   4 | shouted: [redacted]\n"),
    ] {
        let masked = secrets.run(line, true);
        assert!(masked.contains(public), "{line}: {masked}");
        assert!(
            !masked.to_lowercase().contains("hunter2") && !masked.contains("first line"),
            "{masked}"
        );
        let shown = secrets.run(&format!("{line} --show-secrets"), true);
        assert!(shown.to_lowercase().contains("hunter2"), "{line}: {shown}");
    }
}

#[test]
fn an_error_quotes_nothing_that_a_template_made_of_a_secret() {
    let Some(secrets) = Secrets::new() else { return };
    let printed = secrets.run("render --set broken=1", true);
    assert!(printed.starts_with("error: templates/db.yaml:5: "), "{printed}");
    assert!(!printed.contains("HUNTER2"), "{printed}");
}

#[test]
fn without_the_key_values_have_stand_ins() {
    let Some(secrets) = Secrets::new() else { return };
    let printed = secrets.run("explain . Secret/db shouted", false);
    assert!(printed.starts_with("warning: secrets.yaml: no key opens this file"), "{printed}");
    assert!(printed.contains("secrets.yaml:2  values file  \"encrypted"), "{printed}");
    assert!(secrets.run("values", false).contains("password: encrypted"));
    // Objects with made-up secrets could be applied, so `render` never prints them.
    assert!(secrets.run("render --select Secret/db", false).starts_with("error: "));
}

#[test]
fn a_secret_that_an_application_holds_stays_masked_in_its_app() {
    let Some(Secrets(repo)) = Secrets::new() else { return };
    let child = |word| {
        application(
            "child",
            &format!("path: child, helm: {{valuesObject: {{word: '{word}'}}}}"),
            "child",
        )
    };
    let parent =
        application("parent", "path: parent, helm: {valueFiles: [/secrets.yaml]}", "argocd");
    let template = "{kind: Named, metadata: {name: {{ .Values.word }} }, shout: {{ upper .Values.word }} }\n{{ if .Values.fails }}{{ fail .Values.word }}{{ end }}";
    repo.write(&[
        ("apps/parent.yaml", &parent),
        ("parent/Chart.yaml", CHART),
        ("parent/templates/child.yaml", &child("{{ .Values.password }}")),
        ("child/Chart.yaml", CHART),
        ("child/templates/named.yaml", template),
        (
            "child/templates/broken.yaml",
            "{{ if .Values.broken }}a: {{ upper .Values.word }}: b{{ end }}",
        ),
        ("sealed.yaml", &child("hunter2")),
    ]);
    let key = std::fs::read_to_string(repo.path("../key.txt")).unwrap();
    let recipient = key.split_whitespace().find(|word| word.starts_with("age1")).unwrap();
    let encrypt = ["encrypt", "-i", "--encrypted-regex", "word", "--age", recipient];
    stdout_of(tool("sops").unwrap().args(encrypt).arg(repo.path("sealed.yaml")));

    let run = |line: &str, key| {
        let mut command = repo.hydrant(&Vec::from_iter(line.split(' ').chain([THIS_REPOSITORY])));
        let output = command.env("SOPS_AGE_KEY_FILE", repo.path(key)).output().unwrap();
        String::from_utf8([output.stderr, output.stdout].concat()).unwrap()
    };
    for app in ["apps --app child", "sealed.yaml", "sealed.yaml --app child"] {
        let text = run(&format!("render {app}"), "../key.txt");
        assert!(text.contains("shout: HUNTER2"), "{app}: {text}");
        let text = run(&format!("render {app} --debug --set broken=1"), "../key.txt");
        assert!(text.contains("1 | a: [redacted]") && !text.contains("HUNTER2"), "{app}: {text}");
        for line in [
            format!("values {app}"),
            format!("explain {app} Named/* metadata.name"),
            format!("explain {app} Named/* shout"),
            format!("render {app} --set fails=1"),
            format!("render {app} --select Named/other"),
        ] {
            let text = run(&line, "../key.txt");
            let has_secret = text.to_lowercase().contains("hunter2");
            assert!(text.contains("[redacted]") && !has_secret, "{line}: {text}");
        }
    }

    repo.write(&[("../none.txt", "")]);
    for (line, cause) in [
        ("render sealed.yaml --app child", "error: sealed.yaml: "),
        ("render child --app child --applications sealed.yaml", "it is encrypted"),
    ] {
        let text = run(line, "../none.txt");
        assert!(text.contains(cause) && !text.contains("ENC["), "{line}: {text}");
    }
}
