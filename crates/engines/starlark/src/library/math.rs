//! The module `math`.

use hydrant_diag::{Result, bail};

use crate::call::Arguments;
use crate::value::Value;

pub(super) const NAMES: &str = "acos acosh asin asinh atan atan2 atanh ceil copysign cos cosh degrees exp \
    fabs floor hypot log mod pow radians remainder round sin sinh sqrt tan tanh";

pub(super) fn call(name: &str, arguments: Arguments) -> Result<Value> {
    let values = arguments.into_positional()?;
    let numbers =
        values.iter().map(|value| value.to_float().ok_or_else(|| value.mismatch("a number")));
    Ok(Value::Float(match (name, &numbers.collect::<Result<Vec<_>>>()?[..]) {
        ("ceil" | "floor", [_]) if values[0].to_big().is_some() => return Ok(values[0].clone()),
        ("ceil", [value]) => return Value::truncated(value.ceil()),
        ("floor", [value]) => return Value::truncated(value.floor()),
        ("acos", [value]) => value.acos(),
        ("acosh", [value]) => value.acosh(),
        ("asin", [value]) => value.asin(),
        ("asinh", [value]) => value.asinh(),
        ("atan", [value]) => value.atan(),
        ("atanh", [value]) => value.atanh(),
        ("cos", [value]) => value.cos(),
        ("cosh", [value]) => value.cosh(),
        ("degrees", [value]) => value.to_degrees(),
        ("exp", [value]) => value.exp(),
        ("fabs", [value]) => value.abs(),
        ("log", [value]) => value.ln(),
        ("radians", [value]) => value.to_radians(),
        ("round", [value]) => value.round(),
        ("sin", [value]) => value.sin(),
        ("sinh", [value]) => value.sinh(),
        ("sqrt", [value]) => value.sqrt(),
        ("tan", [value]) => value.tan(),
        ("tanh", [value]) => value.tanh(),
        ("atan2", &[left, right]) => left.atan2(right),
        ("copysign", &[left, right]) => left.copysign(right),
        ("hypot", &[left, right]) => left.hypot(right),
        ("log", [_, 1.0]) => bail!("division by zero"),
        ("log", &[value, base]) => value.log(base),
        ("mod", [left, right]) => left % right,
        ("pow", &[left, right]) => left.powf(right),
        ("remainder", &[left, right]) if left.is_finite() && right.is_infinite() => left,
        ("remainder", [left, right]) => left - (left / right).round_ties_even() * right,
        (_, numbers) => bail!("it does not take {} arguments", numbers.len()),
    }))
}
