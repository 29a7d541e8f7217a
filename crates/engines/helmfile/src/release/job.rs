//! All that one release needs in order to be rendered.

use std::sync::Arc;

use hydrant_diag::{Error, Result};
use hydrant_helm::{Dependency, Release};
use hydrant_host::Remote;

use super::charts::{ChartSource, Repositories};
use super::inputs::Inputs;
use crate::changes::Changes;
use crate::chartify::Content;
use crate::files::Secrecy;
use crate::programs::Invocation;
use crate::state::spec::Source;

/// One release to build. It holds no template value, so any thread can build it.
pub(crate) struct Job {
    pub(crate) source: Source,
    pub(crate) content: Content,
    pub(crate) dependencies: Vec<(Dependency, ChartSource)>,
    pub(crate) repositories: Arc<Repositories>,
    pub(crate) release: Release,
    pub(crate) show_only: Vec<String>,
    pub(crate) changes: Changes,
    pub(crate) post_renderer: Option<Invocation>,
}

impl Inputs<'_> {
    pub(crate) fn job(&self, repositories: &Arc<Repositories>) -> Result<Job> {
        let Self { planning, state, spec } = *self;
        let read = |entries, secrecy| {
            self.documents(entries, &spec.values_path_prefix, secrecy, &state.values)
        };
        let mut documents = read(&spec.values, Secrecy::Optional)?;
        let own_count = documents.len();
        documents.extend(read(&spec.secrets, Secrecy::Required)?);
        let mut changes = Changes::read(self, &self.values_for_patches(&documents[..own_count])?)?;
        let mut content = Content::read(self, self.chart(repositories)?, &documents, &mut changes)?;
        let mut extras = planning.options.helm_extras.clone();
        let release = self.release(documents, changes.is_empty(), &mut extras)?;
        if let Content::Chart(ChartSource::Remote(Remote::Chart { options, .. }, _)) = &mut content
        {
            let defaults = &state.spec.helm_defaults;
            options.skip_tls_verify |=
                spec.skip_tls_verify || defaults.skip_tls_verify || extras.skip_tls_verify;
            options.plain_http |= spec.plain_http || defaults.plain_http || extras.plain_http;
        }
        let is_plain_chart = changes.is_empty() && matches!(content, Content::Chart(_));
        if !is_plain_chart && !extras.show_only.is_empty() {
            return Err(Error::unsupported(
                "--show-only needs a chart, and no patches or forceNamespace",
            ));
        }

        let mut dependencies = Vec::new();
        for wanted in &spec.dependencies {
            let source =
                repositories.locate(planning.host, &state.place, &wanted.chart, &wanted.version)?;
            let address = wanted.chart.split('?').next().unwrap_or_default();
            let name = address.trim_end_matches('/').rsplit(['/', '@']).next().unwrap_or_default();
            let key = if wanted.alias.is_empty() { name } else { &wanted.alias };
            let (alias, condition) = (wanted.alias.clone(), format!("{key}.enabled"));
            dependencies.push((Dependency { alias, condition, ..Dependency::default() }, source));
        }
        Ok(Job {
            source: spec.source.clone().unwrap_or_default(),
            content,
            dependencies,
            repositories: Arc::clone(repositories),
            release,
            show_only: extras.show_only,
            changes,
            post_renderer: self.post_renderer()?,
        })
    }
}
