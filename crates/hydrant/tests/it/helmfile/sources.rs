//! Charts and files that come from repositories, registries and git.

use hydrant_host::{MemoryHost, Path, Remote, RepositoryOptions};
use hydrant_render::{Options, Request};
use hydrant_testkit::remotes::{
    BASIC_AUTHORIZATION, PASSWORD, Registry, USERNAME, commit, git_reply, publish_charts,
};
use hydrant_testkit::server::{Reply, Server, write_certificates};
use hydrant_testkit::{find_tool, stdout_of};
use serde_json::Value;

use super::{ECHO, summary};
use crate::support::{Repo, failure_of, objects_of};

fn versions(repo: &Repo) -> Vec<Value> {
    let mut render = repo.online(&["render"]);
    let objects = objects_of(render.env("MY_SITE_PASSWORD", PASSWORD));
    objects.iter().map(|object| object["data"]["version"].clone()).collect()
}

#[test]
fn a_repository_gives_the_latest_match_unless_a_lock_says_otherwise() {
    let repo = Repo::with(&[]);
    let Some(()) = publish_charts(&repo.path("../site"), "web", &["1.0.0", "1.1.0", "2.0.0-rc.1"])
    else {
        return;
    };
    let server = Server::for_folder(&repo.path("../site"));
    let helmfile = format!(
        "repositories: [{{name: site, url: '{}'}}]\nreleases:\n\
         - {{name: a, chart: site/web, version: ^1}}\n- {{name: b, chart: site/web, devel: true}}",
        server.url()
    );
    repo.write(&[("helmfile.yaml", &helmfile)]);
    assert_eq!(versions(&repo), ["1.1.0", "2.0.0-rc.1"]);

    repo.write(&[("helmfile.lock", "dependencies: [{name: web, version: 1.0.0}]")]);
    assert_eq!(versions(&repo), ["1.0.0", "1.0.0"]);
    if find_tool("helmfile").is_some() {
        stdout_of(&mut repo.online(&["verify", "."]));
    }
    repo.write(&[("helmfile.lock", "dependencies: [{name: web, version: 0.9.0}]")]);
    let message = failure_of(&mut repo.online(&["render"]), 1);
    assert!(message.contains("helmfile.lock has no matching version of web"), "{message}");
}

#[test]
fn a_login_is_written_or_comes_from_variables() {
    let repo = Repo::with(&[]);
    let site = repo.path("../site");
    let Some(()) = publish_charts(&site, "web", &["1.0.0"]) else { return };
    let server = Server::start(move |request| match request.header("authorization") {
        Some(BASIC_AUTHORIZATION) => Reply::file(&site, request),
        _ => Reply::status(401),
    });
    let helmfile = format!(
        "repositories: [{{name: my-site, url: '{}', username: {USERNAME}}}]\n\
         releases: [{{name: a, chart: my-site/web}}]",
        server.url()
    );
    repo.write(&[("helmfile.yaml", &helmfile)]);
    assert_eq!(versions(&repo), ["1.0.0"]);
    failure_of(&mut repo.online(&["render"]), 1);
}

#[test]
fn a_repositorys_certificates_are_files_beside_the_helmfile() {
    let repo = Repo::with(&[("tls/.keep", "")]);
    let site = repo.path("../site");
    let Some(()) = publish_charts(&site, "web", &["1.0.0"]) else { return };
    let Some(()) = write_certificates(&repo.path("tls"), "IP:127.0.0.1") else { return };
    let server = Server::start_tls(&repo.path("tls"), move |request| Reply::file(&site, request));
    let declare = |files: &str| {
        let helmfile = format!(
            "repositories: [{{name: site, url: 'https://{}', {files}}}]\n\
             releases: [{{name: a, chart: site/web}}]",
            server.address
        );
        repo.write(&[("helmfile.yaml", &helmfile)]);
    };
    for files in ["certFile: tls/server.crt, keyFile: tls/server.key", "certFile: ignored"] {
        declare(&format!("caFile: tls/ca.crt, {files}"));
        assert_eq!(versions(&repo), ["1.0.0"]);
        if find_tool("helmfile").is_some() {
            stdout_of(&mut repo.online(&["verify", "."]));
        }
    }
    for (files, words) in [
        ("", "its certificate is not trusted"),
        ("caFile: ../ca.crt", "repository site: caFile"),
        ("caFile: tls/ca.crt, certFile: tls/server.crt, keyFile: tls/ca.key", "with its key"),
    ] {
        declare(files);
        let message = failure_of(&mut repo.online(&["render"]), 1);
        assert!(message.contains(words), "{message}");
    }
}

#[test]
fn a_registry_is_named_or_given_by_its_address() {
    let (repo, Some(registry)) = (Repo::with(&[]), Registry::open()) else { return };
    let Some(oci) = registry.push_charts(&repo.path("../pushed"), "db", &["1.0.0", "2.0.0"]) else {
        return;
    };
    let helmfile = format!(
        "repositories: [{{name: own, url: '{}/charts', oci: true, plainHttp: true}}]\nreleases:\n\
         - {{name: a, chart: own/db, version: 1.0.0}}\n- {{name: b, chart: '{oci}/db:1.0.0'}}\n\
         - {{name: c, chart: '{oci}/db'}}",
        registry.host
    );
    repo.write(&[("helmfile.yaml", &helmfile)]);
    assert_eq!(versions(&repo), ["1.0.0", "1.0.0", "2.0.0"]);
}

/// A registry on loopback needs no `--plain-http`, so the test looks at what the host is asked for.
#[test]
fn a_release_its_defaults_or_their_args_turn_off_tls() {
    for (defaults, own, skip_tls_verify, plain_http) in [
        ("", "", false, false),
        ("args: [--insecure-skip-tls-verify]", "", true, false),
        ("args: [--plain-http]", "", false, true),
        ("args: [--plain-http=false]", "", false, false),
        ("args: [--plain-http]", "forceNamespace: a", false, true),
        ("insecureSkipTLSVerify: true", "plainHttp: true", true, true),
        ("plainHttp: true", "insecureSkipTLSVerify: true", true, true),
    ] {
        let helmfile = format!(
            "repositories: [{{name: own, url: example.com, oci: true}}]\n\
             helmDefaults: {{{defaults}}}\nreleases: [{{name: a, chart: own/echo, {own}}}]"
        );
        let chart = Remote::Chart {
            repository: "oci://example.com".into(),
            name: "echo".into(),
            version: String::new(),
            options: RepositoryOptions { skip_tls_verify, plain_http, ..Default::default() },
        };
        let host =
            MemoryHost::new().with_file("helmfile.yaml", &helmfile).with_remote(chart, "echo");
        let host = ECHO.iter().fold(host, |host, (path, text)| host.with_file(path, text));
        let request = Request::on(&host, Path::root(), Options::default());
        let count = hydrant_render::render(&host, &request).map(|it| it.resources.len());
        assert_eq!(count, Ok(1), "{helmfile}");
    }
}

#[test]
fn git_gives_charts_values_and_helmfiles() {
    let repo = Repo::with(&[]);
    let nested = ("team/helmfile.yaml", "releases: [{name: nested, chart: ../echo}]");
    commit(&repo.path("../git/shared"), &[ECHO[0], ECHO[1], nested, ("a.yaml", "a: 1")]);
    let root = repo.path("../git");
    let server = Server::start(move |request| git_reply(&root, request));
    let helmfile = "helmfiles: ['GIT@team/helmfile.yaml?ref=main']\n\
        releases: [{name: a, chart: 'GIT@echo?ref=main', values: ['GIT//a.yaml']}]";
    repo.write(&[(
        "helmfile.yaml",
        &helmfile.replace("GIT", &format!("git::{}/shared", server.url())),
    )]);
    let objects = objects_of(&mut repo.online(&["render"]));
    assert_eq!(summary(&objects), ["default/nested {}", r#"default/a {"a":1}"#]);
}
