//! The functions of Sprig 3.3.0, a module for each family, with their quirks.
//!
//! Where Sprig panics, text/template turns that into an error, so most functions and their `must`
//! twins are one function here. Whatever can build a large result asks the limits first. The
//! clock and randomness come from the host, which so learns that the render is volatile.

mod case;
mod certificates;
mod convert;
mod dates;
mod decimal;
mod dicts;
mod encoding;
mod environment;
mod layout;
mod lists;
mod logic;
mod math;
mod passwords;
mod paths;
mod random;
mod random_source;
mod regex;
mod semver;
mod sequences;
mod strings;
#[cfg(test)]
mod tests;
mod time;
mod toml;

use hydrant_diag::Result;

use crate::{Context, Function, Value};

/// All of Sprig but `getHostByName`, which each engine answers in its own way.
pub static FUNCTIONS: &[&[Function]] = &[
    case::FUNCTIONS,
    certificates::FUNCTIONS,
    convert::FUNCTIONS,
    dates::FUNCTIONS,
    decimal::FUNCTIONS,
    dicts::FUNCTIONS,
    encoding::FUNCTIONS,
    environment::FUNCTIONS,
    layout::FUNCTIONS,
    lists::FUNCTIONS,
    logic::FUNCTIONS,
    math::FUNCTIONS,
    passwords::FUNCTIONS,
    paths::FUNCTIONS,
    random::FUNCTIONS,
    regex::FUNCTIONS,
    semver::FUNCTIONS,
    sequences::FUNCTIONS,
    strings::FUNCTIONS,
];

/// `toToml`, `mustToToml` and `fromToml`, which Helm adds to Sprig.
pub static TOML: &[Function] = toml::FUNCTIONS;

/// The `toToml` of Helm 3.19, which writes a million as `1000000.0` and not as `1e+06`.
pub static TOML_WITHOUT_EXPONENTS: &[Function] = toml::WITHOUT_EXPONENTS;

/// The number of steps charged for comparing or merging one entry.
const ENTRY_STEPS: usize = 4;

/// Fails if a list of `count` items would be over the limits.
fn reserve_items(context: &mut Context, count: usize) -> Result<()> {
    context.check_size(count.saturating_mul(size_of::<Value>()))?;
    context.spend(count)
}

/// Collects items whose number is not known beforehand, and stops at the limits.
fn collect_items<T>(context: &mut Context, items: impl Iterator<Item = T>) -> Result<Vec<T>> {
    let mut collected = Vec::new();
    for item in items {
        context.check_size(collected.len() * size_of::<Value>())?;
        collected.push(item);
    }
    context.spend(collected.len())?;
    Ok(collected)
}

/// Reads a maximum count by Go's convention: a negative one means no limit.
fn at_most(count: isize) -> usize {
    usize::try_from(count).unwrap_or(usize::MAX)
}

fn input_error(cause: impl std::fmt::Display) -> hydrant_diag::Error {
    hydrant_diag::Error::new(cause.to_string())
}
