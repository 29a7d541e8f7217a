//! From a mapping's entries as written to the mapping: keys, duplicates and `<<`.

use foldhash::HashSet;
use hydrant_diag::{Error, Result};

use super::cursor::Place;
use super::{Duplicates, Parser};
use crate::{Dialect, Kind, Mapping, Node, Style};

type Entries = [Option<(Node, Node)>];

fn is_merge_key(key: &Node) -> bool {
    key.text() == Some("<<")
        && key.written_tag().map_or(key.style() == Style::Plain, |tag| tag == "!!merge")
}

/// Whether no key is repeated, and none may be a merge.
fn is_simple(entries: &Entries) -> bool {
    const MOST_COMPARED: usize = 16;
    let mut keys = entries.iter().flatten().map(|(key, _)| key.text().unwrap_or_default());
    if entries.len() > MOST_COMPARED {
        let mut seen = HashSet::with_capacity_and_hasher(entries.len(), Default::default());
        return keys.all(|key| key != "<<" && seen.insert(key));
    }
    let mut seen = [""; MOST_COMPARED];
    keys.enumerate().all(|(index, key)| {
        seen[index] = key;
        key != "<<" && !seen[..index].contains(&key)
    })
}

/// The mappings that `<<` names. An earlier one wins over a later one.
fn merge_sources<'a>(key: &Node, value: &'a Node) -> Result<Vec<&'a Mapping>> {
    // What is inside an alias keeps the place that it has under the anchor.
    let is_earlier = |item: &Node| (item.line(), item.column()) < (key.line(), key.column());
    if value.items().first().is_some_and(is_earlier) {
        return Err(key.error("`<<` cannot take an alias of a list"));
    }
    let sources = value.as_sequence().unwrap_or(std::slice::from_ref(value));
    (sources.iter().map(Node::as_mapping).collect::<Option<_>>())
        .ok_or_else(|| value.error("`<<` takes a mapping or a list of mappings"))
}

impl Parser<'_> {
    /// Makes a mapping of the open entries from `first` on.
    #[inline(never)]
    pub(super) fn close_mapping(&mut self, start: Place, first: usize) -> Result<Node> {
        let mut entries = self.open_entries.split_off(first);
        for (key, _) in entries.iter_mut().flatten() {
            if !key.is_scalar() {
                return Err(self.collection_as_key(key));
            }
            if self.options.dialect == Dialect::V2 {
                key.retype_key(Dialect::V2)?;
            }
        }
        let mapping =
            if is_simple(&entries) { Mapping::from_slots(entries) } else { self.settle(entries)? };
        Ok(start.put(mapping.into()))
    }

    fn settle(&self, entries: Vec<Option<(Node, Node)>>) -> Result<Mapping> {
        let mut mapping = Mapping::with_capacity(entries.len());
        let mut merges = Mapping::new();
        for (key, value) in entries.into_iter().flatten() {
            if !(self.options.merges && is_merge_key(&key)) {
                self.add(&mut mapping, key, value)?;
            } else if self.options.dialect == Dialect::V3 {
                self.add(&mut merges, key, value)?;
            } else {
                // go-yaml v2 merges in place, so `<<` overrides the keys above it.
                for source in merge_sources(&key, &value)?.into_iter().rev() {
                    mapping.extend(source.pairs().map(|(key, value)| (key.clone(), value.clone())));
                }
            }
        }
        for (key, value) in merges.pairs() {
            for (key, value) in merge_sources(key, value)?.into_iter().flat_map(Mapping::pairs) {
                if !mapping.contains_key(key.text().unwrap_or_default()) {
                    mapping.push(key.clone(), value.clone());
                }
            }
        }
        Ok(mapping)
    }

    fn add(&self, mapping: &mut Mapping, key: Node, value: Node) -> Result<()> {
        let name = key.text().unwrap_or_default();
        match (mapping.get_pair(name), self.options.duplicates) {
            (None, _) | (_, Duplicates::Keep) => mapping.push(key, value),
            (_, Duplicates::LastWins) => _ = mapping.insert(key, value),
            (Some((earlier, _)), Duplicates::Refuse) => {
                let line = earlier.line();
                let message = format!("the key {name:?} is already defined at line {line}");
                return Err(self.error_at_node(&key, message));
            }
        }
        Ok(())
    }

    #[cold]
    fn collection_as_key(&self, key: &Node) -> Error {
        match key.kind() {
            Kind::Mapping(_) if key.style() == Style::Flow => self.template_error(key),
            _ => self.error_at_node(key, "a key cannot be a list or a mapping"),
        }
    }
}
