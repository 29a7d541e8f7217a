//! Numbers and booleans from text.

use std::fmt;

/// Why text is not a number.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum NumberError {
    Syntax,
    Range,
}

impl fmt::Display for NumberError {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::Syntax => "invalid syntax",
            Self::Range => "value out of range",
        })
    }
}

impl std::error::Error for NumberError {}

/// `strconv.ParseBool`.
pub fn parse_bool(text: impl AsRef<[u8]>) -> Option<bool> {
    match text.as_ref() {
        b"1" | b"t" | b"T" | b"true" | b"TRUE" | b"True" => Some(true),
        b"0" | b"f" | b"F" | b"false" | b"FALSE" | b"False" => Some(false),
        _ => None,
    }
}

/// `strconv.ParseInt` for 64 bits. Base 0 reads Go's literals: `0x1F`, `0b1`, `0o7`, `07`, `1_000`.
pub fn parse_int(text: impl AsRef<[u8]>, base: u32) -> Result<i64, NumberError> {
    let (is_negative, digits) = split_sign(text.as_ref());
    let magnitude = i128::from(parse_uint(digits, base)?);
    i64::try_from(if is_negative { -magnitude } else { magnitude }).map_err(|_| NumberError::Range)
}

/// `strconv.ParseUint` for 64 bits. It takes no sign.
pub fn parse_uint(text: impl AsRef<[u8]>, base: u32) -> Result<u64, NumberError> {
    let text = text.as_ref();
    let (radix, digits) = match (base, text) {
        (_, []) | (1 | 37.., _) => return Err(NumberError::Syntax),
        (0, [b'0', b'x' | b'X', _, ..]) => (16, &text[2..]),
        (0, [b'0', b'o' | b'O', _, ..]) => (8, &text[2..]),
        (0, [b'0', b'b' | b'B', _, ..]) => (2, &text[2..]),
        (0, [b'0', ..]) => (8, &text[1..]),
        (0, _) => (10, text),
        _ => (base, text),
    };
    let mut value = 0u64;
    for (index, &byte) in digits.iter().enumerate() {
        if byte == b'_' && base == 0 {
            let follows_something = index > 0 || digits.len() < text.len();
            if follows_something && digits.get(index + 1).is_some_and(|&next| next != b'_') {
                continue;
            }
        }
        let digit = char::from(byte).to_digit(radix).ok_or(NumberError::Syntax)?;
        let shifted = value.checked_mul(radix.into());
        value = shifted.and_then(|sum| sum.checked_add(digit.into())).ok_or(NumberError::Range)?;
    }
    Ok(value)
}

/// `strconv.ParseFloat`, which also reads `inf`, `nan`, `0x1p-2` and `1_000.5`.
pub fn parse_float(text: impl AsRef<[u8]>) -> Result<f64, NumberError> {
    let text = text.as_ref();
    if text.eq_ignore_ascii_case(b"nan") {
        return Ok(f64::NAN);
    }
    let (is_negative, body) = split_sign(text);
    let signed = |magnitude: f64| if is_negative { -magnitude } else { magnitude };
    if body.eq_ignore_ascii_case(b"inf") || body.eq_ignore_ascii_case(b"infinity") {
        return Ok(signed(f64::INFINITY));
    }
    let magnitude = match body {
        [b'0', b'x' | b'X', rest @ ..] => {
            // An underscore may follow the prefix, so a zero stands in for it.
            let has_digit = matches!(rest, [b'.', b'0'..=b'9' | b'a'..=b'f' | b'A'..=b'F', ..])
                || rest.first().is_some_and(|&byte| byte == b'_' || byte.is_ascii_hexdigit());
            let digits = without_underscores(&[b"0", rest].concat(), 16).filter(|_| has_digit);
            digits.and_then(|digits| parse_hex_float(&digits))
        }
        [b'0'..=b'9' | b'.', ..] if body.contains(&b'_') => {
            without_underscores(body, 10).and_then(|digits| digits.parse().ok())
        }
        [b'0'..=b'9' | b'.', ..] => str::from_utf8(body).ok().and_then(|text| text.parse().ok()),
        _ => None,
    };
    match magnitude {
        None => Err(NumberError::Syntax),
        Some(f64::INFINITY) => Err(NumberError::Range),
        Some(magnitude) => Ok(signed(magnitude)),
    }
}

fn split_sign(text: &[u8]) -> (bool, &[u8]) {
    match text {
        [sign @ (b'+' | b'-'), rest @ ..] => (*sign == b'-', rest),
        _ => (false, text),
    }
}

/// Drops the underscores, if each stands between two digits.
fn without_underscores(text: &[u8], radix: u32) -> Option<String> {
    let is_digit =
        |index| text.get(index).is_some_and(|&byte: &u8| char::from(byte).is_digit(radix));
    let mut kept = String::with_capacity(text.len());
    for (index, &byte) in text.iter().enumerate() {
        if byte != b'_' {
            kept.push(char::from(byte));
        } else if !is_digit(index.wrapping_sub(1)) || !is_digit(index + 1) {
            return None;
        }
    }
    Some(kept)
}

fn parse_hex_float(text: &str) -> Option<f64> {
    let (mantissa, exponent) = text.split_once(['p', 'P'])?;
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let mut power = match parse_int(exponent, 10) {
        Ok(power) => power.clamp(-1 << 40, 1 << 40),
        Err(NumberError::Range) if exponent.starts_with('-') => -1 << 40,
        Err(NumberError::Range) => 1 << 40,
        Err(NumberError::Syntax) => return None,
    } - 4 * fraction.len() as i64;
    let mut bits = 0u64;
    for digit in whole.chars().chain(fraction.chars()) {
        let digit = u64::from(digit.to_digit(16)?);
        if bits >> 60 == 0 {
            bits = bits << 4 | digit;
        } else {
            // Further digits matter only to break a tie in rounding.
            bits |= u64::from(digit != 0);
            power += 4;
        }
    }
    Some(
        (0..power.abs().min(2_200))
            .fold(bits as f64, |value, _| if power < 0 { value / 2.0 } else { value * 2.0 }),
    )
}

#[cfg(test)]
mod tests {
    use super::NumberError::{Range, Syntax};
    use super::*;

    #[test]
    fn base_zero_reads_go_literals() {
        for (text, expected) in [
            ("0", Ok(0)),
            ("010", Ok(8)),
            ("-0x_1F", Ok(-31)),
            ("0b11", Ok(3)),
            ("+1_000", Ok(1000)),
            ("-9223372036854775808", Ok(i64::MIN)),
            ("9223372036854775808", Err(Range)),
            ("08", Err(Syntax)),
            ("0x", Err(Syntax)),
            ("_1", Err(Syntax)),
            ("1__0", Err(Syntax)),
            ("1_", Err(Syntax)),
            ("-", Err(Syntax)),
        ] {
            assert_eq!(parse_int(text, 0), expected, "{text}");
        }
        assert_eq!(parse_int("1_0", 10), Err(Syntax));
    }

    #[test]
    fn floats_take_go_literals() {
        for (text, expected) in [
            ("1.", Ok(1.0)),
            ("-.5e1", Ok(-5.0)),
            ("1_0.5", Ok(10.5)),
            ("0x1.8p1", Ok(3.0)),
            ("-Infinity", Ok(f64::NEG_INFINITY)),
            ("1e999", Err(Range)),
            ("0x10", Err(Syntax)),
            ("1_.5", Err(Syntax)),
            ("+nan", Err(Syntax)),
            ("--1", Err(Syntax)),
        ] {
            assert_eq!(parse_float(text), expected, "{text}");
        }
    }
}
