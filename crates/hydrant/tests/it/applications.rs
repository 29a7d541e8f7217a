use std::process::Command;

use hydrant_testkit::remotes::{commit, git, helm, package_chart, write_chart};
use hydrant_testkit::server::Server;
use hydrant_testkit::{find_tool, stdout_of};
use serde_json::{Value, json};

use crate::support::{Repo, config_map, failure_of, names, objects_of, project};

const URL: &str = "https://git.example.com/platform/deploy.git";

fn application(name: &str, spec: &str) -> String {
    let spec = spec.replace("HERE", &format!("repoURL: '{URL}'"));
    format!(
        "---\napiVersion: argoproj.io/v1alpha1\nkind: Application\nmetadata: {{name: {name}}}\nspec: {{project: default, destination: {{}}, {spec}}}\n"
    )
}

/// A clone over SSH, with `files` committed.
fn clone_with(files: &[(&str, &str)]) -> Repo {
    let repo = Repo::with(&[]);
    git(&repo.path(""), &["init", "--quiet"]);
    commit(&repo.path(""), files);
    git(&repo.path(""), &["remote", "add", "origin", "git@git.example.com:platform/deploy"]);
    repo
}

fn report(verify: &mut Command) -> String {
    let output = verify.output().unwrap();
    String::from_utf8([output.stdout, output.stderr].concat()).unwrap()
}

#[test]
fn the_example_is_listed_rendered_and_verified() {
    let repo = Repo::with(&[]);
    let hydrant = |command: &str| {
        let mut hydrant =
            repo.hydrant(&[command, "examples/applications/root.yaml", "--root", "."]);
        hydrant.current_dir(project()).args(["--repo-url", URL]);
        hydrant
    };
    let apps: Value =
        serde_json::from_str(&stdout_of(hydrant("apps").args(["--output", "json"]))).unwrap();
    let listed: Vec<_> = apps.as_array().unwrap().iter().map(|app| &app["name"]).collect();
    assert_eq!(listed, ["root", "shop", "web-production", "web-staging"]);
    let declared = json!({"file": "examples/applications/apps/web.yaml", "line": 2, "applicationSet": "web", "parent": "root"});
    assert_eq!(apps[3]["declared"], declared);
    assert_eq!(
        apps[3]["sources"],
        json!([{"engine": "kustomize", "path": "examples/kustomize/overlays/staging"}])
    );

    assert_eq!(names(&objects_of(&mut hydrant("render"))), ["shop", "web"]);
    let staging = objects_of(hydrant("render").args(["--app", "*-staging"]));
    assert_eq!(staging[0]["metadata"]["annotations"]["example.com/app"], "web-staging");
    assert!(
        failure_of(hydrant("render").args(["--app", "shops"]), 1).contains("did you mean shop?")
    );

    let (Some(_), Some(_)) = (find_tool("helm"), find_tool("kustomize")) else { return };
    let report = report(&mut hydrant("verify"));
    assert!(
        report.contains("3 same, 0 fail on both sides, 0 different, 1 not compared"),
        "{report}"
    );
}

#[test]
fn each_broken_app_is_reported() {
    let all = [
        application("good", "source: {HERE, path: good}"),
        application("lost", "source: {HERE, path: lost}"),
        application("theirs", "source: {repoURL: 'https://example.com/theirs', path: good}"),
    ];
    let repo = clone_with(&[("argo/all.yaml", &all.concat()), ("good/a.yaml", &config_map("a"))]);
    let reasons = ["argo/all.yaml:7: the path lost does not exist", "theirs is another repository"];
    for text in [stdout_of(&mut repo.hydrant(&["apps"])), repo.refusal(&["argo/all.yaml"])] {
        assert!(reasons.iter().all(|reason| text.contains(reason)), "{text}");
    }
    let fork = [
        "argo/all.yaml",
        "--app",
        "good",
        "--app",
        "theirs",
        "--repo-url",
        "https://example.com/theirs",
    ];
    assert_eq!(names(&repo.render(&fork)), ["a", "a"]);
    assert!(repo.refusal(&["--app", "good", "--namespace", "a"]).contains("describes one app"));
    assert!(
        repo.refusal(&["--app", "good", "--out-dir", "good/out"]).contains("is in the app good")
    );
}

#[test]
fn an_application_may_be_kept_outside_the_repository() {
    let repo = clone_with(&[("good/a.yaml", &config_map("a"))]);
    repo.write(&[("../app.yaml", &application("good", "source: {HERE, path: good}"))]);
    for arguments in
        ["../app.yaml", "../app.yaml --root .", "--applications ../app.yaml --app good"]
    {
        assert_eq!(names(&repo.render(&arguments.split(' ').collect::<Vec<_>>())), ["a"]);
    }
}

#[test]
fn an_error_names_a_file_outside_the_repository_by_its_absolute_path() {
    let repo = clone_with(&[("chart/Chart.yaml", "{apiVersion: v2, name: a, version: 1.0.0}")]);
    repo.write(&[
        ("../absent.yaml", &application("absent", "source: {HERE, path: absent}")),
        ("../chart.yaml", &application("chart", "source: {HERE, path: chart}")),
        ("../values.yaml", "a: ["),
    ]);
    for (arguments, file) in [
        ("../absent.yaml", "../absent.yaml"),
        ("../absent.yaml --root .", "../absent.yaml"),
        ("../chart.yaml -f values.yaml", "../values.yaml"),
    ] {
        let message = repo.refusal(&arguments.split(' ').collect::<Vec<_>>());
        let file = repo.path(file).canonicalize().unwrap();
        assert!(message.contains(&format!("error: {}:", file.display())), "{message}");
    }
}

#[test]
fn what_gives_nothing_is_not_passed_over_in_silence() {
    let set = application("idle", "generators: [{list: {elements: []}}], template: {}");
    let set = set.replace("project: default, destination: {}, ", "");
    let repo = clone_with(&[
        (
            "argo/all.yaml",
            &(set.replace("Application", "ApplicationSet")
                + &application("good", "source: {HERE, path: good}")),
        ),
        ("good/kustomization.yaml", "resources: [a.yaml]"),
        ("good/a.yaml", &config_map("a")),
        ("far/kustomization.yaml", "resources: ['https://example.com/apps.yaml']"),
        ("notes/a.txt", ""),
    ]);
    for (arguments, expected) in [
        ("render argo/all.yaml", "argo/all.yaml:2: ApplicationSet idle gives no Applications"),
        ("apps far", "add --search-remote-bases"),
        ("apps far --search-remote-bases", "far may give more Applications, but fails"),
        ("apps notes", "there is no app at or below notes"),
    ] {
        let text = report(&mut repo.hydrant(&arguments.split(' ').collect::<Vec<_>>()));
        assert!(text.contains(expected), "{arguments}: {text}");
    }
}

#[test]
fn a_tag_is_rendered_as_git_has_it() {
    let pinned = |name: &str, revision: &str| {
        let settings = "kustomize: {commonLabels: {commit: $ARGOCD_APP_REVISION}}";
        application(
            name,
            &format!("source: {{HERE, path: web, targetRevision: {revision}, {settings}}}"),
        )
    };
    let repo = clone_with(&[
        ("web/kustomization.yaml", "resources: [a.yaml]"),
        ("web/a.yaml", &config_map("old")),
    ]);
    git(&repo.path(""), &["tag", "--annotate", "--message", "One", "v1.0.0"]);
    let tagged = git(&repo.path(""), &["rev-parse", "HEAD"]);
    let both = pinned("prod", "v1.x") + &pinned("staging", "HEAD");
    commit(&repo.path(""), &[("web/a.yaml", &config_map("new")), ("apps.yaml", &both)]);
    let objects = repo.render(&["apps.yaml"]);
    assert_eq!(names(&objects), ["old", "new"]);
    assert_eq!(objects[0]["metadata"]["labels"]["commit"], tagged.trim());

    repo.write(&[("web/a.yaml", &config_map("newer"))]);
    let changed = stdout_of(&mut repo.hydrant(&["apps", "--changed", "HEAD"]));
    assert!(changed.contains("staging") && !changed.contains("prod"), "{changed}");

    repo.write(&[("lost.yaml", &pinned("lost", "abcdef0123"))]);
    assert!(repo.refusal(&["lost.yaml"]).contains("abcdef0123 names no commit"));
    let Some(_) = find_tool("kustomize") else { return };
    let report = report(&mut repo.hydrant(&["verify", "apps.yaml"]));
    assert!(report.contains("2 same, 0 fail"), "{report}");
}

#[test]
fn a_chart_takes_its_own_files_and_those_of_the_repository() {
    let repo = clone_with(&[("env/prod.yaml", "b: repository"), ("env/note.txt", "{x,y}\\=")]);
    write_chart(&repo.path("../web"), "web", "1.0.0");
    repo.write(&[
        ("../web/values-small.yaml", "{a: chart, b: chart}"),
        (
            "../web/templates/shown.yaml",
            &(config_map("shown") + "data: {{ pick .Values \"a\" \"b\" \"c\" | toJson }}"),
        ),
    ]);
    let Some(mut package) = helm(&repo.path("../helm")) else { return };
    stdout_of(package.current_dir(repo.path("..")).args([
        "package",
        "web",
        "--destination",
        "site",
    ]));
    stdout_of(
        helm(&repo.path("../helm")).unwrap().args(["repo", "index"]).arg(repo.path("../site")),
    );
    let server = Server::for_folder(&repo.path("../site"));
    let settings = "valueFiles: [values-small.yaml, $env/env/prod.yaml], fileParameters: [{name: c, path: $env/env/note.txt}]";
    let chart = format!(
        "repoURL: '{}', chart: web, targetRevision: 1.0.0, helm: {{{settings}}}",
        server.url()
    );
    repo.write(&[(
        "app.yaml",
        &application("web", &format!("sources: [{{{chart}}}, {{HERE, ref: env}}]")),
    )]);

    assert!(repo.refusal(&["app.yaml"]).contains("app.yaml:2: cannot fetch chart web 1.0.0"));
    let objects = objects_of(&mut repo.online(&["render", "app.yaml"]));
    let shown = objects.iter().find(|object| object["metadata"]["name"] == "shown").unwrap();
    assert_eq!(shown["data"], json!({"a": "chart", "b": "repository", "c": "{x,y}\\="}));
    let report = report(&mut repo.hydrant(&["verify", "app.yaml"]));
    assert!(report.contains("1 same, 0 fail"), "{report}");
}

#[test]
fn render_takes_one_manifest_or_a_packaged_chart() {
    let repo = Repo::with(&[
        ("app/a[1].yaml", &config_map("a")),
        ("app/b.yaml", &application("b", "source: {HERE, path: app}")),
        ("app/kustomization.yaml", "resources: [b.yaml]"),
        ("app/values.yaml", "greeting: hi"),
    ]);
    assert_eq!(names(&repo.render(&["app/a[1].yaml"])), ["a"]);
    assert_eq!(names(&repo.render(&["app/b.yaml", "--engine", "directory"])), ["b"]);
    assert!(repo.refusal(&["app/kustomization.yaml"]).contains("name the app's folder"));
    assert!(repo.refusal(&["app/values.yaml"]).contains("holds no Kubernetes objects"));

    let Some(archive) = package_chart(&repo.path("packed"), "web", "1.0.0") else { return };
    let objects = repo.render(&[archive.to_str().unwrap(), "-f", "app/values.yaml"]);
    assert_eq!(objects[0]["data"]["greeting"], "hi");
}
