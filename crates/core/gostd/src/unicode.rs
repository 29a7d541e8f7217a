//! Go's classes of characters, and its one-to-one case mapping.

use unicode_general_category::{GeneralCategory as Category, get_general_category as category};

/// Letters, marks, numbers, punctuation, symbols and the ASCII space.
pub fn is_print(rune: char) -> bool {
    if rune.is_ascii() {
        return !rune.is_ascii_control();
    }
    !matches!(
        category(rune),
        Category::Control
            | Category::Format
            | Category::Surrogate
            | Category::PrivateUse
            | Category::Unassigned
            | Category::SpaceSeparator
            | Category::LineSeparator
            | Category::ParagraphSeparator
    )
}

pub fn is_letter(rune: char) -> bool {
    matches!(
        category(rune),
        Category::UppercaseLetter
            | Category::LowercaseLetter
            | Category::TitlecaseLetter
            | Category::ModifierLetter
            | Category::OtherLetter
    )
}

pub fn is_digit(rune: char) -> bool {
    category(rune) == Category::DecimalNumber
}

pub fn is_number(rune: char) -> bool {
    matches!(
        category(rune),
        Category::DecimalNumber | Category::LetterNumber | Category::OtherNumber
    )
}

pub fn is_punct(rune: char) -> bool {
    matches!(
        category(rune),
        Category::ConnectorPunctuation
            | Category::DashPunctuation
            | Category::OpenPunctuation
            | Category::ClosePunctuation
            | Category::InitialPunctuation
            | Category::FinalPunctuation
            | Category::OtherPunctuation
    )
}

pub fn is_upper(rune: char) -> bool {
    category(rune) == Category::UppercaseLetter
}

pub fn is_lower(rune: char) -> bool {
    category(rune) == Category::LowercaseLetter
}

pub fn is_title(rune: char) -> bool {
    category(rune) == Category::TitlecaseLetter
}

/// Never more than one character: `ß` stays as it is.
pub fn to_upper(rune: char) -> char {
    match rune {
        '\u{1F80}'..='\u{1FAF}' => char::from_u32(u32::from(rune) | 8).unwrap_or(rune),
        'ᾳ' => 'ᾼ',
        'ῃ' => 'ῌ',
        'ῳ' => 'ῼ',
        _ => only(rune.to_uppercase()).unwrap_or(rune),
    }
}

pub fn to_lower(rune: char) -> char {
    match rune {
        'İ' => 'i',
        _ if category(rune) == Category::Unassigned => rune,
        _ => only(rune.to_lowercase()).unwrap_or(rune),
    }
}

pub fn to_title(rune: char) -> char {
    match rune {
        'Ǆ'..='ǆ' => 'ǅ',
        'Ǉ'..='ǉ' => 'ǈ',
        'Ǌ'..='ǌ' => 'ǋ',
        'Ǳ'..='ǳ' => 'ǲ',
        // Georgian has capitals, but does not start words with them.
        '\u{10D0}'..='\u{10FF}' => rune,
        _ => to_upper(rune),
    }
}

/// The result of a case mapping, if it is one character that Go's Unicode has.
fn only(mut mapped: impl ExactSizeIterator<Item = char>) -> Option<char> {
    let is_single = mapped.len() == 1;
    mapped.next().filter(|&rune| is_single && category(rune) != Category::Unassigned)
}
