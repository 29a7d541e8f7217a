//! Decrypts a tree in place, and checks its MAC.

use hydrant_diag::{Error, Result, error};
use sha2::{Digest, Sha256, Sha512};

use crate::cipher::{Cipher, Plain};
use crate::metadata::Metadata;
use crate::tree::{Item, Leaf, Value};

pub(crate) const MAC_MISMATCH: &str =
    "the MAC does not match, so the file was altered without sops";

/// Gives the values that were encrypted.
pub(crate) fn unseal(
    documents: &mut [Vec<Item>],
    metadata: &Metadata,
    data_key: &[u8],
) -> Result<Vec<String>> {
    let cipher = Cipher::new(data_key).ok_or_else(|| Error::new("its data key is damaged"))?;
    let mut walk =
        Walk { metadata, cipher, mac: Sha512::new(), path: String::new(), secrets: Vec::new() };
    if metadata.mac_only_encrypted {
        // This keeps the MACs of the two modes apart.
        walk.mac.update(Sha256::digest("sops"));
    }
    for document in documents {
        walk.items(document, true, false)?;
    }
    let computed: String = walk.mac.finalize().iter().map(|byte| format!("{byte:02X}")).collect();
    match walk.cipher.open(metadata.mac.as_bytes(), &metadata.last_modified) {
        Some(Plain::Leaf(Leaf::Text(stored))) if stored == computed.as_bytes() => Ok(walk.secrets),
        _ => Err(Error::new(MAC_MISMATCH)),
    }
}

struct Walk<'a> {
    metadata: &'a Metadata,
    cipher: Cipher,
    mac: Sha512,
    /// Each key down to here, followed by `:`. A value is encrypted for its path.
    path: String,
    secrets: Vec<String>,
}

impl Walk<'_> {
    /// `is_matched` says whether a key or comment above matches the file's rule.
    fn items(&mut self, items: &mut [Item], has_keys: bool, is_matched: bool) -> Result<()> {
        let rule = &self.metadata.rule;
        // A comment that matches holds until the next value.
        let mut is_matched_here = is_matched;
        for item in items {
            match item {
                Item::Comment { text, .. } => {
                    let was_matched = is_matched_here;
                    is_matched_here |= rule.matches_comment(text);
                    // A comment that does not decrypt is kept: old versions left them plain.
                    if was_matched == rule.encrypts_matches
                        && let Some(Plain::Comment(plain)) = self.open(text.as_bytes())
                    {
                        *item = Item::comment(plain);
                    }
                }
                Item::Entry { key, value } => {
                    let length = self.path.len();
                    if has_keys {
                        self.path.extend([key, ":"]);
                    }
                    match self.value(value, is_matched_here || has_keys && rule.matches_key(key))? {
                        Some(comment) if !has_keys => *item = Item::comment(comment),
                        Some(_) => return Err(self.altered()),
                        None => is_matched_here = is_matched,
                    }
                    self.path.truncate(length);
                }
            }
        }
        Ok(())
    }

    /// In a list, an encrypted comment is stored as an item. This gives its text.
    fn value(&mut self, value: &mut Value, is_matched: bool) -> Result<Option<String>> {
        match value {
            Value::Null => {}
            Value::List(items) => self.items(items, false, is_matched)?,
            Value::Mapping(items) => self.items(items, true, is_matched)?,
            Value::Leaf(leaf) if is_matched == self.metadata.rule.encrypts_matches => {
                *leaf = match self.open(&leaf.bytes()).ok_or_else(|| self.altered())? {
                    Plain::Leaf(plain) => plain,
                    Plain::Comment(text) => return Ok(Some(text)),
                };
                self.mac.update(leaf.bytes());
                leaf.note_secrets(&mut self.secrets);
            }
            Value::Leaf(_) if self.metadata.mac_only_encrypted => {}
            Value::Leaf(leaf) => self.mac.update(leaf.bytes()),
        }
        Ok(None)
    }

    fn open(&self, sealed: &[u8]) -> Option<Plain> {
        self.cipher.open(sealed, if self.path.is_empty() { ":" } else { &self.path })
    }

    fn altered(&self) -> Error {
        let place = self.path.trim_end_matches(':').replace(':', ".");
        error!("the value of {place:?} was added, moved or altered without sops")
    }
}
