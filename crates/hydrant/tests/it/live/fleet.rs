use super::{Site, map, object};

const FLEET: &str = "apiVersion: hydrant.dev/v1alpha1
kind: Fleet
metadata: {name: f, namespace: fleet}
spec:
  clusters:
  - {name: east, kubeconfig: {secret: east, key: config}}
  - {name: west, kubeconfig: {secret: west, key: config}}
  addons:
  - {name: dns, path: dns}
  - {name: web, path: web, dependsOn: [dns]}
";

/// Stands in for a provider's CRD, and takes any field.
fn crd(provider: &str, kind: &str) -> String {
    let (group, plural) = (format!("{provider}.m.crossplane.io"), kind.to_lowercase() + "s");
    let schema = "{openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}";
    let version = if provider == "helm" { "v1beta1" } else { "v1alpha1" };
    let spec = format!(
        "spec: {{group: {group}, scope: Namespaced, names: {{kind: {kind}, plural: {plural}}}, \
         versions: [{{name: {version}, served: true, storage: true, schema: {schema}}}]}}"
    );
    let kind = "apiextensions.k8s.io/v1 CustomResourceDefinition";
    object(kind, &format!("{plural}.{group}"), "", &spec)
}

#[test]
fn a_fleet_splits_by_add_on_and_by_cluster_and_its_access_goes_last() {
    let files = [
        ("app/fleet.yaml", FLEET),
        ("app/dns/a.yaml", &map("dns")),
        ("app/web/a.yaml", &map("web")),
    ];
    let Some(site) = Site::new("fleet", &files) else { return };
    let kinds =
        [("kubernetes", "Object"), ("kubernetes", "ProviderConfig"), ("helm", "ProviderConfig")];
    site.cluster.apply(&kinds.map(|(provider, kind)| crd(provider, kind)).concat());
    super::eventually(|| site.command("diff").output().unwrap().status.code() == Some(1));

    super::eventually(|| site.command("apply").output().unwrap().status.success());
    site.live("diff", 0);
    site.live("apply --fleet-clusters name=east --yes", 0).says(": 4 unchanged\n");
    let destroyed = site.live("destroy --only web --yes", 0).says(": 2 deleted\n").lines();
    assert!(destroyed.iter().all(|line| line.contains(".configmap-web-")), "{destroyed:?}");

    let destroyed = site.live("destroy --fleet-clusters name=west --yes", 0).lines();
    let [object, configs @ ..] = &destroyed[..] else { panic!("nothing was deleted") };
    assert!(object.contains("f.west.configmap-dns-"), "{destroyed:?}");
    assert!(configs.iter().all(|line| line.contains("ProviderConfig")), "{destroyed:?}");
    site.live("apply", 0).says("5 created, 3 unchanged");
}
