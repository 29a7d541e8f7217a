//! Random primes. All are 3 modulo 4, for which a round of Miller-Rabin is a single power.

use hydrant_diag::Result;
use num_bigint::BigUint;

use crate::Random;
use crate::montgomery::passes_fermat;

/// Beyond this, another divisor costs more than the tests that it saves.
const SIEVE_BOUND: usize = 1 << 16;
/// Candidates after each random start. A prime of 2,048 bits comes once in about 700.
const WINDOW: usize = 4_096;
/// Enough for random candidates of 1,024 bits or more (FIPS 186-5, table B.1).
const ROUNDS: usize = 4;
/// Enough for any candidate.
const ROUNDS_FOR_SMALL: usize = 64;

pub(crate) fn random_bits(bits: usize, random: Random) -> Result<BigUint> {
    let mut bytes = vec![0; bits / 8];
    random(&mut bytes)?;
    Ok(BigUint::from_bytes_be(&bytes))
}

pub(crate) struct Primes<'a> {
    divisors: Vec<u32>,
    random: Random<'a>,
}

impl<'a> Primes<'a> {
    pub(crate) fn new(random: Random<'a>) -> Self {
        let mut is_composite = vec![false; SIEVE_BOUND];
        let mut divisors = Vec::new();
        for odd in (3..SIEVE_BOUND).step_by(2) {
            if !is_composite[odd] {
                divisors.push(odd as u32);
                (odd * odd..SIEVE_BOUND)
                    .step_by(2 * odd)
                    .for_each(|multiple| is_composite[multiple] = true);
            }
        }
        Self { divisors, random }
    }

    /// Its top two bits are set, so the product of two has twice the bits.
    pub(crate) fn of_size(&self, bits: usize) -> Result<BigUint> {
        loop {
            let start = random_bits(bits, self.random)?
                | BigUint::from(3u8) << (bits - 2)
                | BigUint::from(3u8);
            let has_divisor = self.sieve(&start);
            for index in (0..WINDOW).filter(|&index| !has_divisor[index]) {
                let candidate = &start + 4 * index;
                if candidate.bits() == bits as u64 && self.is_prime(&candidate)? {
                    return Ok(candidate);
                }
            }
        }
    }

    /// A prime that is one more than a multiple of the odd `factor`.
    pub(crate) fn above_multiple(&self, factor: &BigUint, bits: usize) -> Result<BigUint> {
        loop {
            let odd_cofactor =
                (random_bits(bits, self.random)? / factor) >> 1u8 | BigUint::from(1u8);
            let candidate = odd_cofactor * factor * 2u8 + 1u8;
            if candidate.bits() == bits as u64
                && self.divisors.iter().all(|&divisor| remainder(&candidate, divisor) != 0)
                && self.is_prime(&candidate)?
            {
                return Ok(candidate);
            }
        }
    }

    /// For each of `start`, `start + 4` and so on, whether a small prime divides it.
    fn sieve(&self, start: &BigUint) -> [bool; WINDOW] {
        let mut has_divisor = [false; WINDOW];
        for &divisor in &self.divisors {
            let halve = |number: u32| (number + number % 2 * divisor) / 2;
            let first = halve(halve(divisor - remainder(start, divisor))) % divisor;
            (first as usize..WINDOW)
                .step_by(divisor as usize)
                .for_each(|index| has_divisor[index] = true);
        }
        has_divisor
    }

    fn is_prime(&self, candidate: &BigUint) -> Result<bool> {
        if !passes_fermat(candidate) {
            return Ok(false);
        }
        let (half, minus_one) = (candidate >> 1u8, candidate - 1u8);
        let bits = candidate.bits() as usize;
        for _ in 0..if bits < 1_024 { ROUNDS_FOR_SMALL } else { ROUNDS } {
            let base = random_bits(bits, self.random)? % (candidate - 3u8) + 2u8;
            let power = base.modpow(&half, candidate);
            if power != BigUint::from(1u8) && power != minus_one {
                return Ok(false);
            }
        }
        Ok(true)
    }
}

fn remainder(number: &BigUint, divisor: u32) -> u32 {
    (number % divisor).iter_u32_digits().next().unwrap_or(0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_sieve_marks_exactly_the_multiples() {
        let random = crate::tests::seeded(1);
        let primes = Primes::new(&random);
        let start = (1u64 << 40) + 3;
        for (index, is_marked) in (0..500).zip(primes.sieve(&start.into())) {
            let divides = |&divisor: &u32| (start + 4 * index).is_multiple_of(divisor.into());
            assert_eq!(is_marked, primes.divisors.iter().any(divides));
        }
    }

    #[test]
    fn a_composite_that_passes_the_quick_test_is_refused() {
        let random = crate::tests::seeded(1);
        let pseudoprime = (BigUint::from(1u8) << 1_021u32) - 1u8;
        assert!(passes_fermat(&pseudoprime));
        assert_eq!(Primes::new(&random).is_prime(&pseudoprime), Ok(false));
    }
}
