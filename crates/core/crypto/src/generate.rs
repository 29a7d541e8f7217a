//! New private keys.

use hydrant_diag::Result;
use num_bigint::BigUint;

use crate::key::{Curve, Kind};
use crate::prime::{Primes, random_bits};
use crate::{PrivateKey, Random};

const RSA_EXPONENT: u32 = 65_537;

impl PrivateKey {
    /// An RSA key of 2,048 bits, as certificates get.
    pub fn rsa_2048(random: Random) -> Result<Self> {
        rsa(2_048, random)
    }

    pub fn rsa_4096(random: Random) -> Result<Self> {
        rsa(4_096, random)
    }

    /// A DSA key of 2,048 bits, with a subgroup of 256.
    pub fn dsa(random: Random) -> Result<Self> {
        let primes = Primes::new(random);
        let order = primes.of_size(256)?;
        let modulus = primes.above_multiple(&order, 2_048)?;
        let cofactor = &modulus / &order;
        let mut generator = BigUint::ZERO;
        while generator.bits() < 2 {
            generator = random_bits(256, random)?.modpow(&cofactor, &modulus);
        }
        let secret = random_bits(384, random)? % (&order - 1u8) + 1u8;
        let public = generator.modpow(&secret, &modulus);
        Ok(Self(Kind::Dsa(vec![BigUint::ZERO, modulus, order, generator, public, secret])))
    }

    pub fn ecdsa_p256(random: Random) -> Result<Self> {
        loop {
            let mut secret = vec![0; 32];
            random(&mut secret)?;
            if let Some(key) = Self::on_curve(Curve::P256, secret) {
                return Ok(key);
            }
        }
    }

    pub fn ed25519(random: Random) -> Result<Self> {
        let mut seed = [0; 32];
        random(&mut seed)?;
        Ok(Self(Kind::Ed25519(seed)))
    }
}

fn rsa(bits: usize, random: Random) -> Result<PrivateKey> {
    let primes = Primes::new(random);
    loop {
        if let Some(numbers) = rsa_numbers(primes.of_size(bits / 2)?, primes.of_size(bits / 2)?) {
            return Ok(PrivateKey(Kind::Rsa(numbers)));
        }
    }
}

/// The fields of PKCS #1, unless the exponent has no inverse for these primes.
fn rsa_numbers(first: BigUint, second: BigUint) -> Option<Vec<BigUint>> {
    let exponent = BigUint::from(RSA_EXPONENT);
    let (first_order, second_order) = (&first - 1u8, &second - 1u8);
    let secret = exponent.modinv(&(&first_order * &second_order))?;
    let remainders = [&secret % first_order, &secret % second_order, second.modinv(&first)?];
    Some(
        [BigUint::ZERO, &first * &second, exponent, secret, first, second]
            .into_iter()
            .chain(remainders)
            .collect(),
    )
}
