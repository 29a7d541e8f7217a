//! The apps below a folder.

use std::path::Path as DiskPath;

use hydrant_diag::{Limit, Result, ResultExt};
use hydrant_host::{Host, Kind, Path};
use hydrant_render::{DIALECT, Engine, Parameters, Plan, Request};

use super::Case;
use crate::checkout::Checkout;
use crate::parameter_flags::ParameterFlags;

pub(super) fn cases<'a>(
    checkout: &'a Checkout,
    typed: &DiskPath,
    flags: &ParameterFlags,
    with_ci_values: bool,
) -> Result<Vec<Case<'a>>> {
    let top = checkout.path_of(typed)?;
    let find = |host: &dyn Host| {
        let mut apps = Vec::new();
        let named = Plan::of(host, &top, &flags.resolve(checkout, &top)?)?;
        if named == Plan::of(host, &top, &Parameters::default())? {
            find_apps(host, &top, 0, &mut apps)?;
        } else {
            apps.push((top.clone(), named));
        }

        let mut cases = Vec::new();
        for (app, plan) in apps {
            let below = typed.join(app.relative_to(&top).unwrap_or_default());
            let label = below.components().as_path().display().to_string();
            let parameters = flags.resolve(checkout, &app)?;
            let request = Request { app, parameters, ..Request::default() };
            cases.push(Case { label: label.clone(), checkout, request: request.clone() });
            if with_ci_values && plan.engine == Engine::Helm {
                for file in ci_values_files(host, &request.app)? {
                    let mut request = request.clone();
                    request.parameters.add_text("helm-values-files", &file)?;
                    cases.push(Case { label: format!("{label} -f {file}"), checkout, request });
                }
            }
        }
        Ok(cases)
    };
    checkout.with_host(find).result
}

fn find_apps(
    host: &dyn Host,
    folder: &Path,
    depth: u64,
    apps: &mut Vec<(Path, Plan)>,
) -> Result<()> {
    host.limits().check(Limit::SourceDepth, depth).in_file(folder)?;
    let plan = Plan::of(host, folder, &Parameters::default())?;
    let has_reference = hydrant_reference::tool_name(plan.engine).is_some();
    if has_reference && !is_component(host, folder) {
        apps.push((folder.clone(), plan));
    }
    // What is below these is a part of them: subcharts, subpackages and a module's packages.
    if matches!(plan.engine, Engine::Helm | Engine::Kpt | Engine::Kcl) {
        return Ok(());
    }
    for entry in host.list(folder)? {
        if entry.kind == Kind::Folder && !entry.name.starts_with('.') {
            find_apps(host, &folder.child(&entry.name), depth + 1, apps)?;
        }
    }
    Ok(())
}

/// A file that cannot be read makes an app, whose render then says what is wrong.
fn is_component(host: &dyn Host, folder: &Path) -> bool {
    hydrant_kustomize::FILE_NAMES.iter().any(|name| {
        let content = host.read(&folder.child(name));
        let documents =
            content.and_then(|text| hydrant_yaml::parse_all(text, DIALECT, host.limits()));
        documents.is_ok_and(|all| all.iter().any(|one| one.get_str("kind") == Some("Component")))
    })
}

/// The files that Helm's chart-testing tool would install the chart with.
fn ci_values_files(host: &dyn Host, chart: &Path) -> Result<Vec<String>> {
    let folder = chart.child("ci");
    if host.kind(&folder)? != Some(Kind::Folder) {
        return Ok(Vec::new());
    }
    let names = host.list(&folder)?.into_iter().map(|entry| format!("ci/{}", entry.name));
    Ok(names.filter(|name| name.ends_with("-values.yaml")).collect())
}
