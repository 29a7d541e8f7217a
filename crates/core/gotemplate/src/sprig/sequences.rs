//! Runs of integers.

use hydrant_diag::Result;

use super::reserve_items;
use crate::{Context, Function, List, Rest, Type, functions};

pub(super) static FUNCTIONS: &[Function] = functions! {
    "seq" => sequence,
    "until" => |context: &mut Context, stop: isize| until(context, 0, stop, stop.signum()),
    "untilStep" => until,
};

/// From `start` to just before `stop`. A step that leads away from it gives nothing.
fn steps(
    context: &mut Context,
    start: isize,
    stop: isize,
    step: isize,
) -> Result<impl Iterator<Item = isize> + use<>> {
    let leads_there = step != 0 && (stop > start) == (step > 0);
    let count = if leads_there { stop.abs_diff(start).div_ceil(step.unsigned_abs()) } else { 0 };
    reserve_items(context, count)?;
    Ok((0..count as isize).map(move |index| start.wrapping_add(index.wrapping_mul(step))))
}

fn until(context: &mut Context, start: isize, stop: isize, step: isize) -> Result<List> {
    Ok(List::from_iter(steps(context, start, stop, step)?).with_type(Type::INT_LIST))
}

/// Like the shell's `seq`, with spaces between the numbers.
fn sequence(context: &mut Context, bounds: Rest<isize>) -> Result<String> {
    let (first, step, last) = match *bounds {
        [last] => (1, None, last),
        [first, last] => (first, None, last),
        [first, step, last] => (first, Some(step), last),
        _ => return Ok(String::new()),
    };
    let direction = if last < first { -1 } else { 1 };
    let numbers = steps(context, first, last.wrapping_add(direction), step.unwrap_or(direction))?;
    Ok(numbers.map(|number| number.to_string()).collect::<Vec<_>>().join(" "))
}
