//! What a person tells of their Argo CD, so that Applications can be rendered without it.

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;

use clap::Args;
use hydrant_argocd::{Cluster, Inventory, Settings};
use hydrant_diag::{Redactor, Result, ResultExt, error};
use hydrant_host::Path;
use hydrant_render::Parameters;
use hydrant_sidecar::Replaced;

use crate::checkout::Checkout;

#[derive(Args, Clone, Default)]
#[command(next_help_heading = "Applications")]
pub(crate) struct AppFlags {
    /// A URL by which Applications name this repository, besides those of its git remotes
    #[arg(long = "repo-url", value_name = "URL", env = "HYDRANT_REPO_URL", hide_env_values = true)]
    repo_urls: Vec<String>,

    /// Argo CD's clusters: their Secrets, or the output of `argocd cluster list -o yaml`
    #[arg(long, value_name = "FILE", env = "HYDRANT_CLUSTERS")]
    clusters: Option<PathBuf>,

    /// Render the Applications of this plugin as if they named Hydrant
    #[arg(long = "plugin", value_name = "NAME")]
    plugins: Vec<String>,

    /// Where Argo CD runs, if some Applications are in other namespaces
    #[arg(long, value_name = "NAME")]
    argocd_namespace: Option<String>,
}

impl AppFlags {
    /// `defaults` are for every app that does not set them itself.
    pub(crate) fn settings(&self, checkout: &Checkout, defaults: Parameters) -> Result<Settings> {
        let mut plugins = BTreeMap::new();
        for name in self.plugins.iter().map(String::as_str).chain(Replaced::NAMES) {
            let replaced = name.parse::<Replaced>().ok();
            let parameters =
                replaced.map(|plugin| plugin.defaults_by(|name| checkout.variable(name)));
            plugins.insert(name.to_owned(), parameters.transpose()?.unwrap_or_default());
        }
        let read_clusters = |file: &PathBuf| {
            let content = fs::read(file).map_err(|cause| error!("cannot read it: {cause}"));
            content
                .and_then(|content| Cluster::read_all(&content, checkout.limits()))
                .in_file(file.display())
        };

        let remotes = git(checkout, "config --local --get-regexp ^remote\\..*\\.url$");
        let remotes = remotes.lines().filter_map(|line| Some(line.split_once(' ')?.1.to_owned()));
        let head = git(checkout, "rev-parse HEAD --abbrev-ref HEAD");
        let (revision, current) = head.trim().split_once('\n').unwrap_or_default();
        let default = git(checkout, "symbolic-ref --quiet refs/remotes/origin/HEAD");
        let default = default.trim().strip_prefix("refs/remotes/origin/");
        Ok(Settings {
            repo_urls: remotes.chain(self.repo_urls.iter().cloned()).collect(),
            branches: ["main", "master", current]
                .into_iter()
                .chain(default)
                .map(str::to_owned)
                .collect(),
            revision: revision.to_owned(),
            argocd_namespace: self.argocd_namespace.clone(),
            clusters: self.clusters.as_ref().map(read_clusters).transpose()?,
            plugins,
            defaults,
        })
    }
}

/// The apps at or below `top`, with whatever was decrypted on the way masked in their messages.
pub(crate) fn inventory(checkout: &Checkout, top: &Path, settings: &Settings) -> Result<Inventory> {
    let outcome = checkout.with_host(|host| hydrant_argocd::discover(host, top, settings));
    let mut inventory = masked(outcome.result?, &outcome.redactor);
    inventory.warnings.extend(outcome.warnings);
    Ok(inventory)
}

pub(crate) fn masked(mut inventory: Inventory, redactor: &Redactor) -> Inventory {
    for error in inventory.apps.iter_mut().filter_map(|app| app.definition.as_mut().err()) {
        *error = redactor.error(error.clone());
    }
    inventory.warnings = inventory.warnings.into_iter().map(|one| redactor.error(one)).collect();
    inventory
}

/// What git prints, or nothing: a folder without git or without commits has apps too.
fn git(checkout: &Checkout, command: &str) -> String {
    let folder = checkout.root().join(".git");
    let ask = || {
        let job = checkout.job("git").ok()?.arguments(["--git-dir"]).arguments([&folder]);
        let output = job.arguments(command.split(' ')).run(&[]).ok()?;
        String::from_utf8(output.stdout).ok().filter(|_| output.status.success())
    };
    folder.exists().then(ask).flatten().unwrap_or_default()
}
