//! One encrypted value: `ENC[AES256_GCM,data:…,iv:…,tag:…,type:…]`.

use aes_gcm::aead::consts::U32;
use aes_gcm::aead::{Aead, Payload};
use aes_gcm::aes::Aes256;
use aes_gcm::{AesGcm, KeyInit};
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use hydrant_gostd::{strconv, utf8};

use crate::tree::Leaf;

pub(crate) enum Plain {
    Leaf(Leaf),
    Comment(String),
}

/// SOPS uses nonces of 32 bytes.
pub(crate) struct Cipher(AesGcm<Aes256, U32>);

impl Cipher {
    pub(crate) fn new(data_key: &[u8]) -> Option<Self> {
        AesGcm::new_from_slice(data_key).ok().map(Self)
    }

    /// `None` unless `sealed` was encrypted with this key, for the place `context`.
    pub(crate) fn open(&self, sealed: &[u8], context: &str) -> Option<Plain> {
        // SOPS leaves an empty string as it is.
        if sealed.is_empty() {
            return Some(Plain::Leaf(Leaf::Text(Vec::new())));
        }
        let fields = str::from_utf8(sealed).ok()?.strip_prefix("ENC[AES256_GCM,data:")?;
        let (data, fields) = fields.rsplit_once(']')?.0.split_once(",iv:")?;
        let (nonce, fields) = fields.split_once(",tag:")?;
        let (tag, kind) = fields.split_once(",type:")?;
        let nonce: [u8; 32] = STANDARD.decode(nonce).ok()?.try_into().ok()?;
        let mut message = STANDARD.decode(data).ok()?;
        STANDARD.decode_vec(tag, &mut message).ok()?;
        let payload = Payload { msg: &message, aad: context.as_bytes() };
        typed(self.0.decrypt(&nonce.into(), payload).ok()?, kind)
    }
}

fn typed(plain: Vec<u8>, kind: &str) -> Option<Plain> {
    Some(Plain::Leaf(match kind {
        "str" | "bytes" => Leaf::Text(plain),
        "int" => Leaf::Int(strconv::parse_int(&plain, 10).ok()?),
        "float" => Leaf::Float(strconv::parse_float(&plain).ok()?),
        "bool" => Leaf::Bool(utf8::lossy(&plain).to_ascii_lowercase().parse().ok()?),
        "time" => Leaf::Time(hydrant_yaml::rfc3339(&utf8::lossy(&plain))?),
        "comment" => return Some(Plain::Comment(utf8::lossy(&plain).into_owned())),
        _ => return None,
    }))
}
