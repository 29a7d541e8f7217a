//! The module `time`.

use hydrant_diag::{Error, Result, bail, error};
use hydrant_gostd::time::{Duration, RFC3339, Time, Zone};
use hydrant_host::Host;

use crate::call::Arguments;
use crate::value::Value;

pub(super) const NAMES: &str =
    "from_timestamp is_valid_timezone now parse_duration parse_time time";

fn unit(name: &str) -> Option<Duration> {
    Some(match name {
        "nanosecond" => Duration(1),
        "microsecond" => Duration::MICROSECOND,
        "millisecond" => Duration::MILLISECOND,
        "second" => Duration::SECOND,
        "minute" => Duration::MINUTE,
        "hour" => Duration::HOUR,
        _ => return None,
    })
}

pub(super) fn field(owner: &Value, name: &str) -> Option<Value> {
    Some(match owner {
        Value::Module("time") => Value::Duration(unit(name)?),
        Value::Duration(duration) => match unit(name.strip_suffix('s')?)? {
            unit if unit.0 < Duration::SECOND.0 => (duration.0 / unit.0).into(),
            unit => duration.in_units(unit).into(),
        },
        Value::Time(time) => Value::Int(match name {
            "year" => time.civil().year,
            "month" => time.civil().month,
            "day" => time.civil().day,
            "hour" => time.civil().hour,
            "minute" => time.civil().minute,
            "second" => time.civil().second,
            "nanosecond" => time.nanosecond().into(),
            "unix" => time.unix(),
            "unix_nano" => time.unix_nanos() as i64,
            _ => return None,
        }),
        _ => return None,
    })
}

fn zone(name: &Value) -> Result<Zone> {
    let name = name.str_or("UTC")?;
    Zone::load(name).ok_or_else(|| error!("unknown time zone {name}"))
}

/// The time at which the clocks of `zone` show what those of UTC show at `wall`.
fn on_the_clocks_of(zone: &Zone, wall: &Time) -> Time {
    let error_at = |guess: &Time| {
        let shown = guess.in_zone(zone.clone()).format(b"2006-01-02T15:04:05.999999999Z");
        Time::parse(RFC3339.as_bytes(), &shown).map_or(Duration(0), |shown| wall.since(&shown))
    };
    // The second step settles a change of the offset between the guess and the answer.
    let guess = wall.plus(error_at(wall));
    guess.plus(error_at(&guess)).in_zone(zone.clone())
}

pub(super) fn call(
    host: &dyn Host,
    owner: &Value,
    name: &str,
    arguments: Arguments,
) -> Result<Value> {
    let refused = |cause: hydrant_gostd::SyntaxError| Error::new(cause.to_string());
    Ok(match (name, owner) {
        ("format", Value::Time(time)) => {
            time.format(arguments.bind(["layout"])?[0].as_str()?.as_bytes()).as_slice().into()
        }
        ("in_location", Value::Time(time)) => {
            time.in_zone(zone(&arguments.bind(["location"])?[0])?).into()
        }
        ("from_timestamp", _) => {
            let [seconds, nanos] = arguments.bind(["sec", "nsec?"])?;
            Time::from_unix(seconds.as_int()?, nanos.int_or(0)?).into()
        }
        ("is_valid_timezone", _) => {
            Zone::load(arguments.bind(["location"])?[0].as_str()?).is_some().into()
        }
        ("now", _) => {
            let now = arguments.bind([]).map(|[]| host.now())?;
            Time::from_unix(now.as_secs().cast_signed(), now.subsec_nanos().into()).into()
        }
        ("parse_duration", _) => match arguments.bind(["duration"])? {
            [duration @ Value::Duration(_)] => duration,
            [text] => Value::Duration(Duration::parse(text.as_str()?).map_err(refused)?),
        },
        ("parse_time", _) => {
            let [text, layout, location] = arguments.bind(["x", "format?", "location?"])?;
            let layout = layout.str_or(RFC3339)?;
            let time =
                Time::parse(layout.as_bytes(), text.as_str()?.as_bytes()).map_err(refused)?;
            let has_zone = ["Z07", "-07", "MST"].iter().any(|mark| layout.contains(mark));
            if has_zone { time } else { on_the_clocks_of(&zone(&location)?, &time) }.into()
        }
        _ => {
            let names = [
                "year?",
                "month?",
                "day?",
                "hour?",
                "minute?",
                "second?",
                "nanosecond?",
                "location?",
            ];
            let [parts @ .., location] = arguments.bind(names)?;
            let mut numbers = [0; 7];
            for (number, part) in numbers.iter_mut().zip(parts) {
                *number = i32::try_from(part.int_or(0)?)
                    .map_err(|_| Error::new("a part is out of range"))?;
            }
            let [year, month, day, clock @ ..] = numbers;
            let [hour, minute, second, nanos] = clock.map(i64::from);
            let midnight = Time::from_unix(0, 0).plus_date(
                year.saturating_sub(1970),
                month.saturating_sub(1),
                day.saturating_sub(1),
            );
            let wall = Time::from_unix(midnight.unix() + (hour * 60 + minute) * 60 + second, nanos);
            on_the_clocks_of(&zone(&location)?, &wall).into()
        }
    })
}

pub(crate) fn binary(operator: &str, left: &Value, right: &Value) -> Result<Option<Value>> {
    if operator.starts_with('/') && !right.is_true() {
        bail!("division by zero");
    }
    let duration = |nanos| Value::Duration(Duration(nanos));
    Ok(Some(match (operator, left, right) {
        ("+", Value::Time(time), Value::Duration(span))
        | ("+", Value::Duration(span), Value::Time(time)) => time.plus(*span).into(),
        ("-", Value::Time(time), Value::Duration(span)) => {
            time.plus(Duration(span.0.wrapping_neg())).into()
        }
        ("-", Value::Time(later), Value::Time(earlier)) => Value::Duration(later.since(earlier)),
        ("+", Value::Duration(left), Value::Duration(right)) => {
            duration(left.0.wrapping_add(right.0))
        }
        ("-", Value::Duration(left), Value::Duration(right)) => {
            duration(left.0.wrapping_sub(right.0))
        }
        ("/", Value::Duration(left), Value::Duration(right)) => {
            (left.0 as f64 / right.0 as f64).into()
        }
        ("//", Value::Duration(left), Value::Duration(right)) => {
            left.0.wrapping_div(right.0).into()
        }
        ("/", Value::Duration(span), Value::Int(parts)) => duration(span.0.wrapping_div(*parts)),
        ("/", Value::Duration(span), Value::Float(parts)) => {
            duration((span.0 as f64 / parts) as i64)
        }
        ("*", Value::Duration(span), Value::Int(times))
        | ("*", Value::Int(times), Value::Duration(span)) => duration(span.0.wrapping_mul(*times)),
        _ => return Ok(None),
    }))
}
