//! Letter case, and the styles of identifiers.

use hydrant_gostd::{strings, unicode, utf8};

use crate::{Function, functions};

pub(super) static FUNCTIONS: &[Function] = functions! {
    "camelcase" => pascal_case,
    "initials" => initials,
    "kebabcase" => |text: &[u8]| separate_words(text, '-'),
    "lower" => strings::to_lower,
    "snakecase" => |text: &[u8]| separate_words(text, '_'),
    "swapcase" => swap_case,
    "title" => strings::title,
    "untitle" => untitle,
    "upper" => strings::to_upper,
};

/// Each character, and whether it comes first or after white space.
fn with_word_starts(runes: impl Iterator<Item = char>) -> impl Iterator<Item = (char, bool)> {
    runes.scan(true, |is_start, rune| {
        Some((rune, std::mem::replace(is_start, rune.is_whitespace())))
    })
}

/// Sprig reads bytes as Latin-1 here, so it garbles an initial that is not ASCII.
fn initials(text: &[u8]) -> String {
    with_word_starts(text.iter().map(|&byte| char::from(byte)))
        .filter_map(|(rune, is_start)| (is_start && !rune.is_whitespace()).then_some(rune))
        .collect()
}

fn untitle(text: &[u8]) -> String {
    with_word_starts(utf8::runes(text))
        .map(|(rune, is_start)| if is_start { unicode::to_lower(rune) } else { rune })
        .collect()
}

fn swap_case(text: &[u8]) -> String {
    let swap = |(rune, is_start)| match rune {
        _ if unicode::is_upper(rune) || unicode::is_title(rune) => unicode::to_lower(rune),
        _ if !unicode::is_lower(rune) => rune,
        _ if is_start => unicode::to_title(rune),
        _ => unicode::to_upper(rune),
    };
    with_word_starts(utf8::runes(text)).map(swap).collect()
}

fn is_connector(rune: char) -> bool {
    rune == '-' || rune == '_' || rune.is_whitespace()
}

/// A single connector between words is dropped. Leading, trailing and further connectors stay.
fn pascal_case(text: &[u8]) -> String {
    let mut out = String::with_capacity(text.len());
    let mut has_word = false;
    let mut in_leading_capitals = false;
    for rune in utf8::runes(text) {
        if !is_connector(rune) && (!has_word || out.ends_with(is_connector)) {
            if has_word {
                out.pop();
            }
            (has_word, in_leading_capitals) = (true, unicode::is_upper(rune));
            out.push(unicode::to_upper(rune));
        } else {
            in_leading_capitals &= unicode::is_upper(rune);
            out.push(if in_leading_capitals { unicode::to_lower(rune) } else { rune });
        }
    }
    // If the text has only connectors, the last one is written twice.
    out.extend(out.chars().next_back().filter(|_| !has_word));
    out
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Class {
    Connector,
    Punctuation,
    Capital,
    Letter,
    Number,
    Other,
}

impl Class {
    fn of(rune: char) -> Self {
        match rune {
            _ if is_connector(rune) => Self::Connector,
            _ if unicode::is_punct(rune) => Self::Punctuation,
            _ if unicode::is_upper(rune) => Self::Capital,
            '\u{3400}'..='\u{4D85}' | '\u{4E00}'..='\u{9FCC}' | '\u{20000}'..='\u{2B81D}' => {
                Self::Other
            }
            _ if unicode::is_letter(rune) => Self::Letter,
            _ if unicode::is_number(rune) => Self::Number,
            _ => Self::Other,
        }
    }
}

/// A character and its bytes, with any invalid bytes before it or at the end of the text.
type Unit<'a> = (char, &'a [u8]);

fn units(text: &[u8]) -> Vec<Unit<'_>> {
    let mut units: Vec<Unit> = Vec::new();
    let (mut start, mut end) = (0, 0);
    for (rune, piece) in utf8::pieces(text) {
        end += piece.len();
        if rune != char::REPLACEMENT_CHARACTER {
            units.push((rune, &text[std::mem::replace(&mut start, end)..end]));
        }
    }
    if start < end {
        units.push((
            units.last().map_or(char::REPLACEMENT_CHARACTER, |last| last.0),
            &text[start..],
        ));
    }
    units
}

/// How many units the first word has, given that it is of `class`.
fn word_length(class: Class, units: &[Unit]) -> usize {
    let run = |belongs: &dyn Fn(char) -> bool| {
        1 + units[1..].iter().take_while(|unit| belongs(unit.0)).count()
    };
    let run_of = |class| run(&|rune| Class::of(rune) == class);
    match class {
        Class::Punctuation => run(&unicode::is_punct),
        Class::Capital => match run_of(Class::Capital) {
            1 => run_of(Class::Letter),
            // In `HTTPServer`, the last capital starts the next word.
            capitals
                if units.get(capitals).is_some_and(|unit| Class::of(unit.0) == Class::Letter) =>
            {
                capitals - 1
            }
            capitals => capitals,
        },
        _ => run_of(class),
    }
}

/// Lower-case words, joined by `separator`.
fn separate_words(text: &[u8], separator: char) -> Vec<u8> {
    let units = units(text);
    let mut rest = units.as_slice();
    let mut out = Vec::with_capacity(text.len());
    let mut previous = Class::Connector;
    while let Some(first) = rest.first() {
        let class = Class::of(first.0);
        let (word, after) = rest.split_at(word_length(class, rest));
        let is_separated = match (previous, class) {
            (Class::Connector | Class::Punctuation, _)
            | (_, Class::Connector | Class::Punctuation)
            | (Class::Number, Class::Letter | Class::Number) => false,
            // A number belongs to the letters after it, if any: `http_2xx`, but `http2`.
            (_, Class::Number) => {
                after.first().is_some_and(|unit| Class::of(unit.0) == Class::Letter)
            }
            _ => true,
        };
        if is_separated {
            utf8::push(&mut out, separator);
        }
        for (_, bytes) in word {
            if matches!(class, Class::Capital | Class::Connector) {
                let lower =
                    |rune| if is_connector(rune) { separator } else { unicode::to_lower(rune) };
                utf8::runes(bytes).for_each(|rune| utf8::push(&mut out, lower(rune)));
            } else {
                out.extend_from_slice(bytes);
            }
        }
        if (previous, class) != (Class::Number, Class::Letter) {
            previous = class;
        }
        rest = after;
    }
    out
}
