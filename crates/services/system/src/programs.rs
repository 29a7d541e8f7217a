//! Which other programs a render may run, and within which bounds.

use std::path::PathBuf;
use std::time::Instant;

use hydrant_diag::{Error, Limits, Result, bail};
use hydrant_host::{Command, Output, Path};
use hydrant_sandbox::{Cancel, Confinement, Job};

/// The default allows none.
#[derive(Clone, Default)]
pub struct Programs {
    /// Patterns of what `exec` may name.
    pub allowed_programs: Vec<String>,
    /// Patterns of function images.
    pub allowed_images: Vec<String>,
    /// The repository on the disk. With one, a program runs in the app's folder as its user would
    /// run it. Without, it is confined to an empty folder, and cannot come from the repository.
    pub checkout: Option<PathBuf>,
    /// A program's whole environment.
    pub variables: Vec<(String, String)>,
    pub limits: Limits,
    pub deadline: Option<Instant>,
    pub memory_bytes: Option<u64>,
    pub cancel: Cancel,
}

impl Programs {
    pub(crate) fn run(&self, command: Command<'_>, input: &[u8]) -> Result<Output> {
        match command {
            Command::Exec { words, folder } => self.exec(words, folder, input),
            Command::Image { reference } => {
                self.check(&self.allowed_images, reference, "images")?;
                Err(Error::unsupported(format!("this build cannot run the image {reference}")))
            }
        }
    }

    /// A job within this render's bounds.
    pub fn job(&self, program: impl Into<PathBuf>) -> Job {
        let mut job = Job::new(program, &self.limits).cancel_with(&self.cancel);
        if let Some(deadline) = self.deadline {
            job = job.deadline(deadline);
        }
        if let Some(bytes) = self.memory_bytes {
            job = job.memory_bytes(bytes);
        }
        job.variables(self.variables.clone())
    }

    fn exec(&self, words: &[String], folder: &Path, input: &[u8]) -> Result<Output> {
        let Some((program, arguments)) = words.split_first() else {
            bail!("exec names no program")
        };
        self.check(&self.allowed_programs, program, "programs")?;
        let is_relative = program.contains('/') && !program.starts_with('/');
        let output = match self.checkout.as_ref().filter(|_| folder.source().is_none()) {
            Some(checkout) => {
                let folder = checkout.join(folder.as_str());
                let program = if is_relative { folder.join(program) } else { program.into() };
                self.job(program).arguments(arguments).folder(folder).run(input)?
            }
            None if is_relative || program.split('/').any(|name| name == "..") => {
                return Err(Error::denied(format!("{program} is not an installed program"))
                    .with_hint("name a program that is on PATH, or give its absolute path"));
            }
            None => {
                let scratch = tempfile::tempdir()
                    .map_err(|cause| Error::unavailable(format!("no scratch folder: {cause}")))?;
                let confinement = Confinement::with_system_paths().writable(scratch.path());
                let job = self.job(program).arguments(arguments).folder(scratch.path());
                let folders = [("HOME", scratch.path()), ("TMPDIR", scratch.path())];
                job.variables(folders).confine(confinement).run(input)?
            }
        };
        let stderr = String::from_utf8_lossy(&output.stderr).into_owned();
        Ok(Output { succeeded: output.status.success(), stdout: output.stdout, stderr })
    }

    fn check(&self, patterns: &[String], name: &str, setting: &str) -> Result<()> {
        if patterns.iter().any(|pattern| matches_pattern(pattern, name)) {
            return Ok(());
        }
        let hint = match self.checkout {
            Some(_) => "if you trust it, pass --allow-exec".to_owned(),
            None => format!("the operator can add it to the project's {setting}"),
        };
        Err(Error::denied(format!("{name} is not allowed to run")).with_hint(hint))
    }
}

/// A pattern is a whole name, or a prefix and `*`.
pub fn matches_pattern(pattern: &str, name: &str) -> bool {
    pattern.strip_suffix('*').map_or(pattern == name, |prefix| name.starts_with(prefix))
}
