//! An Application that has secrets of its parent or of its encrypted file, and its twin without them.
//!
//! Its own render decrypts nothing, so only a render of the twin shows what templates made of them.

use std::collections::BTreeMap;

use hydrant_diag::{Redactor, error};
use hydrant_yaml::{ARGO_CD, to_json};

use crate::App;

impl App {
    /// `twins` were found as `apps` were, with stand-ins for what was `decrypted`.
    pub fn note_twins(apps: &mut [Self], twins: &[Self], decrypted: &Redactor) {
        let usable = twins.iter().filter(|twin| twin.definition.is_ok());
        let twins = BTreeMap::from_iter(usable.map(|twin| (&twin.name, twin)));
        for app in apps {
            app.twin = match twins.get(&app.name) {
                Some(twin) => (!app.has_same_definition(twin)).then(|| twin.definition.clone()),
                // A parent that fails on stand-ins may have many children that get no secret.
                None => app.quotes(decrypted).then(|| Err(error!("stand-ins give no such app"))),
            };
        }
    }

    pub fn has_secrets(&self) -> bool {
        self.twin.is_some()
    }

    /// The app with stand-ins for the secrets in its Application.
    #[must_use]
    pub fn with_stand_ins(&self) -> Self {
        let mut app = self.clone();
        app.definition = app.twin.take().unwrap_or(app.definition);
        app
    }

    fn quotes(&self, secrets: &Redactor) -> bool {
        let mut sources = self.application().into_iter().flat_map(|it| it.all_sources());
        sources.any(|source| {
            to_json(&source.node, ARGO_CD).map_or(true, |text| secrets.text(&text) != text)
        })
    }
}
