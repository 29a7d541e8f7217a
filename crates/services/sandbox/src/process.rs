//! A running child: its pipes, its clock and its end.

use std::collections::VecDeque;
use std::fs;
use std::io::{self, ErrorKind, Read, Write};
use std::os::fd::AsFd;
use std::process::{Child, ChildStderr, ChildStdin, ChildStdout, ExitStatus};
use std::time::{Duration, Instant};

use hydrant_diag::{Error, Limit, Result};
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::ioctl_fionbio;
use rustix::process::{
    Pid, Signal, WaitId, WaitIdOptions, WaitOptions, kill_process_group, waitid, waitpgid,
};

use crate::Job;

/// How often a silent child is checked for its end, its memory, the deadline and cancellation.
const TICK: Duration = Duration::from_millis(5);

/// Standard error keeps its end, where programs say why they failed.
const STDERR_BYTES: usize = 64 << 10;

/// How a child ended, and what it wrote.
#[derive(Debug)]
pub struct Output {
    pub status: ExitStatus,
    pub stdout: Vec<u8>,
    /// The last 64 KiB.
    pub stderr: Vec<u8>,
    /// It was killed for passing [`Job::resident_bytes`].
    pub outgrew_memory: bool,
}

impl Output {
    /// Standard output after a success, else an error that quotes standard error.
    pub fn checked(self, name: &str) -> Result<Vec<u8>> {
        if self.status.success() {
            return Ok(self.stdout);
        }
        Err(match String::from_utf8_lossy(&self.stderr).trim() {
            "" => Error::new(format!("{name} failed ({})", self.status)),
            said => Error::new(format!("{name} failed ({}): {said}", self.status)),
        })
    }
}

/// A started [`Job`]. Reading gives its standard output, and meanwhile feeds it what was sent.
pub struct Process {
    job: Job,
    child: Child,
    stdin: Option<ChildStdin>,
    stdout: Option<ChildStdout>,
    stderr: Option<ChildStderr>,
    unsent: VecDeque<u8>,
    stdin_is_closing: bool,
    stderr_tail: VecDeque<u8>,
    /// Set once the group is killed and the child reaped. Its id may be another's from then on.
    status: Option<ExitStatus>,
    interruption: Option<Error>,
    outgrew_memory: bool,
}

impl Process {
    pub(crate) fn new(mut child: Child, job: Job) -> Result<Self> {
        let process = Self {
            stdin: child.stdin.take(),
            stdout: child.stdout.take(),
            stderr: child.stderr.take(),
            child,
            job,
            unsent: VecDeque::new(),
            stdin_is_closing: false,
            stderr_tail: VecDeque::new(),
            status: None,
            interruption: None,
            outgrew_memory: false,
        };
        let pipes = [
            process.stdin.as_ref().map(AsFd::as_fd),
            process.stdout.as_ref().map(AsFd::as_fd),
            process.stderr.as_ref().map(AsFd::as_fd),
        ];
        for pipe in pipes.into_iter().flatten() {
            ioctl_fionbio(pipe, true).map_err(|error| process.lost(error.into()))?;
        }
        Ok(process)
    }

    /// Queues bytes for standard input. A child that stops reading never gets the rest.
    pub fn send(&mut self, bytes: &[u8]) {
        self.unsent.extend(bytes);
        self.feed_stdin();
    }

    /// Closes standard input once all that was sent is delivered.
    pub fn close_stdin(&mut self) {
        self.stdin_is_closing = true;
        self.feed_stdin();
    }

    /// Waits for the child's end, and drops the output that was not read.
    pub fn finish(mut self) -> Result<Output> {
        self.close_stdin();
        let waited = io::copy(&mut self, &mut io::sink()).and_then(|_| self.wait());
        if let Some(interruption) = self.interruption.take() {
            return Err(interruption);
        }
        let status = waited.map_err(|error| self.lost(error))?;
        while self.drain_stderr() && self.check_time().is_ok() {}
        let stderr = self.stderr_tail.drain(..).collect();
        Ok(Output { status, stdout: Vec::new(), stderr, outgrew_memory: self.outgrew_memory })
    }

    fn wait(&mut self) -> io::Result<ExitStatus> {
        // A child that has closed its output is most often about to exit.
        let mut pause = Duration::from_micros(100);
        loop {
            if let Some(status) = self.status {
                return Ok(status);
            }
            self.check_time()?;
            self.pump(pause)?;
            pause = TICK.min(pause * 2);
        }
    }

    /// Sleeps until a pipe is ready, serves standard input and error, and notices the child's end.
    fn pump(&mut self, longest: Duration) -> io::Result<()> {
        let stdin = self.stdin.as_ref().filter(|_| !self.unsent.is_empty());
        let pipes = [
            stdin.map(|pipe| PollFd::new(pipe, PollFlags::OUT)),
            self.stdout.as_ref().map(|pipe| PollFd::new(pipe, PollFlags::IN)),
            self.stderr.as_ref().map(|pipe| PollFd::new(pipe, PollFlags::IN)),
        ];
        let mut pipes: Vec<_> = pipes.into_iter().flatten().collect();
        let timeout = Timespec::try_from(longest).map_err(io::Error::other)?;
        rustix::io::retry_on_intr(|| poll(&mut pipes, Some(&timeout)))?;
        self.feed_stdin();
        self.drain_stderr();

        // NOWAIT leaves the zombie, which keeps the group's id ours until the group is killed.
        let exited = WaitIdOptions::EXITED | WaitIdOptions::NOHANG | WaitIdOptions::NOWAIT;
        self.outgrew_memory =
            self.job.resident_bytes.is_some_and(|most| self.resident() > Some(most));
        if self.outgrew_memory
            || waitid(WaitId::Pid(Pid::from_child(&self.child)), exited)?.is_some()
        {
            self.end_group()?;
        }
        Ok(())
    }

    /// Pages of files are left out: they are shared, and the kernel can drop them.
    fn resident(&self) -> Option<u64> {
        let counts = fs::read_to_string(format!("/proc/{}/statm", self.child.id())).ok()?;
        let mut pages = counts.split(' ').skip(1).map(|count| count.parse::<u64>().ok());
        let (resident, of_files) = (pages.next()??, pages.next()??);
        Some(resident.saturating_sub(of_files) * rustix::param::page_size() as u64)
    }

    fn feed_stdin(&mut self) {
        while let Some(stdin) = self.stdin.as_mut().filter(|_| !self.unsent.is_empty()) {
            match stdin.write(self.unsent.as_slices().0) {
                Ok(count) => drop(self.unsent.drain(..count)),
                Err(error) if is_transient(&error) => return,
                Err(_) => self.stdin = None,
            }
        }
        self.unsent = VecDeque::new();
        if self.stdin_is_closing {
            self.stdin = None;
        }
    }

    /// Says whether there was anything to read.
    fn drain_stderr(&mut self) -> bool {
        let mut buffer = [0; 8 << 10];
        match self.stderr.as_mut().map(|stderr| stderr.read(&mut buffer)) {
            Some(Ok(count @ 1..)) => {
                self.stderr_tail.extend(&buffer[..count]);
                self.stderr_tail.drain(..self.stderr_tail.len().saturating_sub(STDERR_BYTES));
                return true;
            }
            Some(Err(error)) if is_transient(&error) => {}
            _ => self.stderr = None,
        }
        false
    }

    fn check_time(&mut self) -> io::Result<()> {
        let is_late = self.job.deadline.is_some_and(|deadline| Instant::now() >= deadline);
        let late = || {
            let context = format!("{} ran out of time", self.job.name());
            self.job.limits.exceeded(Limit::Seconds).context(context)
        };
        self.interruption = self.job.cancel.check().err().or_else(|| is_late.then(late));
        self.interruption.clone().map_or(Ok(()), |error| Err(io::Error::other(error)))
    }

    fn end_group(&mut self) -> io::Result<()> {
        if self.status.is_some() {
            return Ok(());
        }
        let group = Pid::from_child(&self.child);
        // Either fails only where there is nothing left to kill.
        let _ = kill_process_group(group, Signal::KILL);
        let _ = self.child.kill();
        self.status = Some(self.child.wait()?);
        // Orphans become this process's children where it is PID 1.
        while waitpgid(group, WaitOptions::empty()).is_ok() {}
        Ok(())
    }

    fn lost(&self, cause: io::Error) -> Error {
        Error::unavailable(format!("lost contact with {}: {cause}", self.job.name()))
    }
}

impl Read for Process {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            self.check_time()?;
            let Some(stdout) = self.stdout.as_mut().filter(|_| !buffer.is_empty()) else {
                return Ok(0);
            };
            match stdout.read(buffer) {
                Ok(count @ 1..) => return Ok(count),
                Err(error) if !is_transient(&error) => return Err(error),
                Err(_) if self.status.is_none() => self.pump(TICK)?,
                // After the child's end, only a process that left its group can hold the pipe open.
                _ => self.stdout = None,
            }
        }
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.end_group();
    }
}

fn is_transient(error: &io::Error) -> bool {
    matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted)
}
