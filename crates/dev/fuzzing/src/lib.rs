//! What must hold for any input to a parser that Hydrant has of its own.
//!
//! Each check takes bytes, and panics at a fault. The targets in `fuzz/` only call them, so they
//! are built and linted with everything else, and the tests run them on mutations of their seeds.

#![expect(clippy::unwrap_used, reason = "a check fails by panicking")]

mod apps;
mod data;
mod parts;
mod seeds;
mod services;
mod templates;
mod text;

use hydrant_diag::{Limit, Limits};
use hydrant_host::MemoryHost;

pub use apps::{app, argocd, selectors, starlark};
pub use data::{crd_schema, json, yaml};
pub use parts::{clusters, config, dotenv, edit, explain, hcl, references, values_schema, when};
pub use seeds::seeds;
pub use services::{depends_on, dropin, git, sidecar, sops, sources};
pub use templates::{printf, set, template};
pub use text::{go_text, regexp};

pub type Check = fn(&[u8]);

/// Each target of `fuzz/`, and its check. Those that share a check differ in their seeds.
pub const TARGETS: &[(&str, Check)] = &[
    ("argocd", argocd),
    ("clusters", clusters),
    ("config", config),
    ("crd_schema", crd_schema),
    ("depends_on", depends_on),
    ("dotenv", dotenv),
    ("dropin", dropin),
    ("edit", edit),
    ("explain", explain),
    ("fleet", app),
    ("git", git),
    ("go_text", go_text),
    ("hcl", hcl),
    ("helm", app),
    ("helmfile", app),
    ("json", json),
    ("jsonnet", app),
    ("kpt", app),
    ("kustomize", app),
    ("printf", printf),
    ("references", references),
    ("regexp", regexp),
    ("selectors", selectors),
    ("set", set),
    ("sidecar", sidecar),
    ("sops", sops),
    ("sources", sources),
    ("starlark", starlark),
    ("template", template),
    ("values_schema", values_schema),
    ("when", when),
    ("yaml", yaml),
];

/// Limits low enough for an ordinary stack, and to refuse key generation and password hashing.
fn limits() -> Limits {
    let lowered = [
        (Limit::Nesting, 50),
        (Limit::AliasNodes, 2_000),
        (Limit::SourceDepth, 8),
        (Limit::TemplateDepth, 20),
        (Limit::TemplateSteps, 15_000),
        (Limit::Applications, 20),
        (Limit::CryptoWork, 0),
        (Limit::FileBytes, 1 << 20),
        (Limit::OutputBytes, 1 << 20),
    ];
    lowered.into_iter().fold(Limits::default(), |limits, (limit, value)| limits.with(limit, value))
}

fn host() -> MemoryHost {
    MemoryHost::new().with_limits(limits())
}

/// The first lines of `input`, and then all of the rest. What is missing is empty.
fn lines<const COUNT: usize>(input: &[u8]) -> [&[u8]; COUNT] {
    let mut parts = input.splitn(COUNT, |&byte| byte == b'\n');
    std::array::from_fn(|_| parts.next().unwrap_or_default())
}
