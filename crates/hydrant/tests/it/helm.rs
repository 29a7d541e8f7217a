//! Charts on a real disk.

use std::os::unix::fs::symlink;

use hydrant_testkit::{find_tool, stdout_of};

use crate::support::{Repo, config_map, failure_of, names, objects_of, project};

const CHART: &str = "apiVersion: v2\nname: app\nversion: 1.0.0\n";

#[test]
fn the_example_gives_helms_objects() {
    let repo = Repo::with(&[]);
    let in_example = |command: &str| {
        let mut hydrant = repo.hydrant(&[command, ".", "-f", "values-prod.yaml"]);
        hydrant.current_dir(project().join("examples/helm"));
        hydrant
    };
    let objects = objects_of(in_example("render").args(["--release-name", "shop"]));
    assert_eq!(names(&objects), ["shop-settings", "shop-cache", "shop-cache", "shop"]);
    if find_tool("helm").is_some() {
        stdout_of(&mut in_example("verify"));
    }
}

#[test]
fn links_are_followed_inside_the_repository() {
    let repo = Repo::with(&[
        ("app/Chart.yaml", CHART),
        ("app/.helmignore", "result\n"),
        ("shared/templates/a.yaml", &config_map("{{ .Values.name }}")),
        ("shared/values.yaml", "name: linked"),
        ("../outside.yaml", "name: outside"),
    ]);
    let link = |target: &str, path: &str| symlink(target, repo.path(path)).unwrap();
    link("../shared/templates", "app/templates");
    link("../shared/values.yaml", "app/values.yaml");
    link("../../outside.yaml", "app/result");
    assert_eq!(names(&repo.render(&["app"])), ["linked"]);

    link("../../outside.yaml", "app/leak.yaml");
    assert!(repo.refusal(&["app"]).contains("leak.yaml"));
    std::fs::remove_file(repo.path("app/leak.yaml")).unwrap();

    link(".", "app/loop");
    assert!(repo.refusal(&["app"]).contains("loop"));
}

fn chart_named_by_a_value() -> Repo {
    Repo::with(&[
        ("app/Chart.yaml", "{apiVersion: v2, name: app, version: 1.0.0}"),
        ("app/templates/a.yaml", &config_map("{{ .Values.name }}")),
        ("1.yaml", "name: one"),
        ("2.yaml", "name: two"),
        ("[1].yaml", "name: bracketed"),
        ("$1.yaml", "name: dollar"),
    ])
}

#[test]
fn paths_in_flags_mean_what_they_do_to_helm() {
    let repo = chart_named_by_a_value();
    for (arguments, expected) in [
        ("app -f 1.yaml,2.yaml", "two"),
        ("app -f 1.yaml -f 2.yaml -f 1.yaml", "one"),
        ("app -f [1].yaml", "bracketed"),
        ("app -f $1.yaml", "dollar"),
        ("app --chart ./app -f 1.yaml", "one"),
    ] {
        let objects = repo.render(&arguments.split(' ').collect::<Vec<_>>());
        assert_eq!(names(&objects), [expected], "{arguments}");
    }
}

#[test]
fn the_last_values_file_may_be_standard_input() {
    let repo = chart_named_by_a_value();
    let render = |files| {
        let mut command = repo.hydrant(&["render", "app", "-f", files]);
        command.stdin(std::fs::File::open(repo.path("2.yaml")).unwrap());
        command
    };
    assert_eq!(names(&objects_of(&mut render("1.yaml,-"))), ["two"]);
    assert!(failure_of(&mut render("1.yaml,-,1.yaml"), 2).contains("must be the last"));
}
