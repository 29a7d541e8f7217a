//! Random primes. All are 3 modulo 4, for which a round of Miller-Rabin is a single power.

use hydrant_diag::Result;
use num_bigint::BigUint;

use crate::Random;
use crate::montgomery::Portable;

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

/// Powers modulo odd numbers of at most 2,048 bits.
pub(crate) trait Arithmetic {
    /// How many numbers it tests in the time of one.
    fn width(&self) -> usize;

    /// For each of at most [`Self::width`] numbers, whether 2 to the power of `odd - 1` is 1 modulo
    /// `odd`, as it is for every prime.
    fn pass_fermat(&self, odds: &[BigUint]) -> Vec<bool>;

    fn powers(&self, bases: &[BigUint], exponent: &BigUint, odd: &BigUint) -> Vec<BigUint>;
}

fn fastest_arithmetic() -> Box<dyn Arithmetic> {
    #[cfg(target_arch = "x86_64")]
    if let Some(lanes) = crate::lanes::Lanes::detect() {
        return Box::new(lanes);
    }
    Box::new(Portable)
}

pub(crate) struct Primes<'a> {
    arithmetic: Box<dyn Arithmetic>,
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
        Self { arithmetic: fastest_arithmetic(), divisors, random }
    }

    /// Its top two bits are set, so the product of two has twice the bits.
    pub(crate) fn of_size(&self, bits: usize) -> Result<BigUint> {
        loop {
            let start = random_bits(bits, self.random)?
                | BigUint::from(3u8) << (bits - 2)
                | BigUint::from(3u8);
            let has_divisor = self.sieve(&start);
            let mut candidates = (0..WINDOW)
                .filter(|&index| !has_divisor[index])
                .map(|index| &start + 4 * index)
                .take_while(|candidate| candidate.bits() == bits as u64);
            if let Some(prime) = self.first_prime(&mut candidates)? {
                return Ok(prime);
            }
        }
    }

    /// A prime that is one more than a multiple of the odd `factor`.
    pub(crate) fn above_multiple(&self, factor: &BigUint, bits: usize) -> Result<BigUint> {
        loop {
            let mut candidates = Vec::new();
            while candidates.len() < self.arithmetic.width() {
                let odd_cofactor =
                    (random_bits(bits, self.random)? / factor) >> 1u8 | BigUint::from(1u8);
                let candidate = odd_cofactor * factor * 2u8 + 1u8;
                if candidate.bits() == bits as u64
                    && self.remainders(&candidate).all(|(_, remainder)| remainder != 0)
                {
                    candidates.push(candidate);
                }
            }
            if let Some(prime) = self.first_prime(&mut candidates.into_iter())? {
                return Ok(prime);
            }
        }
    }

    /// For each of `start`, `start + 4` and so on, whether a small prime divides it.
    fn sieve(&self, start: &BigUint) -> [bool; WINDOW] {
        let mut has_divisor = [false; WINDOW];
        for (divisor, remainder) in self.remainders(start) {
            let halve = |number: u32| (number + number % 2 * divisor) / 2;
            let first = halve(halve(divisor - remainder)) % divisor;
            (first as usize..WINDOW)
                .step_by(divisor as usize)
                .for_each(|index| has_divisor[index] = true);
        }
        has_divisor
    }

    /// Each divisor, and what it leaves of `number`. One long division serves four of them.
    fn remainders(&self, number: &BigUint) -> impl Iterator<Item = (u32, u32)> {
        const _: () = assert!(SIEVE_BOUND <= 1 << 16);
        self.divisors.chunks(4).flat_map(move |divisors| {
            let product: u128 = divisors.iter().copied().map(u128::from).product();
            let digits = number.iter_u64_digits().rev();
            let left = digits.fold(0, |left, digit| (left << 64 | u128::from(digit)) % product);
            divisors
                .iter()
                .map(move |&divisor| (divisor, (left as u64 % u64::from(divisor)) as u32))
        })
    }

    fn first_prime(
        &self,
        candidates: &mut dyn Iterator<Item = BigUint>,
    ) -> Result<Option<BigUint>> {
        loop {
            let batch: Vec<_> = candidates.take(self.arithmetic.width()).collect();
            if batch.is_empty() {
                return Ok(None);
            }
            for (passes, candidate) in self.arithmetic.pass_fermat(&batch).into_iter().zip(batch) {
                if passes && self.passes_miller_rabin(&candidate)? {
                    return Ok(Some(candidate));
                }
            }
        }
    }

    fn passes_miller_rabin(&self, candidate: &BigUint) -> Result<bool> {
        let bits = candidate.bits() as usize;
        let bases = (0..if bits < 1_024 { ROUNDS_FOR_SMALL } else { ROUNDS })
            .map(|_| Ok(random_bits(bits, self.random)? % (candidate - 3u8) + 2u8))
            .collect::<Result<Vec<_>>>()?;
        let allowed = [BigUint::from(1u8), candidate - 1u8];
        let powers = self.arithmetic.powers(&bases, &(candidate >> 1u8), candidate);
        Ok(powers.iter().all(|power| allowed.contains(power)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::tests::seeded;

    /// They are the same on a processor without lanes.
    fn both_kinds() -> [Box<dyn Arithmetic>; 2] {
        [Box::new(Portable), fastest_arithmetic()]
    }

    #[test]
    fn the_sieve_marks_exactly_the_multiples() {
        let random = seeded(1);
        let primes = Primes::new(&random);
        let start = u128::MAX / 7;
        for (index, is_marked) in (0..500).zip(primes.sieve(&start.into())) {
            let divides = |&divisor: &u32| (start + 4 * index).is_multiple_of(divisor.into());
            assert_eq!(is_marked, primes.divisors.iter().any(divides));
        }
    }

    #[test]
    fn the_largest_primes_of_each_size_are_found() {
        let random = seeded(1);
        for arithmetic in both_kinds() {
            let primes = Primes { arithmetic, ..Primes::new(&random) };
            for (bits, distance) in [(256, 189u32), (1_024, 105), (2_048, 1_557)] {
                let below_power = |distance: u32| (BigUint::from(1u8) << bits) - distance;
                for composites in 0..10 {
                    let distances = (1..).step_by(2).take(composites).chain([distance]);
                    let odds: Vec<_> = distances.map(below_power).collect();
                    let batches = odds.chunks(primes.arithmetic.width());
                    let passed = batches.flat_map(|batch| primes.arithmetic.pass_fermat(batch));
                    assert!(passed.eq((0..=composites).map(|place| place == composites)));
                }
            }
        }
    }

    #[test]
    fn powers_are_those_of_the_library() {
        let random = seeded(2);
        for bits in [256, 1_024, 1_032, 2_048] {
            let number = || random_bits(bits, &random).unwrap();
            for odd in [number() | BigUint::from(1u8), (BigUint::from(1u8) << bits) - 1u8] {
                let mut bases = vec![BigUint::ZERO, 1u8.into(), &odd - 1u8];
                bases.resize_with(9, || number() % &odd);
                let exponent = number();
                let [expected, found] = both_kinds().map(|it| it.powers(&bases, &exponent, &odd));
                assert_eq!(found, expected);
            }
        }
    }

    #[test]
    fn the_processor_does_not_decide_which_prime_is_chosen() {
        for seed in 0..5 {
            let [expected, found] = both_kinds().map(|arithmetic| {
                Primes { arithmetic, ..Primes::new(&seeded(seed)) }.of_size(1_024).unwrap()
            });
            assert_eq!(found, expected);
        }
    }

    #[test]
    fn a_composite_that_passes_the_quick_test_is_refused() {
        let random = seeded(1);
        let pseudoprime = [(BigUint::from(1u8) << 1_021u32) - 1u8];
        for arithmetic in both_kinds() {
            assert_eq!(arithmetic.pass_fermat(&pseudoprime), [true]);
            let primes = Primes { arithmetic, ..Primes::new(&random) };
            assert_eq!(primes.first_prime(&mut pseudoprime.iter().cloned()), Ok(None));
        }
    }
}
