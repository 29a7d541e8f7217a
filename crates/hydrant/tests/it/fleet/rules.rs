use hydrant_host::MemoryHost;
use serde_json::{Value, json};

use super::{HEAD, fleet, host, in_v1, named, on, render, try_render, warnings, wave};

fn wanted<'a>(objects: &'a [Value], name: &str) -> &'a Value {
    &named(objects, name)["spec"]["forProvider"]
}

#[test]
fn a_kubeconfig_gives_only_two_configs_and_skips_eks_addons() {
    let objects = render(&fleet(&["name: cni, eks: {}"]), &[]);
    let edge = on(&objects, "edge");
    let versions: Vec<_> = edge.iter().map(|object| &object["apiVersion"]).collect();
    assert_eq!(versions, ["kubernetes.m.crossplane.io/v1alpha1", "helm.m.crossplane.io/v1beta1"]);
    let secret = json!({"namespace": "crossplane-system", "name": "edge-login", "key": "config"});
    assert!(edge.iter().all(|config| config["spec"]["credentials"]["secretRef"] == secret));
    assert_eq!(on(&objects, "dev").len(), 5);
}

#[test]
fn selectors_choose_clusters() {
    for (selector, expected) in [
        ("null", "dev prod edge"),
        ("''", "dev prod edge"),
        ("name=dev", "dev"),
        ("'env in (prod),!site'", "prod"),
        ("'name notin (dev),site>3'", "edge"),
    ] {
        let objects = render(&fleet(&[&format!("name: a, HELM, clusters: {selector}")]), &[]);
        let releases = objects.iter().filter(|object| object["kind"] == "Release");
        let labels = releases.map(|object| &object["metadata"]["labels"]["hydrant.dev/cluster"]);
        let clusters: Vec<_> = labels.filter_map(Value::as_str).collect();
        assert_eq!(clusters.join(" "), expected, "{selector}");
    }
}

#[test]
fn the_parameter_selects_clusters_and_changes_nothing_else() {
    let host = host(&(fleet(&["name: a, HELM"]) + "  rollout: [env=dev]\n"), &[]);
    let (all, one) =
        (try_render(&host, &[]), try_render(&host, &[("fleet-clusters", "name=prod")]));
    assert_eq!(one.unwrap().iter().collect::<Vec<_>>(), on(&all.unwrap(), "prod"));
    for (selector, expected) in [("name=none", "no cluster matches"), ("nmae=a", "mean name?")] {
        let refusal = try_render(&host, &[("fleet-clusters", selector)]).unwrap_err().to_string();
        assert!(refusal.contains(expected), "{refusal}");
    }
}

#[test]
fn every_matching_override_merges_in_order() {
    let addon = "name: a, HELM, values: {map: {x: 1, z: 1}, list: [1, 2], gone: 1}, overrides: [
        {clusters: env=prod, helm: {version: 1.10}, values: {map: {x: 2}, list: [3], gone: null}},
        {clusters: site, namespace: far, values: {map: {x: 3}}},
        {values: {all: yes}}]";
    let objects = render(&fleet(&[addon]), &[]);
    let (dev, edge) = (wanted(&objects, "f.dev.default.a"), wanted(&objects, "f.edge.far.a"));
    assert_eq!(
        dev["values"],
        json!({"map": {"x": 1, "z": 1}, "list": [1, 2], "gone": 1, "all": true})
    );
    assert_eq!(
        edge["values"],
        json!({"map": {"x": 3, "z": 1}, "list": [3], "gone": null, "all": true})
    );
    assert_eq!(dev["chart"]["version"], "1.0.0");
    let chart = json!({"repository": "https://charts.example.com", "name": "c", "version": "1.10"});
    assert_eq!(edge["chart"], chart);
}

#[test]
fn an_override_can_swap_the_source() {
    let objects =
        render(&fleet(&["name: a, eks: {}, overrides: [{clusters: site, eks: null, HELM}]"]), &[]);
    assert_eq!(named(&objects, "f.dev.a")["kind"], "Addon");
    assert_eq!(named(&objects, "f.edge.default.a")["kind"], "Release");
}

#[test]
fn only_the_clusters_name_and_labels_are_substituted_and_they_stay_text() {
    let addon = "name: a, HELM, clusters: site, namespace: 'in-${cluster.name}', values: {
        site: '${cluster.labels.site}', '${cluster.name}': ['${cluster.name}/${cluster.labels.env}'],
        others: '${HOME} $USER $${cluster.name} {{ .Values.a }}'}";
    let text = fleet(&[addon]).replace("env: prod, site", r#"env: "a\nb: ${cluster.name}", site"#);
    let expected = json!({
        "site": "7",
        "edge": ["edge/a\nb: ${cluster.name}"],
        "others": "${HOME} $USER ${cluster.name} {{ .Values.a }}",
    });
    assert_eq!(wanted(&render(&text, &[]), "f.edge.in-edge.a")["values"], expected);
}

#[test]
fn an_eks_addon_gets_its_version_and_its_values_as_json() {
    let addon = "name: cost, eks: {name: acme_cost, version: v1.2.0-eksbuild.1}, keep: true,
        values: {tag: '${cluster.name}', count: 2}";
    let objects = render(&in_v1(&fleet(&[addon])), &[]);
    let expected = json!({
        "providerConfigRef": {"name": "f.dev"},
        "forProvider": {
            "region": "r",
            "clusterName": "d",
            "addonName": "acme_cost",
            "addonVersion": "v1.2.0-eksbuild.1",
            "configurationValues": r#"{"count":2,"tag":"dev"}"#,
        },
        "deletionPolicy": "Orphan",
    });
    assert_eq!(named(&objects, "f.dev.acme-cost")["spec"], expected);
}

#[test]
fn references_have_a_namespace_only_in_v1() {
    let text = fleet(&["name: a, helm: {repo: 'oci://example.com', chart: c, version: '1', release: b,
        pullSecret: login, valuesFrom: [{secretKeyRef: {name: 's-${cluster.name}', optional: true}}]}"]);
    let (older, newer) = (render(&in_v1(&text), &[]), render(&text, &[]));
    let (older, newer) = (wanted(&older, "f.dev.default.b"), wanted(&newer, "f.dev.default.b"));
    assert_eq!(newer["valuesFrom"], json!([{"secretKeyRef": {"name": "s-dev", "optional": true}}]));
    assert_eq!(newer["chart"]["pullSecretRef"], json!({"name": "login"}));
    assert_eq!(older["valuesFrom"][0]["secretKeyRef"]["namespace"], "crossplane-system");
    assert_eq!(older["chart"]["pullSecretRef"]["namespace"], "crossplane-system");
}

#[test]
fn waves_follow_the_stage_and_the_longest_chain() {
    let text = fleet(&[
        "name: top, HELM, dependsOn: [low, middle], overrides: [{clusters: site, dependsOn: []}]",
        "name: middle, HELM, dependsOn: [low]",
        "name: low, HELM",
    ]);
    let objects = render(&(text + "  rollout: [site, env=prod]\n"), &[]);
    let waves = |cluster| on(&objects, cluster).into_iter().map(wave).collect::<Vec<_>>().join(" ");
    assert_eq!(waves("edge"), "2 2 10 20 10");
    assert_eq!(waves("prod"), "1000 1001 1002 1002 1030 1020 1010");
    assert_eq!(waves("dev"), "2000 2001 2002 2002 2030 2020 2010");
}

#[test]
fn pod_identity_is_a_setting() {
    let objects = render(&(fleet(&[]) + "  settings: {awsCredentials: PodIdentity}\n"), &[]);
    assert_eq!(objects[0]["spec"]["credentials"], json!({"source": "PodIdentity"}));
}

#[test]
fn the_namespace_is_the_files_and_else_the_apps() {
    let own = fleet(&[]).replace("{name: f}", "{name: f, namespace: own}");
    for (text, expected) in [(fleet(&[]), "app"), (own, "own")] {
        let objects = try_render(&host(&text, &[]), &[("namespace", "app")]).unwrap();
        assert!(objects.iter().all(|object| object["metadata"]["namespace"] == expected));
    }
}

#[test]
fn the_file_may_end_in_yml_and_have_empty_documents() {
    let text = format!("---\n# a licence\n---\n{}---\n", fleet(&[]));
    let alone = MemoryHost::new().with_file("fleet.yml", &text);
    let beside_ranchers = host("defaultNamespace: shop\n", &[("fleet.yml", &text)]);
    for host in [alone, beside_ranchers] {
        assert_eq!(try_render(&host, &[]).unwrap().len(), 10);
    }
}

#[test]
fn another_projects_fleet_is_a_plain_manifest() {
    let objects = render(&HEAD.replace("hydrant.dev", "agones.dev"), &[]);
    assert_eq!(objects[0]["kind"], "Fleet");
}

#[test]
fn what_has_no_effect_is_a_warning() {
    let text = fleet(&["name: a, HELM, clusters: env=none", "name: b, eks: {}, namespace: here"]);
    let expected = [
        "fleet.yaml:7: clusters dev and prod are the same cluster",
        "fleet.yaml:11: add-on b: EKS chooses the namespace itself",
        "fleet.yaml:10: add-on a is on no cluster",
    ];
    let mut found = warnings(&host(&text.replace("name: p,", "name: d,"), &[]));
    found.dedup();
    assert_eq!(found, expected);
}

#[test]
fn a_stage_or_an_override_for_no_cluster_is_a_warning() {
    let text = fleet(&["name: a, HELM, overrides: [{clusters: env=prdo}, {keep: true}]"]);
    let expected = [
        "fleet.yaml:11: this stage of the rollout matches no cluster",
        "fleet.yaml:10: this override matches no cluster",
    ];
    assert_eq!(warnings(&host(&(text + "  rollout: [env=dve, env=prod]\n"), &[])), expected);
}
