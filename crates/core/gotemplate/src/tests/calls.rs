//! Templates that call each other, and the limits that stop them.

use hydrant_diag::{Limit, Limits};

use super::{render, render_with};
use crate::MissingKey;

#[track_caller]
fn check(files: &[&str], expected: &str) {
    assert_eq!(render_with(files, MissingKey::Zero, Limits::default()).unwrap(), expected);
}

#[track_caller]
fn check_refused(source: &str, limits: Limits, limit: Limit) {
    let message = std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(hydrant_threads::STACK_BYTES);
        let render = || render_with(&[source], MissingKey::Zero, limits).unwrap_err().to_string();
        thread.spawn_scoped(scope, render).unwrap().join().unwrap()
    });
    assert!(message.starts_with("0.tpl:1: ") && message.contains(limit.variable()), "{message}");
    assert!(message.len() < 1_000, "{message}");
}

#[test]
fn a_later_definition_wins_unless_it_is_blank() {
    let define = |body| format!(r#"{{{{ define "a" }}}}{body}{{{{ end }}}}"#);
    check(&[&define("first"), &define("second"), &define(" "), r#"{{ include "a" . }}"#], "second");
}

#[test]
fn include_returns_its_output_and_shares_maps() {
    let helper = r#"{{ set . "b" "changed" }}four"#;
    check(&[helper, r#"<{{ include "0.tpl" .map | len }} {{ .map.b }}>"#], "<4 changed>");
}

#[test]
fn a_definition_in_a_text_lasts_until_the_text_ends() {
    let helpers = r#"{{ define "a" }}outer{{ end }}{{ define "b" }}{{ template "a" }}{{ end }}"#;
    let text = |body| {
        format!(
            r#"{{{{ tpl `{{{{ define "a" }}}}{body}{{{{ end }}}}{{{{ tpl "{{{{ template \"b\" }}}}" . }}}}` . }}}}"#
        )
    };
    let main = [text("inner"), text(""), r#"{{ template "b" }}"#.to_owned()].join(" ");
    check(&[helpers, &main], "inner outer outer");
    assert!(render(r#"{{ tpl `{{ define "new" }}x{{ end }}` . }}{{ template "new" }}"#).is_err());
}

#[test]
fn a_remembered_text_sees_new_data() {
    check(&[r#"{{ range .names }}{{ tpl "{{ . }}" . }}{{ tpl "{ }" . }}{{ end }}"#], "x{ }y{ }");
}

#[test]
fn the_option_for_missing_keys_decides() {
    let with = |source, missing_key| render_with(&[source], missing_key, Limits::default());
    assert_eq!(
        with("{{ .a.b }}{{ .labels.c }}", MissingKey::NoValue).unwrap(),
        &*"<no value>".repeat(2)
    );
    assert_eq!(
        with(r#"{{ .null }}{{ index . "a" | not }}"#, MissingKey::Error).unwrap(),
        "<no value>true"
    );
    let error = with("{{ .map.a.deap | not }}", MissingKey::Error).unwrap_err();
    assert_eq!(error.message(), r#".map.a has no key "deap""#);
    assert_eq!(error.hint(), Some("did you mean deep?"));
    assert!(with("{{ (.null).a }}", MissingKey::Error).is_err());
}

#[test]
fn endless_recursion_is_refused() {
    for source in [
        r#"{{ template "0.tpl" . }}"#,
        r#"{{ include "0.tpl" . }}"#,
        r#"{{ tpl "{{ tpl . . }}" "{{ tpl . . }}" }}"#,
    ] {
        check_refused(source, Limits::default(), Limit::TemplateDepth);
    }
}

#[test]
fn deep_blocks_inside_deep_calls_fit_the_stack() {
    for (opening, call, closing) in [
        ("{{ range 1 }}", r#"{{ include "0.tpl" . }}"#, "{{ end }}"),
        ("(1 | print ", r#"(include "0.tpl" .)"#, ").field"),
    ] {
        for depth in [2, 23, 990] {
            let nested = [opening.repeat(depth), call.to_owned(), closing.repeat(depth)].concat();
            let source = if call.starts_with('(') { format!("{{{{ {nested} }}}}") } else { nested };
            check_refused(&source, Limits::default(), Limit::TemplateDepth);
        }
    }
}

#[test]
fn deep_nesting_is_refused_but_long_chains_are_not() {
    for opening in ["{{ if 1 }}", r#"{{ block "a" . }}"#] {
        check_refused(&opening.repeat(5_000), Limits::default(), Limit::Nesting);
    }
    check_refused(&format!("{{{{ {}", "(".repeat(5_000)), Limits::default(), Limit::Nesting);
    let (branches, stages) = ("{{ else if 0 }}".repeat(5_000), "| not ".repeat(5_000));
    check(
        &[&format!("{{{{ if 0 }}}}{branches}{{{{ else }}}}{{{{ 1 {stages}}}}}{{{{ end }}}}")],
        "true",
    );
}

#[test]
fn a_map_that_holds_itself_can_be_read_but_not_printed() {
    check(&[r#"{{ set .map "self" .map }}{{ .map.self.self.b }}"#], "1");
    check_refused(r#"{{ set .map "self" .map }}{{ .map }}"#, Limits::default(), Limit::Nesting);
}

#[test]
fn endless_work_is_refused() {
    let few_steps = Limits::default().with(Limit::TemplateSteps, 10_000);
    check_refused("{{ range 1000000000000 }}{{ end }}", few_steps, Limit::TemplateSteps);
    let rereading = r#"{{ $text := printf "%9999d" 1 }}{{ range 99 }}{{ eq $text "" }}{{ end }}"#;
    check_refused(rereading, few_steps, Limit::TemplateSteps);
    for arguments in ["", " 1"] {
        let name = "a".repeat(100_000);
        let long_name =
            ["{{ range 100 }}{{ (index $ `unset`).", &name, arguments, " }}{{ end }}"].concat();
        check_refused(&long_name, few_steps, Limit::TemplateSteps);
    }
    let few_bytes = Limits::default().with(Limit::OutputBytes, 1_000);
    for source in [
        "{{ range 1000000 }}text{{ end }}",
        r#"{{ $text := "a" }}{{ range 99 }}{{ $text = concat $text $text }}{{ end }}"#,
        r#"{{ printf "%999999v" .list | len }}"#,
    ] {
        check_refused(source, few_bytes, Limit::OutputBytes);
    }
}
