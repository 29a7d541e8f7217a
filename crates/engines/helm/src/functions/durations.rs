//! Helm's functions for durations. All but `mustToDuration` take what they cannot read as zero.

use hydrant_diag::{Result, error};
use hydrant_gostd::strconv::parse_float;
use hydrant_gostd::time::Duration;
use hydrant_gotemplate::{Function, Value, functions};

pub(super) static FUNCTIONS: &[Function] = functions! {
    "mustToDuration" => must_to_duration,
    "durationNanoseconds" => |value: &Value| or_zero(value).0,
    "durationMicroseconds" => |value: &Value| or_zero(value).0 / Duration::MICROSECOND.0,
    "durationMilliseconds" => |value: &Value| or_zero(value).0 / Duration::MILLISECOND.0,
    "durationSeconds" => |value: &Value| or_zero(value).in_units(Duration::SECOND),
    "durationMinutes" => |value: &Value| or_zero(value).in_units(Duration::MINUTE),
    "durationHours" => |value: &Value| or_zero(value).in_units(Duration::HOUR),
    "durationDays" => days,
    "durationWeeks" => |value: &Value| days(value) / 7.0,
    "durationRoundTo" => |value: &Value, step: &Value| Value::object(or_zero(value).round(or_zero(step))),
    "durationTruncateTo" => |value: &Value, step: &Value| Value::object(or_zero(value).truncate(or_zero(step))),
};

fn must_to_duration(value: &Value) -> Result<Value> {
    let refusal = || error!("expected a duration such as 1h30m, or a number of seconds in range");
    duration_of(value).map(Value::object).ok_or_else(refusal)
}

fn days(value: &Value) -> f64 {
    or_zero(value).in_units(Duration::HOUR) / 24.0
}

fn or_zero(value: &Value) -> Duration {
    duration_of(value).unwrap_or(Duration(0))
}

/// A number counts seconds, also in a string.
fn duration_of(value: &Value) -> Option<Duration> {
    let whole = |seconds: i64| seconds.checked_mul(Duration::SECOND.0).map(Duration);
    let fractional = |seconds: f64| {
        let nanos = seconds * Duration::SECOND.0 as f64;
        (nanos.abs() <= i64::MAX as f64).then_some(Duration(nanos as i64))
    };
    match value {
        Value::Int(seconds) | Value::Int64(seconds) => whole(*seconds),
        Value::Uint64(seconds) => whole(i64::try_from(*seconds).ok()?),
        Value::Byte(seconds) => whole((*seconds).into()),
        Value::Float(seconds) => fractional(*seconds),
        Value::String(text) => {
            let text = text.to_str_lossy();
            Duration::parse(text.trim()).ok().or_else(|| fractional(parse_float(text.trim()).ok()?))
        }
        Value::Object(object) => {
            value.as_object().copied().or_else(|| duration_of(&object.underlying()?))
        }
        _ => None,
    }
}
