//! Arithmetic on integers, which wraps, and rounding. Arguments are converted first, so
//! `mul 100 0.75` is 0.

use hydrant_diag::{Result, bail};

use super::convert::{to_float, to_integer};
use crate::{Function, Rest, Value, functions};

pub(super) static FUNCTIONS: &[Function] = functions! {
    "add" => |terms: &[Value]| terms.iter().map(to_integer).fold(0, i64::wrapping_add),
    "add1" => |value: &Value| to_integer(value).wrapping_add(1),
    "ceil" => |value: &Value| to_float(value).ceil(),
    "div" => |left: &Value, right: &Value| divisor(right).map(|right| to_integer(left).wrapping_div(right)),
    "floor" => |value: &Value| to_float(value).floor(),
    "max" | "biggest" => |first: &Value, others: &[Value]| fold(first, others, i64::max),
    "maxf" => |first: &Value, others: &[Value]| others.iter().map(to_float).fold(to_float(first), larger),
    "min" => |first: &Value, others: &[Value]| fold(first, others, i64::min),
    "minf" => |first: &Value, others: &[Value]| {
        others.iter().map(to_float).fold(to_float(first), |left, right| -larger(-left, -right))
    },
    "mod" => |left: &Value, right: &Value| divisor(right).map(|right| to_integer(left).wrapping_rem(right)),
    "mul" => |first: &Value, others: &[Value]| fold(first, others, i64::wrapping_mul),
    "round" => round,
    "sub" => |left: &Value, right: &Value| to_integer(left).wrapping_sub(to_integer(right)),
};

fn fold(first: &Value, others: &[Value], combine: fn(i64, i64) -> i64) -> i64 {
    others.iter().map(to_integer).fold(to_integer(first), combine)
}

fn divisor(value: &Value) -> Result<i64> {
    match to_integer(value) {
        0 => bail!("integer divide by zero"),
        divisor => Ok(divisor),
    }
}

/// Go's `math.Max`: infinity beats NaN, which beats the rest, and 0 is more than -0.
fn larger(left: f64, right: f64) -> f64 {
    if left == f64::INFINITY || right == f64::INFINITY {
        f64::INFINITY
    } else if left.is_nan() || right.is_nan() {
        f64::NAN
    } else {
        std::cmp::max_by(left, right, f64::total_cmp)
    }
}

/// The fraction of a negative number is below any positive threshold, so -1.1 rounds to -2.
fn round(value: &Value, places: isize, threshold: Rest<f64>) -> f64 {
    let scale = 10f64.powi(places.clamp(-1_000, 1_000) as i32);
    let scaled = to_float(value) * scale;
    let is_up = scaled.fract() >= threshold.first().copied().unwrap_or(0.5);
    (if is_up { scaled.ceil() } else { scaled.floor() }) / scale
}
