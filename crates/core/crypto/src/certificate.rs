//! X.509 certificates, with the extensions that Sprig's have.

use std::net::IpAddr;

use hydrant_diag::{Result, bail, error};
use hydrant_gostd::time::Time;
use ring::digest::{SHA256, digest};
use yasna::Tag;
use yasna::tags::{TAG_GENERALIZEDTIME, TAG_PRINTABLESTRING, TAG_UTCTIME, TAG_UTF8STRING};

use crate::der::{self, Der};
use crate::prime::random_bits;
use crate::{PrivateKey, Random};

const COMMON_NAME: &[u64] = &[2, 5, 4, 3];
const SUBJECT_KEY_ID: &[u64] = &[2, 5, 29, 14];
const KEY_USAGE: &[u64] = &[2, 5, 29, 15];
const ALTERNATIVE_NAMES: &[u64] = &[2, 5, 29, 17];
const BASIC_CONSTRAINTS: &[u64] = &[2, 5, 29, 19];
const AUTHORITY_KEY_ID: &[u64] = &[2, 5, 29, 35];
const EXTENDED_KEY_USAGE: &[u64] = &[2, 5, 29, 37];
const SERVER_AUTHENTICATION: &[u64] = &[1, 3, 6, 1, 5, 5, 7, 3, 1];
const CLIENT_AUTHENTICATION: &[u64] = &[1, 3, 6, 1, 5, 5, 7, 3, 2];

/// What a certificate is to say.
pub struct Request {
    pub common_name: String,
    pub addresses: Vec<IpAddr>,
    pub dns_names: Vec<String>,
    pub not_before: Time,
    pub not_after: Time,
    pub is_authority: bool,
}

/// A certificate and its key, which can sign others.
pub struct Authority {
    subject: Der,
    public_key: Der,
    key_id: Option<Vec<u8>>,
    key: PrivateKey,
}

impl Authority {
    pub fn from_pem(certificate: &[u8], key: &[u8]) -> Result<Self> {
        let block =
            pem::parse(certificate).map_err(|_| error!("the certificate is not in PEM form"))?;
        Self::read(block.contents(), PrivateKey::from_pem(key)?)
            .ok_or_else(|| error!("the certificate is malformed"))
    }

    fn read(certificate: &[u8], key: PrivateKey) -> Option<Self> {
        let fields = der::read_sequence(der::read_sequence(certificate)?.first()?)?;
        let has_version = der::read_explicit(0, fields.first()?).is_some();
        let [_, _, _, _, subject, public_key, rest @ ..] = &fields[usize::from(has_version)..]
        else {
            return None;
        };
        let extensions =
            rest.last().and_then(|last| der::read_sequence(&der::read_explicit(3, last)?));
        let key_id = (extensions.iter().flatten())
            .filter_map(|extension| der::read_sequence(extension))
            .find(|parts| parts.first() == Some(&der::identifier(SUBJECT_KEY_ID)))
            .and_then(|parts| der::read_octets(&der::read_octets(parts.last()?)?));
        Some(Self { subject: subject.clone(), public_key: public_key.clone(), key_id, key })
    }
}

impl Request {
    /// The certificate for `key` in PEM form. Without an authority, `key` signs it.
    pub fn issue(
        &self,
        key: &PrivateKey,
        authority: Option<&Authority>,
        random: Random,
    ) -> Result<String> {
        let subject = self.subject();
        let (issuer, signer) =
            authority.map_or((&subject, key), |authority| (&authority.subject, &authority.key));
        if let Some(authority) = authority
            && authority.public_key != signer.public_key()?.to_der()
        {
            bail!("the authority's private key does not belong to its certificate");
        }
        let public_key = key.public_key()?;
        let issuer_key_id = authority
            .and_then(|authority| authority.key_id.as_deref())
            .filter(|_| *issuer != subject);
        let body = der::sequence(&[
            der::explicit(0, &der::integer(2u8)),
            der::integer(random_bits(128, random)?),
            signer.signature_algorithm()?,
            issuer.clone(),
            der::sequence(&[time(&self.not_before), time(&self.not_after)]),
            subject.clone(),
            public_key.to_der(),
            der::explicit(3, &self.extensions(&public_key.bytes, issuer_key_id)?),
        ]);
        let signature = der::bits(&signer.sign(&body)?);
        Ok(der::to_pem(
            "CERTIFICATE",
            der::sequence(&[body, signer.signature_algorithm()?, signature]),
        ))
    }

    fn subject(&self) -> Der {
        let name = self.common_name.as_bytes();
        if name.is_empty() {
            return der::sequence(&[]);
        }
        let is_printable =
            name.iter().all(|byte| byte.is_ascii_alphanumeric() || b" '()+,-./:=?".contains(byte));
        let text = der::tagged_bytes(
            if is_printable { TAG_PRINTABLESTRING } else { TAG_UTF8STRING },
            name,
        );
        der::sequence(&[der::set(&der::sequence(&[der::identifier(COMMON_NAME), text]))])
    }

    fn extensions(&self, public_key: &[u8], issuer_key_id: Option<&[u8]>) -> Result<Der> {
        // Signing and enciphering keys, and for an authority also signing certificates.
        let usage = der::leading_bits(&[0b1010_0100], if self.is_authority { 6 } else { 3 });
        let purposes = [SERVER_AUTHENTICATION, CLIENT_AUTHENTICATION].map(der::identifier);
        let mut extensions = vec![
            extension(KEY_USAGE, true, &usage),
            extension(EXTENDED_KEY_USAGE, false, &der::sequence(&purposes)),
            extension(
                BASIC_CONSTRAINTS,
                true,
                &der::sequence(self.is_authority.then(der::truth).as_slice()),
            ),
        ];
        if self.is_authority {
            let key_id = der::octets(&digest(&SHA256, public_key).as_ref()[..20]);
            extensions.push(extension(SUBJECT_KEY_ID, false, &key_id));
        }
        if let Some(key_id) = issuer_key_id {
            let reference = der::sequence(&[der::tagged_bytes(Tag::context(0), key_id)]);
            extensions.push(extension(AUTHORITY_KEY_ID, false, &reference));
        }
        let names = self.alternative_names()?;
        if !names.is_empty() {
            extensions.push(extension(
                ALTERNATIVE_NAMES,
                self.common_name.is_empty(),
                &der::sequence(&names),
            ));
        }
        Ok(der::sequence(&extensions))
    }

    fn alternative_names(&self) -> Result<Vec<Der>> {
        if let Some(name) = self.dns_names.iter().find(|name| !name.is_ascii()) {
            bail!("the DNS name {name:?} is not ASCII");
        }
        let names =
            self.dns_names.iter().map(|name| der::tagged_bytes(Tag::context(2), name.as_bytes()));
        let addresses = self.addresses.iter().map(|address| match address.to_canonical() {
            IpAddr::V4(address) => der::tagged_bytes(Tag::context(7), &address.octets()),
            IpAddr::V6(address) => der::tagged_bytes(Tag::context(7), &address.octets()),
        });
        Ok(names.chain(addresses).collect())
    }
}

fn extension(identifier: &[u64], is_critical: bool, value: &[u8]) -> Der {
    let parts =
        [Some(der::identifier(identifier)), is_critical.then(der::truth), Some(der::octets(value))];
    der::sequence(&parts.into_iter().flatten().collect::<Vec<_>>())
}

fn time(moment: &Time) -> Der {
    let digits = moment.format(b"20060102150405Z");
    match moment.civil().year {
        1950..2050 => der::tagged_bytes(TAG_UTCTIME, &digits[2..]),
        _ => der::tagged_bytes(TAG_GENERALIZEDTIME, &digits),
    }
}
