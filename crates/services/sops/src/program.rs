//! The `sops` program, for keys that are not built in. The plain text comes back through a pipe.

use std::collections::BTreeMap;
use std::io::{self, Read, Write};
use std::process::{Child, Command, Stdio};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use hydrant_diag::{Error, ErrorKind, Result};
use hydrant_host::{Budget, SopsFormat};

use crate::formats::Sealed;
use crate::metadata::{MasterKey, Metadata};

const POLL_INTERVAL: Duration = Duration::from_millis(2);

/// The length of the recipient of an X25519 key. Those of plugins are longer.
const X25519_RECIPIENT_LENGTH: usize = 62;

pub(crate) struct Program {
    variables: BTreeMap<String, String>,
}

fn is_built_in(key: &MasterKey) -> bool {
    let is_x25519 = key.name.starts_with("age1") && key.name.len() == X25519_RECIPIENT_LENGTH;
    key.kind == "age" && (is_x25519 || key.name.starts_with("age1pq1"))
}

impl Program {
    pub(crate) fn new(variables: impl IntoIterator<Item = (String, String)>) -> Self {
        Self { variables: variables.into_iter().collect() }
    }

    pub(crate) fn variable(&self, name: &str) -> Option<&str> {
        self.variables.get(name).map(String::as_str).filter(|value| !value.is_empty())
    }

    pub(crate) fn may_know_more(&self, metadata: &Metadata) -> bool {
        !metadata.keys().all(is_built_in) || self.variable("SOPS_AGE_KEY_CMD").is_some()
    }

    pub(crate) fn decrypt(
        &self,
        sealed: &Sealed,
        metadata: &Metadata,
        budget: &Budget,
    ) -> Result<Vec<u8>> {
        let is_offline =
            self.variable("HYDRANT_OFFLINE").is_some_and(|it| !matches!(it, "0" | "false"));
        if is_offline && metadata.keys().any(|key| !matches!(key.kind, "age" | "pgp")) {
            let message = "its key is in a remote service, and HYDRANT_OFFLINE is set";
            return Err(Error::of_kind(ErrorKind::Offline, message));
        }
        let mut child = self.start(sealed.format).map_err(|cause| match cause.kind() {
            io::ErrorKind::NotFound => {
                Error::unsupported("no age key fits, and other keys need the sops program on PATH")
            }
            _ => Error::unavailable(format!("the sops program does not start: {cause}")),
        })?;
        let (input, text) = (child.stdin.take(), sealed.text.clone());
        // If the program stops reading, its exit status says why.
        thread::spawn(move || input.map(|mut pipe| pipe.write_all(text.as_bytes())));
        let (output, errors) = (drain(child.stdout.take()), drain(child.stderr.take()));
        let succeeded = wait(&mut child, budget, || output.is_finished())?;
        match output.join() {
            Ok(Ok(text)) if succeeded => Ok(text),
            _ => {
                wait(&mut child, budget, || errors.is_finished())?;
                Err(failure(&errors.join().ok().and_then(Result::ok).unwrap_or_default()))
            }
        }
    }

    fn start(&self, format: SopsFormat) -> io::Result<Child> {
        let format = match format {
            SopsFormat::Yaml => "yaml",
            SopsFormat::Json => "json",
            SopsFormat::Dotenv => "dotenv",
            SopsFormat::Ini => "ini",
            SopsFormat::Binary => "binary",
        };
        // Without `--config`, a `.sops.yaml` above the working folder would change the output.
        Command::new("sops")
            .args(["--config", "/dev/null", "decrypt"])
            .args(["--input-type", format, "--output-type", format, "/dev/stdin"])
            .env_clear()
            .envs(&self.variables)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
    }
}

fn drain(pipe: Option<impl Read + Send + 'static>) -> JoinHandle<io::Result<Vec<u8>>> {
    thread::spawn(move || {
        let mut bytes = Vec::new();
        pipe.map_or(Ok(0), |mut pipe| pipe.read_to_end(&mut bytes)).map(|_| bytes)
    })
}

/// Waits until the child has ended and `is_drained`, and says whether it succeeded.
fn wait(child: &mut Child, budget: &Budget, is_drained: impl Fn() -> bool) -> Result<bool> {
    loop {
        let status = child.try_wait().map_err(|cause| Error::unavailable(cause.to_string()))?;
        if let Some(status) = status.filter(|_| is_drained()) {
            return Ok(status.success());
        }
        if let Err(late) = budget.check_deadline() {
            _ = child.kill();
            _ = child.wait();
            return Err(late);
        }
        thread::sleep(POLL_INTERVAL);
    }
}

/// The program's report, on one line.
fn failure(report: &[u8]) -> Error {
    const MOST_WORDS: usize = 60;
    let report = String::from_utf8_lossy(report);
    // It prints the MAC that it computed, which is a hash of the secrets.
    if report.contains("MAC mismatch") {
        return Error::new(crate::unseal::MAC_MISMATCH);
    }
    let words = report.split_whitespace().filter(|word| !matches!(*word, "|" | "-"));
    let summary = Vec::from_iter(words.take(MOST_WORDS)).join(" ");
    Error::unavailable(format!("the sops program failed: {summary}"))
}
