//! What a person asks about, and its render with or without tracking.

use hydrant_argocd::{App, Settings};
use hydrant_diag::{Result, error};
use hydrant_helm::{Release, ValuesSource};
use hydrant_host::{Host, HostOverride, Path};
use hydrant_krm::Resource;
use hydrant_provenance::Tracker;
use hydrant_render::{AppType, Engine, Request};

use crate::application;

pub enum Target {
    Request(Box<Request>),
    Apps {
        apps: Vec<App>,
        settings: Box<Settings>,
        /// See [`Request::on_top`].
        on_top: Option<Box<Release>>,
    },
}

/// The objects of a tracked render, with their steps.
pub struct Tracked {
    pub resources: Vec<Resource>,
    /// The engine of each source.
    pub engines: Vec<Engine>,
}

impl Target {
    /// The values that `request` gives, to go on top of an app's. Files are read now, since the
    /// app may be at another commit. `rename` gives the path by which the app's messages name one.
    pub fn values_on_top(
        host: &dyn Host,
        request: &Request,
        rename: impl Fn(&Path) -> Result<Path>,
    ) -> Result<Box<Release>> {
        let mut release = hydrant_render::helm_release(host, request)?;
        for source in &mut release.values {
            if let ValuesSource::File(path) = source {
                *source = ValuesSource::Content(rename(path)?, host.read(path)?);
            }
        }
        Ok(release.into())
    }

    /// The target with stand-ins for the secrets in its Applications, if they have any.
    pub fn with_stand_ins(&self) -> Option<Self> {
        let Self::Apps { apps, settings, on_top } = self else { return None };
        apps.iter().any(App::has_secrets).then(|| Self::Apps {
            apps: apps.iter().map(App::with_stand_ins).collect(),
            settings: settings.clone(),
            on_top: on_top.clone(),
        })
    }

    pub fn track(&self, host: &dyn Host, tracker: &Tracker) -> Result<Tracked> {
        let host = &HostOverride::new(host).with_tracker(tracker);
        let mut tracked = Tracked { resources: Vec::new(), engines: Vec::new() };
        match self {
            Self::Request(request) => {
                let rendered = hydrant_render::render(host, request)?;
                tracked.resources = rendered.resources;
                tracked.engines.push(rendered.app_type.engine);
            }
            Self::Apps { apps, settings, on_top } => {
                for app in apps {
                    let more = Self::render_app(host, app, settings, on_top.as_deref())?;
                    tracked.resources.extend(more.resources);
                    tracked.engines.extend(more.engines);
                }
            }
        }
        Ok(tracked)
    }

    /// Renders one app with the values `on_top`, which is tracked if `host` has a tracker.
    pub fn render_app(
        host: &dyn Host,
        app: &App,
        settings: &Settings,
        on_top: Option<&Release>,
    ) -> Result<Tracked> {
        let mut engines = Vec::new();
        let resources = app.render_with(host, settings, &mut |source, opened| {
            let Request { app: folder, options, .. } = &opened.request;
            engines.push(AppType::of(opened.host(), folder, options)?.engine);
            opened.request.on_top = on_top.cloned().map(Box::new);
            if let Some(tracker) = host.tracker() {
                if opened.files.is_some() {
                    let warning =
                        error!("the files of the app {} are not those of the work tree", app.name);
                    host.warn(opened.placed(warning));
                }
                let written = app.declared.as_ref().zip(source);
                let found =
                    written.map(|(it, source)| application::parameters(host, it, source, opened));
                tracker.records().parameters = found.unwrap_or_default();
            }
            Ok(())
        })?;
        if on_top.is_some()
            && !engines.iter().any(|it| matches!(it, Engine::Helm | Engine::Helmfile))
        {
            let error =
                error!("the app {} is no chart and no helmfile, so it takes no values", app.name);
            return Err(error.with_hint("leave out --set and -f"));
        }
        Ok(Tracked { resources, engines })
    }
}
