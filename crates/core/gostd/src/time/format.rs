//! Writing a time in a layout.

use super::layout::{self, Field, Padding, Unit};
use super::{Civil, Time};

impl Time {
    /// `Time.Format`.
    pub fn format(&self, mut layout: &[u8]) -> Vec<u8> {
        let civil = self.civil();
        let (offset, zone_name) = self.zone.at(self.seconds);
        let name = |name: &str, is_short| if is_short { &name[..3] } else { name }.to_owned();
        let mut out = Vec::new();
        loop {
            let (text, field, rest) = layout::split(layout);
            out.extend_from_slice(text);
            let written = match field {
                None => return out,
                Some(Field::Number(unit, padding)) => number(civil, unit, padding),
                Some(Field::MonthName { is_short }) => name(civil.month_name(), is_short),
                Some(Field::WeekdayName { is_short }) => name(civil.weekday_name(), is_short),
                Some(Field::Meridiem(words)) => words[usize::from(civil.hour >= 12)].to_owned(),
                Some(Field::ZoneName) if zone_name.is_empty() => zone_offset(offset, "-0700"),
                Some(Field::ZoneName) => zone_name.clone(),
                Some(Field::Offset(spelling)) => zone_offset(offset, spelling),
                Some(Field::Fraction { separator, digits, is_trimmed }) => {
                    let mut text = format!("{}{:09}", char::from(separator), self.nanos);
                    text.truncate(1 + digits);
                    if is_trimmed {
                        text.truncate(text.trim_end_matches(['0', '.', ',']).len());
                    }
                    text
                }
            };
            out.extend_from_slice(written.as_bytes());
            layout = rest;
        }
    }
}

fn number(civil: Civil, unit: Unit, padding: Padding) -> String {
    let value = match unit {
        Unit::Year => civil.year,
        Unit::ShortYear => civil.year.max(0) % 100,
        Unit::Month => civil.month,
        Unit::Day => civil.day,
        Unit::YearDay => civil.year_day(),
        Unit::Hour => civil.hour,
        Unit::Hour12 => (civil.hour + 11) % 12 + 1,
        Unit::Minute => civil.minute,
        Unit::Second => civil.second,
    };
    let width = unit.width() + usize::from(value < 0);
    match padding {
        Padding::None => value.to_string(),
        Padding::Zeros => format!("{value:0width$}"),
        Padding::Spaces => format!("{value:width$}"),
    }
}

fn zone_offset(offset: i32, spelling: &str) -> String {
    if offset == 0 && spelling.starts_with('Z') {
        return "Z".to_owned();
    }
    let sign = if offset <= -60 { '-' } else { '+' };
    let colon = if spelling.contains(':') { ":" } else { "" };
    let (hours, minutes, seconds) =
        (offset.abs() / 3600, offset.abs() / 60 % 60, offset.abs() % 60);
    let mut text = format!("{sign}{hours:02}{colon}{minutes:02}{colon}{seconds:02}");
    text.truncate(spelling.len());
    text
}
