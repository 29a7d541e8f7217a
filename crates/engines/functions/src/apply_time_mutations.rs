//! annotate-apply-time-mutations: turns ApplyTimeMutation objects and `# apply-time-mutation:`
//! comments into the annotation that `kpt live apply` and Config Sync obey.

use std::fmt::Write;

use foldhash::HashMap;
use hydrant_diag::{Result, error};
use hydrant_gostd::regexp::Regexp;
use hydrant_krm::{Outcome, Resource, scalar};
use hydrant_yaml::{Dialect, Layout, Node};

use crate::Invocation;

const ANNOTATION: &str = "config.kubernetes.io/apply-time-mutation";
const MARK: &str = "# apply-time-mutation: ";
/// `${GROUP[/VERSION]/namespaces/NAMESPACE/KIND/NAME:PATH}`
const REFERENCE: &str = r"\$\{([^/]+)/(?:([^/]+)/)?namespaces/([^/]+)/([^/]+)/([^:]+):([^}]+)\}";

pub(crate) fn run(Invocation { mut items, .. }: Invocation<'_>) -> Result<Outcome> {
    let mut declared = HashMap::default();
    for item in &items {
        if (item.api_version(), item.kind()) == ("fn.kpt.dev/v1alpha1", "ApplyTimeMutation") {
            let part = |key| {
                item.node.lookup_str(&["spec", "targetRef", key]).unwrap_or_default().to_owned()
            };
            let substitutions = item.node.lookup(&["spec", "substitutions"]).cloned();
            declared.insert(
                ["apiVersion", "group", "kind", "namespace", "name"].map(part),
                substitutions,
            );
        }
    }
    for item in &mut items {
        let id = item.id();
        let find = |(version, group)| {
            declared.get(&[version, group, id.kind, id.namespace, id.name].map(str::to_owned))
        };
        let found = [(item.api_version(), ""), ("", id.group)].into_iter().find_map(find);
        if let Some(Some(substitutions)) = found {
            annotate(item, substitutions)?;
        }
        let mut from_comments = Vec::new();
        let scanned = scan(&mut item.node, &mut String::from("$"), &mut from_comments);
        scanned.map_err(|error| error.in_file(&item.origin.file))?;
        if !from_comments.is_empty() {
            annotate(item, &from_comments.into())?;
        }
    }
    Ok(Outcome::passed(items))
}

fn annotate(item: &mut Resource, substitutions: &Node) -> Result<()> {
    item.set_annotation(
        ANNOTATION,
        &hydrant_yaml::marshal(substitutions, Dialect::V2, Layout::Sigs)?,
    );
    Ok(())
}

fn scan(node: &mut Node, path: &mut String, found: &mut Vec<Node>) -> Result<()> {
    let length = path.len();
    for (index, item) in node.items_mut().iter_mut().enumerate() {
        _ = write!(path, "[{index}]");
        scan(item, path, found)?;
        path.truncate(length);
    }
    for (key, value) in node.entries_mut() {
        let is_simple = key.starts_with(|first: char| first.is_ascii_alphabetic())
            && key.chars().all(|letter| letter.is_ascii_alphanumeric() || "-_".contains(letter));
        _ = if is_simple { write!(path, ".{key}") } else { write!(path, "[{key:?}]") };
        scan(value, path, found)?;
        path.truncate(length);
    }
    if let Some(pattern) = node.comments().line.strip_prefix(MARK).filter(|_| node.is_scalar()) {
        let pattern = pattern.trim().to_owned();
        found.push(substitution(node, &pattern, path, found.len())?);
    }
    Ok(())
}

/// Where the pattern has more than the reference, the field gets it with a token in its place.
fn substitution(field: &mut Node, pattern: &str, path: &str, number: usize) -> Result<Node> {
    let regexp = Regexp::new(REFERENCE).map_err(|cause| error!("{cause}"))?;
    let Some(groups) = regexp.captures_all(pattern.as_bytes()).next() else {
        return Err(field.error("an apply-time-mutation comment has no valid reference"));
    };
    let [whole, group, version, namespace, kind, name, source_path] =
        std::array::from_fn(|index| {
            groups
                .get(index)
                .cloned()
                .flatten()
                .and_then(|range| pattern.get(range))
                .unwrap_or_default()
        });
    let api = match version {
        "" => ("group", group.into()),
        _ => ("apiVersion", format!("{group}/{version}").into()),
    };
    let source =
        [api, ("namespace", namespace.into()), ("kind", kind.into()), ("name", name.into())];
    let mut substitution = Node::mapping([
        ("sourceRef", Node::mapping(source)),
        ("sourcePath", source_path.into()),
        ("targetPath", path.into()),
    ]);
    if whole != pattern {
        let token = format!("${{ref{number}}}");
        let text = regexp.replace_all(pattern.as_bytes(), format!("${token}").as_bytes());
        scalar::overwrite_keeping_type(field, String::from_utf8_lossy(&text));
        substitution.insert("token", token);
    }
    Ok(substitution)
}
