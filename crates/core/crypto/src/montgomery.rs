//! A quick test that refutes nearly every composite number.
//!
//! Almost all the time of making an RSA key goes to candidates that are not prime. Powers of two
//! need only squaring and doubling, and limbs with spare bits need no carries within a column, so
//! this is several times as fast as a general power. It never has the last word on a prime.

use num_bigint::BigUint;

use crate::prime::Arithmetic;

/// One number at a time, on any processor.
pub(crate) struct Portable;

impl Arithmetic for Portable {
    fn width(&self) -> usize {
        1
    }

    fn pass_fermat(&self, odds: &[BigUint]) -> Vec<bool> {
        let passes =
            |odd: &BigUint| if odd.bits() <= 1_024 { fermat::<17>(odd) } else { fermat::<35>(odd) };
        odds.iter().map(passes).collect()
    }

    fn powers(&self, bases: &[BigUint], exponent: &BigUint, odd: &BigUint) -> Vec<BigUint> {
        bases.iter().map(|base| base.modpow(exponent, odd)).collect()
    }
}

fn fermat<const LIMBS: usize>(odd: &BigUint) -> bool {
    let limb_bits = Modulus::<LIMBS>::LIMB_BITS;
    let modulus =
        Modulus::<LIMBS> { limbs: to_limbs(odd, limb_bits), inverse: negated_inverse(odd) };
    let one = (BigUint::from(1u8) << (LIMBS * limb_bits as usize)) % odd;
    let mut power = to_limbs(&one, limb_bits);
    for index in (0..odd.bits()).rev() {
        power = modulus.square(&power, u32::from(index > 0 && odd.bit(index)));
    }
    from_limbs(&power, limb_bits) % odd == one
}

/// Lowest first.
pub(crate) fn to_limbs<const LIMBS: usize>(number: &BigUint, limb_bits: u32) -> [u64; LIMBS] {
    let digits = number.to_u64_digits();
    let digit = |index| u128::from(digits.get(index).copied().unwrap_or(0u64));
    std::array::from_fn(|index| {
        let start = index * limb_bits as usize;
        let around = digit(start / 64 + 1) << 64 | digit(start / 64);
        (around >> (start % 64)) as u64 & ((1 << limb_bits) - 1)
    })
}

pub(crate) fn from_limbs(limbs: &[u64], limb_bits: u32) -> BigUint {
    limbs.iter().rev().fold(BigUint::ZERO, |sum, &limb| (sum << limb_bits) + limb)
}

/// Times `odd`, this is -1 in the width of any limb.
pub(crate) fn negated_inverse(odd: &BigUint) -> u64 {
    let lowest = odd.iter_u64_digits().next().unwrap_or(0);
    // Each of Newton's steps doubles the bits that are right.
    let refine = |guess: u64, _| guess.wrapping_mul(2u64.wrapping_sub(guess.wrapping_mul(lowest)));
    (0..6).fold(1, refine).wrapping_neg()
}

struct Modulus<const LIMBS: usize> {
    limbs: [u64; LIMBS],
    inverse: u64,
}

impl<const LIMBS: usize> Modulus<LIMBS> {
    /// A column adds up to `3 * LIMBS` products of two limbs, and must fit 128 bits.
    const LIMB_BITS: u32 = (127 - (3 * LIMBS).ilog2()) / 2;
    const LIMB_MASK: u64 = (1 << Self::LIMB_BITS) - 1;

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
