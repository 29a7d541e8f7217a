//! `kustomize build`, as Argo CD runs it with Helm enabled.

use hydrant_diag::Result;

use crate::{Answer, App, Arguments};

pub(crate) fn build(app: &App<'_>) -> Result<Answer> {
    let destination = app.destination;
    let mut arguments = Arguments::new(destination.parameters, &["build", "--enable-helm"]);
    arguments.pass("kustomize-load-restrictor", "load-restrictor");
    arguments.flag("helm-kube-version", destination.kube_version());
    arguments.flag("helm-api-versions", destination.api_versions());
    let job = (app.job)("kustomize")?.arguments(arguments.finish()?).folder(app.disk_folder());
    app.answer(job, &[])
}
