//! What Argo CD would deploy from a repository, found from its files alone.
//!
//! [`discover`] lists the [`App`]s: Applications, those that ApplicationSets and other apps give,
//! and folders that nothing else uses. Each source of an app becomes the same request that the
//! sidecar would build, so no engine knows of Applications.
//!
//! Rendering every app to see whether it gives Applications was refused, since a listing would
//! then cost as much as all the renders. Only apps whose files mention an Application are rendered.

mod app;
mod application;
mod clusters;
mod config;
mod deletion;
mod fields;
mod identity;
mod index;
mod replaced;
mod repository;
mod schema;
mod set;
mod settings;
mod source;
mod stand_ins;

pub use app::{App, Declared, Definition, Location, Summary};
pub use application::is_declaration;
pub use clusters::Cluster;
pub use config::{CONFIG_FILE, CONFIG_SCHEMA, DeclaredRoot, Ignored, StandIn};
pub use deletion::{DeletionPolicy, Protection};
pub use identity::{Identity, Root, distinct_names};
pub use index::{AppIndex, Folder, Set, discover};
pub use replaced::Replaced;
pub use repository::{Repository, THIS_REPOSITORY};
pub use settings::Settings;
pub use source::{Opened, override_files};
