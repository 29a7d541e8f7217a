//! A host for tests: files in memory, a stopped clock, and no network, keys or programs.

use std::collections::BTreeMap;
use std::hash::{BuildHasher, RandomState};
use std::sync::Mutex;
use std::time::Duration;

use hydrant_diag::{Error, ErrorKind, Limits, Result, Warning};
use hydrant_provenance::Tracker;

use crate::{Budget, Bytes, Command, Entry, Host, Kind, Output, Path, Remote, SecretRequest};

/// 2024-01-02T03:04:05Z.
const NOW: Duration = Duration::from_secs(1_704_164_645);

#[derive(Default)]
pub struct MemoryHost {
    budget: Budget,
    files: BTreeMap<Path, Bytes>,
    unreadable: Option<Path>,
    remotes: Vec<(Remote, Path)>,
    plain_texts: BTreeMap<Path, Bytes>,
    secret: Option<Bytes>,
    variables: BTreeMap<String, String>,
    warnings: Mutex<Vec<Warning>>,
}

impl MemoryHost {
    pub fn new() -> Self {
        Self::default()
    }

    #[must_use]
    pub fn with_limits(self, limits: Limits) -> Self {
        Self { budget: Budget::new(limits), ..self }
    }

    #[must_use]
    pub fn with_file(mut self, path: &str, content: impl AsRef<[u8]>) -> Self {
        self.files.insert(Path::root().child(path), Bytes::copy_from_slice(content.as_ref()));
        self
    }

    /// Makes `remote` give the file or folder at `path`.
    #[must_use]
    pub fn with_remote(mut self, remote: Remote, path: &str) -> Self {
        self.remotes.push((remote, Path::root().child(path)));
        self
    }

    /// Makes the file at `path` decrypt to `content`.
    #[must_use]
    pub fn with_plain_text(mut self, path: &str, content: impl AsRef<[u8]>) -> Self {
        self.plain_texts.insert(Path::root().child(path), Bytes::copy_from_slice(content.as_ref()));
        self
    }

    /// Makes `content` every secret of every service.
    #[must_use]
    pub fn with_secret(self, content: impl AsRef<[u8]>) -> Self {
        Self { secret: Some(Bytes::copy_from_slice(content.as_ref())), ..self }
    }

    /// Makes [`Host::kind`] fail for `path`, as a disk can.
    #[must_use]
    pub fn with_unreadable(self, path: Path) -> Self {
        Self { unreadable: Some(path), ..self }
    }

    #[must_use]
    pub fn with_variable(mut self, name: &str, value: &str) -> Self {
        self.variables.insert(name.to_owned(), value.to_owned());
        self
    }

    pub fn warnings(&self) -> Vec<Warning> {
        self.warnings.lock().map(|warnings| warnings.clone()).unwrap_or_default()
    }
}

impl Host for MemoryHost {
    fn tracker(&self) -> Option<&Tracker> {
        None
    }

    fn budget(&self) -> &Budget {
        &self.budget
    }

    fn read_optional(&self, file: &Path) -> Result<Option<Bytes>> {
        Ok(self.files.get(file).cloned())
    }

    fn kind(&self, path: &Path) -> Result<Option<Kind>> {
        if self.unreadable.as_ref() == Some(path) {
            return Err(Error::unavailable(format!("cannot read {path}")));
        }
        if self.files.contains_key(path) {
            return Ok(Some(Kind::File));
        }
        Ok(self.files.keys().any(|file| file.starts_with(path)).then_some(Kind::Folder))
    }

    fn list(&self, folder: &Path) -> Result<Vec<Entry>> {
        let below = self.files.keys().filter_map(|file| file.relative_to(folder));
        let kinds: BTreeMap<_, _> = below
            .map(|rest| {
                rest.split_once('/').map_or((rest, Kind::File), |(name, _)| (name, Kind::Folder))
            })
            .collect();
        Ok(kinds.into_iter().map(|(name, kind)| Entry { name: name.to_owned(), kind }).collect())
    }

    fn resolve(&self, path: &Path) -> Result<Path> {
        Ok(path.clone())
    }

    fn variable(&self, name: &str) -> Option<String> {
        self.variables.get(name).cloned()
    }

    fn variables(&self) -> Vec<(String, String)> {
        self.variables.clone().into_iter().collect()
    }

    fn now(&self) -> Duration {
        NOW
    }

    fn stable_seed(&self) -> Option<[u8; 32]> {
        None
    }

    fn random(&self, bytes: &mut [u8]) -> Result<()> {
        let state = RandomState::new();
        for (position, byte) in bytes.iter_mut().enumerate() {
            *byte = state.hash_one(position).to_le_bytes()[0];
        }
        Ok(())
    }

    fn fetch(&self, remote: &Remote) -> Result<Path> {
        let known = self.remotes.iter().find(|(known, _)| known == remote);
        let offline = || Error::of_kind(ErrorKind::Offline, format!("cannot fetch {remote}"));
        known.map(|(_, path)| path.clone()).ok_or_else(offline)
    }

    fn decrypt(&self, file: &Path, _: &[u8]) -> Result<Bytes> {
        let no_key = || Error::denied("there is no key to decrypt it").in_file(file);
        self.plain_texts.get(file).cloned().ok_or_else(no_key)
    }

    fn offer_age_key(&self, _: &Path, _: &str) {}

    fn read_secret(&self, _: &SecretRequest) -> Result<Bytes> {
        self.secret.clone().ok_or_else(|| Error::unsupported("no service is set up here"))
    }

    fn run(&self, _: Command<'_>, _: &[u8]) -> Result<Output> {
        Err(Error::denied("no program may run here"))
    }

    fn warn(&self, warning: Warning) {
        if let Ok(mut warnings) = self.warnings.lock() {
            warnings.push(warning);
        }
    }
}
