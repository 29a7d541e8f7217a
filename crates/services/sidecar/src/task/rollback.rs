//! Rendering one app with the real tool.
//!
//! It still happens in a worker, whose confinement the tool inherits. That worker also gets the
//! tools, a folder to unpack the repository in, and perhaps the network. It gets no keys or logins.

use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::{env, fs, io};

use hydrant_diag::{Error, Result, ResultExt, bail};
use hydrant_host::{Host, Kind, Tree};
use hydrant_reference::{Answer, App, tool_name};
use hydrant_render::{Destination, Engine, Parameters, Plan, REFERENCE_TOOLS, Rendered, Request};
use hydrant_sandbox::{Confinement, Job};
use serde::{Deserialize, Serialize};
use tempfile::TempDir;

use crate::plugin::Method;
use crate::state::State;
use crate::tenant::{Tenant, Variables};

#[derive(Serialize, Deserialize)]
pub(crate) struct Rollback {
    folder: PathBuf,
    has_network: bool,
    /// For each process of a tool.
    memory_bytes: u64,
}

impl Rollback {
    /// In the server. `None` unless the request asks for it; wrong parameters are a worker's to report.
    pub(crate) fn prepare(
        method: Method,
        variables: &Variables,
        tenant: &Tenant<'_>,
        state: &State,
    ) -> Result<Option<(Self, TempDir)>> {
        let parameters =
            variables.get(Parameters::VARIABLE).and_then(|json| Parameters::from_argocd(json).ok());
        if method != Method::Generate
            || !parameters.is_some_and(|given| given.is_on(&REFERENCE_TOOLS))
        {
            return Ok(None);
        }
        if !tenant.may_use_reference_tools() {
            return Err(Error::denied(format!(
                "parameter {} is not allowed",
                REFERENCE_TOOLS.name
            ))
            .with_hint("the operator can set allowReferenceTools for the project"));
        }
        let folder = tempfile::tempdir_in(&state.scratch_folder).map_err(cannot_unpack)?;
        Ok(Some((
            Self {
                folder: folder.path().to_owned(),
                has_network: tenant.lends_network(),
                memory_bytes: state.workers.total_bytes(),
            },
            folder,
        )))
    }

    pub(crate) fn confinement(&self) -> Confinement {
        let search_path = env::var_os("PATH").unwrap_or_default();
        let tools = env::split_paths(&search_path).flat_map(|folder| {
            Engine::ALL.into_iter().filter_map(tool_name).map(move |name| folder.join(name))
        });
        let files = tools
            .fold(Confinement::with_system_paths(), Confinement::read_only)
            .writable(&self.folder);
        if self.has_network { files.with_network() } else { files }
    }

    /// The environment of the worker, and of its tools.
    pub(crate) fn variables(&self) -> Vec<(&'static str, PathBuf)> {
        let search_path = env::var_os("PATH").unwrap_or_default().into();
        vec![("PATH", search_path), ("HOME", self.folder.clone()), ("TMPDIR", self.folder.clone())]
    }

    /// In the worker.
    pub(super) fn render(
        &self,
        host: &dyn Host,
        repository: &dyn Tree,
        request: &Request,
    ) -> Result<Rendered> {
        let Request { app, parameters, .. } = request;
        let plan = Plan::of(host, app, parameters)?;
        let root = &self.folder.join("repository");
        unpack(repository, "", root)?;
        let job = |program: &str| {
            Ok(Job::new(program, host.limits())
                .memory_bytes(self.memory_bytes)
                .variables(host.variables())
                .variables(self.variables()))
        };
        let destination = Destination { host, parameters };
        // A tenant's list of programs and images cannot be passed on to kpt.
        let app = App {
            root,
            folder: app,
            plan,
            destination,
            allows_exec: false,
            is_offline: true,
            job: &job,
        };
        match hydrant_reference::render(&app)? {
            Answer::Objects(resources) => Ok(Rendered { plan, resources }),
            Answer::Refusal(said) => {
                bail!("{} failed: {said}", tool_name(plan.engine).unwrap_or_default())
            }
        }
    }
}

/// A tree has nothing below a link, so no write follows one.
fn unpack(tree: &dyn Tree, folder: &str, onto: &Path) -> Result<()> {
    fs::create_dir(onto).map_err(cannot_unpack)?;
    for entry in tree.list(folder)?.into_iter().filter(|entry| entry.name != ".git") {
        let path = format!("{folder}/{}", entry.name);
        let (path, target) = (path.trim_start_matches('/'), onto.join(&entry.name));
        match entry.kind {
            Kind::Folder => unpack(tree, path, &target)?,
            Kind::File => {
                fs::write(target, tree.read(path).in_file(path)?).map_err(cannot_unpack)?
            }
            Kind::Link => symlink(tree.link_target(path)?, target).map_err(cannot_unpack)?,
        }
    }
    Ok(())
}

fn cannot_unpack(cause: io::Error) -> Error {
    Error::unavailable(format!("cannot unpack the repository: {cause}"))
}
