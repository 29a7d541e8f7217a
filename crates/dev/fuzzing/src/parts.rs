//! The small languages inside an app. The rest of the app is fixed, so every input reaches them.

use hydrant_argocd::{Identity, Settings};
use hydrant_diag::Result;
use hydrant_gostd::utf8;
use hydrant_host::{MemoryHost, Path};
use hydrant_krm::{KYAML, Resource};
use hydrant_render::{Options, Request};
use hydrant_yaml::ARGO_CD;
use serde_json::{Value, json};

use crate::apps::object;
use crate::{host, limits, lines};

fn render(files: &[(&str, &[u8])]) -> Result<Vec<Resource>> {
    render_on(host(), files)
}

/// Each file decrypts to itself.
fn render_on(host: MemoryHost, files: &[(&str, &[u8])]) -> Result<Vec<Resource>> {
    let host = files.iter().fold(host.with_variable("A", "a: b"), |host, (path, content)| {
        host.with_file(path, content).with_plain_text(path, content)
    });
    let request = Request::on(&host, Path::root(), Options::default());
    hydrant_render::render(&host, &request).map(|rendered| rendered.resources)
}

/// A `.hydrant.yaml`. What it ignores never changes which object is which.
pub fn config(input: &[u8]) {
    let host = host().with_file(".hydrant.yaml", input).with_file("a", "[{name: a, server: s}]");
    let Ok(settings) = Settings::default().configured(&host) else { return };
    let mut objects = [object()];
    objects[0].set_namespace("a");
    let before = objects[0].clone();
    let app = Identity { name: "web".into(), ..Identity::default() };
    settings.ignored.remove_fields(&app, &mut objects);
    assert_eq!(objects[0].id(), before.id());
}

/// The format of a Fleet's `clustersFrom`, and its file.
pub fn clusters(input: &[u8]) {
    let [format, file] = lines(input);
    let defaults = json!({"kubeconfig": {"secret": "${cluster.name}"}});
    let fleet = json!({
        "apiVersion": "hydrant.dev/v1alpha1", "kind": "Fleet",
        "metadata": {"name": "a", "namespace": "a"},
        "spec": {
            "clustersFrom": [{"file": "a", "format": utf8::lossy(format), "defaults": defaults}],
            "addons": [{"name": "a", "helm": {"repo": "oci://a", "chart": "a", "version": "1.0.0"}}],
        },
    });
    if let Ok(objects) = render(&[("fleet.yaml", fleet.to_string().as_bytes()), ("a", file)]) {
        assert!(!objects.is_empty(), "Argo CD would prune every cluster");
    }
}

/// An env file of KSOPS. Any text without a single quote stays as it is between two of them.
pub fn dotenv(input: &[u8]) {
    const GENERATOR: &[u8] = b"{apiVersion: viaduct.ai/v1, kind: ksops, metadata: {name: a},
        secretFrom: [{metadata: {name: a}, envs: [a.env]}]}";
    let secret = |file| {
        render(&[("kustomization.yaml", b"generators: [a]"), ("a", GENERATOR), ("a.env", file)])
    };
    _ = secret(input);
    let text = utf8::lossy(input).replace(['\'', '\r'], "") + ".";
    let file = format!("A='{text}'");
    let objects = secret(file.as_bytes()).unwrap();
    assert_eq!(objects[0].node.lookup_str(&["stringData", "A"]), Some(&*text));
}

/// An image, and a kustomization. What `kustomize edit` writes, it can edit again.
pub fn edit(input: &[u8]) {
    let [image, file] = lines(input);
    let mut options = hydrant_kustomize::Options::default();
    options.overrides.images.push(utf8::lossy(image).into());
    options.overrides.labels.insert("a".into(), "b".into());
    options.overrides.force_labels = true;
    let edit = |file| {
        hydrant_kustomize::edit(&host().with_file("Kustomization", file), &Path::root(), &options)
    };
    if let Ok((_, edited)) = edit(file) {
        edit(edited.as_bytes()).expect(&edited);
    }
}

/// What a person types for `explain`, and an object. Each path that it prints finds its field.
pub fn explain(input: &[u8]) {
    let [typed, text] = lines(input);
    let Ok(node) = hydrant_yaml::parse_first(text, ARGO_CD, &limits()) else { return };
    for path in hydrant_explain::leaves(&node, true).into_iter().take(20) {
        assert_eq!(hydrant_explain::find_field(&node, &path.to_string()), Ok(path));
    }
    let typed = utf8::lossy(typed);
    _ = hydrant_explain::find_field(&node, &typed).map(|path| path.find(&node).unwrap());
    _ = hydrant_explain::find_object(&[object(), Resource::new(node, Path::root())], &typed);
}

/// A helmfile's state values in HCL.
pub fn hcl(input: &[u8]) {
    _ = render(&[("helmfile.yaml", b"values: [a.hcl]"), ("a.hcl", input)]);
}

/// A helmfile's value with `ref+` in it, which is also tried as helm-secrets' URL. The rest is both
/// the file `a` and the secret that Vault or AWS gives.
pub fn references(input: &[u8]) {
    let [text, file] = lines(input);
    let text = utf8::lossy(text);
    if let Ok(Some(url)) = hydrant_helm::SecretsUrl::parse(&text) {
        assert!(text.ends_with(url.file));
    }
    let values = json!({"a": text}).to_string();
    let files: [(_, &[u8]); _] = [
        ("helmfile.yaml", b"releases: [{name: a, chart: ./c, values: [v.yaml]}]"),
        ("c/Chart.yaml", b"{apiVersion: v2, name: c, version: 1.0.0}"),
        ("v.yaml", values.as_bytes()),
        ("a", file),
    ];
    _ = render_on(host().with_secret(file), &files);
}

/// A chart's values, and its schema in YAML. The fast path accepts only what the validator does.
pub fn values_schema(input: &[u8]) {
    let [values, schema] = lines(input);
    let schema = hydrant_yaml::parse_first(schema, KYAML, &limits())
        .and_then(|schema| hydrant_yaml::from_node::<Value>(&schema, KYAML));
    let Ok(mut schema @ Value::Object(_)) = schema else { return };
    let validate = |schema: &Value| {
        render(&[
            ("Chart.yaml", b"{apiVersion: v2, name: c, version: 1.0.0}"),
            ("values.yaml", values),
            ("values.schema.json", schema.to_string().as_bytes()),
        ])
    };
    if validate(&schema).is_ok() {
        // The validator ignores an unknown keyword, and the fast path gives up at one with a `$`.
        schema["$unknown"] = Value::Null;
        validate(&schema).unwrap();
    }
}

/// The `when` of a function in a Kptfile.
pub fn when(input: &[u8]) {
    let kptfile = json!({
        "apiVersion": "kpt.dev/v1", "kind": "Kptfile", "metadata": {"name": "a"},
        "pipeline": {"mutators": [{"image": "list-setters", "when": utf8::lossy(input)}]},
    });
    _ = render(&[("Kptfile", kptfile.to_string().as_bytes())]);
}
