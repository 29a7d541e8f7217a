use std::fs;
use std::path::Path;

use hydrant_diag::ErrorKind;
use hydrant_fetch::{GitCredentials, Policy};
use hydrant_host::Remote;
use hydrant_testkit::remotes::{
    BASIC_AUTHORIZATION, commit, git, git_reply, publish_charts, write_chart,
};
use hydrant_testkit::server::{Reply, Server};
use hydrant_testkit::write_files;

use crate::{Machine, with_login};

fn checkout(url: &str, reference: &str) -> Remote {
    Remote::Git { url: url.to_owned(), reference: reference.to_owned(), submodules: true }
}

#[track_caller]
fn check_file(machine: &Machine, remote: &Remote, path: &str, expected: &str) {
    let fetched = machine.fetch(remote).unwrap();
    assert_eq!(fs::read_to_string(fetched.full_path().join(path)).unwrap(), expected, "{remote}");
    assert!(!fetched.root().join(".git").exists());
}

fn git_server(root: &Path, authorization: Option<&'static str>) -> Server {
    let root = root.to_owned();
    Server::start(move |request| match request.path.strip_prefix("/old") {
        Some(rest) => Reply::redirect(&format!("/app{rest}?{}", request.query)),
        None if request.header("authorization") == authorization => git_reply(&root, request),
        None => Reply::status(401).with_header("WWW-Authenticate", "Basic realm=\"git\""),
    })
}

fn add_submodule(parent: &Path, path: &str, url: &str, linked: &str) -> String {
    commit(
        parent,
        &[(".gitmodules", &format!("[submodule \"a.b\"]\npath = {path}\nurl = {url}\n"))],
    );
    git(parent, &["update-index", "--add", "--cacheinfo", &format!("160000,{linked},{path}")]);
    commit(parent, &[])
}

#[test]
fn branches_tags_and_commits() {
    let mut machine = Machine::new();
    let app = machine.folder("git/app");
    let first = commit(&app, &[("file", "first")]);
    git(&app, &["tag", "--annotate", "--message=Release", "v1"]);
    commit(&app, &[("file", "second")]);
    let server = git_server(&machine.folder("git"), None);
    for url in [format!("{}/app", server.url()), format!("file://{}", app.display())] {
        for (reference, expected) in [
            ("", "second"),
            ("main", "second"),
            ("v1", "first"),
            (&first, "first"),
            (&first[..7], "first"),
        ] {
            check_file(&machine, &checkout(&url, reference), "file", expected);
        }
        machine.check_fails(
            &checkout(&url, "v2"),
            ErrorKind::Unavailable,
            "couldn't find remote ref v2",
        );
        machine.check_fails(
            &checkout(&url, "--upload-pack=true"),
            ErrorKind::Input,
            "not a valid git ref",
        );
    }

    let url = format!("{}/app", server.url());
    server.take_log();
    assert_eq!(machine.fetch(&checkout(&url, &first)).unwrap().digest, first);
    assert_eq!(server.take_log(), [""; 0]);
    check_file(&machine, &checkout(&url, "main"), "file", "second");
    assert!(
        !server.requests().iter().any(|request| request.body.starts_with(b"0011command=fetch"))
    );

    commit(&app, &[("file", "third")]);
    check_file(&machine, &checkout(&url, "main"), "file", "third");
    machine.settings.offline = true;
    check_file(&machine, &checkout(&url, ""), "file", "second");
}

#[test]
fn submodules_come_at_their_commits_and_meet_the_policy() {
    let mut machine = Machine::new();
    let [app, middle, inner] =
        ["git/app", "git/middle", "git/inner"].map(|name| machine.folder(name));
    let (server, other) =
        (git_server(&machine.folder("git"), None), git_server(&machine.folder("git"), None));
    let pinned = commit(&inner, &[("file", "pinned")]);
    commit(&inner, &[("file", "later")]);
    let linked = add_submodule(&middle, "inner", &format!("{}/inner", other.url()), &pinned);
    add_submodule(&app, "vendor/middle", "../middle", &linked);
    let url = format!("{}/app", server.url());
    check_file(&machine, &checkout(&url, ""), "vendor/middle/inner/file", "pinned");

    let alone = Remote::Git { url: url.clone(), reference: String::new(), submodules: false };
    assert!(!machine.fetch(&alone).unwrap().root().join("vendor/middle/inner").exists());
    machine.access.policy.allowed_hosts = Some(vec![server.address.to_string()]);
    machine.check_fails(&checkout(&url, ""), ErrorKind::Denied, "submodule inner");
    machine.access.policy = Policy::default();
    machine.check_fails(
        &checkout(&format!("file://{}", app.display()), ""),
        ErrorKind::Denied,
        "file://",
    );
    machine.check_fails(
        &checkout(&url.replace("127.0.0.1", "localhost"), ""),
        ErrorKind::Denied,
        "loopback",
    );
}

#[test]
fn the_users_credentials_serve_only_the_user() {
    let mut machine = Machine::new();
    commit(&machine.folder("git/app"), &[("file", "private")]);
    let server = git_server(&machine.folder("git"), Some(BASIC_AUTHORIZATION));
    let url = format!("{}/app", server.url());
    machine.check_fails(&checkout(&url, ""), ErrorKind::Denied, "git's credentials");
    check_file(&machine, &checkout(&with_login(&url), ""), "file", "private");
    machine.check_fails(
        &checkout(&with_login(&format!("{url}-none")), ""),
        ErrorKind::Unavailable,
        "not found",
    );

    let stored = format!("{}\n", with_login(&server.url()));
    write_files(
        machine.home.path(),
        &[(".gitconfig", "[credential]\nhelper = store\n"), (".git-credentials", &stored)],
    );
    check_file(&machine, &checkout(&url, ""), "file", "private");
    machine.access.credentials.git = GitCredentials::None;
    machine.check_fails(&checkout(&url, ""), ErrorKind::Denied, "git's credentials");
}

#[test]
fn argo_cds_credentials_reach_only_the_source_repositorys_host() {
    let mut machine = Machine::new();
    let root = machine.folder("git");
    commit(&machine.folder("git/app"), &[("file", "private")]);
    let (source, other) = (git_server(&root, Some(BASIC_AUTHORIZATION)), git_server(&root, None));
    let target = other.url();
    let mover = Server::start(move |request| {
        Reply::redirect(&format!("{target}{}?{}", request.path, request.query))
    });
    let as_request_from = |server: &Server| {
        GitCredentials::from_argocd(|name| match name {
            "ARGOCD_APP_SOURCE_REPO_URL" => Some(format!("{}/apps.git", server.url())),
            "ARGOCD_GIT_AUTH_HEADER" => Some(format!("Authorization: {BASIC_AUTHORIZATION}")),
            _ => None,
        })
    };
    machine.access.credentials.git = as_request_from(&source);
    for url in [
        format!("{}/app", source.url()),
        format!("{}/old", source.url()),
        format!("{}/app", other.url()),
    ] {
        check_file(&machine, &checkout(&url, ""), "file", "private");
    }
    machine.access.credentials.git = as_request_from(&mover);
    check_file(&machine, &checkout(&format!("{}/app", mover.url()), ""), "file", "private");
    assert!(other.requests().iter().all(|request| request.header("authorization").is_none()));

    machine.access.policy.allowed_hosts = Some(vec![mover.address.to_string()]);
    machine.check_fails(
        &checkout(&format!("{}/app", mover.url()), ""),
        ErrorKind::Denied,
        "not an allowed host",
    );
}

#[test]
fn helm_git_finds_a_chart_by_its_name() {
    let machine = Machine::new();
    let app = machine.folder("app");
    write_chart(&app.join("deploy/any-folder"), "web", "1.0.0");
    write_chart(&app.join("deploy/db"), "db", "2.0.0");
    let Some(()) = publish_charts(&app.join("packaged"), "web", &["0.9.0"]) else { return };
    commit(&app, &[]);
    let chart = |folder, name, version| {
        Remote::chart(&format!("git+file://{}@{folder}?ref=main", app.display()), name, version)
    };
    for (remote, expected) in [
        (chart("deploy", "web", "^1"), "deploy/any-folder"),
        (chart("deploy/db", "db", "2.0.0"), "deploy/db"),
        (chart("packaged/web-0.9.0.tgz", "", ""), "packaged/web-0.9.0.tgz"),
        (chart("packaged", "web", ""), "packaged/web-0.9.0.tgz"),
    ] {
        assert_eq!(machine.fetch(&remote).unwrap().path, Path::new(expected));
    }
    machine.check_fails(
        &chart("deploy", "web", "2.0.0"),
        ErrorKind::Unavailable,
        "the newest are 1.0.0",
    );
    machine.check_fails(&chart("charts", "web", ""), ErrorKind::Input, "no folder charts");
}

#[test]
fn ssh_gets_the_address_as_written() {
    let mut machine = Machine::new();
    commit(&machine.folder("git/team/app"), &[("file", "over ssh")]);
    // Stands in for ssh and its server: it runs git's command here.
    let ssh = format!(
        "cd '{}' && sh -c 'test $0 = git@127.0.0.1 && eval $1'",
        machine.folder("git").display()
    );
    machine.set_variables(&[("GIT_SSH_COMMAND", &ssh), ("GIT_SSH_VARIANT", "simple")]);
    check_file(&machine, &checkout("git@127.0.0.1:team/app", "main"), "file", "over ssh");
}

#[test]
fn a_busy_git_server_is_asked_again_and_a_silent_one_is_left() {
    let mut machine = Machine::new();
    machine.set_variables(&[("HYDRANT_REMOTE_TIMEOUT_SECONDS", "1")]);
    let busy = Server::start(|_| Reply::status(503));
    machine.check_fails(&checkout(&busy.url(), ""), ErrorKind::Unavailable, "503");
    assert_eq!(busy.take_log().len(), 4);
    let silent = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}/app", silent.local_addr().unwrap());
    machine.check_fails(&checkout(&url, ""), ErrorKind::Unavailable, "too slow");
}
