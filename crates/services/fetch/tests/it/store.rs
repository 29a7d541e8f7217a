use std::{fs, thread};

use hydrant_diag::ErrorKind;
use hydrant_host::Remote;
use hydrant_sandbox::Cancel;
use hydrant_testkit::remotes::publish_charts;
use hydrant_testkit::server::{Fault, Reply, Server};

use crate::{Machine, file, with_login};

#[test]
fn twenty_renders_make_one_download() {
    let machine = Machine::new();
    let folder = machine.folder("charts");
    let Some(()) = publish_charts(&folder, "web", &["1.0.0"]) else { return };
    let server = Server::for_folder(&folder);
    let remote = Remote::chart(&server.url(), "web", "1.0.0");
    let archive = fs::read(folder.join("web-1.0.0.tgz")).unwrap();
    thread::scope(|scope| {
        for _ in 0..20 {
            scope.spawn(|| machine.check_gives(&remote, &archive));
        }
    });
    assert_eq!(server.take_log(), ["200 /index.yaml", "200 /web-1.0.0.tgz"]);
}

#[test]
fn eviction_takes_the_least_recently_used_and_spares_what_a_render_holds() {
    let server = Server::start(|request| Reply::ok(request.path.clone()));
    let remote = |name| file(&format!("{}/{name}", server.url()));
    let mut machine = Machine::new();
    machine.set_variables(&[("HYDRANT_MAX_STORE_BYTES", &(3 * 4096).to_string())]);
    let held = machine.fetch(&remote("held")).unwrap();
    for name in ["used", "unused", "used", "new"] {
        machine.fetch(&remote(name)).unwrap();
    }
    assert_eq!(fs::read(held.full_path()).unwrap(), b"/held");
    machine.settings.offline = true;
    machine.check_gives(&remote("used"), "/used");
    machine.check_gives(&remote("new"), "/new");
    machine.check_fails(&remote("unused"), ErrorKind::Offline, "not in the store");
}

#[test]
fn downloads_are_kept_apart_by_tenant_and_credential() {
    let server = Server::start(|_| Reply::ok("private"));
    let (anonymous, logged_in) = (file(&server.url()), file(&with_login(&server.url())));
    let mut machine = Machine::new();
    machine.check_gives(&logged_in, "private");
    machine.settings.offline = true;
    machine.check_gives(&logged_in, "private");
    machine.check_fails(&anonymous, ErrorKind::Offline, "not in the store");
    machine.access.tenant = "other".to_owned();
    machine.check_fails(&logged_in, ErrorKind::Offline, "not in the store");
}

#[test]
fn a_damaged_store_is_filled_again() {
    let (server, machine) = (Server::start(|_| Reply::ok("text")), Machine::new());
    let remote = file(&server.url());
    let root = machine.fetch(&remote).unwrap().root().to_owned();
    fs::remove_dir_all(&root).unwrap();
    machine.check_gives(&remote, "text");
    for name in fs::read_dir(root.join("../../../names")).unwrap() {
        fs::write(name.unwrap().path(), "{").unwrap();
    }
    machine.check_gives(&remote, "text");
}

#[test]
fn a_cancelled_render_stops_its_download() {
    let checkout =
        |url: &str| Remote::Git { url: url.into(), reference: String::new(), submodules: false };
    for remote in [file, checkout] {
        let (machine, cancel) = (Machine::new(), Cancel::default());
        let fetcher = machine.fetcher().with_cancel(&cancel);
        let switch = cancel.clone();
        let server = Server::start(move |_| {
            switch.cancel();
            Reply::ok("half").with_fault(Fault::Hang)
        });
        let error = fetcher.fetch(&remote(&server.url())).unwrap_err();
        assert!(error.message().ends_with(cancel.check().unwrap_err().message()), "{error}");
    }
}

#[test]
fn a_cancellation_does_not_wait_for_a_silent_server_or_for_a_retry() {
    let replies: [fn() -> Reply; 2] = [
        || Reply::ok("half").with_fault(Fault::Hang),
        || Reply::status(503).with_header("Retry-After", "60"),
    ];
    for reply in replies {
        let (machine, cancel) = (Machine::new(), Cancel::default());
        let fetcher = machine.fetcher().with_cancel(&cancel);
        let server = Server::start(move |_| reply());
        let started = std::time::Instant::now();
        let error = thread::scope(|scope| {
            let download = scope.spawn(|| fetcher.fetch(&file(&server.url())));
            // Long enough for all that the server will send to have been read.
            while server.requests().is_empty() {
                thread::yield_now();
            }
            thread::sleep(std::time::Duration::from_millis(200));
            cancel.cancel();
            download.join().unwrap().unwrap_err()
        });
        assert!(error.message().ends_with("the request was cancelled"), "{error}");
        assert!(started.elapsed() < machine.settings.timeout);
    }
}
