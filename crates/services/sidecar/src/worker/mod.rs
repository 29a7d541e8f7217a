//! Each render runs in a process of its own: this binary, started again as `hydrant worker`.
//!
//! A thread cannot be killed, a stack overflow or a failed allocation aborts the whole process, and
//! templates can leak. A worker gets the spool and a pipe, and no files, sockets or keys. A pool of
//! lasting workers was refused: one tenant's data would meet the next's, to save a millisecond.

mod admission;
mod child;
mod supervisor;
mod wire;

use std::os::unix::process::ExitStatusExt;
use std::path::PathBuf;

use admission::Admission;
use bytes::Bytes;
pub use child::work;
use hydrant_diag::{Error, ErrorKind, Limit, Result};
use hydrant_host::{Services, Trace};
use hydrant_sandbox::{Confinement, Job, Output};
use supervisor::{Ending, Supervisor};
pub(crate) use wire::Assignment;

use crate::memory::Plan;
use crate::plugin::Order;
use crate::report::Step;
use crate::spool::Spool;
use crate::task::Rollback;

pub(crate) struct Workers {
    program: PathBuf,
    admission: Admission,
    total_bytes: u64,
}

impl Workers {
    pub(crate) fn new(program: PathBuf, plan: &Plan) -> Self {
        let admission = Admission::new(plan.workers, plan.worker_bytes);
        Self { program, admission, total_bytes: plan.worker_bytes }
    }

    pub(crate) fn total_bytes(&self) -> u64 {
        self.total_bytes
    }

    /// A render that outgrows its share of the memory gets one more try, alone and with all of it.
    pub(crate) fn run(
        &self,
        assignment: &Assignment,
        spool: &Spool,
        services: &dyn Services,
        order: &Order,
    ) -> Result<(Trace, Bytes)> {
        let rollback = assignment.task.rollback.as_ref();
        // A render reaches files only through the host, so it is safe even where the kernel cannot
        // confine it. A real tool is not.
        let confinement = rollback
            .map_or_else(|| Confinement::with_system_paths().best_effort(), Rollback::confinement);
        let all_slots = self.admission.slots();
        // The real tools take several times a worker's memory.
        let mut slots = if rollback.is_some() { all_slots } else { 1 };
        let mut supervisor = Supervisor::new(assignment, services, order);
        loop {
            order.report.enter(Step::Queue);
            let permit = self.admission.admit(slots, || order.cancel.check())?;
            order.report.enter(Step::Render);
            let worker = Job::new(&self.program, &assignment.limits)
                .arguments(["worker"])
                .variables(rollback.map(Rollback::variables).unwrap_or_default())
                .share_file(spool.share()?)
                .resident_bytes(permit.bytes())
                .cancel_with(&order.cancel)
                .confine(confinement.clone())
                .start()?;
            match supervisor.supervise(worker, permit)? {
                Ending::Answered(trace, answer) => return Ok((trace, answer)),
                Ending::GaveWay => {}
                Ending::Died(ended) if !ended.outgrew_memory => {
                    return Err(self.explain(&ended, assignment));
                }
                Ending::Died(_) if slots == all_slots => return Err(self.out_of_memory()),
                Ending::Died(_) => slots = all_slots,
            }
        }
    }

    /// Standard error is not quoted: a panic's message can hold a decrypted value.
    fn explain(&self, ended: &Output, assignment: &Assignment) -> Error {
        let said = String::from_utf8_lossy(&ended.stderr);
        if said.contains("memory allocation of") {
            return self.out_of_memory();
        }
        if said.contains("has overflowed its stack") {
            return assignment.limits.exceeded(Limit::Nesting).context("the stack overflowed");
        }
        let panic_place = said.split_once("panicked at ").and_then(|(_, rest)| rest.lines().next());
        match (panic_place, ended.status.signal()) {
            (Some(place), _) => {
                Error::unavailable(format!("Hydrant failed at {}", place.trim_end_matches(':')))
                    .with_hint("this is a bug: please report it, with the app if you can")
            }
            (None, Some(signal)) => {
                Error::unavailable(format!("the worker was killed by signal {signal}"))
            }
            (None, None) => {
                Error::unavailable(format!("the worker gave no answer ({})", ended.status))
            }
        }
    }

    fn out_of_memory(&self) -> Error {
        let message = format!(
            "over the limit of {} MiB of memory for a render (HYDRANT_MEMORY_BYTES)",
            self.total_bytes >> 20
        );
        Error::of_kind(ErrorKind::Limit, message).with_hint(
            "the limit follows from the sidecar's memory limit, which the operator can raise",
        )
    }
}
