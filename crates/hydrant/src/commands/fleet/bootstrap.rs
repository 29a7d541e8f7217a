use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Args, ValueEnum};
use hydrant_checkout::Checkout;
use hydrant_diag::{Result, ResultExt, error};
use hydrant_fleet::Fleet;
use hydrant_fleet::bootstrap::Application;
use hydrant_host::without_secrets;
use hydrant_krm::Resource;
use hydrant_render::Options;
use hydrant_yaml::Node;

use crate::checkout_flags::CheckoutFlags;
use crate::format::Format;
use crate::terminal;

const AFTER_HELP: &str = "\
The output adds keys to Argo CD's argocd-cm, so apply it on the server, with a manager of its own:

  hydrant fleet bootstrap platform --provider-role arn:aws:iam::012345678901:role/crossplane |
    kubectl apply --server-side --field-manager hydrant-bootstrap -f -";

const HEADER: &str = "\
# Apply this with: kubectl apply --server-side --field-manager hydrant-bootstrap
# Any other way may remove the other keys of argocd-cm.
";

/// Print what a management cluster needs besides Argo CD and Crossplane
#[derive(Args)]
#[command(after_help = AFTER_HELP)]
pub(super) struct Bootstrap {
    /// The folder of fleet.yaml
    #[arg(default_value = ".")]
    path: PathBuf,

    /// Print only this part. Repeat it for more
    #[arg(long, value_enum, value_name = "PART")]
    part: Vec<Part>,

    /// The IAM role of the AWS provider itself, for IRSA
    #[arg(long, value_name = "ARN")]
    provider_role: Option<String>,

    /// Print an ApplicationSet with an Application for each cluster, in place of one Application
    #[arg(long)]
    application_set: bool,

    /// Let Argo CD sync, prune and heal by itself
    #[arg(long)]
    auto_sync: bool,

    /// Prune only once every stage is healthy, and not in the reverse order of waves
    #[arg(long)]
    prune_last: bool,

    /// The repository, as Argo CD knows it [default: the URL of the remote origin]
    #[arg(long, value_name = "URL")]
    repo_url: Option<String>,

    /// The branch, tag or commit that Argo CD follows
    #[arg(long, value_name = "REF", default_value = "HEAD")]
    revision: String,

    /// The Argo CD project
    #[arg(long, value_name = "NAME", default_value = "default")]
    project: String,

    /// Where Argo CD runs
    #[arg(long, value_name = "NAME", default_value = "argocd")]
    argocd_namespace: String,

    /// How to write the objects
    #[arg(short, long, value_enum, default_value_t, value_name = "FORMAT")]
    output: Format,

    #[command(flatten)]
    checkout: CheckoutFlags,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Part {
    /// The three Providers and their runtime configs
    Providers,
    /// The health checks, as keys of argocd-cm
    Health,
    /// The Application or the ApplicationSet
    Application,
}

impl Bootstrap {
    pub(super) fn run(self) -> Result<ExitCode> {
        let checkout = self.checkout.open(&self.path)?;
        let app = checkout.path_of(&self.path)?;
        let outcome = checkout.with_host(|host| {
            hydrant_render::load_fleet(host, &checkout.request(app.clone(), Options::default()))
        });
        let (fleet, mut warnings) = (outcome.result?, outcome.warnings);

        let mut nodes = Vec::new();
        if self.has(Part::Providers) {
            nodes = fleet.providers(self.provider_role.as_deref()).context("--provider-role")?;
            if fleet.needs_provider_role() && self.provider_role.is_none() {
                let warning = error!("the AWS provider has no IAM role, so it reaches no cluster");
                warnings.push(warning.with_hint("name one with --provider-role"));
            }
        }
        if self.has(Part::Health) {
            nodes.push(fleet.health_checks(&self.argocd_namespace).context("--argocd-namespace")?);
        }
        if self.has(Part::Application) {
            nodes.push(self.application(&checkout, &fleet)?);
        }
        let objects: Vec<_> =
            nodes.into_iter().map(|node| Resource::new(node, app.clone())).collect();
        let documents = self.output.encode(&objects, checkout.limits())?;
        let header =
            (self.output == Format::Yaml && self.has(Part::Health)).then_some(HEADER.as_bytes());
        terminal::print_warnings(&warnings, None);
        terminal::print_data(header.into_iter().chain(self.output.stream(&documents)))?;
        Ok(ExitCode::SUCCESS)
    }

    fn has(&self, part: Part) -> bool {
        self.part.is_empty() || self.part.contains(&part)
    }

    fn application(&self, checkout: &Checkout, fleet: &Fleet) -> Result<Node> {
        if checkout.root().parent().is_none() {
            let error = error!("the Fleet is in no git work tree, so its path there is unknown");
            return Err(error.with_hint("name the repository's folder with --root"));
        }
        let origin = || checkout.repository().ok()?.origin_url();
        let repository =
            self.repo_url.clone().or_else(origin).map(without_token).ok_or_else(|| {
                error!("the repository has no remote origin")
                    .with_hint("give its URL with --repo-url")
            })?;
        let application = Application {
            argocd_namespace: &self.argocd_namespace,
            project: &self.project,
            repository: &repository,
            revision: &self.revision,
            syncs_itself: self.auto_sync,
            prunes_last: self.prune_last,
        };
        let built = match self.application_set {
            true => application.for_each_cluster(fleet),
            false => application.for_all_clusters(fleet),
        };
        built.context("--argocd-namespace")
    }
}

/// A CI system puts a token in the URL. Over SSH, the user name is needed, so it stays.
fn without_token(url: String) -> String {
    if url.starts_with("http") { without_secrets(&url) } else { url }
}
