//! A quick test that refutes nearly every composite number.
//!
//! Almost all the time of making an RSA key goes to candidates that are not prime. Powers of two
//! need only squaring and doubling, and limbs with spare bits need no carries within a column, so
//! this is several times as fast as a general power. It never has the last word on a prime.

use num_bigint::BigUint;

/// Whether 2 to the power of `odd - 1` is 1 modulo `odd`, as it is for every prime.
/// The number has at most 2,048 bits.
pub(crate) fn passes_fermat(odd: &BigUint) -> bool {
    if odd.bits() <= 1_024 { fermat::<17>(odd) } else { fermat::<35>(odd) }
}

fn fermat<const LIMBS: usize>(odd: &BigUint) -> bool {
    let modulus = Modulus::<LIMBS>::new(odd);
    let limb_bits = Modulus::<LIMBS>::LIMB_BITS;
    let one = (BigUint::from(1u8) << (LIMBS * limb_bits)) % odd;
    let mut power = Modulus::to_limbs(&one);
    for index in (0..odd.bits()).rev() {
        power = modulus.square(&power, u32::from(index > 0 && odd.bit(index)));
    }
    power.iter().rev().fold(BigUint::ZERO, |sum, &limb| (sum << limb_bits) + limb) % odd == one
}

struct Modulus<const LIMBS: usize> {
    limbs: [u64; LIMBS],
    /// Times the lowest limb, this is -1 in the width of a limb.
    inverse: u64,
}

impl<const LIMBS: usize> Modulus<LIMBS> {
    /// A column adds up to `3 * LIMBS` products of two limbs, and must fit 128 bits.
    const LIMB_BITS: usize = (127 - (3 * LIMBS).ilog2() as usize) / 2;
    const LIMB_MASK: u64 = (1 << Self::LIMB_BITS) - 1;

    fn to_limbs(number: &BigUint) -> [u64; LIMBS] {
        std::array::from_fn(|index| {
            (number >> (index * Self::LIMB_BITS)).iter_u64_digits().next().unwrap_or(0)
                & Self::LIMB_MASK
        })
    }

    fn new(odd: &BigUint) -> Self {
        let limbs = Self::to_limbs(odd);
        // Each of Newton's steps doubles the bits that are right.
        let refine =
            |guess: u64, _| guess.wrapping_mul(2u64.wrapping_sub(guess.wrapping_mul(limbs[0])));
        Self { limbs, inverse: (0..6).fold(1, refine).wrapping_neg() }
    }

    /// The Montgomery square, doubled `doublings` times. The limbs have room to spare, so a value
    /// below twice the modulus stays so without a final subtraction.
    fn square(&self, value: &[u64; LIMBS], doublings: u32) -> [u64; LIMBS] {
        let product = |left: u64, right: u64| u128::from(left) * u128::from(right);
        let (mut quotient, mut result) = ([0; LIMBS], [0; LIMBS]);
        let mut sum = 0u128;
        // Written out for each column, so that every inner loop has constant bounds and unrolls.
        seq_macro::seq!(COLUMN in 0usize..70 {
            let column: usize = COLUMN;
            if column < 2 * LIMBS {
                let first = column.saturating_sub(LIMBS - 1);
                let mut squared = 0;
                for index in first..column.div_ceil(2) {
                    squared += product(value[index], value[column - index]);
                }
                squared <<= 1;
                if column.is_multiple_of(2) {
                    squared += product(value[column / 2], value[column / 2]);
                }
                let mut reduction = 0;
                for (offset, &digit) in quotient[first..column.min(LIMBS)].iter().enumerate() {
                    let index = first + offset;
                    reduction += product(digit, self.limbs[column - index]);
                }
                sum += (squared << (doublings & 1)) + reduction;
                match column.checked_sub(LIMBS) {
                    Some(index) => result[index] = sum as u64 & Self::LIMB_MASK,
                    None => {
                        quotient[column] = (sum as u64).wrapping_mul(self.inverse) & Self::LIMB_MASK;
                        sum += product(quotient[column], self.limbs[0]);
                    }
                }
                sum >>= Self::LIMB_BITS;
            }
        });
        debug_assert_eq!(sum, 0);
        result
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_finds_the_largest_primes_of_each_size() {
        for (bits, distance) in [(256, 189u32), (1_024, 105), (2_048, 1_557)] {
            let below_power = |distance: u32| (BigUint::from(1u8) << bits) - distance;
            assert!(passes_fermat(&below_power(distance)));
            assert!(!(1..100).step_by(2).any(|distance| passes_fermat(&below_power(distance))));
        }
    }
}
