//! Sprig, against what Helm gives for the same calls.

use hydrant_diag::{ErrorKind, Limit, Limits, Result};
use hydrant_host::MemoryHost;

use crate::{Context, Library, Map, MissingKey, Template, Templates};

static LIBRARY: Library = Library::new().with_all(super::FUNCTIONS).with(super::TOML);

fn render_on(host: &MemoryHost, source: &str) -> Result<String> {
    let mut templates = Templates::new();
    templates.add("main", "main", &Template::parse(source, &LIBRARY, &Limits::default())?);
    let mut context = Context::new(host, &LIBRARY, &templates).with_missing_key(MissingKey::Zero);
    Ok(context.execute(b"main", &Map::new().into())?.to_string())
}

/// Renders a template, or a bare pipeline as JSON.
fn outcome(source: &str) -> String {
    let source = if source.starts_with("{{") {
        source.to_owned()
    } else {
        format!("{{{{ {source} | toRawJson }}}}")
    };
    let host = MemoryHost::new().with_variable("NAME", "web");
    render_on(&host, &source).unwrap_or_else(|_| "error".to_owned())
}

#[test]
fn gives_what_helm_gives() {
    let cases: Vec<_> =
        include_str!("cases.txt").lines().filter_map(|line| line.split_once("  ⇒  ")).collect();
    let differences: Vec<_> =
        (cases.iter().map(|(source, expected)| (source, expected, outcome(source))))
            .filter(|(_, expected, actual)| actual != *expected)
            .map(|(source, expected, actual)| format!("{source}\n  {expected}\n  {actual}"))
            .collect();
    assert!(differences.is_empty(), "{}", differences.join("\n"));
    assert!(cases.len() > 90);
}

#[test]
fn functions_that_helm_replaces_or_withdraws() {
    assert_eq!(outcome(r#"list (fromJson "{") (fromJson "[1]")"#), "[null,[1]]");
    assert_eq!(outcome(r#"list (env "NAME") (env "OTHER")"#), r#"["web",""]"#);
    assert_eq!(
        outcome(r#"expandenv "$NAME-${NAME}x $NAMEx|$$|$1a|${}|$ |${a""#),
        r#""web-webx ||a||$ |a""#
    );
}

#[test]
fn the_older_to_toml_writes_no_exponents() {
    let (library, host) = (Library::new().with(super::TOML_WITHOUT_EXPONENTS), MemoryHost::new());
    let rendered = Context::new(&host, &library, &Templates::new())
        .execute_text(&"{{ toToml 1e6 }} {{ toToml 1e-7 }}".into(), &Map::new().into());
    assert_eq!(rendered.unwrap(), "1000000.0 0.0000001");
}

#[test]
fn the_clock_is_the_hosts() {
    let now = hydrant_host::Host::now(&MemoryHost::new()).as_secs();
    assert_eq!(outcome("{{ now | unixEpoch }}"), now.to_string());
    assert_eq!(outcome(r#"{{ now | dateModify "-90m" | ago }}"#), "1h30m0s");
    assert_eq!(outcome(r#"eq (date "2006-01-02" 86400.0) (htmlDate now)"#), "true");
}

#[test]
fn huge_results_and_cycles_stop_at_a_limit() {
    let limits = Limits::default().with(Limit::Nesting, 100).with(Limit::OutputBytes, 1 << 20);
    let setup = r#"{{ $text := repeat 100000 "a" }}
        {{ $cycle := dict }}{{ $_ := set $cycle "self" $cycle }}
        {{ $other := dict }}{{ $_ := set $other "self" $other }}
        {{ $wide := dict }}{{ range 60 }}{{ $wide = dict "a" $wide "b" $wide }}{{ end }}"#;
    for call in [
        "until 1000000000",
        "untilStep -9223372036854775808 9223372036854775807 1",
        "seq 1000000000",
        r#"repeat 4000000000 "a""#,
        r#"nindent 9223372036854775807 "a\nb""#,
        "randAlpha 4000000000",
        "randBytes 4000000000",
        r#"replace "" $text $text"#,
        r#"regexReplaceAll "a" $text $text"#,
        "wrapWith 1 $text $text",
        "join $text (until 1000)",
        r#"splitList "" $text"#,
        "deepCopy $cycle",
        "deepCopy $wide",
        "deepEqual $cycle $other",
        "merge $cycle $other",
        "quote $cycle",
        "toJson $cycle",
        "toToml $cycle",
        "toToml $wide",
    ] {
        let source = format!("{setup}{{{{ $_ := {call} }}}}");
        let error = render_on(&MemoryHost::new().with_limits(limits), &source).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Limit, "{call}");
    }
}

#[test]
fn a_restored_authority_signs_with_the_key_that_it_is_given() {
    let source = r#"{{ $ca := genCA "ca" 1 }}{{ $key := genPrivateKey "ecdsa" }}
        {{- $restored := buildCustomCert (b64enc $ca.Cert) (b64enc $ca.Key) }}
        {{- $leaf := genSignedCertWithKey "leaf" (list "::1") nil 1 $restored $key }}
        {{- eq $leaf.Key $key }} {{ deepEqual $ca $restored }} {{ typeOf $leaf }} {{ trunc 27 $leaf.Cert }}"#;
    assert_eq!(outcome(source), "true true sprig.certificate -----BEGIN CERTIFICATE-----");
}
