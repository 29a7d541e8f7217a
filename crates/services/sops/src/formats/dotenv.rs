//! `KEY=value` lines. SOPS knows no quotes here, and one escape: `\n`.

use hydrant_diag::{Error, Result};
use hydrant_yaml::Node;

use super::{Parts, flat};
use crate::tree::{Item, Value};

pub(super) fn read(text: &str) -> Result<Parts> {
    let (mut items, mut metadata) = (Vec::new(), Node::null());
    for (line, number) in text.split('\n').zip(1..).filter(|(line, _)| !line.is_empty()) {
        if let Some(comment) = line.strip_prefix('#') {
            items.push(Item::comment(comment));
            continue;
        }
        let (key, value) =
            line.split_once('=').ok_or_else(|| Error::new("expected KEY=value").at_line(number))?;
        match key.strip_prefix("sops_") {
            Some(key) => flat::insert(&mut metadata, key, value),
            None => items.push(Item::text(key, &value.replace("\\n", "\n"))),
        }
    }
    flat::finish(&mut metadata);
    Ok((vec![items], metadata))
}

pub(super) fn write(items: &[Item]) -> Vec<u8> {
    let mut text = Vec::new();
    for item in items {
        match item {
            Item::Comment { text: comment, .. } => text.extend(format!("#{comment}").bytes()),
            Item::Entry { key, value } => {
                text.extend(key.bytes().chain(*b"="));
                if let Value::Leaf(leaf) = value {
                    let value = leaf.bytes();
                    text.extend(
                        Vec::from_iter(value.split(|&byte| byte == b'\n')).join(&br"\n"[..]),
                    );
                }
            }
        }
        text.push(b'\n');
    }
    text
}
