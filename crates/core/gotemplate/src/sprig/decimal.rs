//! Arithmetic on floats, done exactly on their shortest decimals: `addf 0.1 0.2` is 0.3.

use hydrant_diag::{Result, bail, error};
use hydrant_gostd::strconv::{FloatFormat, format_float};
use num_bigint::BigInt;

use super::convert::to_float;
use crate::{Function, Value, functions};

pub(super) static FUNCTIONS: &[Function] = functions! {
    "add1f" => |value: &Value| fold(value, &[Value::Int(1)], Decimal::add),
    "addf" => |terms: &[Value]| fold(&Value::Int(0), terms, Decimal::add),
    "divf" => |first: &Value, others: &[Value]| fold(first, others, Decimal::divide),
    "mulf" => |first: &Value, others: &[Value]| fold(first, others, Decimal::multiply),
    "subf" => |first: &Value, others: &[Value]| {
        fold(first, others, |left, right| left.add(Decimal { digits: -right.digits, ..right }))
    },
};

/// A quotient is rounded to this many decimal places.
const QUOTIENT_PLACES: i32 = 16;
/// A bound on digits, far beyond any float, that keeps a call with very many arguments quick.
const MAX_DIGITS: u32 = 20_000;

fn fold(
    first: &Value,
    others: &[Value],
    combine: fn(Decimal, Decimal) -> Result<Decimal>,
) -> Result<f64> {
    let mut result = Decimal::new(first)?;
    for other in others {
        result = combine(result, Decimal::new(other)?)?;
        if result.exponent.unsigned_abs() > MAX_DIGITS
            || result.digits.bits() > u64::from(MAX_DIGITS) * 3
        {
            bail!("the result has too many digits");
        }
    }
    format!("{}e{}", result.digits, result.exponent).parse().map_err(super::input_error)
}

/// `digits` times ten to the power of `exponent`.
struct Decimal {
    digits: BigInt,
    exponent: i32,
}

impl Decimal {
    fn new(value: &Value) -> Result<Self> {
        let text = format_float(to_float(value), FloatFormat::Exponent, None);
        let read = || {
            let (mantissa, exponent) = text.split_once('e')?;
            let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
            let exponent = exponent.parse::<i32>().ok()? - fraction.len() as i32;
            Some(Self { digits: [whole, fraction].concat().parse().ok()?, exponent })
        };
        read().ok_or_else(|| error!("cannot calculate with {text}"))
    }

    /// The digits that stand for this number at an exponent that is no higher.
    fn digits_at(&self, exponent: i32) -> BigInt {
        &self.digits * BigInt::from(10).pow(self.exponent.abs_diff(exponent))
    }

    fn add(self, other: Self) -> Result<Self> {
        let exponent = self.exponent.min(other.exponent);
        Ok(Self { digits: self.digits_at(exponent) + other.digits_at(exponent), exponent })
    }

    fn multiply(self, other: Self) -> Result<Self> {
        Ok(Self { digits: self.digits * other.digits, exponent: self.exponent + other.exponent })
    }

    fn divide(mut self, divisor: Self) -> Result<Self> {
        if divisor.digits == BigInt::ZERO {
            bail!("decimal division by 0");
        }
        self.exponent += QUOTIENT_PLACES;
        let common = self.exponent.min(divisor.exponent);
        let halves: BigInt = self.digits_at(common) * 2 / divisor.digits_at(common);
        // An odd count of halves rounds away from zero.
        Ok(Self { digits: &halves / 2 + &halves % 2, exponent: -QUOTIENT_PLACES })
    }
}
