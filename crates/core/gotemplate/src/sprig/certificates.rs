//! Private keys and certificates.

use std::rc::Rc;

use hydrant_crypto::{CertificateAuthority, PrivateKey, Random, Request, Seed};
use hydrant_diag::{Result, error};
use hydrant_gostd::time::{Duration, Time};

use super::dates;
use super::encoding::decode_base64;
use super::random_source::RandomSource;
use crate::evaluate::Place;
use crate::{Context, Function, List, Object, Str, Value, functions};

pub(super) static FUNCTIONS: &[Function] = functions! {
    "buildCustomCert" => from_base64,
    "genCA" => |context: &mut Context, name: &str, days: isize| {
        let request = authority_request(context, name, days)?;
        issue(context, &request, None, None)
    },
    "genCAWithKey" => |context: &mut Context, name: &str, days: isize, key: &[u8]| {
        let request = authority_request(context, name, days)?;
        issue(context, &request, None, Some(key))
    },
    "genPrivateKey" => private_key,
    "genSelfSignedCert" => |context: &mut Context, name: &str, addresses: List, hosts: List, days: isize| {
        let request = request(context, name, &addresses, &hosts, days)?;
        issue(context, &request, None, None)
    },
    "genSelfSignedCertWithKey" => self_signed_with_key,
    "genSignedCert" => signed,
    "genSignedCertWithKey" => signed_with_key,
};

/// A certificate and its private key, in PEM form.
struct Certificate {
    certificate: Str,
    key: Str,
}

impl Object for Certificate {
    fn type_name(&self) -> &'static str {
        "sprig.certificate"
    }

    fn fields(&self) -> Vec<(&'static str, Value)> {
        vec![("Cert", Value::from(&self.certificate)), ("Key", Value::from(&self.key))]
    }
}

fn self_signed_with_key(
    context: &mut Context,
    name: &str,
    addresses: List,
    hosts: List,
    days: isize,
    key: &[u8],
) -> Result<Value> {
    let request = request(context, name, &addresses, &hosts, days)?;
    issue(context, &request, None, Some(key))
}

fn signed(
    context: &mut Context,
    name: &str,
    addresses: List,
    hosts: List,
    days: isize,
    signer: &Certificate,
) -> Result<Value> {
    let request = request(context, name, &addresses, &hosts, days)?;
    issue(context, &request, Some(signer), None)
}

fn signed_with_key(
    context: &mut Context,
    name: &str,
    addresses: List,
    hosts: List,
    days: isize,
    signer: &Certificate,
    key: &[u8],
) -> Result<Value> {
    let request = request(context, name, &addresses, &hosts, days)?;
    issue(context, &request, Some(signer), Some(key))
}

fn from_base64(certificate: &[u8], key: &[u8]) -> Result<Value> {
    let certificate =
        decode_base64(certificate).map_err(|_| error!("unable to decode base64 certificate"))?;
    let key = decode_base64(key).map_err(|_| error!("unable to decode base64 private key"))?;
    CertificateAuthority::from_pem(&certificate, &key)?;
    Ok(Value::object(Certificate { certificate: certificate.into(), key: key.into() }))
}

/// Generates a private key. For an unknown kind, the result is an error message.
fn private_key(context: &mut Context, kind: &[u8]) -> Result<Str> {
    let (generate, work): (Generate, _) = match kind {
        b"" | b"rsa" => (PrivateKey::rsa_4096, 600),
        b"dsa" => (PrivateKey::dsa, 600),
        b"ecdsa" => (PrivateKey::ecdsa_p256, 1),
        b"ed25519" => (PrivateKey::ed25519, 1),
        _ => return Ok([b"Unknown type ", kind].concat().into()),
    };
    context.spend_on_crypto(work)?;
    let place = context.place()?;
    Ok(key_at(context, &place, kind, generate)?.to_pem()?.into())
}

type Generate = fn(Random) -> Result<PrivateKey>;

fn key_at(
    context: &mut Context,
    place: &Place,
    kind: &[u8],
    generate: Generate,
) -> Result<Rc<PrivateKey>> {
    let id = (place.clone(), Str::new(kind));
    if let Some(key) = context.private_keys.get(&id) {
        return Ok(key.clone());
    }
    let source = RandomSource::at(context, Some(place), &[b"key", kind]);
    let key = Rc::new(generate(&|buffer| source.fill(buffer))?);
    context.private_keys.insert(id, key.clone());
    Ok(key)
}

/// A stable certificate is renewed when a third of its life has passed.
pub(super) fn start_of_validity(now: Time, release: Option<Seed>, days: isize) -> Time {
    const THIRD_OF_A_DAY: i64 = 8 * 3600;
    /// With longer periods, a certificate could start before 1970.
    const MOST_DAYS: isize = 30 * 365;

    let Some(release) = release else { return now };
    let period = days.clamp(1, MOST_DAYS) as i64 * THIRD_OF_A_DAY;
    // Each release has its own phase, so that not all of a cluster's certificates change at once.
    let [a, b, c, d, ..] = release.derive(&[b"phase"]).to_bytes();
    let age = (now.unix() + i64::from(u32::from_be_bytes([a, b, c, d]))).rem_euclid(period);
    Time::from_unix(now.unix() - age, 0)
}

fn request(
    context: &Context,
    name: &str,
    addresses: &[Value],
    hosts: &[Value],
    days: isize,
) -> Result<Request> {
    let text = |item: &Value| match item {
        Value::String(text) => Ok(text.to_string()),
        other => {
            Err(error!("an address or a DNS name must be a string, not {}", other.type_name()))
        }
    };
    let address = |item| {
        text(item)
            .and_then(|text| text.parse().map_err(|_| error!("{text:?} is not an IP address")))
    };
    let not_before = start_of_validity(dates::now(context), context.stable_seed(), days);
    // As in Go, more than 292 years wrap around.
    let not_after = not_before.plus(Duration((days as i64).wrapping_mul(24 * Duration::HOUR.0)));
    Ok(Request {
        common_name: name.to_owned(),
        addresses: addresses.iter().map(address).collect::<Result<_>>()?,
        dns_names: hosts.iter().map(text).collect::<Result<_>>()?,
        not_before,
        not_after,
        is_authority: false,
    })
}

fn authority_request(context: &Context, name: &str, days: isize) -> Result<Request> {
    Ok(Request { is_authority: true, ..request(context, name, &[], &[], days)? })
}

/// Issues a certificate. A missing key is generated, and without a signer it is self-signed.
fn issue(
    context: &mut Context,
    request: &Request,
    signer: Option<&Certificate>,
    key: Option<&[u8]>,
) -> Result<Value> {
    context.spend_on_crypto(40)?;
    let authority = signer
        .map(|signer| CertificateAuthority::from_pem(&signer.certificate, &signer.key))
        .transpose()?;
    let place = context.place()?;
    let key = match key {
        Some(pem) => Rc::new(PrivateKey::from_pem(pem)?),
        None => key_at(context, &place, b"certificate", PrivateKey::rsa_2048)?,
    };
    // No two certificates may have one serial number, so a stable one depends on the contents.
    let (pem, Request { common_name, addresses, dns_names, .. }) = (key.to_pem()?, request);
    let times = [&request.not_before, &request.not_after].map(|time| time.unix().to_be_bytes());
    let names: Vec<_> =
        addresses.iter().map(ToString::to_string).chain(dns_names.clone()).collect();
    let mut contents =
        vec![b"serial", pem.as_bytes(), times.as_flattened(), common_name.as_bytes()];
    contents.extend(names.iter().map(String::as_bytes));
    let serial = RandomSource::at(context, Some(&place), &contents);
    let certificate = request.issue(&key, authority.as_ref(), &|buffer| serial.fill(buffer))?;
    Ok(Value::object(Certificate { certificate: certificate.into(), key: pem.into() }))
}
