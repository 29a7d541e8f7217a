//! Dates and durations. The local zone is UTC, as in Argo CD's containers.

use std::borrow::Cow;

use hydrant_diag::Result;
use hydrant_gostd::time::{Duration, Time, Zone};

use super::convert::parse_clamped;
use super::input_error;
use crate::{Context, Function, Value, functions};

pub(super) static FUNCTIONS: &[Function] = functions! {
    "ago" => ago,
    "date" => |context: &mut Context, layout: &[u8], date: &Value| format(context, layout, date, "".into()),
    "dateInZone" | "date_in_zone" => format,
    "dateModify" | "date_modify" => |change: Cow<str>, time: &Time| {
        Value::object(time.plus(Duration::parse(&change).unwrap_or(Duration(0))))
    },
    "duration" => duration_of_seconds,
    "durationRound" => largest_unit,
    "htmlDate" => |context: &mut Context, date: &Value| format(context, HTML_DATE, date, "".into()),
    "htmlDateInZone" => |context: &mut Context, date: &Value, zone: Cow<str>| format(context, HTML_DATE, date, zone),
    "mustDateModify" | "must_date_modify" => |change: Cow<str>, time: &Time| {
        Duration::parse(&change).map(|change| Value::object(time.plus(change))).map_err(input_error)
    },
    "mustToDate" => |layout: &[u8], text: &[u8]| Time::parse(layout, text).map(Value::object).map_err(input_error),
    "now" => |context: &mut Context| Value::object(now(context)),
    "toDate" => |layout: &[u8], text: &[u8]| Value::object(Time::parse(layout, text).unwrap_or_else(|_| Time::zero())),
    "unixEpoch" => |time: &Time| time.unix().to_string(),
};

const HTML_DATE: &[u8] = b"2006-01-02";

pub(super) fn now(context: &Context) -> Time {
    let since_epoch = context.host().now();
    Time::from_unix(since_epoch.as_secs() as i64, since_epoch.subsec_nanos().into())
}

/// Anything but a time or an integer means now: a string does, and so does a values file's number.
fn to_time(context: &Context, date: &Value) -> Time {
    match date {
        Value::Int(seconds) | Value::Int64(seconds) => Time::from_unix(*seconds, 0),
        other => other.as_object().cloned().unwrap_or_else(|| now(context)),
    }
}

/// An unknown zone is UTC.
fn format(context: &mut Context, layout: &[u8], date: &Value, zone: Cow<str>) -> Result<Vec<u8>> {
    context.check_size(layout.len())?;
    Ok(to_time(context, date).in_zone(Zone::load(&zone).unwrap_or_else(Zone::utc)).format(layout))
}

fn ago(context: &mut Context, date: &Value) -> String {
    let then = to_time(context, date);
    now(context).since(&then).round(Duration::SECOND).to_string()
}

/// Only a string or an `int64` counts: `duration 95` is `0s`.
fn duration_of_seconds(seconds: &Value) -> String {
    let seconds = match seconds {
        Value::String(text) => parse_clamped(text),
        Value::Int64(seconds) => *seconds,
        _ => 0,
    };
    Duration(seconds.wrapping_mul(Duration::SECOND.0)).to_string()
}

/// The duration in its largest unit. A unit is used only above one of it, so an hour is `60m`.
fn largest_unit(context: &mut Context, duration: &Value) -> String {
    const DAY: i64 = 24 * Duration::HOUR.0;
    const UNITS: [(&str, i64); 6] = [
        ("y", 365 * DAY),
        ("mo", 30 * DAY),
        ("d", DAY),
        ("h", Duration::HOUR.0),
        ("m", Duration::MINUTE.0),
        ("s", Duration::SECOND.0),
    ];
    let nanos = match duration {
        Value::String(text) => Duration::parse(&text.to_str_lossy()).map_or(0, |parsed| parsed.0),
        Value::Int64(nanos) => *nanos,
        other => other.as_object().map_or(0, |time| now(context).since(time).0),
    };
    let nanos = nanos.saturating_abs();
    let unit = UNITS.into_iter().find(|&(_, size)| nanos > size);
    unit.map_or("0s".to_owned(), |(name, size)| format!("{}{name}", nanos / size))
}
