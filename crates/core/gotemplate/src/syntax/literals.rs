//! Go's string, character and number literals.

use hydrant_diag::Result;
use hydrant_gostd::{strconv, utf8};

use super::scanner::{Scanner, run_length};
use super::tree::{Arena, Fault, Kind, Literal, Span};
use crate::Str;

/// The bytes that mean themselves between quotes of either kind.
static IS_VERBATIM: [bool; 256] = {
    let (mut set, mut byte) = ([false; 256], b' ');
    while byte.is_ascii() {
        set[byte as usize] = !matches!(byte, b'"' | b'`' | b'\\');
        byte += 1;
    }
    set
};

/// A longer string is shared, so that evaluating it costs no copy.
const LONGEST_WRITTEN: usize = 128;

impl<'a> Scanner<'a> {
    /// Reads a literal in double quotes or backquotes.
    #[inline]
    pub(super) fn string(&mut self, strings: &mut Arena<Str>) -> Result<Literal> {
        let (start, rest) = (self.at + 1, self.rest());
        let length = run_length(&rest[1..], &IS_VERBATIM);
        if length > LONGEST_WRITTEN || rest.get(1 + length) != rest.first() {
            return Ok(Literal::Unquoted(strings.add(self.unquoted()?)));
        }
        self.at = start + length + 1;
        Ok(Literal::Written(Span::new(start..start + length)))
    }

    fn unquoted(&mut self) -> Result<Str> {
        let literal = self.quoted()?;
        if literal[0] == b'`' && memchr::memchr(b'\r', literal).is_none() {
            return Ok(Str::new(&literal[1..literal.len() - 1]));
        }
        strconv::unquote(literal).map(Str::from).ok_or_else(|| {
            self.error_at("this string has an invalid escape", self.at - literal.len()..self.at)
                .with_hint("double each backslash, or use `backquotes`")
        })
    }

    pub(super) fn character(&mut self) -> Result<Kind> {
        let literal = self.quoted()?;
        let character = strconv::unquote_rune(literal).ok_or_else(|| {
            self.error_at("single quotes hold one character", self.at - literal.len()..self.at)
                .with_hint("put a string in double quotes")
        })?;
        Ok(Kind::Int(u32::from(character).into()))
    }

    /// Reads up to the closing quote, and gives the literal with both of its quotes.
    fn quoted(&mut self) -> Result<&'a [u8]> {
        let rest = self.rest();
        let quote = rest[0];
        // Charts keep whole dashboards in backquotes.
        let raw_length = || memchr::memchr(quote, &rest[1..]).unwrap_or(rest.len());
        let mut at = 1 + if quote == b'`' { raw_length() } else { 0 };
        while let Some(&byte) = rest.get(at).filter(|&&byte| byte != b'\n') {
            if byte == quote {
                self.at += at + 1;
                return Ok(&rest[..=at]);
            }
            let is_escape = byte == b'\\' && rest.get(at + 1) != Some(&b'\n');
            at += 1 + usize::from(is_escape);
        }
        Err(self.error_at("this quote is never closed", self.at..self.at + 1))
    }

    pub(super) fn number(&mut self) -> Result<Kind> {
        let start = self.at;
        self.skip_number();
        let is_sum = matches!(self.peek(), Some(b'+' | b'-'));
        if is_sum {
            self.skip_number();
        }
        let trailing = self.peek_word();
        self.at += trailing.len();
        let text = &self.source[start..self.at];
        let kind = match text.strip_suffix(b"i") {
            _ if !trailing.is_empty() => None,
            Some(digits) if is_sum || strconv::parse_float(digits).is_ok() => {
                Some(Kind::Faulty(Fault::Complex))
            }
            _ => real_number(text),
        };
        kind.ok_or_else(|| {
            self.error_at(format!("{} is not a valid number", utf8::lossy(text)), start..self.at)
        })
    }

    fn skip_number(&mut self) {
        self.eat_one_of(b"+-");
        let has_zero = self.eat(b"0");
        let (radix, exponent_marks): (u32, &[u8]) = match self.peek() {
            Some(b'x' | b'X') if has_zero => (16, b"pP"),
            Some(b'o' | b'O') if has_zero => (8, b""),
            Some(b'b' | b'B') if has_zero => (2, b""),
            _ => (10, b"eE"),
        };
        self.at += usize::from(radix != 10);
        self.skip_digits(radix);
        if self.eat(b".") {
            self.skip_digits(radix);
        }
        if self.eat_one_of(exponent_marks) {
            self.eat_one_of(b"+-");
            self.skip_digits(10);
        }
        self.eat(b"i");
    }

    fn skip_digits(&mut self, radix: u32) {
        self.eat_while(|byte| byte == b'_' || char::from(byte).is_digit(radix));
    }

    fn eat_one_of(&mut self, choices: &[u8]) -> bool {
        let is_next = self.peek().is_some_and(|byte| choices.contains(&byte));
        self.at += usize::from(is_next);
        is_next
    }
}

fn real_number(text: &[u8]) -> Option<Kind> {
    let looks_fractional = text.iter().any(|byte| b".eEpP".contains(byte));
    match strconv::parse_int(text, 0) {
        // With a sign, the digit `e` of a hexadecimal integer passes for an exponent.
        Ok(number) if looks_fractional && text[0] != b'0' => Some(Kind::Float(number as f64)),
        Ok(number) => Some(Kind::Int(number)),
        Err(_) if strconv::parse_uint(text, 0).is_ok() => Some(Kind::Faulty(Fault::IntOverflow)),
        Err(_) if looks_fractional => strconv::parse_float(text).ok().map(Kind::Float),
        Err(_) => None,
    }
}
