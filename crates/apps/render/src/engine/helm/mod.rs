//! A chart, with all that Argo CD's `source.helm` offers.

mod values_files;

use std::collections::BTreeMap;

use hydrant_diag::{Result, ResultExt, bail};
use hydrant_helm::{Chart, HelmVersion, Release, SetKind, Setting, ValuesSource};
use hydrant_host::{Host, Remote};
use hydrant_krm::Resource;
use hydrant_provenance::Layer;
use hydrant_yaml::SchemaForm;
pub use values_files::ValuesFile;

use super::{Descriptor, Engine, variables};
use crate::parameter::{Field, declare_options};
use crate::{Request, Shape, Value};

pub(super) const DESCRIPTOR: Descriptor = Descriptor {
    title: "Helm",
    tool: Some("helm"),
    is_in_argo_cd: true,
    markers: &["Chart.yaml"],
    parameters: HelmOptions::PARAMETERS,
    render: |host, request| render(host, request, &release(host, request)?),
};

const WITH_CHARTS: &[Engine] =
    &[Engine::Helm, Engine::Kustomize, Engine::Helmfile, Engine::Kpt, Engine::Fleet];

declare_options! {
    HelmOptions at helm for [Engine::Helm] {
        /// The release of Helm to follow; 3 is 3.19.0, and 4, the default, is 4.2.0
        version: Option<HelmVersion> = "helm-version".of(WITH_CHARTS).flag("helm-version", "RELEASE").shared(),
        /// The release's name, in place of the Application's
        release_name: Option<String> = "helm-release-name".flag("release-name", "NAME"),
        /// The chart to render in place of the app's folder: a name in helm-repository, a URL or a path
        chart: Option<String> = "helm-chart".flag("chart", "CHART"),
        /// The URL of the repository or registry that has helm-chart
        repository: Option<String> = "helm-repository".flag("repo", "URL"),
        /// A version or range of helm-chart; the latest by default
        chart_version: Option<String> = "helm-chart-version".flag("chart-version", "VERSION"),
        /// Send a repository's credentials also to the other hosts that its index names
        passes_credentials: bool = "helm-pass-credentials".flag("pass-credentials", ""),
        /// Values files: paths from the app's folder, globs or URLs
        values_files: Vec<ValuesFile> = "helm-values-files".flag("values", "FILE").short('f'),
        /// Skip a values file that does not exist, and a glob that matches nothing
        ignores_missing_values_files: bool = "helm-ignore-missing-values-files",
        /// Values as YAML, applied after the files
        values: Option<String> = "helm-values",
        /// Values by path, like helm-set, but a comma is text and $ARGOCD_APP_NAME and the like expand
        parameters: BTreeMap<String, String> = "helm-parameters",
        /// Like helm-parameters, and each value is a string
        string_parameters: BTreeMap<String, String> = "helm-string-parameters",
        /// Values by path, such as a.b=1,c={x,y}
        set: Vec<String> = "helm-set".flag("set", "PATH=VALUE"),
        /// Like helm-set, and each value is a string
        set_string: Vec<String> = "helm-set-string".flag("set-string", "PATH=VALUE"),
        /// Like helm-set, with values as JSON
        set_json: Vec<String> = "helm-set-json".flag("set-json", "PATH=JSON"),
        /// One string by its path, taken as it is written
        set_literal: Vec<String> = "helm-set-literal".flag("set-literal", "PATH=TEXT"),
        /// Like helm-set, with the contents of files as values
        set_file: Vec<String> = "helm-set-file".flag("set-file", "PATH=FILE"),
        /// Leave out the files of crds/
        skips_crds: bool = "helm-skip-crds".flag("skip-crds", ""),
        /// Leave out the test hooks
        skips_tests: bool = "helm-skip-tests".flag("skip-tests", ""),
        /// Do not check values by values.schema.json
        skips_schema_validation: bool = "helm-skip-schema-validation".flag("skip-schema-validation", ""),
    }
}

impl Field for HelmVersion {
    const SHAPE: Shape = Shape::Choice(&Self::NAMES);

    fn add(&mut self, value: Value) -> Result<()> {
        value.choose(&Self::NAMES, &Self::NAMES)?.parse().map(|version| *self = version)
    }
}

pub(crate) fn render_to_print(
    host: &dyn Host,
    request: &Request,
    schemas: SchemaForm,
) -> Result<Vec<Resource>> {
    render(host, request, &Release { schemas, ..release(host, request)? })
}

fn render(host: &dyn Host, request: &Request, release: &Release) -> Result<Vec<Resource>> {
    let given = &request.options.helm;
    let with_options = |mut remote: Remote| {
        if let Remote::Chart { options, .. } = &mut remote {
            options.pass_credentials = given.passes_credentials;
        }
        remote
    };
    let version = given.chart_version.as_deref();
    let fetch = |repository, name| {
        host.fetch(&with_options(Remote::chart(repository, name, version.unwrap_or(""))))
    };
    let path = match (given.chart.as_deref(), given.repository.as_deref()) {
        (Some(name), Some(repository)) => fetch(repository, name)?,
        (Some(url), None) if url.contains("://") => fetch(url, "")?,
        (None, Some(_)) => bail!("parameter helm-repository needs helm-chart"),
        _ if version.is_some() => bail!("parameter helm-chart-version needs a remote chart"),
        (Some(path), None) => values_files::locate(&request.app, path).context("helm-chart")?,
        (None, None) => request.app.clone(),
    };
    let helm = given.version.unwrap_or_default();
    Chart::load_with(host, &path, helm, &|dependency| with_options(dependency.remote()))?
        .render(host, release)
}

/// The release that Argo CD would have Helm render.
pub fn release(host: &dyn Host, request: &Request) -> Result<Release> {
    let (given, defaults) = (&request.options.helm, Release::default());
    let mut values = values_files::resolve(
        host,
        &request.app,
        &given.values_files,
        given.ignores_missing_values_files,
    )?;
    let layers = host.tracker().and_then(|tracker| tracker.parameter("helm-values"));
    values.extend(given.values.clone().map(|text| ValuesSource::Text(text).made_of(layers)));
    let settings = settings(host, given);
    let name = given.release_name.as_deref().or(request.app_name());
    Ok(Release {
        name: name.map_or(defaults.name, String::from),
        namespace: request.namespace().map_or(defaults.namespace, String::from),
        kube_version: request.kube_version(),
        api_versions: request.api_versions(),
        values,
        origins: origins(host, given, &settings),
        settings,
        on_top: request.on_top.clone(),
        folder: request.app.clone(),
        include_crds: !given.skips_crds,
        skip_tests: given.skips_tests,
        skip_schema_validation: given.skips_schema_validation,
        ..defaults
    })
}

fn settings(host: &dyn Host, given: &HelmOptions) -> Vec<Setting> {
    let mut settings = Vec::new();
    for (kind, entries) in
        [(SetKind::Typed, &given.parameters), (SetKind::String, &given.string_parameters)]
    {
        settings.extend(entries.iter().map(|(path, value)| {
            let text = format!("{path}={}", escape_commas(&variables::expand(host, value)));
            Setting { kind, text }
        }));
    }
    for (kind, texts) in [
        (SetKind::Typed, &given.set),
        (SetKind::String, &given.set_string),
        (SetKind::Json, &given.set_json),
        (SetKind::Literal, &given.set_literal),
        (SetKind::File, &given.set_file),
    ] {
        settings.extend(texts.iter().map(|text| Setting { kind, text: text.clone() }));
    }
    settings
}

/// In a tracked render, where `settings` are written. The parameters by path come first in them.
fn origins(host: &dyn Host, given: &HelmOptions, settings: &[Setting]) -> Vec<(Setting, Layer)> {
    let Some(tracker) = host.tracker() else { return Vec::new() };
    let lists = [
        ("helm-parameters", &given.parameters),
        ("helm-string-parameters", &given.string_parameters),
    ];
    let names =
        lists.iter().flat_map(|(list, all)| all.keys().map(move |path| format!("{list} {path}")));
    let mut by_path = names.map(|name| tracker.origin_of(&name));
    let origin = |setting: &Setting| {
        let by_text = || {
            tracker.parameter(&format!("helm{} {}", &setting.kind.flag()[1..], setting.text))?.pop()
        };
        Some((setting.clone(), by_path.next().or_else(by_text)?))
    };
    settings.iter().filter_map(origin).collect()
}

/// Argo CD escapes the commas that are not escaped yet, except in a list.
fn escape_commas(value: &str) -> String {
    if value.starts_with('{') && value.ends_with('}') {
        return value.to_owned();
    }
    value.replace(r"\,", ",").replace(',', r"\,")
}

#[cfg(test)]
mod tests {
    use hydrant_host::MemoryHost;

    use super::*;
    use crate::testing::{config_map, host_with, outcome, request};

    const REMOTE: &str = "https://charts.example.com";

    fn host() -> MemoryHost {
        let shown = "'{{ .Release.Name }}/{{ .Release.Namespace }}/{{ toJson .Values.a }}'";
        let test = config_map("test") + "  annotations: {helm.sh/hook: test}";
        let mut with_login = Remote::chart(REMOTE, "private", "");
        if let Remote::Chart { options, .. } = &mut with_login {
            options.pass_credentials = true;
        }
        host_with(&[
            ("app/Chart.yaml", "{apiVersion: v2, name: app, version: 1.0.0}"),
            ("app/values.schema.json", r#"{"required": ["a"]}"#),
            ("app/values.yaml", "a: 0"),
            ("app/one.yaml", "a: 1\n---\na: 2"),
            ("app/crds/a.yaml", &config_map("crd")),
            ("app/templates/a.yaml", &config_map(shown)),
            ("app/templates/test.yaml", &test),
            ("other/Chart.yaml", "{apiVersion: v2, name: other, version: 1.0.0}"),
            ("other/templates/a.yaml", &config_map("other-{{ .Values.a }}")),
        ])
        .with_variable("ARGOCD_APP_NAME", "shop")
        .with_remote(Remote::chart(REMOTE, "other", "1.x"), "other")
        .with_remote(Remote::chart("oci://example.com/other", "", ""), "other")
        .with_remote(with_login, "other")
    }

    #[test]
    fn each_parameter_reaches_the_chart() {
        let file = ("helm-values-files", "one.yaml");
        let cases: &[(&[(&str, &str)], &str)] = &[
            (&[], "crd shop/default/0 test"),
            (&[("helm-release-name", "web"), ("namespace", "prod")], "web/prod/0"),
            (&[file], "default/2"),
            (&[file, ("helm-version", "3")], "default/1"),
            (&[("helm-values", "a: 3"), file], "default/3"),
            (&[("helm-set", "a=4"), ("helm-values", "a: 3")], "default/4"),
            (&[("helm-set-string", "a=4")], r#"default/"4""#),
            (&[("helm-set-json", "a=[5]")], "default/[5]"),
            (&[("helm-set-literal", "a={x,y}")], r#"default/"{x,y}""#),
            (&[("helm-set-file", "a=values.yaml")], r#"default/"a: 0""#),
            (&[("helm-parameters", r"a=$ARGOCD_APP_NAME,x\,y")], r#"default/"shop,x,y""#),
            (&[("helm-parameters", "a={1,2}")], "default/[1,2]"),
            (&[("helm-string-parameters", "a=6")], r#"default/"6""#),
            (&[("helm-set", "a=null")], "do not meet the schema"),
            (&[("helm-set", "a=null"), ("helm-skip-schema-validation", "true")], "default/null"),
            (&[("helm-chart", "../other"), file], "other-2"),
            (&[("helm-chart", "oci://example.com/other"), file], "other-2"),
            (
                &[
                    ("helm-chart", "other"),
                    ("helm-repository", REMOTE),
                    ("helm-chart-version", "1.x"),
                    file,
                ],
                "other-2",
            ),
            (
                &[
                    ("helm-chart", "private"),
                    ("helm-repository", REMOTE),
                    ("helm-pass-credentials", "true"),
                    file,
                ],
                "other-2",
            ),
            (&[("helm-repository", REMOTE)], "helm-repository needs helm-chart"),
            (&[("helm-chart-version", "1.x")], "helm-chart-version needs a remote chart"),
        ];
        for (parameters, expected) in cases {
            let found = outcome(&host(), request(parameters));
            assert!(found.contains(expected), "{parameters:?}: {found}");
        }
        let skipping = request(&[("helm-skip-crds", "true"), ("helm-skip-tests", "true")]);
        assert_eq!(outcome(&host(), skipping), "shop/default/0");
    }
}
