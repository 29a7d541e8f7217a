//! `kustomize edit`: the text of a kustomization with [`Overrides`] written into it.
//!
//! Kustomize writes each field anew from its typed form, and keeps only their order and the
//! comments that have a line of their own.

use std::collections::BTreeMap;

use hydrant_diag::{Error, Result};
use hydrant_host::{Host, Path};
use hydrant_krm::transform::Image;
use hydrant_yaml::{Dialect, Layout, Node};

use crate::Options;
use crate::folder::Folder;
use crate::kustomization::{Entries, Kustomization};
use crate::layer::Layer;

/// A field that the file does not have yet is added in this order.
const FIELDS: &str = "apiVersion kind metadata sortOptions resources bases namePrefix nameSuffix \
    namespace crds commonLabels labels commonAnnotations patchesStrategicMerge patchesJson6902 \
    patches configMapGenerator secretGenerator helmCharts helmGlobals generatorOptions vars images \
    replacements replicas configurations generators transformers validators components openapi \
    buildMetadata";

/// The keys of these maps are the user's, so an empty value in them stays.
const FREE_MAPS: [&str; 7] = [
    "commonLabels",
    "commonAnnotations",
    "labels",
    "annotations",
    "pairs",
    "openapi",
    "valuesInline",
];

/// Kustomize writes these even where they are empty.
const KEPT_EMPTY: [&str; 4] =
    ["includeVolumeClaimTemplates", "orderFirst", "orderLast", "sourceValue"];

/// The kustomization file in `folder`, and its text after the overrides of `options`.
pub fn edit(host: &dyn Host, folder: &Path, options: &Options) -> Result<(Path, String)> {
    let Layer { folder, file, mut fields, source, .. } =
        Layer::load(Folder::top(host, folder, options)?)?;
    let mut written = BTreeMap::new();
    for (key, value) in source.entries() {
        let outdated = || Error::unsupported(format!("{key} cannot be edited")).in_file(&file);
        // Kustomize respells the fields of `vars`, and adds some.
        let field = field_named(key).filter(|field| *field != "vars");
        written.insert(field.ok_or_else(outdated)?, value.clone());
    }
    let overrides = &options.overrides;
    overrides.apply(&mut fields, &folder)?;
    if !overrides.replicas.is_empty() {
        fields.replicas.sort_by(|left, right| left.name.cmp(&right.name));
        fields.replicas.dedup_by(|later, earlier| later.name == earlier.name);
    }
    update(&mut written, &fields);

    let (original, mut text) = (host.read(&file)?, String::new());
    for (field, comments) in outline(&hydrant_yaml::decode_text(&original)?) {
        // Kustomize ends a comment only at `\n`, so it would copy what follows another break as YAML.
        if comments.replace("\r\n", "\n").contains(['\r', '\u{85}', '\u{2028}', '\u{2029}']) {
            let error = Error::unsupported("a comment has a line break other than LF or CRLF");
            return Err(error.in_file(&file).with_hint("end each line with LF"));
        }
        text.push_str(&comments);
        let Some(mut value) = written.remove(field) else { continue };
        if !omit_empty(field, &mut value) {
            let entry = Node::mapping([(field, value)]);
            text.push_str(&hydrant_yaml::marshal(&entry, Dialect::V2, Layout::Sigs)?);
        }
    }
    Ok((file, text))
}

fn field_named(key: &str) -> Option<&'static str> {
    FIELDS.split(' ').find(|field| field.eq_ignore_ascii_case(key))
}

/// Writes the fields that an override or the newer format may change.
fn update(written: &mut BTreeMap<&str, Node>, fields: &Kustomization) {
    let texts = |texts: &[String]| Node::sequence(texts.iter().map(Node::string));
    let (kind, version) = if fields.is_component() {
        ("Component", "v1alpha1")
    } else {
        ("Kustomization", "v1beta1")
    };
    let replicas = fields.replicas.iter().map(|entry| {
        Node::mapping([("name", Node::string(&entry.name)), ("count", Node::int(entry.count))])
    });
    let mut labels = written.get("labels").map_or(&[][..], Node::items).to_vec();
    labels.resize(fields.labels.len(), Node::empty_mapping());
    for (entry, typed) in labels.iter_mut().zip(&fields.labels) {
        entry.insert("pairs", mapping(&typed.pairs));
        entry.insert("includeTemplates", Node::bool(typed.include_templates));
    }
    written.remove("bases");
    written.extend([
        ("apiVersion", Node::string(format!("kustomize.config.k8s.io/{version}"))),
        ("kind", Node::string(kind)),
        ("resources", texts(&[&fields.resources[..], &fields.bases].concat())),
        ("components", texts(&fields.components)),
        ("namePrefix", Node::string(&fields.name_prefix)),
        ("nameSuffix", Node::string(&fields.name_suffix)),
        ("namespace", Node::string(&fields.namespace)),
        ("commonLabels", mapping(&fields.common_labels)),
        ("commonAnnotations", mapping(&fields.common_annotations)),
        ("labels", Node::sequence(labels)),
        ("images", Node::sequence(fields.images.iter().map(image))),
        ("replicas", Node::sequence(replicas)),
    ]);
    for (field, generators) in [
        ("configMapGenerator", &fields.config_map_generator),
        ("secretGenerator", &fields.secret_generator),
    ] {
        let entries = written.get_mut(field).map_or(&mut [][..], Node::items_mut);
        for (entry, typed) in entries.iter_mut().zip(generators) {
            if entry.remove("env").is_some() {
                entry.insert("envs", texts(&typed.envs));
            }
        }
    }
}

fn mapping(entries: &Entries) -> Node {
    Node::mapping(entries.iter().map(|(key, value)| (key, Node::string(value))))
}

fn image(Image { name, new_name, new_tag, tag_suffix, digest }: &Image) -> Node {
    let fields = [
        ("name", name),
        ("newName", new_name),
        ("newTag", new_tag),
        ("tagSuffix", tag_suffix),
        ("digest", digest),
    ];
    Node::mapping(fields.map(|(key, value)| (key, Node::string(value))))
}

/// Removes the fields below `value` that Go leaves out, and tells whether it leaves `value` out.
fn omit_empty(key: &str, value: &mut Node) -> bool {
    if value.is_mapping() && FREE_MAPS.contains(&key) {
        return !value.has_entries();
    }
    let entries = value.entries_mut();
    let empty: Vec<_> =
        entries.filter_map(|(key, inner)| omit_empty(key, inner).then(|| key.to_owned())).collect();
    empty.iter().for_each(|key| drop(value.remove(key)));
    for item in value.items_mut() {
        omit_empty("", item);
    }
    let is_empty = value.text() == Some("")
        || value.as_bool(Dialect::V2) == Some(false)
        || key == "index" && value.text() == Some("0")
        || value.as_sequence().is_some_and(<[_]>::is_empty);
    value.is_null() || is_empty && !KEPT_EMPTY.contains(&key)
}

/// Every field in the order to write, with the comments above it. A comment inside a field moves
/// above that field, and those at the end are lost.
fn outline(text: &str) -> Vec<(&'static str, String)> {
    let (mut fields, mut comments) = (Vec::<(_, String)>::new(), String::new());
    for line in text.split_inclusive('\n').filter(|line| line.ends_with('\n')) {
        if line.trim_start_matches(' ').starts_with(['#', '\n']) {
            comments.push_str(line);
        } else if let Some(field) = line.split_once(':').and_then(|(key, _)| field_named(key)) {
            fields.push((field, std::mem::take(&mut comments)));
        } else if let Some((_, above)) = fields.last_mut() {
            above.push_str(&std::mem::take(&mut comments));
        }
    }
    fields.extend(FIELDS.split(' ').map(|field| (field, String::new())));
    fields
}
