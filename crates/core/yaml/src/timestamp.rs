//! The few forms of a timestamp that go-yaml knows.

use std::ops::RangeInclusive;

/// A timestamp as Go's JSON writes it; `None` if `text` is no timestamp.
pub fn rfc3339(text: &str) -> Option<String> {
    let mut rest = text;
    let year = field(&mut rest, "", 4..=4, 0..=9999)?;
    let month = field(&mut rest, "-", 1..=2, 1..=12)?;
    let day = field(&mut rest, "-", 1..=2, 1..=days_in(year, month))?;
    let time = match rest.split_at_checked(1) {
        None if rest.is_empty() => "00:00:00Z".to_owned(),
        Some(("T" | "t", clock)) => time_of_day(clock, true)?,
        Some((" ", clock)) => time_of_day(clock.trim_start_matches(' '), false)?,
        _ => return None,
    };
    Some(format!("{year:04}-{month:02}-{day:02}T{time}"))
}

fn time_of_day(mut rest: &str, has_zone: bool) -> Option<String> {
    let hour = field(&mut rest, "", 1..=2, 0..=23)?;
    let minute = field(&mut rest, ":", 1..=2, 0..=59)?;
    let second = field(&mut rest, ":", 1..=2, 0..=59)?;
    let mut fraction = "";
    if let Some(digits) = rest.strip_prefix(['.', ',']) {
        (fraction, rest) = digits.split_at(digits.bytes().take_while(u8::is_ascii_digit).count());
        fraction = fraction.get(..fraction.len().clamp(1, 9))?.trim_end_matches('0');
    }
    let zone = match (has_zone, rest) {
        (false, "") | (true, "Z") => "Z".to_owned(),
        (true, _) => zone(rest)?,
        (false, _) => return None,
    };
    let point = if fraction.is_empty() { "" } else { "." };
    Some(format!("{hour:02}:{minute:02}:{second:02}{point}{fraction}{zone}"))
}

fn zone(mut rest: &str) -> Option<String> {
    let sign = if rest.starts_with('-') { "-" } else { "+" };
    let minutes =
        field(&mut rest, sign, 2..=2, 0..=24)? * 60 + field(&mut rest, ":", 2..=2, 0..=60)?;
    rest.is_empty().then(|| match minutes {
        0 => "Z".to_owned(),
        _ => format!("{sign}{:02}:{:02}", minutes / 60, minutes % 60),
    })
}

/// Takes `prefix` and a number off the front of `rest`.
fn field(
    rest: &mut &str,
    prefix: &str,
    widths: RangeInclusive<usize>,
    values: RangeInclusive<u32>,
) -> Option<u32> {
    let text = rest.strip_prefix(prefix)?;
    let (digits, after) = text.split_at(text.bytes().take_while(u8::is_ascii_digit).count());
    *rest = after;
    digits.parse().ok().filter(|value| widths.contains(&digits.len()) && values.contains(value))
}

fn days_in(year: u32, month: u32) -> u32 {
    let is_leap = year.is_multiple_of(4) && (!year.is_multiple_of(100) || year.is_multiple_of(400));
    match month {
        2 => 28 + u32::from(is_leap),
        4 | 6 | 9 | 11 => 30,
        _ => 31,
    }
}
