use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use super::{Printed, Site, eventually, object};

fn secret(data: &str) -> String {
    object("Secret", "db", "", &format!("stringData: {{{data}}}"))
}

#[track_caller]
fn hides_values(printed: &Printed) {
    let text = format!("{}{}", printed.out, printed.err);
    for value in ["hunter-two", "open-sesame", "8675309"] {
        assert!(!text.contains(value) && !text.contains(&STANDARD.encode(value)), "{text}");
    }
}

#[test]
fn no_value_of_a_secret_is_shown() {
    let Some(site) = Site::new("secrets", &[("app/a.yaml", &secret("a: open-sesame, b: x"))])
    else {
        return;
    };
    hides_values(&site.live("diff", 1).shows("+  a: [redacted]"));
    // kubectl's client-side apply keeps a copy in an annotation.
    site.cluster.kubectl(&["apply", "-n", "secrets", "-f", "-"], &secret("a: hunter-two"));
    hides_values(&site.live("diff", 1).shows("-  a: [redacted]\n+  a: [redacted]\n"));
    site.live("apply", 0).says("1 adopted");
    site.live("diff", 0);

    site.repo.write(&[("app/a.yaml", &secret("a: open-sesame"))]);
    site.live("apply", 0).says("1 changed");
    assert_eq!(
        site.get("secret/db")["data"],
        serde_json::json!({"a": STANDARD.encode("open-sesame")})
    );
    site.repo.write(&[("app/a.yaml", &secret("a: 8675309"))]);
    hides_values(&site.live("apply", 1).says("stringData.a is a number"));
    site.repo.write(&[("app/a.yaml", &super::map("other"))]);
    hides_values(&site.live("diff", 1).shows("--- Secret secrets/db\n+++ /dev/null"));
}

#[test]
fn a_refusal_that_quotes_a_secret_is_masked() {
    let Some(site) = Site::new("quoted", &[("app/a.yaml", &secret("a: hunter-two"))]) else {
        return;
    };
    site.live("apply", 0);
    let policy = "spec:\n  matchConstraints:\n    \
        namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: quoted}}\n    \
        resourceRules: [{apiGroups: [''], apiVersions: [v1], operations: [UPDATE], resources: [secrets]}]\n  \
        validations: [{expression: 'false', messageExpression: \"'from ' + oldObject.data.a + ' to ' + object.data.a\"}]";
    let binding = "spec: {policyName: quoted, validationActions: [Deny]}";
    let kind = "admissionregistration.k8s.io/v1 ValidatingAdmissionPolicy";
    site.cluster.apply(
        &(object(kind, "quoted", "", policy)
            + &object(&format!("{kind}Binding"), "quoted", "", binding)),
    );
    site.repo.write(&[("app/a.yaml", &secret("a: open-sesame"))]);
    eventually(|| site.command("diff").output().unwrap().status.code() == Some(2));
    hides_values(&site.live("diff", 2).says("from [redacted] to [redacted]"));
    hides_values(&site.live("apply", 1).says("from [redacted] to [redacted]"));
}
