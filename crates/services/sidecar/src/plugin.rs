//! One socket's plugin: from an upload, through the cache and a worker, to the response.

use std::sync::Arc;
use std::time::Instant;

use bytes::Bytes;
use hydrant_cache::{Hit, Key, Seat};
use hydrant_diag::{Error, Result, ResultExt};
use hydrant_fetch::Fetcher;
use hydrant_host::{Budget, Path, Recorder};
use hydrant_render::Parameters;
use hydrant_sandbox::Cancel;
use hydrant_system::{Programs, System};
use prost::Message;
use serde::{Deserialize, Serialize};

use crate::metrics::Metrics;
use crate::protocol::{ConfigurationResponse, Metadata, RepositoryResponse};
use crate::report::{Report, Step};
use crate::spool::Spool;
use crate::state::State;
use crate::task::{Replaced, Rollback, Summary, Task};
use crate::tenant::{PROJECT, Tenant, Variables};
use crate::upload::Upload;
use crate::worker::Assignment;

/// What tells one app from another. Traces record these too, but a key holds only a few traces, and
/// one app's random passwords must never be served to another.
const APP_IDENTITY: [&str; 5] = [
    "ARGOCD_APP_NAME",
    "ARGOCD_APP_NAMESPACE",
    "ARGOCD_APP_SOURCE_REPO_URL",
    "ARGOCD_APP_SOURCE_PATH",
    Parameters::VARIABLE,
];

/// The methods that take a repository.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Method {
    Generate,
    Match,
    Announce,
}

impl Method {
    pub(crate) fn named(name: &str) -> Option<Self> {
        [Self::Generate, Self::Match, Self::Announce]
            .into_iter()
            .find(|method| method.name() == name)
    }

    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Generate => "GenerateManifest",
            Self::Match => "MatchRepository",
            Self::Announce => "GetParametersAnnouncement",
        }
    }
}

/// Only one socket has discovery, since it makes Argo CD send the repository again.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) enum Role {
    Main,
    Replacing(Replaced),
    /// With the replaced plugins, whose defaults a discovered app may get.
    Discovering(Vec<Replaced>),
}

impl Role {
    pub(crate) fn name(&self) -> &'static str {
        match self {
            Self::Main => "hydrant",
            Self::Replacing(plugin) => plugin.name(),
            Self::Discovering(_) => "hydrant-auto",
        }
    }
}

/// A call, as the thread that works on it sees it.
pub(crate) struct Order {
    pub(crate) method: Method,
    pub(crate) metadata: Metadata,
    pub(crate) deadline: Option<Instant>,
    pub(crate) cancel: Cancel,
    pub(crate) report: Report,
}

impl Order {
    /// A failure after this is false says nothing of the app.
    fn is_wanted(&self) -> bool {
        self.cancel.check().is_ok()
            && self.deadline.is_none_or(|deadline| Instant::now() < deadline)
    }
}

pub(crate) struct Plugin {
    pub(crate) role: Role,
    pub(crate) state: Arc<State>,
}

impl Plugin {
    pub(crate) fn name(&self) -> &'static str {
        self.role.name()
    }

    pub(crate) fn metrics(&self) -> &Arc<Metrics> {
        &self.state.metrics
    }

    pub(crate) fn configuration(&self) -> ConfigurationResponse {
        let is_discovery_configured = matches!(self.role, Role::Discovering(_));
        ConfigurationResponse { is_discovery_configured, provide_git_credentials: true }
    }

    /// Blocks until the encoded response is there.
    pub(crate) fn answer(&self, order: &Order, mut upload: Upload) -> Result<Bytes> {
        let Order { method, metadata, report, .. } = order;
        let sent = metadata.variables.iter().map(|sent| (sent.name.clone(), sent.value.clone()));
        let variables: Variables = sent.collect();
        report.note(|details| {
            let variable = |name| variables.get(name).cloned().unwrap_or_default();
            details.app = variable("ARGOCD_APP_NAME");
            details.project = variable(PROJECT);
            details.revision = variable("ARGOCD_APP_REVISION");
            details.path.clone_from(&metadata.app_path);
        });
        if *method == Method::Match && !self.configuration().is_discovery_configured {
            upload.verify(metadata).context("the repository's archive")?;
            return Ok(RepositoryResponse::default().encode_to_vec().into());
        }
        let State { scratch_folder, repository_bytes, limits, .. } = &*self.state;
        let spool = Spool::receive(&mut upload, scratch_folder, *repository_bytes, *limits);
        // A wrong checksum explains whatever else is wrong.
        let spool = upload.verify(metadata).and(spool).context("the repository's archive")?;

        report.enter(Step::Cache);
        let answer = self.share_work(order, &self.state.tenants.of(&variables), Arc::new(spool))?;
        let (Summary { engine, objects, warnings }, response) = Summary::split(&answer)?;
        report.note(|details| {
            (details.engine, details.objects, details.warnings) = (engine, objects, warnings)
        });
        Ok(response)
    }

    /// Waits for an identical request, if one is in flight.
    fn share_work(&self, order: &Order, tenant: &Tenant<'_>, spool: Arc<Spool>) -> Result<Bytes> {
        let variables = tenant.variables();
        // The folder outlives the worker, and goes whatever became of that.
        let (rollback, _folder) =
            Rollback::prepare(order.method, &variables, tenant, &self.state)?.unzip();
        let task = Task {
            method: order.method,
            app: Path::new(&order.metadata.app_path).context("the app's path")?,
            role: self.role.clone(),
            settings: self.state.replaced_settings.clone(),
            validators: tenant.validators(),
            rollback,
        };
        let assignment = Assignment { task, variables, limits: self.state.limits };
        let identity = APP_IDENTITY.map(|name| assignment.variables.get(name));
        let key = self.state.build.with(tenant.key()?).with(encoded(&(
            &assignment.task,
            identity,
            assignment.limits,
        ))?);
        let exact_key = key.with(&order.metadata.checksum).with(encoded(&assignment.variables)?);

        match self.state.flights.join(exact_key, || order.cancel.check())? {
            Seat::Follower(outcome) => {
                order.report.note(|details| details.cache = Some("shared"));
                outcome
            }
            Seat::Leader(leader) => {
                let outcome = self.find_or_render(
                    order,
                    key,
                    &assignment,
                    spool,
                    &self.services(order, tenant),
                );
                if outcome.is_ok() || order.is_wanted() {
                    leader.share(outcome.clone());
                }
                outcome
            }
        }
    }

    fn find_or_render(
        &self,
        order: &Order,
        key: Key,
        assignment: &Assignment,
        spool: Arc<Spool>,
        services: &System,
    ) -> Result<Bytes> {
        let note = |outcome| order.report.note(|details| details.cache = Some(outcome));
        let render = || self.state.workers.run(assignment, &spool, services, order);
        let Some(cache) = self.state.cache.as_ref().filter(|_| assignment.task.rollback.is_none())
        else {
            note("off");
            return Ok(render()?.1);
        };
        let Assignment { variables, limits, .. } = assignment;
        let host = Recorder::new(spool.clone(), services, variables.clone(), Budget::new(*limits))
            .recording();
        let (outcome, answer) =
            match cache.find(key, hydrant_system::now(), |trace| trace.holds(&host)) {
                Some(Hit::Memory(answer)) => ("hit", answer),
                Some(Hit::Redis(answer)) => ("redis-hit", answer),
                None => {
                    drop(host);
                    note("miss");
                    let (trace, answer) = render()?;
                    order.report.enter(Step::Cache);
                    let outcome = if trace.is_incomplete { "uncacheable" } else { "miss" };
                    cache.store(key, hydrant_system::now(), trace, &answer);
                    (outcome, answer)
                }
            };
        note(outcome);
        self.metrics().cache_bytes.set(cache.memory_bytes() as i64);
        Ok(answer)
    }

    fn services(&self, order: &Order, tenant: &Tenant<'_>) -> System {
        let fetcher = Fetcher::new(self.state.fetch_settings.clone(), tenant.access());
        let programs = Programs {
            limits: self.state.limits,
            deadline: order.deadline,
            memory_bytes: Some(self.state.workers.total_bytes()),
            // It gets its size when the render is admitted.
            share: Some(self.state.workers.pool().share(0)),
            cancel: order.cancel.clone(),
            ..tenant.programs()
        };
        let fetcher = order
            .deadline
            .into_iter()
            .fold(fetcher, Fetcher::with_deadline)
            .with_cancel(&order.cancel)
            .with_memory(self.state.workers.pool().spare());
        System { fetcher, keys: Arc::new(tenant.keys()), programs }
    }
}

fn encoded(value: &impl Serialize) -> Result<Vec<u8>> {
    postcard::to_stdvec(value)
        .map_err(|cause| Error::unavailable(format!("no key for the cache: {cause}")))
}
