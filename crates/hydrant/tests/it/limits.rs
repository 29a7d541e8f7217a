//! Each limit refuses by name, before a cap on memory or on the processor's time is reached.

use std::fs::{self, File};
use std::process::Stdio;

use hydrant_diag::Limit;
use hydrant_sidecar_kit::{CHART, ENDLESS, NO_LIMIT_ON_STEPS, pack, printing};
use hydrant_testkit::kcl_engine;
use rustix::process::{Pid, Resource, Rlimit, prlimit};

use crate::support::{Repo, config_map, failure_of};

/// Unlike wall-clock time, CPU time does not grow on a busy machine.
const MOST_CPU_SECONDS: u64 = 5;
/// A render that exceeds this memory limit names it, and not the limit under test.
const MOST_BYTES: &str = "268435456";

const KPTFILE: &str = "apiVersion: kpt.dev/v1\nkind: Kptfile\nmetadata:\n  name: shop\n";
const RELEASE: &str = "releases: [{name: shop, chart: ./chart}]";

#[track_caller]
fn check(limit: Limit, repo: &Repo, variables: &[(&str, &str)]) {
    check_app(limit, repo, ".", variables);
}

#[track_caller]
fn check_app(limit: Limit, repo: &Repo, app: &str, variables: &[(&str, &str)]) {
    let mut command = repo.hydrant(&["render", app]);
    command.env(Limit::RenderBytes.variable(), MOST_BYTES).envs(variables.iter().copied());
    let child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let seconds = Rlimit { current: Some(MOST_CPU_SECONDS), maximum: Some(MOST_CPU_SECONDS) };
    prlimit(Some(Pid::from_child(&child)), Resource::Cpu, seconds).unwrap();
    let output = child.wait_with_output().unwrap();

    let message = String::from_utf8_lossy(&output.stderr);
    let files: Vec<_> =
        fs::read_dir(repo.path("")).unwrap().map(|entry| entry.unwrap().file_name()).collect();
    assert_eq!(output.status.code(), Some(1), "{files:?}: {}: {message}", output.status);
    assert!(message.contains(limit.variable()) && message.len() < 2000, "{files:?}: {message}");
    assert!(output.stdout.is_empty());
}

fn chart(actions: &str) -> Repo {
    Repo::with(&[("Chart.yaml", CHART), ("templates/map.yaml", &printing(actions))])
}

/// An app of each engine that reads YAML, and the file from which it takes objects.
fn each_engine(objects: &str) -> [(Repo, &'static str); 5] {
    [
        (&[][..], "map.yaml"),
        (&[("Chart.yaml", CHART)], "templates/map.yaml"),
        (&[("kustomization.yaml", "resources: [map.yaml]")], "map.yaml"),
        (&[("Kptfile", KPTFILE)], "map.yaml"),
        (&[("helmfile.yaml", RELEASE), ("chart/Chart.yaml", CHART)], "chart/templates/map.yaml"),
    ]
    .map(|(files, file): (&[_], _)| (Repo::with(&[files, &[(file, objects)]].concat()), file))
}

#[test]
fn a_packed_chart_meets_the_limits_on_archives() {
    let repo = chart("");
    let archive = pack(&[("sub/Chart.yaml", CHART), ("sub/zeros", &"0".repeat(2 << 20))]).archive;
    fs::create_dir(repo.path("charts")).unwrap();
    fs::write(repo.path("charts/sub.tgz"), archive).unwrap();
    for (limit, value) in [
        (Limit::ArchiveBytes, "1000000"),
        (Limit::ArchiveEntries, "1"),
        (Limit::FileBytes, "1000000"),
    ] {
        check(limit, &repo, &[(limit.variable(), value)]);
    }
}

#[test]
fn a_huge_file_is_refused_unread() {
    for (repo, file) in each_engine("") {
        File::create(repo.path(file)).unwrap().set_len(1 << 30).unwrap();
        check(Limit::FileBytes, &repo, &[]);
    }
}

#[test]
fn deep_data_and_nested_aliases_are_refused_by_every_engine() {
    let alias =
        |level: u32| format!("a{level}: &a{level} [{}]\n", format!("*a{},", level - 1).repeat(9));
    let aliases = format!("a0: &a0 x\n{}", (1..12).map(alias).collect::<String>());
    for (limit, data) in
        [(Limit::Nesting, format!("a: {}", "[".repeat(200_000))), (Limit::AliasNodes, aliases)]
    {
        for (repo, _) in each_engine(&(config_map("shop") + &data)) {
            check(limit, &repo, &[]);
        }
    }
}

#[test]
fn bases_subcharts_and_subpackages_have_a_depth() {
    for (name, text, below) in [
        ("kustomization.yaml", "resources: [a]", "a/"),
        ("Chart.yaml", CHART, "charts/a/"),
        ("Kptfile", KPTFILE, "a/"),
        ("helmfile.yaml", "helmfiles: [a/helmfile.yaml]", "a/"),
    ] {
        let repo = Repo::with(&[]);
        (0..110).for_each(|depth| repo.write(&[(&(below.repeat(depth) + name), text)]));
        check(Limit::SourceDepth, &repo, &[]);
    }
}

#[test]
fn runaway_templates_are_refused_in_charts_and_helmfiles() {
    let fill = r#"{{ $all := dict }}{{ $text := repeat 10000000 "x" }}{{ range until 1000 }}{{ $_ := set $all (print .) (print $text .) }}{{ end }}"#;
    for (limit, actions, variables) in [
        (
            Limit::TemplateDepth,
            r#"{{ define "a" }}{{ template "a" }}{{ end }}{{ template "a" }}"#,
            &[][..],
        ),
        (Limit::OutputBytes, "{{ range until 1000000000 }}{{ end }}", &[]),
        (Limit::TemplateSteps, ENDLESS, &[("HYDRANT_MAX_TEMPLATE_STEPS", "500000")]),
        (Limit::OutputBytes, r#"{{ repeat 4000000000 "x" }}"#, &[]),
        (Limit::RenderBytes, fill, &[NO_LIMIT_ON_STEPS]),
        (Limit::Seconds, ENDLESS, &[NO_LIMIT_ON_STEPS, ("HYDRANT_MAX_SECONDS", "1")]),
    ] {
        check(limit, &chart(actions), variables);
        check(limit, &Repo::with(&[("helmfile.yaml.gotmpl", actions)]), variables);
    }
}

#[test]
fn loops_and_doubling_in_hcl_run_out_of_steps() {
    let doubling = (1..64).map(|level| format!("a{level} = [hv.a{0}, hv.a{0}]\n", level - 1));
    let nested = |open: &str, close: &str| open.repeat(40) + "1" + &close.repeat(40);
    for definitions in [
        format!("a0 = 1\n{}", doubling.collect::<String>()),
        format!("a = {}", nested("[for n in [1, 2]: ", " if true]")),
        format!("a = try({}, 0)", nested("[for n in range(1000): ", "]")),
        format!("a = \"{}\"", nested("%{ for n in [1, 2] }", "%{ endfor }")),
    ] {
        let repo = Repo::with(&[
            ("helmfile.yaml", "environments: {default: {values: [a.hcl]}}\n---\nreleases: []"),
            ("a.hcl", &format!("values {{\n{definitions}\n}}\n")),
        ]);
        check(Limit::TemplateSteps, &repo, &[("HYDRANT_MAX_TEMPLATE_STEPS", "1000000")]);
    }
}

#[test]
fn loops_over_keys_and_password_hashes_are_refused() {
    for call in [
        r#"genPrivateKey "rsa""#,
        r#"genPrivateKey "dsa""#,
        r#"genPrivateKey "ecdsa""#,
        r#"genCA "a" 1"#,
        r#"genSelfSignedCert "a" nil nil 1"#,
        r#"bcrypt "a""#,
        r#"htpasswd "a" "b""#,
        r#"derivePassword 1 "long" "a" (toString .) "c""#,
    ] {
        let repo =
            chart(&format!("{{{{ range until 100000 }}}}{{{{ $_ := {call} }}}}{{{{ end }}}}"));
        check(Limit::CryptoWork, &repo, &[("HYDRANT_MAX_CRYPTO_WORK", "130")]);
    }
}

#[test]
fn passwords_for_one_user_cost_one_key() {
    let calls =
        r#"{{ range until 10 }}{{ $_ := derivePassword 1 "long" "a" "b" (toString .) }}{{ end }}"#;
    let repo = chart(&format!("{calls}\n{}", crate::support::config_map("a")));
    hydrant_testkit::stdout_of(repo.hydrant(&["render"]).env("HYDRANT_MAX_CRYPTO_WORK", "130"));
}

#[test]
fn a_matrix_of_millions_of_applications_is_refused() {
    let list = |key: &str| {
        let elements: String = (0..2000).map(|number| format!("{{{key}: n{number}}},")).collect();
        format!("{{list: {{elements: [{elements}]}}}}")
    };
    let set = format!(
        "apiVersion: argoproj.io/v1alpha1\nkind: ApplicationSet\nmetadata: {{name: all}}\nspec:\n  \
         generators: [{{matrix: {{generators: [{}, {}]}}}}]\n  template: {{metadata: {{name: shop}}}}\n",
        list("a"),
        list("b")
    );
    check_app(Limit::Applications, &Repo::with(&[("set.yaml", &set)]), "set.yaml", &[]);
}

#[test]
fn kcl_meets_the_limits_on_memory_and_time() {
    let Some(engine) = kcl_engine() else { return };
    let engine = ("HYDRANT_KCL_ENGINE", &*engine);
    let module = |code| Repo::with(&[("main.k", code)]);
    check(
        Limit::RenderBytes,
        &module("a = ['x' * 10000000 + str(i) for i in range(1000)]"),
        &[engine],
    );
    let endless =
        module("_all = range(9999)\na = [1 for i in _all for j in _all for k in _all if False]");
    check(
        Limit::Seconds,
        &endless,
        &[engine, ("HYDRANT_MAX_SECONDS", "1"), ("HYDRANT_MAX_RENDER_BYTES", "2000000000")],
    );
}

#[test]
fn a_command_whose_thread_cannot_start_keeps_its_exit_code() {
    let repo = Repo::with(&[]);
    for (command, code) in [("render", 1), ("verify .", 2)] {
        let script = format!(r#"ulimit -d 200000; exec "$0" {command}"#);
        let mut limited = std::process::Command::new("sh");
        limited.args(["-c", &script, env!("CARGO_BIN_EXE_hydrant")]).current_dir(repo.path(""));
        assert!(failure_of(&mut limited, code).contains("cannot start a thread"));
    }
}
