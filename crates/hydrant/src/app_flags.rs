//! What a person tells of their Argo CD, so that Applications can be rendered without it.

use std::collections::BTreeMap;
use std::fs::File;
use std::path::{Path as DiskPath, PathBuf};

use clap::Args;
use hydrant_argocd::{AppIndex, Cluster, Replaced, Settings};
use hydrant_checkout::{Branches, Checkout};
use hydrant_diag::{Limit, Limits, Result, ResultExt, bail, error};
use hydrant_host::{Path, has_sops_metadata};
use hydrant_krm::{Resource, resources_of};
use hydrant_render::Options;
use hydrant_yaml::ARGO_CD;

#[derive(Args, Clone, Default)]
#[command(next_help_heading = "Applications")]
pub(crate) struct AppFlags {
    /// A URL by which Applications name this repository, besides those of its git remotes
    #[arg(long = "repo-url", value_name = "URL", env = "HYDRANT_REPO_URL", hide_env_values = true)]
    repo_urls: Vec<String>,

    /// The only branch that the work tree stands for; Applications of any other are rendered from git
    #[arg(long, value_name = "NAME")]
    branch: Option<String>,

    /// Also count the Applications of this file, which may be outside the repository
    #[arg(long, value_name = "FILE")]
    applications: Vec<PathBuf>,

    /// Argo CD's clusters: their Secrets, or the output of `argocd cluster list -o yaml`
    #[arg(long, value_name = "FILE", env = "HYDRANT_CLUSTERS")]
    clusters: Option<PathBuf>,

    /// Render the Applications of this plugin as if they named Hydrant
    #[arg(long = "plugin", value_name = "NAME")]
    plugins: Vec<String>,

    /// Claim a Fleet, helmfile, Kptfile or KCL module whose Application names no tool, as `serve --discover` does
    #[arg(long)]
    discover: bool,

    /// Download each kustomization's remote bases, to see whether they give Applications
    #[arg(long)]
    search_remote_bases: bool,

    /// Where Argo CD runs, if some Applications are in other namespaces
    #[arg(long, value_name = "NAME")]
    argocd_namespace: Option<String>,
}

impl AppFlags {
    /// `defaults` are for every app that does not set them itself.
    pub(crate) fn settings(&self, checkout: &Checkout, defaults: Options) -> Result<Settings> {
        self.settings_since(checkout, defaults, None)
    }

    /// Like [`Self::settings`], for a work tree that is compared with the revision `base`.
    pub(crate) fn settings_since(
        &self,
        checkout: &Checkout,
        defaults: Options,
        base: Option<&str>,
    ) -> Result<Settings> {
        let mut plugins = BTreeMap::new();
        for name in self.plugins.iter().map(String::as_str).chain(Replaced::NAMES) {
            let replaced = name.parse::<Replaced>().ok();
            let options = replaced.map(|plugin| plugin.defaults(|name| checkout.variable(name)));
            plugins.insert(name.to_owned(), options.unwrap_or_default());
        }
        if checkout.root().parent().is_none() && !self.repo_urls.is_empty() {
            return Err(error!("outside a git work tree, --repo-url needs --root")
                .with_hint("in the repository's top folder, add --root ."));
        }
        let mut applications = Vec::new();
        for file in &self.applications {
            applications
                .extend(read_applications(file, checkout.limits()).in_file(file.display())?);
        }
        let read_clusters = |file: &PathBuf| {
            let limits = checkout.limits();
            read(file, limits)
                .and_then(|content| Cluster::read_all(&content, limits))
                .in_file(file.display())
        };

        let mut repository = checkout.describe(&Branches { only: self.branch.as_deref(), base });
        repository.urls.extend(self.repo_urls.iter().cloned());
        let flags = Settings {
            repository: repository.into(),
            clones: checkout.clones(),
            applications,
            argocd_namespace: self.argocd_namespace.clone(),
            clusters: self.clusters.as_ref().map(read_clusters).transpose()?,
            plugins,
            discovery: self.discover.then(|| self.plugins.clone()),
            searches_remote_bases: self.search_remote_bases,
            defaults,
            ..Settings::default()
        };
        // Outside a repository, the root is the machine's.
        if checkout.root().parent().is_none() {
            return Ok(flags);
        }
        checkout.with_host(|host| flags.configured(host)).result
    }
}

/// The apps at or below `top`. From now on, `checkout` masks whatever was decrypted to find them.
pub(crate) fn index(checkout: &mut Checkout, top: &Path, settings: &Settings) -> Result<AppIndex> {
    let outcome = checkout.with_host(|host| hydrant_argocd::discover(host, top, settings));
    checkout.conceal(&outcome.redactor);
    let mut index = outcome.result?.redacted(&outcome.redactor);
    index.warnings.extend(outcome.warnings);
    if index.apps.is_empty() {
        index.warnings.push(error!("there is no app at or below {top}"));
    }
    Ok(index)
}

/// The file may be a pipe.
fn read(file: &DiskPath, limits: &Limits) -> Result<Vec<u8>> {
    let unreadable = |cause| error!("cannot read it: {cause}");
    limits.read_all(Limit::FileBytes, File::open(file).map_err(unreadable)?, unreadable)
}

fn read_applications(file: &DiskPath, limits: &Limits) -> Result<Vec<Resource>> {
    let documents = hydrant_yaml::parse_all(read(file, limits)?, ARGO_CD, limits)?;
    let mut objects = resources_of(documents, &Path::source_root(&file.to_string_lossy()))?;
    objects.retain(hydrant_argocd::is_declaration);
    if objects.is_empty() {
        bail!("it holds no Application or ApplicationSet");
    }
    if objects.iter().any(|object| has_sops_metadata(&object.node)) {
        return Err(error!("it is encrypted").with_hint(
            "--applications <(sops decrypt FILE) reads it, but masks none of its values",
        ));
    }
    Ok(objects)
}
