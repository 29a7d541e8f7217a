//! Eight modular powers at once, on processors with AVX-512's multiplier for 52-bit integers.
//!
//! Each number has a lane of its own, so the arithmetic is the plain kind, and no lane sees another.

use std::arch::x86_64::{
    __m512i, _mm512_add_epi64, _mm512_and_si512, _mm512_madd52hi_epu64, _mm512_madd52lo_epu64,
    _mm512_mask_add_epi64, _mm512_set1_epi64, _mm512_setzero_si512, _mm512_srli_epi64,
};
use std::array;

use fearless_simd::{Avx512, Level, SimdFrom, u64x8};
use num_bigint::BigUint;

use crate::montgomery::{from_limbs, negated_inverse, to_limbs};
use crate::prime::Arithmetic;

const LANES: usize = 8;
const LIMB_BITS: u32 = 52;

/// Eight numbers, lowest limbs first.
type Numbers<const LIMBS: usize> = [__m512i; LIMBS];

pub(crate) struct Lanes(Avx512);

impl Lanes {
    pub(crate) fn detect() -> Option<Self> {
        Level::new().as_avx512().map(Self)
    }
}

impl Arithmetic for Lanes {
    fn width(&self) -> usize {
        LANES
    }

    fn pass_fermat(&self, odds: &[BigUint]) -> Vec<bool> {
        match odds.iter().all(|odd| odd.bits() <= 1_024) {
            true => pass_fermat::<20>(self.0, odds),
            false => pass_fermat::<40>(self.0, odds),
        }
    }

    fn powers(&self, bases: &[BigUint], exponent: &BigUint, odd: &BigUint) -> Vec<BigUint> {
        let powers = if odd.bits() <= 1_024 { powers::<20> } else { powers::<40> };
        bases.chunks(LANES).flat_map(|bases| powers(self.0, bases, exponent, odd)).collect()
    }
}

fearless_simd::kernel!(
    fn pass_fermat<const LIMBS: usize>(cpu: Avx512, odds: &[BigUint]) -> Vec<bool> {
        let moduli = Moduli::<LIMBS>::new(cpu, odds);
        let mut power = moduli.enter(&[1u8.into()]);
        for index in (0..odds.iter().map(BigUint::bits).max().unwrap_or(0)).rev() {
            let doubled = (odds.iter().rev())
                .fold(0, |lanes, odd| lanes << 1 | u8::from(index > 0 && odd.bit(index)));
            power = moduli.multiply(&power, &power, doubled);
        }
        moduli.leave(&power).iter().zip(odds).map(|(power, _)| *power == 1u8.into()).collect()
    }
);

fearless_simd::kernel!(
    fn powers<const LIMBS: usize>(
        cpu: Avx512,
        bases: &[BigUint],
        exponent: &BigUint,
        odd: &BigUint,
    ) -> Vec<BigUint> {
        let moduli = Moduli::<LIMBS>::new(cpu, std::slice::from_ref(odd));
        let (base, mut power) = (moduli.enter(bases), moduli.enter(&[1u8.into()]));
        for index in (0..exponent.bits()).rev() {
            power = moduli.multiply(&power, &power, 0);
            if exponent.bit(index) {
                power = moduli.multiply(&power, &base, 0);
            }
        }
        moduli.leave(&power)[..bases.len()].to_vec()
    }
);

/// Fewer than eight numbers are repeated to fill the lanes.
fn in_lane(numbers: &[BigUint], lane: usize) -> &BigUint {
    &numbers[lane % numbers.len()]
}

fn pack<const LIMBS: usize>(cpu: Avx512, number: impl Fn(usize) -> BigUint) -> Numbers<LIMBS> {
    let lanes: [[u64; LIMBS]; LANES] = array::from_fn(|lane| to_limbs(&number(lane), LIMB_BITS));
    array::from_fn(|index| u64x8::simd_from(cpu, lanes.map(|limbs| limbs[index])).into())
}

struct Moduli<'a, const LIMBS: usize> {
    cpu: Avx512,
    odds: &'a [BigUint],
    limbs: Numbers<LIMBS>,
    inverses: __m512i,
}

impl<'a, const LIMBS: usize> Moduli<'a, LIMBS> {
    fn new(cpu: Avx512, odds: &'a [BigUint]) -> Self {
        let inverses: [u64; LANES] = array::from_fn(|lane| negated_inverse(in_lane(odds, lane)));
        let limbs = pack(cpu, |lane| in_lane(odds, lane).clone());
        Self { cpu, odds, limbs, inverses: u64x8::simd_from(cpu, inverses).into() }
    }

    /// Into Montgomery's form.
    fn enter(&self, numbers: &[BigUint]) -> Numbers<LIMBS> {
        let shift = LIMBS * LIMB_BITS as usize;
        pack(self.cpu, |lane| (in_lane(numbers, lane) << shift) % in_lane(self.odds, lane))
    }

    #[target_feature(enable = "avx512f,avx512ifma")]
    fn leave(&self, numbers: &Numbers<LIMBS>) -> [BigUint; LANES] {
        let plain = self.multiply(numbers, &pack(self.cpu, |_| 1u8.into()), 0);
        let limbs = plain.map(|limb| <[u64; LANES]>::from(u64x8::simd_from(self.cpu, limb)));
        array::from_fn(|lane| {
            from_limbs(&limbs.map(|limb| limb[lane]), LIMB_BITS) % in_lane(self.odds, lane)
        })
    }

    /// The Montgomery product, doubled in the lanes whose bit is set in `doubled`. The limbs have
    /// 16 bits or more to spare, so values stay below three times the modulus without a subtraction.
    #[target_feature(enable = "avx512f,avx512ifma")]
    fn multiply(
        &self,
        left: &Numbers<LIMBS>,
        right: &Numbers<LIMBS>,
        doubled: u8,
    ) -> Numbers<LIMBS> {
        let zero = _mm512_setzero_si512();
        // A sum takes `4 * LIMBS` halves of products, so it cannot overflow before the carries below.
        let mut sums = [zero; LIMBS];
        for &limb in left {
            let lowest = _mm512_madd52lo_epu64(sums[0], limb, right[0]);
            let quotient = _mm512_madd52lo_epu64(zero, lowest, self.inverses);
            let cleared = _mm512_madd52lo_epu64(lowest, quotient, self.limbs[0]);
            sums[1] = _mm512_add_epi64(sums[1], _mm512_srli_epi64::<LIMB_BITS>(cleared));
            // Written out for each limb, so that the sums stay in registers.
            seq_macro::seq!(INDEX in 0usize..40 {
                let index: usize = INDEX;
                if index < LIMBS {
                    let mut sum = sums.get(index + 1).copied().unwrap_or(zero);
                    sum = _mm512_madd52hi_epu64(sum, limb, right[index]);
                    if index + 1 < LIMBS {
                        sum = _mm512_madd52lo_epu64(sum, limb, right[index + 1]);
                        sum = _mm512_madd52lo_epu64(sum, quotient, self.limbs[index + 1]);
                    }
                    sums[index] = _mm512_madd52hi_epu64(sum, quotient, self.limbs[index]);
                }
            });
        }
        let (mut carry, mask) = (zero, _mm512_set1_epi64((1 << LIMB_BITS) - 1));
        for sum in &mut sums {
            let whole = _mm512_add_epi64(_mm512_mask_add_epi64(*sum, doubled, *sum, *sum), carry);
            (*sum, carry) = (_mm512_and_si512(whole, mask), _mm512_srli_epi64::<LIMB_BITS>(whole));
        }
        sums
    }
}
