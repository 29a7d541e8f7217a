//! The `sops` section of a format without nesting, in keys such as `age__list_0__map_enc`.

use hydrant_yaml::Node;

/// Deeper than any key that SOPS writes.
const MOST_STEPS: usize = 8;

/// Puts `value` where `key` leads.
pub(super) fn insert(section: &mut Node, key: &str, value: &str) {
    let mut node = &mut *section;
    for step in key.splitn(MOST_STEPS, "__") {
        // A list is a mapping by index at first, as its items come in the order of their text.
        let step = step.strip_prefix("map_").unwrap_or(step);
        let Some(mapping) = node.ensure_mapping(&[]) else { return };
        node = mapping.get_or_insert_with(step, Node::null);
    }
    *node = Node::string(value.replace("\\n", "\n"));
}

/// Makes lists of the mappings by index. Their order does not matter to any list in the section.
pub(super) fn finish(node: &mut Node) {
    node.entries_mut().for_each(|(_, child)| finish(child));
    if node.entries().any(|(key, _)| key.starts_with("list_")) {
        *node = Node::sequence(node.entries().map(|(_, item)| item.clone()));
    }
}
