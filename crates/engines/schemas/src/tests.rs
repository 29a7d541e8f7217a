use hydrant_host::{MemoryHost, Path};
use hydrant_krm::config_map;
use hydrant_yaml::{Dialect, parse_all};

use super::*;

const DEFINITION: &str = "
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: queues.example.com}
spec:
  group: example.com
  scope: Namespaced
  names: {kind: Queue, plural: queues}
  versions:
  - name: v1
    served: true
    storage: true
    schema:
      openAPIV3Schema:
        type: object
        required: [mode]
        oneOf: [{required: [size]}, {required: [topic]}]
        properties:
          mode: {type: string, enum: [fifo, lifo], default: fifo}
          size: {type: integer, minimum: 0, exclusiveMinimum: true, maximum: 9}
          topic: {type: string, pattern: '^[a-z]+$', maxLength: 3}
          port: {x-kubernetes-int-or-string: true}
          extra: {type: object, properties: {}, x-kubernetes-preserve-unknown-fields: true}
";

#[track_caller]
fn check(settings: &str, object: &str, expected: &[&str]) {
    let parse = |source| parse_all(source, Dialect::V3, &Limits::default()).unwrap();
    let config = config_map(parse(format!("{{{settings}}}")).remove(0));
    let nodes = parse(format!("{DEFINITION}--- {{{object}}}"));
    let items = nodes.into_iter().map(|node| Resource::new(node, Path::new("all.yaml").unwrap()));
    let found = match validate(&MemoryHost::new(), Some(&config), items.collect()) {
        Ok(Outcome { findings, failed, .. }) => {
            assert_eq!(failed, !findings.is_empty());
            findings
                .into_iter()
                .map(|it| Vec::from_iter(it.field.into_iter().chain([it.message])).join(": "))
                .collect()
        }
        Err(error) => vec![error.message().to_owned()],
    };
    assert_eq!(found, expected);
}

#[test]
fn built_in_kinds() {
    let pod =
        |container| format!("apiVersion: v1, kind: Pod, spec: {{containers: [{{{container}}}]}}");
    let valid = "name: a, args: ~, resources: {limits: {cpu: 0.5, memory: 1Gi}}, readinessProbe: {tcpSocket: {port: 80}}";
    check("strict: true", &pod(valid), &[]);
    check("", &pod("name: ~"), &["spec.containers[0]: the field \"name\" is missing"]);
    check(
        "",
        &pod("name: a, env: [{name: A, value: yes}]"),
        &["spec.containers[0].env[0].value: expected a string, found a boolean"],
    );
    check("", &pod("name: a, imagee: b"), &[]);
    check(
        "strict: true",
        &pod("name: a, imagee: b"),
        &["spec.containers[0]: unknown field \"imagee\"; did you mean image?"],
    );
    check(
        "",
        "apiVersion: v1, kind: ConfigMap, data: {port: 80}",
        &["data.port: expected a string, found a number"],
    );
}

#[test]
fn custom_kinds() {
    let check = |fields, expected| {
        check(
            "strict: true",
            &format!("apiVersion: example.com/v1, kind: Queue, {fields}"),
            expected,
        )
    };
    check("metadata: {name: a}, size: 9, port: http, extra: {any: 1}", &[]);
    check(
        "metadata: {labels: []}, size: 0",
        &["metadata.labels: expected a mapping, found a list", "size: expected more than 0"],
    );
    check(
        "topic: Long",
        &["topic: expected text that matches ^[a-z]+$", "topic: expected at most 3 characters"],
    );
    check(
        "mode: any",
        &[
            "mode: expected one of [\"fifo\", \"lifo\"]",
            "it must have exactly one of the forms under oneOf",
        ],
    );
}

#[test]
fn kinds_without_a_schema() {
    let removed = "apiVersion: policy/v1beta1, kind: PodDisruptionBudget";
    check(
        "",
        removed,
        &["there is no schema for PodDisruptionBudget in policy/v1beta1; it has one in policy/v1"],
    );
    check("ignore_missing_schemas: true", removed, &[]);
    check("skip_kinds: 'A,PodDisruptionBudget'", removed, &[]);
    check("skip_kinds: policy/v1beta1/PodDisruptionBudget", removed, &[]);
    check("", "apiVersion: kpt.dev/v1, kind: Kptfile", &[]);
}

#[test]
fn settings_are_checked() {
    check("strict: maybe", "", &["strict must be true or false, not \"maybe\""]);
    check("stric: true", "", &["unknown setting \"stric\""]);
    check("schema_location: 'https://example.com'", "", &["schema_location is not supported"]);
}
