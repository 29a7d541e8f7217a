//! A render that is only for comparing: the clock stands still, random draws repeat, and a file
//! that no key opens has stand-ins. Its passwords and keys are predictable, so it is never deployed.

use std::collections::{BTreeMap, HashSet};
use std::sync::{Arc, LazyLock, Mutex, MutexGuard, PoisonError};
use std::thread::{self, ThreadId};
use std::time::Duration;

use hydrant_diag::Result;
use hydrant_host::{Bytes, Command, Decrypted, Host, Path, SecretRequest, Services};
use hydrant_system::{StandIn, System, decrypt_if_able, stand_in, stand_in_for_value};

use crate::reads::Watched;
use crate::{Checkout, Outcome, Reads};

/// The one thing in which a deterministic render differs from the others.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Variation {
    None,
    OtherSeed,
    NoSecrets,
}

/// For each file that no key opened: each value's place, and a digest of its ciphertext.
pub type Undecrypted = BTreeMap<Path, Vec<(String, u64)>>;

pub struct DeterministicRender<T> {
    pub outcome: Outcome<T>,
    pub reads: Reads,
    pub unseen: Undecrypted,
    pub has_decrypted: bool,
    pub randomness: RandomnessUse,
}

/// How a render used randomness.
#[derive(Default)]
pub struct RandomnessUse {
    /// The number of draws of each length. Each length has its own sequence, so that one more
    /// password does not shift every key.
    draws: BTreeMap<usize, u64>,
    /// The threads that drew. With several, the order of their draws is not repeatable.
    threads: HashSet<ThreadId>,
    /// The app has stable random values. They are no draws: they follow from their places.
    pub is_stable: bool,
    has_read_clock: bool,
    has_run_kcl: bool,
    has_run_program: bool,
}

impl RandomnessUse {
    pub fn is_used(&self) -> bool {
        !self.draws.is_empty() || !self.is_repeatable()
    }

    /// Whether both renders got the same values in the same places.
    pub fn is_same_as(&self, other: &Self) -> bool {
        self.draws == other.draws && self.is_repeatable() && other.is_repeatable()
    }

    fn is_repeatable(&self) -> bool {
        // KCL's engine has its own randomness, and says that it uses it by reading the clock.
        let has_own_source = self.has_run_program || self.has_run_kcl && self.has_read_clock;
        self.threads.len() <= 1 && !has_own_source
    }
}

impl Checkout {
    pub fn render_deterministically<T>(
        &self,
        variation: Variation,
        work: impl FnOnce(&dyn Host) -> Result<T>,
    ) -> DeterministicRender<T> {
        let tree = Arc::new(Watched::new(self.tree.clone()));
        let deterministic = Arc::new(DeterministicServices { variation, notes: Mutex::default() });
        let recording =
            Self { tree: tree.clone(), deterministic: Some(deterministic.clone()), ..self.clone() };
        let outcome = recording.with_host(work);
        let Notes { unseen, has_decrypted, randomness, has_read_disk } =
            std::mem::take(&mut *deterministic.notes());
        let mut reads = tree.take_reads();
        reads.is_unbounded = has_read_disk;
        DeterministicRender { outcome, reads, unseen, has_decrypted, randomness }
    }

    /// What `work` gives with stand-ins for all secrets, unless it then fails.
    pub fn with_stand_ins<T>(&self, work: impl FnOnce(&dyn Host) -> Result<T>) -> Option<T> {
        self.render_deterministically(Variation::NoSecrets, work).outcome.result.ok()
    }
}

/// What takes the place of the system's services.
pub(crate) struct DeterministicServices {
    variation: Variation,
    notes: Mutex<Notes>,
}

#[derive(Default)]
struct Notes {
    unseen: Undecrypted,
    has_decrypted: bool,
    randomness: RandomnessUse,
    has_read_disk: bool,
}

impl DeterministicServices {
    pub(crate) fn now(&self) -> Duration {
        static START: LazyLock<Duration> = LazyLock::new(hydrant_system::now);
        self.notes().randomness.has_read_clock = true;
        *START
    }

    pub(crate) fn random(&self, bytes: &mut [u8]) {
        let randomness = &mut self.notes().randomness;
        randomness.threads.insert(thread::current().id());
        let count = randomness.draws.entry(bytes.len()).or_default();
        *count += 1;
        let seed = [u64::from(self.variation == Variation::OtherSeed), bytes.len() as u64, *count];
        blake3::Hasher::new()
            .update(seed.map(u64::to_le_bytes).as_flattened())
            .finalize_xof()
            .fill(bytes);
    }

    pub(crate) fn decrypt(
        &self,
        system: &System,
        file: &Path,
        content: &[u8],
    ) -> Result<Decrypted> {
        let (name, limits) = (file.to_string(), &system.programs.limits);
        if self.variation != Variation::NoSecrets
            && let Some(decrypted) =
                decrypt_if_able(&|lock| system.unlock(lock), &name, content, limits)?
        {
            self.notes().has_decrypted = true;
            return Ok(decrypted);
        }
        let StandIn { decrypted, values } = stand_in(&name, content, limits)?;
        let unseen = &mut self.notes().unseen;
        // A helmfile may have several encrypted parts, and a render may read a file twice.
        let known = unseen.entry(file.clone()).or_default();
        known.extend(values);
        known.sort();
        known.dedup();
        Ok(decrypted)
    }

    pub(crate) fn read_secret(&self, system: &System, request: &SecretRequest) -> Result<Bytes> {
        // The real seed is never used, so a report can show no password.
        if let SecretRequest::RandomSeed { project, app } = request {
            self.notes().randomness.is_stable = true;
            let names = format!("{:?}", (self.variation == Variation::OtherSeed, project, app));
            return Ok(Bytes::copy_from_slice(blake3::hash(names.as_bytes()).as_bytes()));
        }
        let secret = system.read_secret(request)?;
        if self.variation == Variation::NoSecrets {
            return stand_in_for_value(&secret, &system.programs.limits).map(Bytes::from);
        }
        self.notes().has_decrypted = true;
        Ok(secret)
    }

    pub(crate) fn note_program(&self, command: Command<'_>, reads_disk: bool) {
        let notes = &mut *self.notes();
        notes.has_read_disk |= reads_disk;
        match command {
            Command::Kcl(_) => notes.randomness.has_run_kcl = true,
            _ => notes.randomness.has_run_program = true,
        }
    }

    fn notes(&self) -> MutexGuard<'_, Notes> {
        self.notes.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
