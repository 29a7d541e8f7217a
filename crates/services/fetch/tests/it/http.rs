use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use hydrant_diag::ErrorKind;
use hydrant_fetch::{Policy, Progress};
use hydrant_testkit::remotes::BASIC_AUTHORIZATION;
use hydrant_testkit::server::{Fault, Reply, Server};

use crate::{Machine, file, with_login};

/// Gives these replies in order, and the last for ever.
fn scripted(replies: &'static [fn() -> Reply]) -> Server {
    let count = AtomicUsize::new(0);
    Server::start(move |_| replies[count.fetch_add(1, Ordering::SeqCst).min(replies.len() - 1)]())
}

#[test]
fn a_busy_server_and_a_cut_download_are_tried_again() {
    let server = scripted(&[
        || Reply::status(429).with_header("Retry-After", "0"),
        || Reply::status(503),
        || Reply::ok("whole").with_fault(Fault::Cut),
        || Reply::ok("whole"),
    ]);
    Machine::new().check_gives(&file(&server.url()), "whole");
}

#[test]
fn a_failure_is_named_and_leaves_nothing_in_the_store() {
    use ErrorKind::{Denied, Limit, Unavailable};
    type Case = (&'static [fn() -> Reply], ErrorKind, &'static str, usize);
    let cases: [Case; 9] = [
        (&[|| Reply::status(404)], Unavailable, "answered 404 Not Found", 1),
        (&[|| Reply::status(401)], Denied, "answered 401", 1),
        (&[|| Reply::status(500)], Unavailable, "answered 500", 4),
        (
            &[|| Reply::status(429).with_header("Retry-After", "3600")],
            Unavailable,
            "answered 429",
            1,
        ),
        (&[|| Reply::ok("half").with_fault(Fault::Cut)], Unavailable, "the connection was cut", 4),
        (
            &[|| Reply::ok("half").with_fault(Fault::Hang)],
            Unavailable,
            "HYDRANT_REMOTE_TIMEOUT_SECONDS",
            1,
        ),
        (&[|| Reply::ok([0; 101])], Limit, "HYDRANT_MAX_FILE_BYTES", 1),
        (&[|| Reply::redirect("/again")], Unavailable, "redirects without end", 11),
        (&[|| Reply::redirect("file:///nowhere")], ErrorKind::Unsupported, "file://", 1),
    ];
    for (replies, kind, words, requests) in cases {
        let (server, mut machine) = (scripted(replies), Machine::new());
        machine.set_variables(&[
            ("HYDRANT_REMOTE_TIMEOUT_SECONDS", "2"),
            ("HYDRANT_MAX_FILE_BYTES", "100"),
        ]);
        let remote = file(&with_login(&format!("{}/a?token=sesame", server.url())));
        machine.check_fails(&remote, kind, words);
        assert_eq!(server.take_log().len(), requests, "{words}");
        machine.settings.offline = true;
        machine.check_fails(&remote, ErrorKind::Offline, "not in the store");
    }
}

#[test]
fn a_server_that_never_answers_ends_at_the_deadline() {
    let silent = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let mut machine = Machine::new();
    machine.set_variables(&[("HYDRANT_MAX_SECONDS", "1")]);
    let remote = file(&format!("http://{}", silent.local_addr().unwrap()));
    machine.check_fails(&remote, ErrorKind::Limit, "HYDRANT_MAX_SECONDS");
}

#[test]
fn a_login_follows_a_redirect_only_within_its_host() {
    let elsewhere = Server::start(|_| Reply::ok("moved"));
    let target = elsewhere.url();
    let first = Server::start(move |request| {
        Reply::redirect(if request.path == "/" { "/next" } else { &target })
    });
    Machine::new().check_gives(&file(&with_login(&first.url())), "moved");
    let logins = |server: &Server| -> Vec<_> {
        server
            .requests()
            .iter()
            .map(|request| request.header("authorization").map(String::from))
            .collect()
    };
    assert_eq!(logins(&first), vec![Some(BASIC_AUTHORIZATION.to_owned()); 2]);
    assert_eq!(logins(&elsewhere), [None]);
}

#[test]
fn the_policy_holds_for_resolved_names_redirects_and_the_store() {
    let server = Server::start(|_| Reply::ok("private"));
    let (by_address, by_name) =
        (server.url(), format!("http://localhost:{}", server.address.port()));
    let mut machine = Machine::new();
    machine.check_gives(&file(&by_name), "private");
    server.take_log();

    machine.access.policy = Policy::default();
    machine.settings.refresh_after = std::time::Duration::MAX;
    machine.check_fails(&file(&by_address), ErrorKind::Denied, "loopback");
    machine.check_fails(&file(&by_name), ErrorKind::Denied, "loopback");

    let allowed = Server::start(move |_| Reply::redirect(&by_address));
    machine.access.policy =
        Policy { allowed_hosts: Some(vec![allowed.address.to_string()]), allow_local: true };
    machine.check_fails(&file(&allowed.url()), ErrorKind::Denied, "not an allowed host");
    assert_eq!((allowed.take_log().len(), server.take_log().len()), (1, 0));
}

#[test]
fn a_proxy_carries_the_request() {
    let proxy = Server::start(|request| Reply::ok(request.header("host").unwrap()));
    let mut machine = Machine::new();
    machine.set_variables(&[("http_proxy", &proxy.url())]);
    machine.check_gives(&file("http://files.test/a"), "files.test");
}

#[derive(Default)]
struct Listener(Mutex<Vec<String>>);

impl Progress for Listener {
    fn update(&self, source: &str, received: u64, total: Option<u64>) {
        self.0.lock().unwrap().push(format!("{source} {received} {total:?}"));
    }

    fn finish(&self, source: &str) {
        self.0.lock().unwrap().push(format!("{source} ends"));
    }
}

#[test]
fn progress_is_reported_without_the_login() {
    let (server, machine) = (Server::start(|_| Reply::ok("12345")), Machine::new());
    let (url, listener) = (format!("{}/a", server.url()), Arc::new(Listener::default()));
    machine.fetcher().with_progress(listener.clone()).fetch(&file(&with_login(&url))).unwrap();
    assert_eq!(
        *listener.0.lock().unwrap(),
        ["0 None", "5 Some(5)", "ends"].map(|event| format!("{url} {event}"))
    );
}

#[test]
fn a_file_without_an_etag_is_compared_by_content() {
    let server =
        scripted(&[|| Reply::ok(""), || Reply::ok(""), || Reply::status(404), || Reply::ok("new")]);
    let (machine, remote) = (Machine::new(), file(&server.url()));
    machine.check_gives(&remote, "");
    machine.check_gives(&remote, "");
    machine.check_fails(&remote, ErrorKind::Unavailable, "404");
    machine.check_gives(&remote, "new");
    assert!(server.requests().iter().all(|request| request.header("if-none-match").is_none()));
}
