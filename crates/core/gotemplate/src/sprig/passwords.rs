//! Password hashes, derived passwords and AES. Most give a failure's message as their result.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use hydrant_crypto::password;
use hydrant_diag::{Result, error};
use hydrant_host::Budget;

use super::encoding::decode_base64;
use super::random_source::RandomSource;
use crate::{Context, Function, functions};

pub(super) static FUNCTIONS: &[Function] = functions! {
    "bcrypt" => bcrypt,
    "decryptAES" => decrypt,
    "derivePassword" => derive,
    "encryptAES" => encrypt,
    "htpasswd" => htpasswd,
};

fn bcrypt(context: &mut Context, text: &[u8]) -> Result<String> {
    context.spend_on_crypto(60)?;
    let hash = password::bcrypt(text, RandomSource::new(context, &[text])?.bytes()?);
    Ok(hash.unwrap_or_else(|error| {
        format!("failed to encrypt string with bcrypt: {}", error.message())
    }))
}

fn htpasswd(context: &mut Context, user: &[u8], text: &[u8]) -> Result<Vec<u8>> {
    if user.contains(&b':') {
        return Ok([b"invalid username: ", user].concat());
    }
    Ok([user, b":", bcrypt(context, text)?.as_bytes()].concat())
}

fn derive(
    context: &mut Context,
    counter: u32,
    kind: &[u8],
    master: &[u8],
    user: &[u8],
    site: &[u8],
) -> Result<Vec<u8>> {
    // Each context pays for a key, so the limit does not depend on which thread was first.
    let id = Budget::key_id([master, user]);
    if context.paid_keys.insert(id) {
        context.spend_on_crypto(120)?;
    }
    let key = context.host().budget().derived_key(id, || password::master_key(master, user));
    let derived = key.and_then(|key| password::derive(&key, counter, kind, site));
    Ok(derived.unwrap_or_else(|| [b"cannot find password template ", kind].concat()))
}

fn encrypt(context: &mut Context, key: &[u8], text: &[u8]) -> Result<String> {
    if text.is_empty() {
        return Ok(String::new());
    }
    context.check_size(text.len())?;
    let vector = RandomSource::new(context, &[key, text])?.bytes()?;
    Ok(STANDARD.encode(password::encrypt(key, text, vector)))
}

fn decrypt(key: &[u8], encoded: &[u8]) -> Result<Vec<u8>> {
    if encoded.is_empty() {
        return Ok(Vec::new());
    }
    password::decrypt(key, &decode_base64(encoded)?)
        .ok_or_else(|| error!("the password is wrong or the text is damaged"))
}
