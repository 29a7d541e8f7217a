//! The plugins whose Applications Hydrant can serve unedited.

use std::str::FromStr;

use hydrant_diag::{Error, Result};
use hydrant_host::{Host, Path};
use hydrant_render::Parameters;
use serde::{Deserialize, Serialize};

use crate::tenant::Variables;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Replaced {
    /// bluebrown/argocd-cmp-kpt
    Kpt,
    /// lucj/argocd-helmfile-plugin
    HelmfilePlugin,
    /// travisghansen/argo-cd-helmfile
    Helmfile,
    /// The plugin in KCL's own guide.
    Kcl,
}

impl Replaced {
    pub const NAMES: [&str; 4] = ["kpt-v1.0", "helmfile-plugin-v1.0", "helmfile", "kcl-v1.0"];
    const ALL: [Self; 4] = [Self::Kpt, Self::HelmfilePlugin, Self::Helmfile, Self::Kcl];

    /// The sidecar's variables that configured these plugins.
    pub(crate) const SETTINGS: [&str; 2] = ["ENV_NAME", "ANNOTATION_DOMAIN"];

    pub fn name(self) -> &'static str {
        Self::NAMES[self as usize]
    }

    /// Whether the plugin's own discovery would have taken the app.
    pub(super) fn claims(self, host: &dyn Host, app: &Path) -> Result<bool> {
        let markers: &[&str] = match self {
            Self::Kpt => &["Kptfile"],
            Self::HelmfilePlugin => &["helmfile.yaml"],
            Self::Helmfile => &["helmfile.yaml", "helmfile.yaml.gotmpl", "helmfile.d"],
            Self::Kcl => &["kcl.yaml"],
        };
        super::has_any(host, app, markers)
    }

    /// [`Self::defaults`], for a caller that looks up each of the plugin's settings by name.
    pub fn defaults_by<'a>(self, setting: impl Fn(&str) -> Option<&'a str>) -> Result<Parameters> {
        let known = |name: &str| Some((name.to_owned(), setting(name)?.to_owned()));
        self.defaults(&Self::SETTINGS.into_iter().filter_map(known).collect())
    }

    /// The parameters under which Hydrant does what the plugin did.
    pub(super) fn defaults(self, settings: &Variables) -> Result<Parameters> {
        let mut defaults = Parameters::default();
        match self {
            Self::Kcl => defaults.add_text("engine", "kcl")?,
            Self::Kpt => {
                let domain = settings.get("ANNOTATION_DOMAIN").filter(|domain| !domain.is_empty());
                defaults.add_text("engine", "kpt")?;
                defaults.add_text(
                    "kpt-annotation-domain",
                    domain.map_or("argocd.my-org.io", String::as_str),
                )?;
            }
            Self::HelmfilePlugin | Self::Helmfile => {
                defaults.add_text("engine", "helmfile")?;
                defaults.add_text("helmfile-version", "0")?;
                defaults.add_text("helm-version", "3")?;
                defaults.add_text("helmfile-use-app-namespace", "true")?;
                if self == Self::Helmfile {
                    defaults.add_text("helmfile-skip-crds", "true")?;
                    defaults.add_text("helmfile-plugin-variables", "true")?;
                } else if let Some(name) = settings.get("ENV_NAME").filter(|name| !name.is_empty())
                {
                    defaults.add_text("helmfile-environment", name)?;
                }
            }
        }
        Ok(defaults)
    }
}

impl FromStr for Replaced {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        Self::ALL
            .into_iter()
            .find(|plugin| plugin.name() == name)
            .ok_or_else(|| Error::new(format!("Hydrant replaces only {}", Self::NAMES.join(", "))))
    }
}
