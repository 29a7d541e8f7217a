//! Which app goes to which cluster.

use std::path::PathBuf;

use clap::Args;
use hydrant_diag::{Result, error};
use hydrant_host::Path;
use hydrant_live::{App, Choice, Cluster, Set, Survey};
use hydrant_render::{Parameters, Request, Value};

use super::report::Report;
use crate::checkout::{Checkout, CheckoutFlags};
use crate::parameter_flags::ParameterFlags;
use crate::terminal;

/// Parameters that leave objects out of a render, though the app still has them.
const SELECTORS: [&str; 4] =
    ["helmfile-selectors", "fleet-clusters", "directory-include", "directory-exclude"];
const CRD_SWITCHES: [&str; 2] = ["helm-skip-crds", "helmfile-skip-crds"];

/// What tells two installations of one folder apart: a parameter, else a variable.
const INSTANCES: [(&str, &str); 7] = [
    ("helm-release-name", "ARGOCD_APP_NAME"),
    ("helmfile-environment", "ARGOCD_ENV_ENV_NAME"),
    ("helm-chart", ""),
    ("helmfile-file", ""),
    ("kustomize-namespace", ""),
    ("kustomize-name-prefix", ""),
    ("kustomize-name-suffix", ""),
];

#[derive(Args)]
pub(super) struct Target {
    /// The app's folder
    #[arg(default_value = ".")]
    path: PathBuf,

    /// Render the whole app, and touch only the objects that come from this folder
    #[arg(long, value_name = "FOLDER")]
    only: Option<PathBuf>,

    /// The kubeconfig file [default: those in KUBECONFIG, else ~/.kube/config]
    #[arg(long, value_name = "FILE")]
    kubeconfig: Option<PathBuf>,

    /// The kubeconfig's context [default: the current one]
    #[arg(long, value_name = "NAME")]
    context: Option<String>,

    /// The ConfigMap that tracks the app's objects [default: from the repository and the path]
    #[arg(long, value_name = "NAME")]
    applyset: Option<String>,

    #[command(flatten)]
    checkout: CheckoutFlags,

    #[command(flatten)]
    parameters: ParameterFlags,
}

impl Target {
    /// Renders the app for the cluster, reads the cluster, and does `work`.
    pub(super) fn survey<T>(
        &self,
        work: impl for<'a> FnOnce(&'a Survey<'a>, &Report<'_>) -> Result<T>,
    ) -> Result<T> {
        let checkout = Checkout::around(&self.path, &self.checkout)?;
        let folder = checkout.path_of(&self.path)?;
        let parameters = self.parameters.resolve(&checkout, &folder)?;
        let only =
            self.only.as_ref().map(|only| checkout.path_in_app(&folder, only)).transpose()?;
        let choice = Choice { kubeconfig: self.kubeconfig.clone(), context: self.context.clone() };
        let variable = |name: &str| checkout.variable(name).map(str::to_owned);
        let cluster = Cluster::connect(&choice, &variable, checkout.limits())?;

        let checkout = with_destination(&checkout, &cluster);
        let namespace = setting(&checkout, &parameters, ("namespace", "ARGOCD_APP_NAMESPACE"));
        let name =
            self.applyset.clone().unwrap_or_else(|| set_name(&checkout, &folder, &parameters));
        let selector = SELECTORS.into_iter().find(|name| parameters.get(name).is_some());
        let set = Set::new(namespace.unwrap_or_default(), &name)?;
        let is_on = |name| setting(&checkout, &parameters, (name, "")) == Some("true");
        let (is_partial, omits_crds) = (selector.is_some(), CRD_SWITCHES.into_iter().any(is_on));
        let app = App { folder: folder.clone(), set, only, is_partial, omits_crds };

        let request = Request { app: folder, parameters, only: None };
        let outcome = checkout.with_host(|host| hydrant_render::render(host, &request));
        terminal::print_warnings(&outcome.warnings, outcome.result.as_ref().err());
        let objects = outcome.result?.resources;
        let report =
            Report::start(&checkout, &outcome.redactor, format!("{} in {cluster}", app.set));
        let done = Survey::take(&cluster, &app, objects).and_then(|survey| {
            report.warn(&survey.warnings);
            report.warn(
                selector
                    .map(|name| error!("{name} may leave objects out, so none is pruned"))
                    .as_slice(),
            );
            work(&survey, &report)
        });
        done.map_err(|error| report.present(error))
    }
}

/// Tells the engines of the cluster as Argo CD would, unless the environment already does.
fn with_destination(checkout: &Checkout, cluster: &Cluster) -> Checkout {
    let facts = [
        ("ARGOCD_APP_NAMESPACE", cluster.namespace().to_owned()),
        ("KUBE_VERSION", cluster.version().to_owned()),
        ("KUBE_API_VERSIONS", Vec::from_iter(cluster.api_versions()).join(",")),
    ];
    let unset =
        facts.into_iter().filter(|(name, _)| checkout.variable(name).is_none_or(str::is_empty));
    checkout.with_variables(unset.map(|(name, value)| (name.to_owned(), value)))
}

fn setting<'a>(
    checkout: &'a Checkout,
    parameters: &'a Parameters,
    (parameter, variable): (&str, &str),
) -> Option<&'a str> {
    match parameters.get(parameter) {
        Some(Value::Text(text)) => Some(text),
        _ => checkout.variable(variable).filter(|text| !text.is_empty()),
    }
}

/// Two apps with one name would prune each other, while one app with two is only refused. So the
/// name holds all that may tell apps apart, and is still the same in every clone.
fn set_name(checkout: &Checkout, app: &Path, parameters: &Parameters) -> String {
    let folder = checkout.on_disk(app);
    let work_tree = folder.ancestors().find(|above| above.join(".git").exists());
    let origin = checkout.repository().ok().and_then(|repository| repository.origin_name());
    let own_name = || Some(work_tree?.file_name()?.to_string_lossy().into_owned());
    let repository = origin.or_else(own_name).unwrap_or_default();
    let inside = work_tree.and_then(|top| folder.strip_prefix(top).ok()).unwrap_or(&folder);
    let inside = inside.to_string_lossy();
    let instances = INSTANCES.into_iter().filter_map(|names| setting(checkout, parameters, names));
    let instances = instances.map(without_version);
    Set::name_for(&Vec::from_iter([&*repository, &*inside].into_iter().chain(instances)))
}

/// Of a URL or a packaged chart, only the name: the version changes, and a URL may hold a password.
fn without_version(text: &str) -> &str {
    if !text.contains("://") && !text.ends_with(".tgz") {
        return text;
    }
    let path = text.split(['?', '#']).next().unwrap_or_default().trim_end_matches('/');
    let file = path.rsplit('/').next().unwrap_or_default();
    let name = file.split([':', '@']).next().unwrap_or_default().trim_end_matches(".tgz");
    let starts_version = |&place: &usize| {
        let major = name[place + 1..].trim_start_matches('v').split_once('.');
        major.is_some_and(|(major, _)| major.parse::<u64>().is_ok())
    };
    &name[..name
        .match_indices('-')
        .map(|(place, _)| place)
        .find(starts_version)
        .unwrap_or(name.len())]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_chart_is_told_apart_by_its_name_alone() {
        for chart in [
            "my-3d",
            "charts/my-3d-1.2.0-rc-1.0.tgz",
            "https://me:pass@example.com/my-3d-v1.2.0.tgz?key=a/b",
            "oci://example.com:5000/charts/my-3d:1.2.0",
            "oci://example.com/my-3d@sha256:00",
        ] {
            assert_eq!(without_version(chart), "my-3d", "{chart}");
        }
    }
}
