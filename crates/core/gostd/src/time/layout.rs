//! The fields of a layout, which is the reference time `Mon Jan 2 15:04:05 MST 2006` respelled.

pub(super) const WEEKDAYS: [&str; 7] =
    ["Sunday", "Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday"];

#[rustfmt::skip]
pub(super) const MONTHS: [&str; 12] = [
    "January", "February", "March", "April", "May", "June",
    "July", "August", "September", "October", "November", "December",
];

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Unit {
    Year,
    ShortYear,
    Month,
    Day,
    YearDay,
    Hour,
    Hour12,
    Minute,
    Second,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Padding {
    None,
    Zeros,
    Spaces,
}

#[derive(Clone, Copy)]
pub(super) enum Field {
    Number(Unit, Padding),
    MonthName {
        is_short: bool,
    },
    WeekdayName {
        is_short: bool,
    },
    /// The words for before and after noon.
    Meridiem([&'static str; 2]),
    ZoneName,
    /// An offset, by its spelling. One that starts with `Z` writes UTC as `Z`.
    Offset(&'static str),
    Fraction {
        separator: u8,
        digits: usize,
        is_trimmed: bool,
    },
}

impl Unit {
    pub(super) fn width(self) -> usize {
        match self {
            Self::Year => 4,
            Self::YearDay => 3,
            _ => 2,
        }
    }
}

/// Where one spelling starts another, the longer comes first.
const FIELDS: [(&str, Field); 23] = [
    ("January", Field::MonthName { is_short: false }),
    ("Jan", Field::MonthName { is_short: true }),
    ("Monday", Field::WeekdayName { is_short: false }),
    ("Mon", Field::WeekdayName { is_short: true }),
    ("MST", Field::ZoneName),
    ("PM", Field::Meridiem(["AM", "PM"])),
    ("pm", Field::Meridiem(["am", "pm"])),
    ("2006", Field::Number(Unit::Year, Padding::Zeros)),
    ("002", Field::Number(Unit::YearDay, Padding::Zeros)),
    ("__2", Field::Number(Unit::YearDay, Padding::Spaces)),
    ("_2", Field::Number(Unit::Day, Padding::Spaces)),
    ("01", Field::Number(Unit::Month, Padding::Zeros)),
    ("02", Field::Number(Unit::Day, Padding::Zeros)),
    ("03", Field::Number(Unit::Hour12, Padding::Zeros)),
    ("04", Field::Number(Unit::Minute, Padding::Zeros)),
    ("05", Field::Number(Unit::Second, Padding::Zeros)),
    ("06", Field::Number(Unit::ShortYear, Padding::Zeros)),
    ("15", Field::Number(Unit::Hour, Padding::Zeros)),
    ("1", Field::Number(Unit::Month, Padding::None)),
    ("2", Field::Number(Unit::Day, Padding::None)),
    ("3", Field::Number(Unit::Hour12, Padding::None)),
    ("4", Field::Number(Unit::Minute, Padding::None)),
    ("5", Field::Number(Unit::Second, Padding::None)),
];

const OFFSETS: [&str; 10] = [
    "-070000",
    "-07:00:00",
    "-0700",
    "-07:00",
    "-07",
    "Z070000",
    "Z07:00:00",
    "Z0700",
    "Z07:00",
    "Z07",
];

/// The text before the first field, then that field and what follows it.
pub(super) fn split(layout: &[u8]) -> (&[u8], Option<Field>, &[u8]) {
    let found = (0..layout.len()).find_map(|start| {
        let (field, width) = leading_field(&layout[start..])?;
        Some((&layout[..start], Some(field), &layout[start + width..]))
    });
    found.unwrap_or((layout, None, b""))
}

fn leading_field(layout: &[u8]) -> Option<(Field, usize)> {
    if let [separator @ (b'.' | b','), digit @ (b'0' | b'9'), ..] = *layout {
        let digits = layout[1..].iter().take_while(|&&byte| byte == digit).count();
        let field = Field::Fraction { separator, digits, is_trimmed: digit == b'9' };
        return (!layout.get(1 + digits).is_some_and(u8::is_ascii_digit))
            .then_some((field, 1 + digits));
    }
    let mut fields =
        FIELDS.into_iter().chain(OFFSETS.map(|spelling| (spelling, Field::Offset(spelling))));
    let (spelling, field) = fields.find(|(spelling, _)| layout.starts_with(spelling.as_bytes()))?;
    let is_text = match spelling {
        "Jan" | "Mon" => layout.get(3).is_some_and(u8::is_ascii_lowercase),
        "_2" => layout.starts_with(b"_2006"),
        _ => false,
    };
    (!is_text).then_some((field, spelling.len()))
}
