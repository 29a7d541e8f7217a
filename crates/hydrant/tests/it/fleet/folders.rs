//! Add-ons with a `path`.

use std::cell::RefCell;

use hydrant_diag::Result;
use hydrant_fleet::{Fleet, Folder, Folders};
use hydrant_host::{Host, Path};
use hydrant_krm::Resource;
use serde_json::{Value, json};

use super::{
    assert_refused, fleet, host, manifests, named, render, try_render, warnings, wave, wrappers,
};
use crate::support::{Repo, config_map, objects_of};

const CHART: (&str, &str) = ("a/Chart.yaml", "{apiVersion: v2, name: a, version: 1.0.0}");
const KPTFILE: (&str, &str) = (
    "a/Kptfile",
    "{apiVersion: kpt.dev/v1, kind: Kptfile, metadata: {name: a}, pipeline: {mutators: [
      {image: 'apply-setters:v0.2', configMap: {who: nobody, kept: own, list: '[]'}}]}}",
);

fn object(api_version: &str, kind: &str, metadata: &str) -> String {
    format!("--- {{apiVersion: {api_version}, kind: {kind}, metadata: {{{metadata}}}}}\n")
}

fn data(objects: &[Value], cluster: &str) -> Value {
    manifests(objects, cluster)[0]["data"].clone()
}

#[test]
fn manifests_get_their_namespace_and_crds_go_first() {
    let text = [
        object("v1", "ConfigMap", "name: a"),
        object("v1", "ConfigMap", "name: a, namespace: own"),
        object("v1", "Namespace", "name: a"),
        object("rbac.authorization.k8s.io/v1", "ClusterRole", "name: a, namespace: stray"),
        object("admissionregistration.k8s.io/v1", "ValidatingAdmissionPolicy", "name: a"),
        object("example.com/v1", "Wide", "name: a"),
        object("example.com/v1", "Unknown", "name: a"),
        "--- {apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: w},
          spec: {group: example.com, scope: Cluster, names: {kind: Wide}}}"
            .to_owned(),
    ];
    let addon = "name: a, path: a, overrides: [{clusters: name=dev, namespace: given}]";
    let objects = render(&fleet(&[addon]), &[("a/a.yaml", &text.concat())]);
    let namespaces = |cluster| {
        let of =
            |manifest: &Value| manifest["metadata"]["namespace"].as_str().unwrap_or("-").to_owned();
        manifests(&objects, cluster).into_iter().map(of).collect::<Vec<_>>().join(" ")
    };
    assert_eq!(namespaces("dev"), "given own - - - - given -");
    assert_eq!(namespaces("prod"), "default own - - - - default -");
    let waves: Vec<_> = wrappers(&objects, "dev").into_iter().map(wave).collect();
    assert_eq!(waves.join(" "), "11 11 10 11 11 11 11 10");
    let waits = |object: &&Value| object["spec"]["readiness"]["policy"] == "DeriveFromCelQuery";
    assert_eq!(wrappers(&objects, "dev").into_iter().filter(waits).count(), 1);
}

/// The hashes are from `printf %s group/Kind/namespace/name | sha256sum`.
#[test]
fn a_name_follows_the_identity_and_is_cut_before_its_hash() {
    let long = "n".repeat(200);
    let text = [
        object("apps/v1", "Deployment", "name: web"),
        object("rbac.authorization.k8s.io/v1", "ClusterRole", "name: 'system:Reader.v1.'"),
        object("v1", "ConfigMap", &format!("name: {long}")),
    ];
    for addon in ["name: a, path: a", "name: renamed, path: a"] {
        let objects = render(&fleet(&[addon]), &[("a/a.yaml", &text.concat())]);
        let found: Vec<_> =
            wrappers(&objects, "dev").into_iter().map(|one| &one["metadata"]["name"]).collect();
        let cut = format!("f.dev.configmap-{}-99e98fbe", &long[..83]);
        assert_eq!(cut.len(), 108);
        assert_eq!(
            found,
            ["f.dev.deployment-web-a26e3352", "f.dev.clusterrole-system-reader.v1--9872c637", &cut]
        );
    }
}

#[test]
fn secrets_large_manifests_and_nameless_ones_are_refused() {
    let (text, secret) = (fleet(&["name: a, path: a"]), object("v1", "Secret", "name: s"));
    let sized = |bytes| config_map("a") + "data: {a: " + &"x".repeat(bytes) + "}\n";
    for (manifest, expected) in [
        (
            secret.clone(),
            "a/a.yaml:1: add-on a on cluster dev: Secret default/s: a wrapped Secret is",
        ),
        (sized(700_000), "a wrapped manifest can have at most 700 KB"),
        (object("batch/v1", "Job", "generateName: a-"), "a wrapped manifest needs metadata.name"),
    ] {
        assert_refused(&text, &[("a/a.yaml", &manifest)], expected);
    }
    let allowed = fleet(&["name: a, path: a, allowSecrets: true"]);
    let objects = render(&allowed, &[("a/a.yaml", &(sized(699_000) + &secret))]);
    assert_eq!(manifests(&objects, "dev").len(), 2);
}

#[test]
fn a_folder_is_rendered_once_for_each_distinct_set_of_values() {
    struct Calls(RefCell<Vec<String>>);
    impl Folders for Calls {
        fn render(&self, _: &dyn Host, folder: &Folder<'_>) -> Result<Vec<Resource>> {
            self.0.borrow_mut().push(format!("{} {:?}", folder.addon, folder.values));
            Ok(Vec::new())
        }
    }
    let text =
        fleet(&["name: a, path: a", "name: b, path: b, values: {v: '${cluster.labels.env}'}"]);
    let (host, calls) = (host(&text, &[]), Calls(RefCell::default()));
    Fleet::load(&host, &Path::root(), || None).unwrap().render(&host, None, &calls).unwrap();
    assert_eq!(calls.0.into_inner(), ["a {}", r#"b {"v": "dev"}"#, r#"b {"v": "prod"}"#]);
}

#[test]
fn a_chart_gets_values_and_nothing_of_the_management_cluster() {
    let template = config_map("a")
        + "data: {release: '{{ .Release.Name }}/{{ .Release.Namespace }}', values: {{ toJson .Values }},
           kube: '{{ .Capabilities.KubeVersion.Minor }} {{ .Capabilities.APIVersions.Has \"only.here/v1\" }}'}";
    let addon = "name: web, path: a, values: {who: '${cluster.name}', text: 'no', gone: null},
        overrides: [{clusters: name=prod, namespace: shop, parameters: {kube-version: 1.31.0}}]";
    let files = [CHART, ("a/values.yaml", "gone: 1"), ("a/templates/a.yaml", &template)];
    let host = host(&fleet(&[addon]), &files)
        .with_variable("ARGOCD_APP_NAME", "fleet")
        .with_variable("ARGOCD_APP_NAMESPACE", "management")
        .with_variable("KUBE_VERSION", "1.2.0")
        .with_variable("KUBE_API_VERSIONS", "only.here/v1");
    let objects = try_render(&host, &[]).unwrap();
    let values = json!({"who": "prod", "text": "no"});
    assert_eq!(
        data(&objects, "prod"),
        json!({"release": "web/shop", "values": values, "kube": "31 false"})
    );
    assert_eq!(data(&objects, "dev")["release"], "web/default");
    assert_ne!(data(&objects, "dev")["kube"], "2 false");
    let objects = try_render(&host, &[("kube-version", "1.29.0")]).unwrap();
    assert_eq!(data(&objects, "dev")["kube"], "29 false");
    assert_eq!(data(&objects, "prod")["kube"], "31 false");
}

#[test]
fn hooks_do_not_run_so_only_those_of_an_install_are_wrapped() {
    let hook = |hook: &str| {
        object("v1", "Pod", &format!("name: {hook}, annotations: {{helm.sh/hook: {hook}}}"))
    };
    let template = ["test", "pre-delete", "post-install"].map(hook).concat();
    let host = host(&fleet(&["name: a, path: a"]), &[CHART, ("a/templates/a.yaml", &template)]);
    let found = warnings(&host).join("\n");
    assert!(
        found.contains("this pre-delete hook is left out") && !found.contains("test"),
        "{found}"
    );
    assert!(found.contains("this post-install hook is wrapped as an ordinary object"), "{found}");
    let objects = try_render(&host, &[]).unwrap();
    let names: Vec<_> =
        manifests(&objects, "dev").iter().map(|one| &one["metadata"]["name"]).collect();
    assert_eq!(names, ["post-install"]);
}

#[test]
fn a_helmfile_gets_state_values() {
    let helmfile = "releases: [{name: r, chart: ../a, values: [{{ toJson .Values }}]}]";
    let template = config_map("a") + "data: {{ toJson .Values }}";
    let files = [CHART, ("a/templates/a.yaml", &template), ("h/helmfile.yaml.gotmpl", helmfile)];
    let addon = "name: a, path: h, values: {who: '${cluster.name},a=b', deep: {list: [1, 'no']}}";
    let expected = json!({"who": "dev,a=b", "deep": {"list": [1, "no"]}});
    assert_eq!(data(&render(&fleet(&[addon]), &files), "dev"), expected);
}

#[test]
fn a_package_gets_setters_also_over_a_kustomization() {
    let map = config_map("a")
        + "data:\n  who: x # kpt-set: ${who}\n  kept: x # kpt-set: ${kept}\n  list: [] # kpt-set: ${list}\n";
    let files = [KPTFILE, ("a/map.yaml", &map), ("a/kustomization.yaml", "resources: [map.yaml]")];
    let text = fleet(&["name: a, path: a, values: {who: '${cluster.name}', list: [a, b]}"]);
    for files in [&files[..2], &files] {
        let expected = json!({"who": "prod", "kept": "own", "list": ["a", "b"]});
        assert_eq!(data(&render(&text, files), "prod"), expected);
    }
    assert_refused(&text.replace("who:", "woh:"), &files, "\"woh\"\nhint: did you mean who?");
    assert_refused(&text.replace("[a, b]", "{}"), &files, "the setter list cannot be a mapping");
    assert_refused(&text, &files[1..], "a kustomize folder takes no values");
}

#[test]
fn a_kcl_module_gets_options_with_their_types() {
    let Some(engine) = hydrant_testkit::kcl_engine() else { return };
    let code = "apiVersion = 'v1'\nkind = 'ConfigMap'\nmetadata = {name = 'a'}
data = {text = option('text'), list = option('list')}\n";
    let text = fleet(&[
        "name: a, path: a, clusters: site, values: {text: '${cluster.labels.site}', list: [1]}",
    ]);
    let repo = Repo::with(&[("fleet.yaml", &text), ("a/main.k", code)]);
    let objects = objects_of(repo.hydrant(&["render"]).env("HYDRANT_KCL_ENGINE", engine));
    assert_eq!(data(&objects, "edge"), json!({"text": "7", "list": [1]}));
}

#[test]
fn a_folder_takes_its_engines_parameters() {
    let files = [("a/deep/a.yaml", &*config_map("a"))];
    let text = fleet(&["name: a, path: a, parameters: {directory-recurse: true}"]);
    assert_eq!(manifests(&render(&text, &files), "dev").len(), 1);
    assert_refused(&text.replace("recurse", "recurs"), &files, "did you mean directory-recurse?");
    assert_refused(&text.replace("directory-recurse", "helm-skip-crds"), &files, "does not apply");
}

#[test]
fn a_package_that_leads_back_to_the_fleet_is_refused() {
    let kptfile = "{apiVersion: kpt.dev/v1, kind: Kptfile, metadata: {name: a}}";
    let text = fleet(&["name: a, path: .."]);
    let repo = Repo::with(&[("Kptfile", kptfile), ("f/Kptfile", kptfile), ("f/fleet.yaml", &text)]);
    assert!(repo.refusal(&["f"]).contains("f is a Fleet, which cannot be part of an add-on"));
}

#[test]
fn an_addons_folder_is_no_app_of_its_own() {
    let text = fleet(&["name: a, path: 'by/${cluster.labels.env}'"]);
    let repo = Repo::with(&[("fleet.yml", &text)]);
    for folder in ["dev", "prod", "unused"] {
        repo.write(&[(&format!("by/{folder}/Chart.yaml"), CHART.1)]);
    }
    let listing = hydrant_testkit::stdout_of(&mut repo.hydrant(&["apps"]));
    assert!(listing.contains("fleet") && listing.contains("by/unused"), "{listing}");
    assert!(!listing.contains("by/dev") && !listing.contains("by/prod"), "{listing}");
}

#[test]
fn only_keeps_the_wrappers_of_one_folder() {
    let repo = Repo::with(&[
        ("fleet.yaml", &fleet(&["name: a, path: a", "name: b, HELM"])),
        ("a/kustomization.yaml", "resources: [../base]"),
        ("base/kustomization.yaml", "resources: [map.yaml]"),
        ("base/map.yaml", &config_map("x")),
    ]);
    let objects = repo.render(&["--only", "a"]);
    assert_eq!(objects.iter().map(|one| &one["kind"]).collect::<Vec<_>>(), ["Object"; 3]);
}

#[test]
fn a_kind_that_is_declared_cluster_scoped_keeps_its_wrapper_wherever_its_crd_is() {
    let definition = "{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition,
        metadata: {name: d}, spec: {group: x.io, names: {kind: Issuer}, scope: Cluster}}";
    let issuer = ("a/issuer.yaml", "{apiVersion: x.io/v1, kind: Issuer, metadata: {name: le}}");
    let together = render(&fleet(&["name: a, path: a"]), &[issuer, ("a/crd.yaml", definition)]);
    let name = wrappers(&together, "dev")[1]["metadata"]["name"].as_str().unwrap();

    let text = fleet(&["name: a, path: a, namespace: other", "name: b, path: b"]);
    let apart = [issuer, ("b/crd.yaml", definition)];
    assert!(warnings(&host(&text, &apart))[0].contains("is cluster-scoped, but"));
    let declared = text + "  settings: {clusterScopedKinds: [Issuer.x.io]}\n";
    assert_eq!(
        named(&render(&declared, &apart), name)["spec"]["forProvider"]["manifest"]["kind"],
        "Issuer"
    );
    assert_eq!(warnings(&host(&declared, &apart)), [""; 0]);
}

#[test]
fn a_manifest_that_asks_to_stay_needs_keep() {
    for wish in ["helm.sh/resource-policy: keep", "argocd.argoproj.io/sync-options: Prune=false"] {
        let claim = format!(
            "{{apiVersion: v1, kind: Pod, metadata: {{name: a, annotations: {{{wish}}}}}}}"
        );
        let found = |addon| warnings(&host(&fleet(&[addon]), &[("a/a.yaml", &claim)]));
        assert!(found("name: a, path: a")[0].contains("asks not to be deleted"));
        assert_eq!(found("name: a, path: a, keep: true"), [""; 0]);
    }
}
