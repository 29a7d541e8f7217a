//! What a render says without failing.

use hydrant_helm::Release;
use hydrant_host::MemoryHost;

use crate::{chart_file, render};

#[test]
fn warnings_name_the_template_and_the_cause() {
    let exponent = ".Values.limits[0].bytes is printed with an exponent";
    let cases = [
        ("size: {{ (first .Values.limits).bytes | quote }}", Some(exponent)),
        ("size: {{ (first .Values.limits).bytes }}Ki", Some(exponent)),
        ("size: {{ (first .Values.limits).bytes | int64 }}", None),
        ("limits: {{ toYaml .Values.limits | nindent 2 }}", None),
        ("written: 1e+06", None),
        (r#"found: {{ lookup "v1" "Secret" "a" "b" | toJson }}"#, Some("lookup finds no Secret")),
        ("metadata: {annotations: {helm.sh/hook: later}}", Some(r#"knows no hook "later""#)),
    ];
    for (line, expected) in cases {
        let host = MemoryHost::new()
            .with_file("app/Chart.yaml", chart_file("app"))
            .with_file("app/values.yaml", "limits: [{bytes: 7340032}]")
            .with_file("app/templates/a.yaml", format!("kind: A\n{line}\n"));
        render(&host, &Release::default()).unwrap();
        match (host.warnings().as_slice(), expected) {
            ([], None) => {}
            ([warning], Some(words)) if warning.message().contains(words) => {
                assert_eq!(warning.file(), Some("app/templates/a.yaml"), "{line}");
            }
            (warnings, _) => panic!("{line}: {warnings:?}"),
        }
    }
}

#[test]
fn values_that_helm_ignores_are_a_warning() {
    let host = MemoryHost::new()
        .with_file("app/Chart.yaml", chart_file("app"))
        .with_file("app/values.yaml", " kept: 1\nlost: 2\n");
    render(&host, &Release::default()).unwrap();
    let warnings: Vec<_> = host.warnings().iter().map(|warning| warning.headline()).collect();
    assert_eq!(warnings, ["app/values.yaml:2: Helm ignores the rest of this document"]);
}

#[test]
fn a_lone_carriage_return_ends_a_line() {
    let host = MemoryHost::new()
        .with_file("app/Chart.yaml", chart_file("app"))
        .with_file("app/templates/a.yaml", "kind: A\r---\rkind: B\r");
    assert_eq!(render(&host, &Release::default()).unwrap().len(), 2);
}
