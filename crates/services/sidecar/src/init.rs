//! PID 1's duties.
//!
//! Every orphan in a container becomes a child of PID 1, and stays a zombie until it is reaped.
//! Reaping inside the server would steal the exit status of the children that it waits for. So as
//! PID 1 Hydrant starts itself again, and only reaps and passes signals on.

use std::process::Command;
use std::{env, io};

use rustix::process::{Pid, Signal, WaitOptions, kill_process, wait};
use tokio::signal::unix::{SignalKind, signal};

/// Gives the server's exit code, as a shell would.
pub(crate) async fn supervise() -> io::Result<u8> {
    let mut terminate = signal(SignalKind::terminate())?;
    let mut interrupt = signal(SignalKind::interrupt())?;
    let mut child_ended = signal(SignalKind::child())?;
    let server = Command::new(env::current_exe()?).args(env::args_os().skip(1)).spawn()?;
    let server = Pid::from_child(&server);
    loop {
        tokio::select! {
            _ = terminate.recv() => kill_process(server, Signal::TERM)?,
            _ = interrupt.recv() => kill_process(server, Signal::INT)?,
            _ = child_ended.recv() => {}
        }
        while let Some((ended, status)) = wait(WaitOptions::NOHANG)? {
            if ended == server {
                let code = status.exit_status().or(status.terminating_signal().map(|it| 128 + it));
                return Ok(code.and_then(|code| u8::try_from(code).ok()).unwrap_or(1));
            }
        }
    }
}
