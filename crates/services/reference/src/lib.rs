//! Renders an app with the real tool: to compare with it, or to fall back on it.
//!
//! A module for each tool turns the app's parameters into its command line. A parameter that no
//! module passes on is an error, since the answer would be for another app.

mod arguments;
mod helm;
mod helmfile;
mod kpt;
mod kustomize;
mod scratch;

use std::path::{Path as DiskPath, PathBuf};

use hydrant_diag::{Error, Result, ResultExt, bail};
use hydrant_host::Path;
use hydrant_krm::{Resource, resources_of};
use hydrant_render::{DIALECT, Destination, Engine, Plan};
use hydrant_sandbox::Job;

use crate::arguments::Arguments;

pub struct App<'a> {
    /// The repository on disk.
    pub root: &'a DiskPath,
    pub folder: &'a Path,
    pub plan: Plan,
    /// The host and the parameters.
    pub destination: Destination<'a>,
    /// The tool may run the programs that the app names.
    pub allows_exec: bool,
    pub is_offline: bool,
    /// Helm is given the plain text of SOPS values files, and so needs no plugin and no key.
    pub decrypts_values: bool,
    /// Helm's repositories, with their logins, for the tool to start from.
    pub repositories_file: Option<&'a DiskPath>,
    /// A job for the named program, or the reason why it cannot run.
    pub job: &'a dyn Fn(&str) -> Result<Job>,
}

/// What Helmfile and Helm say then. It is no verdict on the app.
const LACKS_HELM_SECRETS: [&str; 2] = ["plugin secrets not installed", "open secrets://"];

pub enum Answer {
    Objects(Vec<Resource>),
    /// What the tool said, which may hold secrets; or why Argo CD could not read its output.
    Refusal(String),
}

/// The name of the program that is the reference for `engine`.
pub fn tool_name(engine: Engine) -> Option<&'static str> {
    match engine {
        Engine::Helm => Some("helm"),
        Engine::Kustomize => Some("kustomize"),
        Engine::Helmfile => Some("helmfile"),
        Engine::Kpt => Some("kpt"),
        Engine::Kcl => Some("kcl"),
        Engine::Fleet | Engine::Directory => None,
    }
}

/// An error means that the tool could not be asked, and says nothing of the app.
pub fn render(app: &App<'_>) -> Result<Answer> {
    match app.plan {
        Plan { engine: Engine::Helm, has_pipeline: false } => helm::template(app),

        plan if app.folder.source().is_some() => {
            Err(Error::unsupported(format!("only Helm is run on a download, and this is {plan}")))
        }

        Plan { engine: Engine::Helmfile, has_pipeline: false } => helmfile::template(app),

        Plan { engine: Engine::Kustomize, has_pipeline: false } => kustomize::build(app),

        Plan { engine: Engine::Kpt, .. } => kpt::render(app),

        plan => Err(Error::unsupported(format!("no other tool renders a {plan} app"))),
    }
}

impl App<'_> {
    fn disk_folder(&self) -> PathBuf {
        self.root.join(self.folder.as_str())
    }

    /// Runs `job`, and reads its output as Argo CD would.
    fn answer(&self, job: Job, input: &[u8]) -> Result<Answer> {
        let output = job.run(input)?;
        if !output.status.success() {
            let said = String::from_utf8_lossy(&output.stderr);
            if LACKS_HELM_SECRETS.iter().any(|sign| said.contains(sign)) {
                bail!("the real tool needs Helm's plugin helm-secrets, which is not installed");
            }
            return Ok(Answer::Refusal(said.trim().to_owned()));
        }
        let read = || {
            let limits = self.destination.host.limits();
            let documents = hydrant_yaml::parse_all(&output.stdout, DIALECT, limits)?;
            let resources = resources_of(documents, self.folder)?;
            match resources.iter().find(|resource| resource.kind().is_empty()) {
                Some(resource) => Err(resource.node.error("a document has no kind")),
                None => Ok(resources),
            }
        };
        Ok(match read().context("Argo CD cannot read the output") {
            Ok(resources) => Answer::Objects(resources),
            Err(error) => Answer::Refusal(error.message().to_owned()),
        })
    }
}
