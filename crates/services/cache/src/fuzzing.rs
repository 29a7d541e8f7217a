//! What must hold for any entry.

use crate::seal::Seal;
use crate::tier::{pack, unpack};
use crate::{Candidate, Key};

/// An entry comes back as it went in, and nothing else passes for one.
pub fn entry(bytes: &[u8]) {
    let seal = Seal::new(&"s".repeat(32)).expect("the secret is long enough");
    let key = Key::of(["app"]);
    assert_eq!(seal.open(key, bytes), None);
    let stored = pack(bytes).and_then(|packed| seal.close(key, &packed));
    let found = stored.and_then(|sealed| unpack(&seal.open(key, &sealed)?));
    assert_eq!(found.as_deref(), Some(bytes));
    _ = postcard::from_bytes::<Vec<Candidate>>(bytes);
}
