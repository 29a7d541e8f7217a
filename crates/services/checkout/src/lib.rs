//! The repository, on disk or at a commit, and the host through which a person's renders see it.

mod deterministic;
mod host;
pub mod memory;
mod paths;
mod reads;
mod revision;
mod services;
mod sources;
mod tools;
mod workspace;

use std::collections::BTreeMap;
use std::path::{Path as DiskPath, PathBuf};
use std::sync::Arc;

use hydrant_diag::{Limits, Redactor, Result};
use hydrant_fetch::{Progress, Settings};
use hydrant_host::{Path, Tree};
use hydrant_render::{Destination, Options, Request};
use hydrant_system::{DiskTree, MachineTree, Ungranted};

use self::deterministic::DeterministicServices;
pub use self::deterministic::{DeterministicRender, RandomnessUse, Undecrypted, Variation};
pub use self::host::Outcome;
use self::paths::canonical;
pub use self::reads::{Edits, GeneratePaths, Reads};
use self::revision::Export;
pub use self::revision::Sides;
pub use self::sources::Branches;
use self::sources::Sources;

pub struct CheckoutOptions {
    /// The repository's root. By default it is the enclosing git work tree, or else `/`.
    pub root: Option<PathBuf>,
    pub offline: bool,
    pub allow_exec: bool,
    /// The folders outside the repository that an absolute path may lead into.
    pub readable_folders: Vec<PathBuf>,
    pub progress: Arc<dyn Progress>,
}

#[derive(Clone)]
pub struct Checkout {
    root: PathBuf,
    tree: Arc<dyn Tree>,
    machine: Arc<MachineTree>,
    /// Where programs run, if `tree` is not what is on the disk.
    export: Option<Arc<Export>>,
    /// Only during a deterministic render.
    deterministic: Option<Arc<DeterministicServices>>,
    sources: Arc<Sources>,
    variables: BTreeMap<String, String>,
    /// See [`Self::conceal`].
    concealed: Redactor,
    settings: Settings,
    allow_exec: bool,
    progress: Arc<dyn Progress>,
}

impl Checkout {
    /// The repository that `path` is in.
    pub fn around(path: &DiskPath, options: CheckoutOptions) -> Result<Self> {
        let root = match &options.root {
            Some(root) => canonical(root)?,
            None => {
                let path = canonical(path)?;
                let work_tree = path.ancestors().find(|folder| folder.join(".git").exists());
                work_tree.unwrap_or(DiskPath::new("/")).to_owned()
            }
        };
        let variables = BTreeMap::from_iter(hydrant_system::variables());
        let mut settings = Settings::from_variables(|name| variables.get(name).cloned())?;
        settings.offline |= options.offline;
        let tree = Arc::new(DiskTree::new(root.clone(), settings.limits));
        let readable = options.readable_folders.iter().map(|folder| canonical(folder));
        let readable = readable.collect::<Result<_>>()?;
        Ok(Self {
            root,
            tree,
            machine: Arc::new(MachineTree::new(readable, Ungranted::Refused, settings.limits)),
            export: None,
            deterministic: None,
            sources: Arc::default(),
            variables,
            concealed: Redactor::default(),
            settings,
            allow_exec: options.allow_exec,
            progress: options.progress,
        })
    }

    /// Every later host masks these secrets too. An Application may hold what was decrypted to
    /// find it, and its own render cannot tell.
    pub fn conceal(&mut self, secrets: &Redactor) {
        self.concealed.merge(secrets);
    }

    pub fn concealed(&self) -> &Redactor {
        &self.concealed
    }

    /// A request for the destination that the user's environment variables name.
    pub fn request(&self, app: Path, options: Options) -> Request {
        Request::new(
            app,
            Destination::from_variables(|name| self.variables.get(name).cloned()),
            options,
        )
    }

    pub fn root(&self) -> &DiskPath {
        &self.root
    }

    pub fn variable(&self, name: &str) -> Option<&str> {
        self.variables.get(name).map(String::as_str)
    }

    pub fn allows_exec(&self) -> bool {
        self.allow_exec
    }

    pub fn is_offline(&self) -> bool {
        self.settings.offline
    }

    pub fn limits(&self) -> &Limits {
        &self.settings.limits
    }
}
