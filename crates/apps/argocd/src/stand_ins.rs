//! An Application that has secrets of its parent or of its encrypted file, and its twin without them.
//!
//! Its own render decrypts nothing, so only a render of the twin shows what templates made of them.

use std::collections::BTreeMap;

use hydrant_diag::error;

use crate::App;

impl App {
    /// `twins` were found as `apps` were, with stand-ins for what was decrypted.
    pub fn note_twins(apps: &mut [Self], twins: &[Self]) {
        // Where stand-ins give no child, its folder is an app, and may have the child's name.
        let key = |app: &Self| (app.name.clone(), app.declared.is_some());
        let twins = BTreeMap::from_iter(twins.iter().map(|twin| (key(twin), twin)));
        for app in apps {
            app.twin = match twins.get(&key(app)) {
                Some(twin) => (!app.has_same_definition(twin)).then(|| twin.definition.clone()),
                // Any value of such an app may be made of a secret, as a hash is.
                None => Some(Err(error!("stand-ins give no such app"))),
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
}
