//! Reading a time in a layout.

use super::layout::{self, Field, MONTHS, Padding, Unit, WEEKDAYS};
use super::{Civil, Time, Zone};
use crate::SyntaxError;
use crate::strconv::{parse_int, parse_uint, quote};

impl Time {
    /// `time.Parse`. A time that names no zone is in UTC.
    pub fn parse(layout: &[u8], text: &[u8]) -> Result<Self, SyntaxError> {
        Reader { rest: text, ..Reader::default() }.read(layout).ok_or_else(|| {
            SyntaxError(format!("cannot parse {} as a time like {}", quote(text), quote(layout)))
        })
    }
}

#[derive(Default)]
struct Reader<'a> {
    rest: &'a [u8],
    year: i64,
    month: Option<i64>,
    day: Option<i64>,
    year_day: Option<i64>,
    hour: i64,
    minute: i64,
    second: i64,
    nanos: u32,
    is_afternoon: Option<bool>,
    is_utc: bool,
    offset: Option<i32>,
    zone_name: String,
}

impl Reader<'_> {
    fn read(mut self, mut layout: &[u8]) -> Option<Time> {
        loop {
            let (text, field, rest) = layout::split(layout);
            self.literal(text)?;
            let Some(field) = field else { break };
            self.field(field)?;
            // Seconds may have a fraction that the layout does not show.
            if matches!(field, Field::Number(Unit::Second, _))
                && !matches!(layout::split(rest).1, Some(Field::Fraction { .. }))
            {
                self.optional_fraction();
            }
            layout = rest;
        }
        if self.rest.is_empty() { self.finish() } else { None }
    }

    fn eat(&mut self, prefix: &[u8]) -> bool {
        self.rest.strip_prefix(prefix).map(|rest| self.rest = rest).is_some()
    }

    /// A run of spaces in the layout takes a run of any length, or the end of the text.
    fn literal(&mut self, text: &[u8]) -> Option<()> {
        for run in text.chunk_by(|left, right| left == right) {
            if run[0] == b' ' && (self.rest.is_empty() || self.eat(b" ")) {
                while self.eat(b" ") {}
            } else if !self.eat(run) {
                return None;
            }
        }
        Some(())
    }

    fn field(&mut self, field: Field) -> Option<()> {
        match field {
            Field::Number(unit, padding) => self.number(unit, padding)?,
            Field::MonthName { is_short } => {
                self.month = Some(self.name(&MONTHS, is_short)? as i64 + 1)
            }
            Field::WeekdayName { is_short } => drop(self.name(&WEEKDAYS, is_short)?),
            Field::Meridiem(words) => {
                self.is_afternoon =
                    Some(words.iter().position(|word| self.eat(word.as_bytes()))? == 1);
            }
            Field::ZoneName if self.eat(b"UTC") => self.is_utc = true,
            Field::ZoneName => {
                let name = self.rest.split_off(..zone_name_width(self.rest)?)?;
                self.zone_name = crate::utf8::lossy(name).into_owned();
            }
            Field::Offset(spelling) if spelling.starts_with('Z') && self.eat(b"Z") => {
                self.is_utc = true
            }
            Field::Offset(spelling) => self.offset = Some(self.zone_offset(spelling)?),
            Field::Fraction { is_trimmed: true, .. } => self.optional_fraction(),
            Field::Fraction { digits, .. } => {
                let [b'.' | b',', digits @ ..] = self.rest.split_off(..=digits)? else {
                    return None;
                };
                self.nanos = nanos(digits)?;
            }
        }
        Some(())
    }

    fn digits(&mut self, min: usize, max: usize) -> Option<i64> {
        let count = self.rest.iter().take(max).take_while(|byte| byte.is_ascii_digit()).count();
        parse_int(self.rest.split_off(..count)?, 10).ok().filter(|_| count >= min)
    }

    fn number(&mut self, unit: Unit, padding: Padding) -> Option<()> {
        if padding == Padding::Spaces {
            for _ in 1..unit.width() {
                self.eat(b" ");
            }
        }
        let is_fixed = padding == Padding::Zeros && unit != Unit::Hour;
        let value = self.digits(if is_fixed { unit.width() } else { 1 }, unit.width())?;
        match (unit, value) {
            (Unit::Year, _) => self.year = value,
            (Unit::ShortYear, _) => self.year = value + if value >= 69 { 1900 } else { 2000 },
            (Unit::Month, 1..=12) => self.month = Some(value),
            (Unit::Day, _) => self.day = Some(value),
            (Unit::YearDay, _) => self.year_day = Some(value),
            (Unit::Hour, ..24) | (Unit::Hour12, ..=12) => self.hour = value,
            (Unit::Minute, ..60) => self.minute = value,
            (Unit::Second, ..60) => self.second = value,
            _ => return None,
        }
        Some(())
    }

    fn name(&mut self, names: &[&str], is_short: bool) -> Option<usize> {
        names.iter().position(|name| {
            let name = if is_short { &name[..3] } else { name }.as_bytes();
            let head = self.rest.get(..name.len()).filter(|head| head.eq_ignore_ascii_case(name));
            head.is_some_and(|head| self.eat(head))
        })
    }

    fn zone_offset(&mut self, spelling: &str) -> Option<i32> {
        let sign = if self.eat(b"-") { -1 } else { self.eat(b"+").then_some(1)? };
        let count = spelling.bytes().filter(u8::is_ascii_digit).count() / 2;
        let mut seconds = 0;
        for (max, scale) in [(24, 3600), (60, 60), (60, 1)].into_iter().take(count) {
            if scale < 3600 && spelling.contains(':') && !self.eat(b":") {
                return None;
            }
            seconds += self.digits(2, 2).filter(|&value| value <= max)? * scale;
        }
        i32::try_from(sign * seconds).ok()
    }

    fn optional_fraction(&mut self) {
        let [b'.' | b',', tail @ ..] = self.rest else { return };
        let (digits, rest) =
            tail.split_at(tail.iter().take_while(|byte| byte.is_ascii_digit()).count());
        if let Some(nanos) = nanos(digits) {
            (self.nanos, self.rest) = (nanos, rest);
        }
    }

    fn finish(self) -> Option<Time> {
        let Self { year, minute, second, nanos, .. } = self;
        let hour = match (self.is_afternoon, self.hour) {
            (Some(true), hour @ ..12) => hour + 12,
            (Some(false), 12) => 0,
            (_, hour) => hour,
        };
        let (month, day) = match self.year_day {
            Some(year_day) => (1, year_day),
            None => (self.month.unwrap_or(1), self.day.unwrap_or(1)),
        };
        let local = Civil { year, month, day, hour, minute, second }.to_unix();
        // A day beyond its month has carried over, and so no longer agrees with the text.
        let carried = Civil::from_unix(local);
        let agrees = |given: Option<i64>, actual| given.is_none_or(|given| given == actual);
        if carried.year != year
            || !agrees(self.month, carried.month)
            || !agrees(self.day, carried.day)
        {
            return None;
        }
        let (offset, zone) = match self.offset {
            _ if self.is_utc => (0, Zone::utc()),
            None | Some(0) if self.zone_name.is_empty() => (0, Zone::utc()),
            Some(offset) => (offset, Zone::Fixed(offset, self.zone_name)),
            // An abbreviation alone does not move the instant, not even `GMT+3`.
            None => {
                let hours = self.zone_name.strip_prefix("GMT").and_then(|hours| hours.parse().ok());
                (0, Zone::Fixed(hours.unwrap_or(0) * 3600, self.zone_name))
            }
        };
        Some(Time { seconds: local - i64::from(offset), nanos, zone })
    }
}

fn nanos(digits: &[u8]) -> Option<u32> {
    let digits = &digits[..digits.len().min(9)];
    u32::try_from(parse_uint(digits, 10).ok()? * 10u64.pow(9 - digits.len() as u32)).ok()
}

/// The length of what looks like a zone's abbreviation at the start of `text`.
fn zone_name_width(text: &[u8]) -> Option<usize> {
    let signed_hours = |text: &[u8]| {
        let [b'+' | b'-', rest @ ..] = text else { return None };
        let count = rest.iter().take_while(|byte| byte.is_ascii_digit()).count();
        parse_uint(&rest[..count], 10).is_ok_and(|hours| hours <= 23).then_some(1 + count)
    };
    match (text, text.iter().take_while(|byte| byte.is_ascii_uppercase()).count()) {
        ([] | [_] | [_, _], _) => None,
        ([b'C', b'h', b'S', b'T', ..] | [b'M', b'e', b'S', b'T', ..], _) => Some(4),
        ([b'G', b'M', b'T', rest @ ..], _) => Some(3 + signed_hours(rest).unwrap_or(0)),
        (_, 3) => Some(3),
        (_, count @ (4 | 5)) if text[count - 1] == b'T' || &text[..count] == b"WITA" => Some(count),
        _ => signed_hours(text),
    }
}
