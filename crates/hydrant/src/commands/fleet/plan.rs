use std::path::PathBuf;
use std::process::ExitCode;

use clap::Args;
use hydrant_diag::{Error, Redactor, Result, bail};
use hydrant_fleet::plan::{self, Changes};
use hydrant_host::{Host, Kind};
use hydrant_krm::Resource;
use hydrant_render::{Engine, FLEET_CLUSTERS, Parameters, Request};

use super::report::{Layout, Report};
use crate::checkout::{Checkout, CheckoutFlags};
use crate::terminal;

const AFTER_HELP: &str = "\
Exit codes: 0 planned; 1 with --fail-on-uninstall, something would be uninstalled; 2 failed.

Examples:
  hydrant fleet plan platform
  hydrant fleet plan platform --against origin/main --merge-base --output markdown";

/// Show each cluster's add-ons, and what a change does to them
#[derive(Args)]
#[command(after_help = AFTER_HELP)]
pub(super) struct Plan {
    /// The folder of fleet.yaml
    #[arg(default_value = ".")]
    path: PathBuf,

    /// Show what each cluster gains, changes and loses since this git revision
    #[arg(long, value_name = "REF")]
    against: Option<String>,

    /// Compare with the commit at which HEAD branched off REF, as a pull request does
    #[arg(long, requires = "against")]
    merge_base: bool,

    /// Exit with 1 if something would be uninstalled
    #[arg(long, requires = "against")]
    fail_on_uninstall: bool,

    /// Only the clusters that match, such as env=prod
    #[arg(long, value_name = "SELECTOR")]
    fleet_clusters: Option<String>,

    /// How to write the plan
    #[arg(short, long, value_enum, default_value_t, value_name = "FORMAT")]
    output: Layout,

    /// A parameter, as the Application gives it
    #[arg(long, value_name = "NAME=VALUE")]
    param: Vec<String>,

    #[command(flatten)]
    checkout: CheckoutFlags,
}

/// The Fleet at one revision.
#[derive(Default)]
struct Side {
    /// `None` if there is no Fleet, or if it has none of the selected clusters.
    objects: Option<Vec<Resource>>,
    redactor: Redactor,
}

impl Plan {
    pub(super) fn run(self) -> Result<ExitCode> {
        let checkout = Checkout::around(&self.path, &self.checkout)?;
        let app = checkout.path_of(&self.path)?;
        let request = Request { app, parameters: self.parameters()?, ..Request::default() };
        let outcome = checkout.with_host(|host| render(host, &request));
        terminal::print_warnings(&outcome.warnings, outcome.result.as_ref().err());
        let mut now = Side { objects: outcome.result?, redactor: outcome.redactor };
        let before = match &self.against {
            Some(revision) if self.merge_base => {
                earlier(&checkout, &checkout.repository()?.merge_base(revision)?, &request)?
            }
            Some(revision) => earlier(&checkout, revision, &request)?,
            None => Side::default(),
        };
        if now.objects.is_none() && before.objects.is_none() {
            return Err(why_there_is_nothing(&checkout, &request));
        }

        now.redactor.merge(&before.redactor);
        let [old, new] =
            [&before, &now].map(|side| plan::Plan::of(side.objects.as_deref().unwrap_or_default()));
        let mut report = Report::new(self.output, &now.redactor);
        let mut is_refused = false;
        match &self.against {
            Some(revision) => {
                let changes = Changes::between(&old, &new);
                report.compare(&new, &changes, revision);
                is_refused = self.fail_on_uninstall && !changes.uninstalls.is_empty();
            }
            None => report.matrix(&new),
        }
        terminal::print_styled(&report.finish())?;
        Ok(if is_refused { ExitCode::FAILURE } else { ExitCode::SUCCESS })
    }

    fn parameters(&self) -> Result<Parameters> {
        let mut parameters = Parameters::default();
        for text in &self.param {
            let Some((name, value)) = text.split_once('=') else {
                bail!("--param takes NAME=VALUE");
            };
            parameters.add_text(name, value)?;
        }
        if let Some(selector) = &self.fleet_clusters {
            parameters.add_text(FLEET_CLUSTERS.name, selector)?;
        }
        Ok(parameters)
    }
}

fn earlier(checkout: &Checkout, revision: &str, request: &Request) -> Result<Side> {
    let outcome = checkout.at(revision)?.with_host(|host| render(host, request));
    let objects = outcome.result.map_err(|error| error.with_note(format!("at {revision}")))?;
    Ok(Side { objects, redactor: outcome.redactor })
}

fn render(host: &dyn Host, request: &Request) -> Result<Option<Vec<Resource>>> {
    let Request { app, parameters, .. } = request;
    if host.kind(app)? != Some(Kind::Folder)
        || hydrant_render::Plan::of(host, app, parameters)?.engine != Engine::Fleet
    {
        return Ok(None);
    }
    if let Some(selector) = parameters.text(&FLEET_CLUSTERS)
        && !hydrant_render::load_fleet(host, app, parameters)?.has_clusters(selector)?
    {
        return Ok(None);
    }
    Ok(Some(hydrant_render::render(host, request)?.resources))
}

/// In the words of the engine itself, where it has any.
fn why_there_is_nothing(checkout: &Checkout, request: &Request) -> Error {
    let outcome = checkout.with_host(|host| {
        hydrant_render::load_fleet(host, &request.app, &request.parameters)?;
        hydrant_render::render(host, request).map(drop)
    });
    outcome.result.err().unwrap_or_else(|| Error::new("the app is not rendered as a Fleet"))
}
