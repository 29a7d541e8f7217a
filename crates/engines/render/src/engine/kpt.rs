//! kpt packages, and pipelines over the other engines.

use hydrant_diag::Result;
use hydrant_functions::Catalog;
use hydrant_host::{Host, Path};
use hydrant_krm::Resource;

use super::{Engine, detect};
use crate::{DIALECT, Parameters};

pub(super) fn render(host: &dyn Host, app: &Path, given: &Parameters) -> Result<Vec<Resource>> {
    hydrant_kpt::render(host, app, &Catalog::default(), &Sources { given })
}

struct Sources<'a> {
    given: &'a Parameters,
}

impl hydrant_kpt::Engines for Sources<'_> {
    fn marker(&self, host: &dyn Host, folder: &Path) -> Result<Option<Path>> {
        Ok(detect::source_engine(host, folder, self.given)?.map(|(_, file)| file))
    }

    fn is_fragment(&self, host: &dyn Host, folder: &Path) -> Result<bool> {
        Ok(match detect::source_engine(host, folder, self.given)? {
            Some((Engine::Helm, _)) => {
                host.kind(&folder.parent().parent().child("Chart.yaml"))?.is_some()
            }
            Some((Engine::Kustomize, file)) => {
                let documents = hydrant_yaml::parse_all(&host.read(&file)?, DIALECT, host.limits());
                documents
                    .is_ok_and(|all| all.iter().any(|one| one.get_str("kind") == Some("Component")))
            }
            _ => false,
        })
    }

    fn render(&self, host: &dyn Host, folder: &Path) -> Result<Vec<Resource>> {
        let found = detect::source_engine(host, folder, self.given)?;
        found.map_or(Engine::Directory, |(engine, _)| engine).render(host, folder, self.given)
    }
}
