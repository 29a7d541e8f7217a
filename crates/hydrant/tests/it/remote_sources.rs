use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::process::Stdio;

use hydrant_testkit::remotes::{
    BASIC_AUTHORIZATION, PASSWORD, Registry, USERNAME, commit, git, git_reply, helm,
    publish_charts, write_chart,
};
use hydrant_testkit::server::{Reply, Server};
use hydrant_testkit::{stdout_of, tool, write_files};
use serde_json::Value;

use crate::support::{Repo, config_map, failure_of, names, objects_of};

/// A `Chart.yaml` with these dependencies: name, version and repository.
fn chart_needing(name: &str, dependencies: &[(&str, &str, &str)]) -> String {
    let mut chart = format!("apiVersion: v2\nname: {name}\nversion: 1.0.0\ndependencies:\n");
    for (name, version, repository) in dependencies {
        chart += &format!("- {{name: {name}, version: '{version}', repository: '{repository}'}}\n");
    }
    chart
}

/// A repository of the chart `web`, in a folder beside the app's repository.
fn chart_server(repo: &Repo, versions: &[&str]) -> Option<Server> {
    publish_charts(&repo.path("../site"), "web", versions)?;
    Some(Server::for_folder(&repo.path("../site")))
}

/// The version of each chart that was rendered.
fn versions(objects: &[Value]) -> Vec<&str> {
    let mut versions: Vec<_> =
        objects.iter().filter_map(|object| object["data"]["version"].as_str()).collect();
    versions.sort_unstable();
    versions
}

#[test]
fn missing_dependencies_follow_the_lock_that_helm_wrote() {
    let (repo, Some(registry)) = (Repo::with(&[]), Registry::open()) else { return };
    let Some(server) = chart_server(&repo, &["1.0.0"]) else { return };
    let oci = registry.push_charts(&repo.path("../pushed"), "db", &["2.0.0"]).unwrap();
    repo.write(&[(
        "app/Chart.yaml",
        &chart_needing("app", &[("web", "^1", &server.url()), ("db", "~2.0", &oci)]),
    )]);
    let update = ["dependency", "update", "--plain-http"];
    stdout_of(helm(&repo.path("../helm")).unwrap().args(update).arg(repo.path("app")));
    let vendored = repo.render(&["app"]);
    fs::remove_dir_all(repo.path("app/charts")).unwrap();
    publish_charts(&repo.path("../site"), "web", &["1.1.0"]);
    registry.push_charts(&repo.path("../pushed"), "db", &["2.0.1"]);

    assert_eq!(objects_of(&mut repo.online(&["render", "app"])), vendored);
    assert_eq!(versions(&vendored), ["1.0.0", "2.0.0"]);
    assert!(!repo.path("app/charts").exists());
    fs::remove_file(repo.path("app/Chart.lock")).unwrap();
    assert_eq!(versions(&objects_of(&mut repo.online(&["render", "app"]))), ["1.1.0", "2.0.1"]);
}

#[test]
fn parameters_name_a_remote_chart_for_local_values() {
    let repo = Repo::with(&[("app/prod.yaml", "greeting: hi\n")]);
    let Some(server) = chart_server(&repo, &["1.0.0", "2.0.0"]) else { return };
    let chart = ["--chart", "web", "--repo", &server.url(), "--chart-version", "1.x"];
    let objects = objects_of(repo.online(&["render", "app", "--values", "prod.yaml"]).args(chart));
    assert_eq!(objects[0]["data"], serde_json::json!({"version": "1.0.0", "greeting": "hi"}));
}

#[test]
fn a_chart_from_git_brings_its_own_dependencies() {
    let repo = Repo::with(&[]);
    let Some(charts) = chart_server(&repo, &["3.0.0"]) else { return };
    let (root, source) = (repo.path("../git"), repo.path("../git/charts"));
    let server = Server::start(move |request| git_reply(&root, request));
    let url = format!("git+{}/charts@stable?ref=main&sparse=0", server.url());
    write_chart(&source.join("stable/middle"), "middle", "1.0.0");
    commit(
        &source,
        &[
            (
                "stable/middle/Chart.yaml",
                &chart_needing("middle", &[("web", "3.0.0", &charts.url())]),
            ),
            ("stable/circle/Chart.yaml", &chart_needing("circle", &[("circle", "1.0.0", &url)])),
        ],
    );
    repo.write(&[("app/Chart.yaml", &chart_needing("app", &[("middle", "1.0.0", &url)]))]);
    assert_eq!(versions(&objects_of(&mut repo.online(&["render", "app"]))), ["1.0.0", "3.0.0"]);

    repo.write(&[("app/Chart.yaml", &chart_needing("app", &[("circle", "1.0.0", &url)]))]);
    assert!(
        failure_of(&mut repo.online(&["render", "app"]), 1).contains("HYDRANT_MAX_SOURCE_DEPTH")
    );
}

#[test]
fn a_remote_base_file_and_chart_give_kustomizes_objects() {
    let repo = Repo::with(&[]);
    let Some(site) = chart_server(&repo, &["1.0.0"]) else { return };
    write_files(&repo.path("../site"), &[("release/install.yaml", &config_map("file"))]);
    let (root, source) = (repo.path("../git"), repo.path("../git/team/bases"));
    let server = Server::start(move |request| git_reply(&root, request));
    commit(
        &source,
        &[
            ("base/kustomization.yaml", "resources: [map.yaml]\n"),
            ("base/map.yaml", &config_map("base")),
            ("prod/kustomization.yaml", "resources: [../base]\nnameSuffix: -prod\n"),
        ],
    );
    git(&source, &["tag", "v1"]);
    commit(&source, &[("base/map.yaml", &config_map("later"))]);
    let kustomization = format!(
        "namePrefix: my-\nresources:\n- {git}/team/bases//prod?ref=v1\n- {git}/team/bases/base\n- {site}/release/install.yaml\n\
         helmCharts:\n- {{name: web, version: 1.0.0, repo: '{site}', releaseName: chart}}\n",
        git = server.url(),
        site = site.url(),
    );
    repo.write(&[("app/kustomization.yaml", &kustomization)]);
    let objects = objects_of(&mut repo.online(&["render", "app"]));
    assert_eq!(names(&objects), ["my-base-prod", "my-chart-web", "my-file", "my-later"]);
    assert_eq!(repo.render(&["app"]), objects);

    let Some(mut kustomize) = tool("kustomize") else { return };
    kustomize
        .args(["build", "--enable-helm"])
        .arg(repo.path("app"))
        .env("HOME", repo.path("../home"));
    repo.write(&[("reference/all.yaml", &stdout_of(&mut kustomize))]);
    assert_eq!(repo.render(&["reference"]), objects);
}

#[test]
fn a_link_in_a_remote_base_reaches_nothing_outside_it() {
    let repo = Repo::with(&[("private.yaml", &config_map("private"))]);
    let source = repo.path("../base");
    write_files(&source, &[("kustomization.yaml", "resources: [link.yaml]\n")]);
    std::os::unix::fs::symlink(repo.path("private.yaml"), source.join("link.yaml")).unwrap();
    commit(&source, &[]);
    repo.write(&[(
        "app/kustomization.yaml",
        &format!("resources: ['file://{}']\n", source.display()),
    )]);
    let message = failure_of(&mut repo.online(&["render", "app"]), 1);
    assert!(message.contains("link.yaml") && message.contains("outside"), "{message}");
}

#[test]
fn twenty_processes_make_one_download() {
    let repo = Repo::with(&[]);
    let Some(server) = chart_server(&repo, &["1.0.0"]) else { return };
    repo.write(&[("app/Chart.yaml", &chart_needing("app", &[("web", "1.0.0", &server.url())]))]);
    let start = |_| repo.online(&["render", "app"]).stdout(Stdio::piped()).spawn().unwrap();
    for render in Vec::from_iter((0..20).map(start)) {
        let output = render.wait_with_output().unwrap();
        assert!(
            output.status.success() && String::from_utf8_lossy(&output.stdout).contains("hello")
        );
    }
    assert_eq!(server.take_log(), ["200 /index.yaml", "200 /web-1.0.0.tgz"]);
}

#[test]
fn offline_contacts_nobody_with_or_without_the_store() {
    let repo = Repo::with(&[]);
    let Some(server) = chart_server(&repo, &["1.0.0"]) else { return };
    repo.write(&[("app/Chart.yaml", &chart_needing("app", &[("web", "^1", &server.url())]))]);
    let offline = || repo.online(&["render", "app", "--offline"]);
    let message = failure_of(&mut offline(), 1);
    assert!(message.contains(&format!("chart web ^1 from {}", server.url())), "{message}");
    assert_eq!(repo.refusal(&["app"]), message);
    assert_eq!(server.take_log(), [""; 0]);

    let objects = objects_of(&mut repo.online(&["render", "app"]));
    server.take_log();
    assert_eq!(objects_of(&mut offline()), objects);
    assert_eq!(failure_of(offline().env("HYDRANT_CACHE_DIR", repo.path("../other")), 1), message);
    assert_eq!(server.take_log(), [""; 0]);
}

#[test]
fn a_docker_credential_helper_is_asked() {
    let (repo, Some(registry)) = (Repo::with(&[]), Registry::open()) else { return };
    let Some(_) = registry.push_charts(&repo.path("../pushed"), "db", &["2.0.0"]) else { return };
    let host = registry.host.clone();
    let gate = Server::start(move |request| match request.header("authorization") {
        Some(BASIC_AUTHORIZATION) => Reply::redirect(&format!("http://{host}{}", request.path)),
        _ => Reply::status(401).with_header("WWW-Authenticate", "Basic realm=\"test\""),
    });
    let helper = format!(
        "#!/bin/sh\nread host\ntest \"$1 $host\" = 'get {}' && echo '{{\"Username\": \"{USERNAME}\", \"Secret\": \"{PASSWORD}\"}}'\n",
        gate.address
    );
    repo.write(&[
        (
            "app/Chart.yaml",
            &chart_needing("app", &[("db", "2.0.0", &format!("oci://{}/charts", gate.address))]),
        ),
        ("../home/.docker/config.json", r#"{"credsStore": "test"}"#),
        ("../bin/docker-credential-test", &helper),
    ]);
    let message = failure_of(&mut repo.online(&["render", "app"]), 1);
    assert!(message.contains("docker-credential-test"), "{message}");
    fs::set_permissions(repo.path("../bin/docker-credential-test"), Permissions::from_mode(0o755))
        .unwrap();
    assert_eq!(
        versions(&objects_of(repo.online(&["render", "app"]).env("PATH", repo.path("../bin")))),
        ["2.0.0"]
    );
}

#[test]
fn a_schema_follows_references_to_urls() {
    let repo = Repo::with(&[
        ("app/Chart.yaml", &chart_needing("app", &[])),
        ("app/templates/a.yaml", &config_map("a")),
        ("../site/top.json", r#"{"properties": {"port": {"$ref": "more.json#/$defs/port"}}}"#),
        ("../site/more.json", r#"{"$defs": {"port": {"type": "integer"}}}"#),
    ]);
    let server = Server::for_folder(&repo.path("../site"));
    let refer_to = |file: &str| {
        let schema = format!(r#"{{"$ref": "{}/{file}"}}"#, server.url());
        repo.write(&[("app/values.schema.json", &schema)]);
    };
    let render = |setting| repo.online(&["render", "app", "--set", setting]);
    refer_to("top.json");
    assert!(repo.refusal(&["app"]).contains("top.json"));
    assert!(server.requests().is_empty());
    assert_eq!(names(&objects_of(&mut render("port=80"))), ["a"]);
    assert!(failure_of(&mut render("port=web"), 1).contains("do not meet the schema: port: "));
    refer_to("none.json");
    assert!(failure_of(&mut render("port=80"), 1).contains("none.json"));
}

#[test]
fn an_offline_verify_keeps_the_real_tool_offline_too() {
    let repo = Repo::with(&[]);
    let Some(server) = chart_server(&repo, &["1.0.0"]) else { return };
    repo.write(&[
        ("stored/Chart.yaml", &chart_needing("app", &[("web", "1.0.0", &server.url())])),
        ("broken/Chart.yaml", &chart_needing("app", &[("web", "1.0.0", &server.url())])),
    ]);
    objects_of(&mut repo.online(&["render", "stored"]));
    let before = server.requests().len();
    let report = stdout_of(&mut repo.hydrant(&["verify", "stored"]));
    assert!(report.contains("not compared stored"), "{report}");

    // Hydrant fails before it needs the server, and Helm would ask the server first.
    repo.write(&[("broken/Chart.lock", "digest: wrong")]);
    let report = stdout_of(&mut repo.hydrant(&["verify", "broken"]));
    assert!(report.contains("both fail"), "{report}");
    if hydrant_sandbox::missing_features().is_empty() {
        assert_eq!(server.requests().len(), before);
    }
}
