use hydrant_diag::{Limit, Limits};
use hydrant_host::{MemoryHost, Path};
use hydrant_yaml::{Dialect, parse_all};

use super::*;

const OBJECTS: &str = "
{apiVersion: v1, kind: Namespace, metadata: {name: shop, labels: {tier: prod}}}
--- {apiVersion: v1, kind: Namespace, metadata: {name: kube-system}}
--- {apiVersion: v1, kind: Service, metadata: {name: web, namespace: shop, labels: {app: web}}}
--- {apiVersion: apps/v1, kind: Deployment, metadata: {name: dns, namespace: kube-system}, spec: {replicas: 3}}
";

const NAME_EACH: &str = r#"violation[{"msg": input.review.name}] { true }"#;

/// The findings, or the error, of a template with `target` and a constraint with `spec`.
fn run(target: &str, spec: &str) -> String {
    let source = format!(
        "{OBJECTS}--- {{apiVersion: templates.gatekeeper.sh/v1, kind: ConstraintTemplate, \
         metadata: {{name: template}}, spec: {{targets: [{target}], crd: {{spec: {{names: {{kind: Rule}}, \
         validation: {{openAPIV3Schema: {{properties: {{most: {{default: 2}}}}}}}}}}}}}}}}\n\
         --- {{apiVersion: constraints.gatekeeper.sh/v1beta1, kind: Rule, metadata: {{name: rule}}, spec: {{{spec}}}}}"
    );
    let limits = Limits::default().with(Limit::TemplateSteps, 100_000);
    let nodes = parse_all(source, Dialect::V3, &limits).unwrap();
    let items = nodes.into_iter().map(|node| Resource::new(node, Path::new("all.yaml").unwrap()));
    match validate(&MemoryHost::new().with_limits(limits), items.collect()) {
        Ok(Outcome { findings, failed, .. }) => {
            let messages = findings.iter().map(|it| it.message.replace(" (constraint rule)", ""));
            format!(
                "{}: {}",
                if failed { "failed" } else { "passed" },
                Vec::from_iter(messages).join(" ")
            )
        }
        Err(error) => error.to_string(),
    }
}

#[track_caller]
fn check(rules: &str, spec: &str, expected: &str) {
    let found = run(&format!("{{rego: {:?}}}", format!("package rule\n{rules}")), spec);
    assert!(found.ends_with(expected), "{found}");
}

#[test]
fn matching() {
    let check = |criteria, names| {
        check(NAME_EACH, &format!("match: {{{criteria}}}"), &format!(": {names}"))
    };
    check("kinds: [{apiGroups: [''], kinds: ['*']}]", "shop kube-system web");
    check("kinds: [{kinds: [Deployment]}]", "dns");
    check("scope: Namespaced", "web dns");
    check("namespaces: ['kube-*']", "kube-system dns template rule");
    check("excludedNamespaces: ['*-system'], scope: Cluster", "shop template rule");
    check("name: 'w*'", "web");
    check("labelSelector: {matchExpressions: [{key: app, operator: In, values: [web]}]}", "web");
    check("namespaceSelector: {matchLabels: {tier: prod}}", "shop web template rule");
}

#[test]
fn only_deny_fails() {
    let scoped = |point| {
        format!(
            "scoped, scopedEnforcementActions: [{{action: deny, enforcementPoints: [{{name: '{point}'}}]}}]"
        )
    };
    let check = |action: &str, expected| {
        check(NAME_EACH, &format!("match: {{name: web}}, enforcementAction: {action}"), expected)
    };
    check("deny", "failed: web");
    check("warn", "passed: web");
    check("dryrun", "passed: web");
    check(&scoped("*"), "failed: web");
    check(&scoped("audit.gatekeeper.sh"), "passed: ");
}

#[test]
fn parameters_have_defaults() {
    let rule = r#"violation[{"msg": sprintf("%v", [input.parameters.most])}] {
        input.review.object.spec.replicas > input.parameters.most }"#;
    check(rule, "", "failed: 2");
    check(rule, "parameters: {most: 3}", "passed: ");
}

#[test]
fn a_policy_sees_the_other_objects() {
    let rule = r#"violation[{"msg": name}] { data.inventory.namespace[input.review.name]["v1"].Service[name] }"#;
    check(rule, "", "failed: web");
}

#[test]
fn libraries_and_the_newer_syntax() {
    let rego = "package rule\nimport data.lib.names\nviolation contains {\"msg\": \"short\"} if names.is_short(input.review.name)";
    let library = "package lib.names\nis_short(name) if regex.match(`^w\\w{2}$`, name)";
    let target = format!(
        "{{code: [{{engine: Rego, source: {{version: v1, rego: {rego:?}, libs: [{library:?}]}}}}]}}"
    );
    assert_eq!(run(&target, ""), "failed: short");
}

#[test]
fn the_deprecated_functions_of_older_policies() {
    let rule = r#"violation[{"msg": input.review.name}] {
        re_match("^w", input.review.name)
        any([false, true]); not any([1]); all({true}); all([]); not all([true, false])
        set_diff({1, 2}, {2}) == {1} }"#;
    check(rule, "", "failed: web");
}

#[test]
fn a_policy_that_cannot_run_is_an_error() {
    assert!(run("{code: [{engine: K8sNativeValidation}]}", "").contains("CEL is not supported"));
    assert!(run("{rego: \"package a\\nviolation[x] { x := }\"}", "").contains("template: rego:2:"));
    assert!(run("{rego: \"package a\\nallow = true\"}", "").contains("ConstraintTemplate"));
    assert!(
        run("{rego: \"package a\\nviolation[x] { x := http.send({}) }\"}", "")
            .contains("http.send")
    );
    let endless =
        r#"violation[{"msg": "x"}] { n := numbers.range(1, 999); n[_] + n[_] + n[_] < 0 }"#;
    check(endless, "", "(HYDRANT_MAX_TEMPLATE_STEPS)");
}
