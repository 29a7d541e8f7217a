//! Private keys: reading, writing and signing.

use hydrant_diag::{Error, Result, bail, error};
use num_bigint::BigUint;
use p256::ecdsa::signature::Signer;
use ring::signature::{Ed25519KeyPair, KeyPair, RSA_PKCS1_SHA256, RsaKeyPair};

use crate::der::{self, Der};

const RSA: &[u64] = &[1, 2, 840, 113_549, 1, 1, 1];
const RSA_WITH_SHA256: &[u64] = &[1, 2, 840, 113_549, 1, 1, 11];
const ELLIPTIC_CURVE: &[u64] = &[1, 2, 840, 10_045, 2, 1];
const ED25519: &[u64] = &[1, 3, 101, 112];

/// It has no `Debug`, so that it cannot reach a log.
pub struct PrivateKey(pub(crate) Kind);

pub(crate) enum Kind {
    /// The fields of PKCS #1: a version, the modulus, the public exponent, then the secrets.
    Rsa(Vec<BigUint>),
    /// The fields of OpenSSL's format.
    Dsa(Vec<BigUint>),
    Ecdsa {
        curve: Curve,
        secret: Vec<u8>,
        point: Vec<u8>,
    },
    Ed25519([u8; 32]),
}

#[derive(Clone, Copy)]
pub(crate) enum Curve {
    P256,
    P384,
}

impl Curve {
    fn identifier(self) -> Der {
        der::identifier(match self {
            Self::P256 => &[1, 2, 840, 10_045, 3, 1, 7],
            Self::P384 => &[1, 3, 132, 0, 34],
        })
    }

    fn signature_identifier(self) -> Der {
        let hash = match self {
            Self::P256 => 2,
            Self::P384 => 3,
        };
        der::identifier(&[1, 2, 840, 10_045, 4, 3, hash])
    }
}

/// The algorithm and the bytes of a public key.
pub(crate) struct PublicKey {
    algorithm: Der,
    pub(crate) bytes: Vec<u8>,
}

impl PublicKey {
    pub(crate) fn to_der(&self) -> Der {
        der::sequence(&[self.algorithm.clone(), der::bits(&self.bytes)])
    }
}

impl PrivateKey {
    /// The first block of `text`, in PKCS #1, PKCS #8, SEC 1 or OpenSSL's format for DSA.
    pub fn from_pem(text: &[u8]) -> Result<Self> {
        let block = pem::parse(text).map_err(|_| error!("the private key is not in PEM form"))?;
        let contents = block.contents();
        let key = match block.tag() {
            "RSA PRIVATE KEY" => Self::from_pkcs1(contents),
            "EC PRIVATE KEY" => Self::from_sec1(contents, None),
            "DSA PRIVATE KEY" => der::read_integers(contents)
                .filter(|numbers| numbers.len() == 6)
                .map(Kind::Dsa)
                .map(Self),
            "PRIVATE KEY" => Self::from_pkcs8(contents),
            other => bail!("no private key in a PEM block of type {other:?}"),
        };
        key.ok_or_else(|| {
            error!("the private key is malformed, or is not RSA, P-256, P-384 or Ed25519")
        })
    }

    fn from_pkcs1(contents: &[u8]) -> Option<Self> {
        let numbers = der::read_integers(contents)?;
        (numbers.len() == 9 && &numbers[4] * &numbers[5] == numbers[1])
            .then_some(Self(Kind::Rsa(numbers)))
    }

    fn from_sec1(contents: &[u8], curve: Option<&Der>) -> Option<Self> {
        let fields = der::read_sequence(contents)?;
        let named = curve.cloned().or_else(|| der::read_explicit(0, fields.get(2)?))?;
        let curve =
            [Curve::P256, Curve::P384].into_iter().find(|curve| curve.identifier() == named)?;
        Self::on_curve(curve, der::read_octets(fields.get(1)?)?)
    }

    fn from_pkcs8(contents: &[u8]) -> Option<Self> {
        let fields = der::read_sequence(contents)?;
        let (algorithm, inner) =
            (der::read_sequence(fields.get(1)?)?, der::read_octets(fields.get(2)?)?);
        match [RSA, ELLIPTIC_CURVE, ED25519]
            .into_iter()
            .find(|arcs| algorithm.first() == Some(&der::identifier(arcs)))?
        {
            RSA => Self::from_pkcs1(&inner),
            ELLIPTIC_CURVE => Self::from_sec1(&inner, algorithm.get(1)),
            _ => Some(Self(Kind::Ed25519(der::read_octets(&inner)?.try_into().ok()?))),
        }
    }

    /// Gives nothing if `secret` is not a scalar of the curve.
    pub(crate) fn on_curve(curve: Curve, secret: Vec<u8>) -> Option<Self> {
        let point = match curve {
            Curve::P256 => {
                let key = p256::ecdsa::SigningKey::from_slice(&secret).ok()?;
                key.verifying_key().to_encoded_point(false).as_bytes().to_vec()
            }
            Curve::P384 => {
                let key = p384::ecdsa::SigningKey::from_slice(&secret).ok()?;
                key.verifying_key().to_encoded_point(false).as_bytes().to_vec()
            }
        };
        Some(Self(Kind::Ecdsa { curve, secret, point }))
    }

    /// Each kind has one form, whatever form it was read from.
    pub fn to_pem(&self) -> String {
        let (label, contents) = match &self.0 {
            Kind::Rsa(numbers) => ("RSA PRIVATE KEY", der::integers(numbers)),
            Kind::Dsa(numbers) => ("DSA PRIVATE KEY", der::integers(numbers)),
            Kind::Ecdsa { curve, secret, point } => {
                let (curve, point) =
                    (der::explicit(0, &curve.identifier()), der::explicit(1, &der::bits(point)));
                (
                    "EC PRIVATE KEY",
                    der::sequence(&[der::integer(1u8), der::octets(secret), curve, point]),
                )
            }
            Kind::Ed25519(seed) => {
                let algorithm = der::sequence(&[der::identifier(ED25519)]);
                (
                    "PRIVATE KEY",
                    der::sequence(&[der::integer(0u8), algorithm, der::octets(&der::octets(seed))]),
                )
            }
        };
        der::to_pem(label, contents)
    }

    pub(crate) fn public_key(&self) -> Result<PublicKey> {
        let (algorithm, bytes) = match &self.0 {
            Kind::Rsa(numbers) => {
                (vec![der::identifier(RSA), der::null()], der::integers(&numbers[1..3]))
            }
            Kind::Dsa(_) => return Err(not_for_certificates()),
            Kind::Ecdsa { curve, point, .. } => {
                (vec![der::identifier(ELLIPTIC_CURVE), curve.identifier()], point.clone())
            }
            Kind::Ed25519(seed) => {
                let pair = Ed25519KeyPair::from_seed_unchecked(seed).map_err(cannot_sign)?;
                (vec![der::identifier(ED25519)], pair.public_key().as_ref().to_vec())
            }
        };
        Ok(PublicKey { algorithm: der::sequence(&algorithm), bytes })
    }

    pub(crate) fn signature_algorithm(&self) -> Result<Der> {
        Ok(der::sequence(&match &self.0 {
            Kind::Rsa(_) => vec![der::identifier(RSA_WITH_SHA256), der::null()],
            Kind::Dsa(_) => return Err(not_for_certificates()),
            Kind::Ecdsa { curve, .. } => vec![curve.signature_identifier()],
            Kind::Ed25519(_) => vec![der::identifier(ED25519)],
        }))
    }

    /// Every one of these signatures is deterministic.
    pub(crate) fn sign(&self, message: &[u8]) -> Result<Vec<u8>> {
        match &self.0 {
            Kind::Rsa(numbers) => sign_with_rsa(numbers, message),
            Kind::Dsa(_) => Err(not_for_certificates()),
            Kind::Ecdsa { curve: Curve::P256, secret, .. } => {
                let key = p256::ecdsa::SigningKey::from_slice(secret).map_err(cannot_sign)?;
                let signature: p256::ecdsa::DerSignature =
                    key.try_sign(message).map_err(cannot_sign)?;
                Ok(signature.as_bytes().to_vec())
            }
            Kind::Ecdsa { curve: Curve::P384, secret, .. } => {
                let key = p384::ecdsa::SigningKey::from_slice(secret).map_err(cannot_sign)?;
                let signature: p384::ecdsa::DerSignature =
                    key.try_sign(message).map_err(cannot_sign)?;
                Ok(signature.as_bytes().to_vec())
            }
            Kind::Ed25519(seed) => Ok(Ed25519KeyPair::from_seed_unchecked(seed)
                .map_err(cannot_sign)?
                .sign(message)
                .as_ref()
                .to_vec()),
        }
    }
}

fn sign_with_rsa(numbers: &[BigUint], message: &[u8]) -> Result<Vec<u8>> {
    let bits = numbers[1].bits();
    if ![2_048, 3_072, 4_096].contains(&bits) {
        return Err(Error::unsupported(format!(
            "an RSA key that signs must have 2048, 3072 or 4096 bits, not {bits}"
        )));
    }
    let pair = RsaKeyPair::from_der(&der::integers(numbers)).map_err(cannot_sign)?;
    let mut signature = vec![0; pair.public().modulus_len()];
    // This padding draws nothing from the generator that `ring` asks for.
    let unused = ring::rand::SystemRandom::new();
    pair.sign(&RSA_PKCS1_SHA256, &unused, message, &mut signature).map_err(cannot_sign)?;
    Ok(signature)
}

fn cannot_sign(cause: impl std::fmt::Display) -> Error {
    error!("cannot sign with this private key: {cause}")
}

fn not_for_certificates() -> Error {
    error!("a DSA key cannot be used for a certificate")
}
