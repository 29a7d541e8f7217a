//! Landlock for files and signals, seccomp for sockets and other processes.

#![expect(unsafe_code, reason = "the landlock crate allocates, which a forked child must not")]

use std::collections::BTreeMap;
use std::io;
use std::os::fd::{AsRawFd, OwnedFd};
use std::path::Path;

use hydrant_diag::{Error, Result};
use landlock::{
    ABI, Access, AccessFs, Ruleset, RulesetAttr, RulesetCreatedAttr, RulesetError, Scope,
    path_beneath_rules,
};
use rustix::process::{Signal, getpid, set_child_subreaper, set_parent_process_death_signal};
use seccompiler::{
    BackendError, BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition,
    SeccompFilter, SeccompRule,
};

use crate::Confinement;

const DENIED_CALLS: &[libc::c_long] = &[
    // io_uring opens sockets without a system call.
    libc::SYS_io_uring_setup,
    // A process that left its group would outlive the job.
    libc::SYS_setsid,
    libc::SYS_setpgid,
    libc::SYS_ptrace,
    libc::SYS_process_vm_readv,
    libc::SYS_process_vm_writev,
    libc::SYS_pidfd_getfd,
    libc::SYS_unshare,
    libc::SYS_setns,
    libc::SYS_bpf,
    libc::SYS_perf_event_open,
    libc::SYS_userfaultfd,
    libc::SYS_add_key,
    libc::SYS_keyctl,
    libc::SYS_request_key,
];

/// On x86-64, a call with this bit set in its number is the same call in the x32 interface.
const X32_BIT: i64 = 0x4000_0000;

/// What this kernel cannot confine, a sentence each. Empty where confinement is whole.
pub fn missing_features() -> Vec<&'static str> {
    let mut missing = Vec::new();
    if !has_landlock() {
        missing.push("the kernel lacks Landlock, so a child process can read this user's files");
    }
    if !has_seccomp() {
        missing.push("the kernel lacks seccomp filters, so a child process can use the network");
    }
    missing
}

fn has_landlock() -> bool {
    const ASK_FOR_VERSION: libc::c_long = 1;
    let no_rules = std::ptr::null::<libc::c_void>();
    // SAFETY: with this flag the kernel reads no memory and creates nothing.
    unsafe {
        libc::syscall(libc::SYS_landlock_create_ruleset, no_rules, 0usize, ASK_FOR_VERSION) > 0
    }
}

fn has_seccomp() -> bool {
    let action: *const u32 = &libc::SECCOMP_RET_ERRNO;
    // SAFETY: the kernel reads one `u32` from `action`, which points at a constant.
    unsafe { libc::syscall(libc::SYS_seccomp, libc::SECCOMP_GET_ACTION_AVAIL, 0, action) == 0 }
}

pub(crate) fn die_with_parent() -> io::Result<()> {
    Ok(set_parent_process_death_signal(Some(Signal::KILL))?)
}

/// Keeps a descendant whose parent has ended in the family whose memory is measured.
pub(crate) fn adopt_orphans() {
    // A kernel that refuses can still run the job.
    let _ = set_child_subreaper(Some(getpid()));
}

/// A [`Confinement`], built before the fork so that the child has only to switch it on.
pub(crate) struct Rules {
    files: Option<OwnedFd>,
    calls: Option<BpfProgram>,
}

impl Rules {
    pub(crate) fn new(confinement: &Confinement, program: &Path) -> Result<Self> {
        let failed = |cause: &dyn std::fmt::Display| {
            Error::unavailable(format!("cannot confine a child process: {cause}"))
        };
        if let Some(missing) = missing_features().first().filter(|_| !confinement.best_effort) {
            return Err(failed(missing)
                .with_hint("use Linux 5.13 or later, with Landlock among its security modules"));
        }
        Ok(Self {
            files: file_rules(confinement, program).map_err(|error| failed(&error))?,
            calls: has_seccomp()
                .then(|| call_filter(confinement.has_network))
                .transpose()
                .map_err(|error| failed(&error))?,
        })
    }

    pub(crate) fn enforce(&self) -> io::Result<()> {
        // This also sets no-new-privileges, without which Landlock is only for root.
        if let Some(calls) = &self.calls {
            seccompiler::apply_filter(calls).map_err(|_| io::Error::last_os_error())?;
        }
        let Some(files) = &self.files else { return Ok(()) };
        // SAFETY: both calls take only numbers.
        let failed = unsafe {
            libc::prctl(libc::PR_SET_NO_NEW_PRIVS, 1usize, 0usize, 0usize, 0usize) != 0
                || libc::syscall(libc::SYS_landlock_restrict_self, files.as_raw_fd(), 0) != 0
        };
        if failed { Err(io::Error::last_os_error()) } else { Ok(()) }
    }
}

/// Rights that an older kernel does not know are left out.
fn file_rules(confinement: &Confinement, program: &Path) -> Result<Option<OwnedFd>, RulesetError> {
    let (read, all) = (AccessFs::from_read(ABI::V6), AccessFs::from_all(ABI::V6));
    let always_readable = [program, Path::new("/dev/urandom"), Path::new("/dev/zero")];
    let ruleset = Ruleset::default()
        .handle_access(all)?
        .scope(Scope::from_all(ABI::V6))?
        .create()?
        .add_rules(path_beneath_rules(always_readable, read))?
        .add_rules(path_beneath_rules(&confinement.read_only, read))?
        .add_rules(path_beneath_rules(["/dev/null"], all))?
        .add_rules(path_beneath_rules(&confinement.writable, all))?;
    Ok(ruleset.into())
}

fn call_filter(has_network: bool) -> Result<BpfProgram, BackendError> {
    let mut denied: BTreeMap<i64, Vec<SeccompRule>> =
        DENIED_CALLS.iter().map(|&call| (call, Vec::new())).collect();
    if has_network {
        let is_not = |family| {
            SeccompCondition::new(0, SeccompCmpArgLen::Dword, SeccompCmpOp::Ne, family as u64)
        };
        let is_not_ip = SeccompRule::new(vec![is_not(libc::AF_INET)?, is_not(libc::AF_INET6)?])?;
        denied.insert(libc::SYS_socket, vec![is_not_ip]);
    } else {
        denied.extend(
            [libc::SYS_socket, libc::SYS_connect, libc::SYS_bind].map(|call| (call, Vec::new())),
        );
    }
    // Runtimes use connected pairs as pipes, but a datagram pair can also send to any socket file.
    let datagram_pairs = [libc::SOCK_DGRAM, libc::SOCK_RAW].map(|kind| {
        let (width, without_flags) = (SeccompCmpArgLen::Dword, SeccompCmpOp::MaskedEq(0xf));
        SeccompRule::new(vec![SeccompCondition::new(1, width, without_flags, kind as u64)?])
    });
    denied.insert(libc::SYS_socketpair, datagram_pairs.into_iter().collect::<Result<_, _>>()?);
    if cfg!(target_arch = "x86_64") {
        denied.extend(denied.clone().into_iter().map(|(call, rules)| (call | X32_BIT, rules)));
    }
    let refusal = SeccompAction::Errno(libc::EPERM as u32);
    SeccompFilter::new(denied, SeccompAction::Allow, refusal, std::env::consts::ARCH.try_into()?)?
        .try_into()
}
