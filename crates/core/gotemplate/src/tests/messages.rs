//! What users read when a template fails.

use hydrant_diag::Limits;

use super::{render, render_with};
use crate::MissingKey;

#[test]
fn the_first_line_names_the_cause() {
    for (source, expected) in [
        ("\n{{ if 1 }}\n\n", "2: this block has no {{end}}"),
        ("{{- end }}", "1: {{end}} has no block to belong to"),
        ("{{ 1 |\n\n", "1: this action is never closed"),
        ("{{ (1 -}}", r#"1: expected ), found "-}}""#),
        ("{{ .a-b }}", "1: bad character '-' in a name"),
        ("{{ prnt 1 }}", r#"1: the function "prnt" is not defined"#),
        ("{{ $x = 1 }}", "1: the variable $x is not defined"),
        ("{{ .text.a }}", r#"1: .text is of type string, which has no field "a""#),
        ("{{ $.map.b 1 }}", "1: $.map.b is not a method, but is given arguments"),
        ("{{ .point.Scaled }}", "1: Scaled: wrong number of arguments: want 1, got 0"),
        ("{{ repeat 1 .a }}", "1: repeat: argument 2 is not set; expected string"),
        (
            "{{ 1 | size }}",
            "1: size: wrong type for argument 1: expected map[string]interface {}, got int",
        ),
        ("{{ eq .three 3 }}", "1: eq: incompatible types for comparison: float64 and int"),
        (r#"{{ include "a" . }}"#, r#"1: include: the template "a" is not defined"#),
        ("{{ 1i }}", "1: complex numbers are not supported"),
    ] {
        assert_eq!(render(source).unwrap_err().headline(), format!("0.tpl:{expected}"));
    }
}

#[test]
fn an_error_in_a_helper_shows_its_line_and_its_caller() {
    let helper = "{{ define \"host\" }}\n  host: {{ .Values.db.host }}\n{{ end }}";
    let main = "{{ set . \"Values\" .blank }}\n\n{{ include \"host\" . }}";
    let error = render_with(&[helper, main], MissingKey::Zero, Limits::default()).unwrap_err();
    let expected = r#"0.tpl:2: .Values.db is not set, so it has no field "host"
  |
2 |   host: {{ .Values.db.host }}
  |            ^^^^^^^^^^^^^^^
note: called from 1.tpl:3
hint: set db.host in the values"#;
    assert_eq!(error.to_string(), expected);
}

#[test]
fn an_error_in_a_text_is_placed_at_the_call() {
    for text in ["{{ .a.b }}", "{{ .a- }}"] {
        let error = render(&format!("\n\n{{{{ tpl \"\\n{text}\" . }}}}")).unwrap_err();
        assert_eq!(error.line(), Some(3));
        assert!(error.to_string().contains(&format!("note: in line 2 of the text: {text}")));
    }
}
