use std::process::Command;
use std::sync::{Mutex, mpsc};
use std::time::Duration;
use std::{fs, thread};

use hydrant_sidecar::client::Stream;
use hydrant_sidecar_kit::{
    CHART, ENDLESS, NO_LIMIT_ON_STEPS, Sidecar, app, chart, children_of, generate, pack,
    pack_folder, printing, signal, wait_for,
};
use hydrant_testkit::server::{Reply, Server};
use hydrant_testkit::skip;
use rustix::process::Signal;

use super::tenants::{exec_package, start_with_config};
use super::{assert_says, start};
use crate::support::Repo;

fn endless() -> Stream {
    app(&chart(ENDLESS, &[]), "app", &[])
}

fn running_worker(sidecar: &Sidecar) -> u32 {
    wait_for("a worker", || sidecar.workers().pop())
}

#[test]
fn runaway_input_meets_a_named_limit_in_the_sidecar_and_on_the_command_line() {
    let alias =
        |level: u32| format!("a{level}: &a{level} [{}]\n", format!("*a{},", level - 1).repeat(9));
    let aliases = format!("a0: &a0 x\n{}", (1..12).map(alias).collect::<String>());
    let brackets = format!("a: {}", "[".repeat(200_000));
    let parentheses = format!("{{{{ {} }}}}", "(".repeat(200_000));
    let sidecar = start(&[], &[]);
    let descriptors = sidecar.descriptors();

    for (actions, values, setting) in [
        (
            "{{ tpl .Values.loop . }}",
            "loop: '{{ tpl .Values.loop . }}'",
            "HYDRANT_MAX_TEMPLATE_DEPTH",
        ),
        (
            r#"{{ define "a" }}{{ include "a" . }}{{ end }}{{ include "a" . }}"#,
            "",
            "includes itself more than 1000 times",
        ),
        ("{{ range until 1000000000 }}{{ end }}", "", "HYDRANT_MAX_"),
        (r#"{{ repeat 4000000000 "x" }}"#, "", "HYDRANT_MAX_OUTPUT_BYTES"),
        (
            r#"{{ $map := dict }}{{ $_ := set $map "self" $map }}{{ toYaml $map }}"#,
            "",
            "HYDRANT_MAX_NESTING",
        ),
        (r#"{{ $map := dict }}{{ set $map "self" $map }}"#, "", "HYDRANT_MAX_NESTING"),
        ("", &aliases, "HYDRANT_MAX_ALIAS_NODES"),
        ("", &brackets, "HYDRANT_MAX_NESTING"),
        (&parentheses, "", "HYDRANT_MAX_NESTING"),
    ] {
        let template = printing(actions);
        let files = [
            ("app/Chart.yaml", CHART),
            ("app/templates/a.yaml", &template),
            ("app/values.yaml", values),
        ];
        let repo = Repo::with(&files);
        for message in [sidecar.value(&pack_folder(&repo.path("")), &[]), repo.refusal(&["app"])] {
            assert_says(&message, setting);
            assert!(message.chars().count() < 2000, "{message}");
        }
    }
    assert_eq!(sidecar.value(&chart("fine", &[]), &[]), "fine");
    wait_for("descriptors to close", || (sidecar.descriptors() == descriptors).then_some(()));
    assert!(sidecar.children().is_empty());
    assert_eq!(fs::read_dir(sidecar.scratch.path().join("work")).unwrap().count(), 0);
}

#[test]
fn a_render_that_outgrows_its_share_is_tried_alone_and_then_refused() {
    let sidecar = start(&["--memory-bytes", "268435456", "--workers", "8"], &[]);
    let holding = |megabytes: u32| {
        let fill = r#"{{ $_ := set $all (print .) (printf "%s%d" $text .) }}"#;
        let start = r#"{{ $all := dict }}{{ $text := repeat 1000000 "x" }}"#;
        chart(&format!("{start}{{{{ range until {megabytes} }}}}{fill}{{{{ end }}}}done"), &[])
    };
    assert_eq!(sidecar.value(&holding(70), &[]), "done");
    assert_says(
        sidecar.value(&holding(1000), &[]),
        "168 MiB of memory for a render (HYDRANT_MEMORY_BYTES)",
    );
}

#[test]
fn programs_take_their_memory_from_the_share_of_their_render() {
    let memory = [("HYDRANT_MEMORY_BYTES", "268435456")];
    let (sidecar, _config) = start_with_config(None, "defaults: {programs: [sh]}", &memory);
    // Each process is under the limit by itself.
    let holding = |copies: usize, end: &str| {
        let one = "dd if=/dev/zero bs=50M count=1 status=none | (head -c 1; sleep 600) &";
        exec_package(&format!(
            "sh -c '({}) | head -c {copies} >/dev/null; {end}'",
            one.repeat(copies)
        ))
    };
    assert_eq!(sidecar.value(&holding(2, "sleep 0.1; cat"), &[]), "plain");
    assert_says(sidecar.value(&holding(4, "sleep 600"), &[]), "168 MiB of memory for a render");
    assert!(sidecar.children().is_empty());
}

#[test]
fn a_worker_is_confined_and_its_death_fails_only_its_own_request() {
    let sidecar = start(&[], &[NO_LIMIT_ON_STEPS]);
    thread::scope(|scope| {
        let request = scope.spawn(|| sidecar.generate(&endless()));
        let worker = running_worker(&sidecar);
        assert_eq!(fs::read(format!("/proc/{worker}/environ")).unwrap(), b"");
        assert_says(fs::read_to_string(format!("/proc/{worker}/status")).unwrap(), "Seccomp:\t2");
        assert_eq!(sidecar.value(&chart("meanwhile", &[]), &[]), "meanwhile");
        signal(worker, Signal::KILL);
        assert_says(request.join().unwrap().unwrap_err().message, "killed by signal 9");
    });
}

#[test]
fn a_deadline_a_cancellation_or_the_limit_on_time_ends_the_worker() {
    let sidecar = start(&[], &[NO_LIMIT_ON_STEPS]);
    let mut client = sidecar.connect("hydrant");
    client.timeout = Duration::from_millis(400);
    assert_says(
        generate(&client, &endless()).unwrap_err().message,
        "deadline for the request passed",
    );

    let mut client = sidecar.connect("hydrant");
    client.patience = Duration::from_secs(1);
    assert!(generate(&client, &endless()).is_err());
    drop(client);
    assert_eq!(sidecar.requests(2)[1]["code"], "Cancelled");
    assert!(sidecar.children().is_empty());

    let sidecar = start(&[], &[NO_LIMIT_ON_STEPS, ("HYDRANT_MAX_SECONDS", "1")]);
    assert_says(sidecar.generate(&endless()).unwrap_err().message, "HYDRANT_MAX_SECONDS");
}

#[test]
fn a_slow_download_does_not_hold_up_other_apps() {
    let (release, is_released) = mpsc::channel::<()>();
    let is_released = Mutex::new(is_released);
    let (arrival, has_arrived) = mpsc::channel();
    let server = Server::start(move |_| {
        arrival.send(()).unwrap();
        let _ = is_released.lock().unwrap().recv();
        Reply::ok(printing("downloaded"))
    });
    let one_worker = [("HYDRANT_WORKERS", "1"), ("HYDRANT_REMOTE_TIMEOUT_SECONDS", "600")];
    let (sidecar, _config) =
        start_with_config(None, "defaults: {allowLocalSources: true}", &one_worker);
    let waiting =
        pack(&[("app/kustomization.yaml", &format!("resources: ['{}/map.yaml']", server.url()))]);
    thread::scope(|scope| {
        let request = scope.spawn(|| sidecar.value(&waiting, &[]));
        has_arrived.recv().unwrap();
        assert_eq!(sidecar.value(&chart("meanwhile", &[]), &[]), "meanwhile");
        drop(release);
        assert_eq!(request.join().unwrap(), "downloaded");
    });
    assert_eq!(server.requests().len(), 1);
}

#[test]
fn draining_lets_a_request_end() {
    let mut sidecar = start(&[], &[]);
    let client = sidecar.connect("hydrant");
    let slow = app(
        &chart("{{ range until 500 }}{{ range until 4000 }}{{ end }}{{ end }}done", &[]),
        "app",
        &[],
    );
    let request = thread::spawn(move || generate(&client, &slow));
    let worker = running_worker(&sidecar);
    signal(worker, Signal::STOP);
    signal(sidecar.process.id(), Signal::TERM);
    wait_for("the socket to go", || (!sidecar.socket("hydrant").exists()).then_some(()));
    signal(worker, Signal::CONT);
    assert_eq!(request.join().unwrap().unwrap()[0]["data"]["value"], "done");
    assert!(sidecar.process.wait().unwrap().success());
}

#[test]
fn draining_has_an_end() {
    let mut sidecar = start(&["--drain-seconds", "0"], &[NO_LIMIT_ON_STEPS]);
    let client = sidecar.connect("hydrant");
    let request = thread::spawn(move || generate(&client, &endless()));
    let worker = running_worker(&sidecar);
    assert!(sidecar.terminate().success());
    assert_says(request.join().unwrap().unwrap_err().message, "shutting down");
    assert!(!fs::exists(format!("/proc/{worker}")).unwrap());
}

#[test]
fn as_pid_1_it_reaps_orphans_and_passes_on_signals() {
    let unshare = || {
        let mut command = Command::new("unshare");
        command.args([
            "--user",
            "--map-root-user",
            "--pid",
            "--fork",
            "--kill-child",
            "--mount-proc",
        ]);
        command
    };
    if !unshare().arg("true").status().is_ok_and(|status| status.success()) {
        return skip("unshare cannot make a PID namespace here");
    }
    let mut command = unshare();
    command.arg(env!("CARGO_BIN_EXE_hydrant"));
    let (mut sidecar, _config) =
        start_with_config(Some(command), "defaults: {programs: [sh]}", &[]);
    let [init] = sidecar.children()[..] else { panic!("unshare has one child") };

    let leaving_an_orphan = exec_package("sh -c 'sleep 600 & cat'");
    assert_eq!(sidecar.value(&leaving_an_orphan, &[]), "plain");
    wait_for("the orphan to be reaped", || (children_of(init).len() == 1).then_some(()));
    signal(init, Signal::TERM);
    assert!(sidecar.process.wait().unwrap().success());
    assert!(!sidecar.socket("hydrant").exists());
}
