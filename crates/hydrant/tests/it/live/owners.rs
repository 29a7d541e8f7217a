use hydrant_testkit::remotes::git;

use super::{PART_OF, Site, annotation, map, object, run};

#[test]
fn another_owners_object_is_compared_and_refused_until_it_is_adopted() {
    let app = ["argo", "helm", "kpt", "labelled", "new"].map(map).concat();
    let Some(site) = Site::new("owners", &[("app/a.yaml", &app)]) else { return };
    let marked = |name, mark: &str| {
        object("ConfigMap", name, &format!("annotations: {{{mark}}}"), "data: {size: small}")
    };
    let theirs = [
        marked("argo", "argocd.argoproj.io/tracking-id: 'shop:/ConfigMap:owners/argo'"),
        marked("helm", "meta.helm.sh/release-name: shop"),
        marked("kpt", "config.k8s.io/owning-inventory: '123'"),
    ];
    site.apply_as("other", &theirs.concat());
    site.apply_as("argocd-controller", &map("labelled"));

    site.live("diff", 1).says(": 1 to create\n").says("the Argo CD app shop owns 1");
    let refusal = site.live("apply", 1).says("--adopt");
    ["the Argo CD app shop", "the Helm release shop", "the kpt inventory 123", "Argo CD"]
        .iter()
        .fold(refusal, |refusal, owner| refusal.says(&format!("it belongs to {owner}")));
    site.live("destroy --yes", 0).says("ConfigMap owners/argo stays");
    assert_eq!(site.config_maps(), "argo helm kpt labelled");
    assert!(site.parent().is_null());

    site.live("apply --adopt", 0).says("1 created, 4 adopted");
    site.live("apply", 0).says("5 unchanged");
    site.apply_as("other", &theirs[0]);
    site.live("destroy --yes", 0).says("owners/argo stays: it belongs to the Argo CD app shop");
    assert_eq!(site.config_maps(), "argo");
}

#[test]
fn two_sets_neither_take_nor_prune_each_others_objects() {
    let Some(site) = Site::new("sets", &[("app/a.yaml", &map("a"))]) else { return };
    site.live("apply --applyset first", 0);
    site.live("apply --applyset second", 1).says("pass --applyset first --namespace sets");
    site.live("apply --applyset second --adopt", 0).says("1 adopted");
    site.live("destroy --applyset first --yes", 0).says("it belongs to the ApplySet applyset-");
    assert_eq!(site.config_maps(), "a");

    site.live("apply --applyset a", 1).says("has the name of the app's ApplySet");
    site.repo.write(&[("app/a.yaml", &map("b"))]);
    site.live("apply --applyset a", 1).says("exists, and is not an ApplySet");
    site.live("apply --applyset Not/valid", 1).says("not a valid name");
}

#[test]
fn the_set_has_the_id_that_kubectl_gives() {
    let Some(site) = Site::new("format", &[("app/a.yaml", &map("a"))]) else { return };
    site.live("apply --applyset shop", 0);
    let Some(mut kubectl) = hydrant_testkit::tool("kubectl") else { return };
    kubectl.env_clear().env("HOME", site.repo.path("../home")).env("KUBECTL_APPLYSET", "true");
    kubectl.env("KUBECONFIG", site.cluster.kubeconfig()).current_dir(site.repo.path(""));
    kubectl.args("apply -n format --prune --applyset=configmaps/shop -f app".split(' '));
    run(&mut kubectl, 1).says("managed by tooling \"hydrant\"");

    // kubectl checks the id once the tooling is its own.
    site.kubectl("annotate configmap/shop --overwrite applyset.kubernetes.io/tooling=kubectl/v1");
    run(kubectl.arg("--dry-run=server"), 0);
    site.live("apply --applyset shop", 1).says("is an ApplySet of kubectl/v1");
}

#[test]
fn the_sets_name_follows_the_origin_and_not_the_clone() {
    let Some(site) = Site::new("clones", &[("app/a.yaml", &map("a"))]) else { return };
    let git = |arguments: &[&str]| git(&site.repo.path(""), arguments);
    git(&["init"]);
    git(&["config", "remote.origin.url", "git@example.com:team/shop.git"]);
    site.live("apply", 0).says("ApplySet clones/hydrant-shop-app-");
    git(&["config", "remote.origin.url", "https://me:pass@example.com/fork/shop/"]);
    site.live("apply", 0).says("1 unchanged");
    git(&["config", "remote.origin.url", "https://example.com/team/blog"]);
    site.repo.write(&[("app/a.yaml", &map("b"))]);
    site.live("apply --yes", 0);
    assert_eq!(site.config_maps(), "a b");
}

#[test]
fn a_copied_label_or_a_protected_object_is_not_deleted() {
    let kept = object("ConfigMap", "kept", "annotations: {helm.sh/resource-policy: keep}", "");
    let Some(site) = Site::new("copies", &[("app/a.yaml", &(map("a") + &kept))]) else { return };
    site.live("apply", 0);
    let original = site.get("configmap/a");
    let (set, source) =
        (&original["metadata"]["labels"][PART_OF], annotation(&original, "hydrant.dev/source"));
    let marks =
        format!("labels: {{{PART_OF}: {set}}}, annotations: {{hydrant.dev/source: {source}}}");
    site.apply_as("controller", &object("ConfigMap", "copy", &marks, ""));
    site.live("diff", 0);
    site.live("destroy --yes", 0).says("kept stays: it has helm.sh/resource-policy: keep");
    assert_eq!(site.config_maps(), "copy kept");
}
