//! What must outlive a run, though a rule alone would delete or overwrite it.

use super::order::crd;
use super::{Site, eventually, in_wave, map, object};

const RELEASE: &str =
    r#"patch configmap/held --type=merge --patch={"metadata":{"finalizers":null}}"#;

/// A ConfigMap whose deletion holds up a run until [`RELEASE`].
fn held() -> String {
    object("ConfigMap", "held", &(in_wave(1) + ", finalizers: [example.com/hold]"), "")
}

impl Site {
    /// Does `meanwhile` while `destroy` waits for [`held`]. Gives what it printed.
    fn destroy_around(&self, meanwhile: impl FnOnce()) -> String {
        let run = self.spawn("destroy --yes");
        eventually(|| self.get("configmap/held")["metadata"]["deletionTimestamp"].is_string());
        meanwhile();
        self.kubectl(RELEASE);
        let output = run.wait_with_output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    }
}

#[test]
fn a_generated_object_stays_while_another_folder_uses_it() {
    let generator = |value| format!("configMapGenerator: [{{name: env, literals: [a={value}]}}]");
    let pod = "template: {spec: {containers: [{name: a, image: a, envFrom: [{configMapRef: {name: env}}]}]}}";
    let files = [
        ("app/kustomization.yaml", "resources: [config, web]"),
        ("app/config/kustomization.yaml", &generator("old")),
        ("app/web/kustomization.yaml", "resources: [a.yaml]"),
        ("app/web/a.yaml", &object("PodTemplate", "web", "", pod)),
    ];
    let Some(site) = Site::new("generated", &files) else { return };
    site.live("diff --only web", 1).says("which another folder has yet to apply");
    site.live("apply", 0);
    let old = site.config_maps();
    site.repo.write(&[("app/config/kustomization.yaml", &generator("new"))]);
    site.live("diff --only config", 1).says(": 1 to create\n");
    site.live("apply --only config --yes", 0).says("generated/web, of another folder, still uses");
    assert!(site.config_maps().contains(&old));
    site.live("apply --only web", 0).says("1 changed");
    site.live("apply --only config --yes", 0).says("1 deleted");
    assert!(!site.config_maps().contains(&old));
}

#[test]
fn a_mark_in_the_render_counts_before_it_is_applied() {
    let app = ["a", "kept", "skipped"].map(map).concat();
    let Some(site) = Site::new("marks", &[("app/a.yaml", &app)]) else { return };
    site.live("apply", 0);
    let marked = |name, mark| object("ConfigMap", name, &format!("annotations: {{{mark}}}"), "");
    let kept = marked("kept", "helm.sh/resource-policy: keep");
    let skipped = marked("skipped", "argocd.argoproj.io/hook: Skip");
    site.repo.write(&[("app/a.yaml", &(map("a") + &kept + &skipped))]);
    site.live("destroy --yes", 0).says("marks/kept stays").says("marks/skipped stays");
    assert_eq!(site.config_maps(), "kept skipped");
}

#[test]
fn a_hook_that_holds_data_is_not_replaced() {
    let claim = |mode: &str| {
        let spec =
            format!("spec: {{accessModes: [{mode}], resources: {{requests: {{storage: 1}}}}}}");
        object("PersistentVolumeClaim", "data", "annotations: {helm.sh/hook: pre-install}", &spec)
    };
    let Some(site) = Site::new("claim", &[("app/a.yaml", &claim("ReadWriteOnce"))]) else { return };
    site.live("apply", 0);
    let before = site.get("pvc/data");
    site.repo.write(&[("app/a.yaml", &claim("ReadWriteMany"))]);
    site.live("apply --timeout 1s", 1).says("immutable");
    assert_eq!(site.get("pvc/data"), before);
}

#[test]
fn what_a_parameter_leaves_out_is_not_pruned() {
    let files = [
        ("app/Chart.yaml", "{apiVersion: v2, name: a, version: 1.0.0}"),
        ("app/crds/a.yaml", &crd("skipped.example.com", "")),
        ("app/templates/a.yaml", &map("a")),
    ];
    let Some(site) = Site::new("omitted", &files) else { return };
    site.live("apply", 0).says("2 created");
    site.live("apply --skip-crds --yes", 0).says(": 1 unchanged\n");
    site.live("destroy --yes", 0).says("2 deleted");

    site.remove("app");
    site.repo.write(&[("app/a.yaml", &map("a")), ("app/b.yaml", &map("b"))]);
    site.live("apply", 0);
    site.live("apply --include a.yaml --yes", 0).says("none is pruned");
    site.live("apply --exclude a.yaml --yes", 0).says("none is pruned");
    assert_eq!(site.config_maps(), "a b");
}

#[test]
fn two_installations_of_a_kustomization_do_not_prune_each_other() {
    let files = [("app/kustomization.yaml", "resources: [a.yaml]"), ("app/a.yaml", &map("a"))];
    let Some(site) = Site::new("twice", &files) else { return };
    site.live("apply --param kustomize-name-prefix=blue-", 0);
    site.live("apply --param kustomize-name-prefix=green- --yes", 0);
    assert_eq!(site.config_maps(), "blue-a green-a");
}

#[test]
fn a_controllers_object_is_refused() {
    let Some(site) = Site::new("controlled", &[("app/a.yaml", &map("a"))]) else { return };
    site.kubectl("create serviceaccount boss");
    let uid = &site.get("serviceaccount/boss")["metadata"]["uid"];
    let owner = format!("apiVersion: v1, kind: ServiceAccount, name: boss, uid: {uid}");
    let metadata = format!("ownerReferences: [{{{owner}, controller: true}}]");
    site.apply_as("controller", &object("ConfigMap", "a", &metadata, ""));
    site.live("apply", 1).says("it belongs to the ServiceAccount boss");
    site.live("apply --adopt", 0).says("1 adopted");
    site.live("apply", 0).says("1 unchanged");
}

#[test]
fn a_namespace_stays_for_another_owners_object_or_set() {
    let space = object("Namespace", "lodgers", "", "");
    let Some(site) = Site::without_namespace("lodgers", &[("app/a.yaml", &space)]) else { return };
    site.live("apply", 0);
    site.repo.write(&[("app/a.yaml", &map("theirs"))]);
    site.live("apply --applyset other", 0);
    site.repo.write(&[("app/a.yaml", &(space.clone() + &map("theirs")))]);
    site.live("destroy --yes", 1).says("would also delete ConfigMap lodgers/theirs");
    site.repo.write(&[("app/a.yaml", &space)]);
    site.live("destroy --yes", 1).says("would also delete ConfigMap lodgers/other");
    assert_eq!(site.config_maps(), "theirs");
}

#[test]
fn a_spared_object_keeps_its_namespace() {
    let app = object("Namespace", "spared", "", "") + &held() + &map("early");
    let Some(site) = Site::without_namespace("spared", &[("app/a.yaml", &app)]) else { return };
    site.live("apply", 0);
    let printed = site.destroy_around(|| {
        site.kubectl("annotate configmap/early helm.sh/resource-policy=keep");
    });
    assert!(printed.contains("spared    Namespace spared\n"), "{printed}");
    assert_eq!(site.config_maps(), "early");
}

#[test]
fn what_another_run_adds_meanwhile_stays_in_the_set() {
    let Some(site) = Site::new("meanwhile", &[("app/a.yaml", &held())]) else { return };
    site.live("apply", 0);
    site.destroy_around(|| {
        site.repo.write(&[("app/a.yaml", &map("new"))]);
        site.live("apply --no-prune", 0);
    });
    assert_eq!(site.live("destroy --yes", 0).lines(), ["deleted ConfigMap meanwhile/new"]);
}
