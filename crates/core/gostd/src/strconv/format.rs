//! Floats as text.

use std::iter::repeat_n;

/// No float has more significant digits, or more decimals, than this.
const MAX_EXACT_DIGITS: usize = 1_100;

/// The layouts of `strconv.FormatFloat`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum FloatFormat {
    /// `e`: `1.5e+06`.
    Exponent,
    /// `f`: `1500000`.
    Fixed,
    /// `g`, and `%v`: `e` for large and small exponents, else `f`.
    General,
}

/// `strconv.FormatFloat`. Without a precision it gives the fewest digits that read back exactly.
pub fn format_float(value: f64, format: FloatFormat, precision: Option<usize>) -> String {
    if !value.is_finite() {
        let infinity = if value < 0.0 { "-Inf" } else { "+Inf" };
        return if value.is_nan() { "NaN" } else { infinity }.to_owned();
    }
    let magnitude = value.abs();
    let mut text = match (format, precision) {
        (FloatFormat::Exponent, None) => Digits::shortest(magnitude).with_exponent(0),
        (FloatFormat::Exponent, Some(decimals)) => {
            Digits::rounded(magnitude, decimals).with_exponent(decimals)
        }
        (FloatFormat::Fixed, None) => Digits::shortest(magnitude).fixed(),
        (FloatFormat::Fixed, Some(decimals)) => {
            let exact = decimals.min(MAX_EXACT_DIGITS);
            format!("{magnitude:.exact$}") + &"0".repeat(decimals - exact)
        }
        (FloatFormat::General, None) => Digits::shortest(magnitude).general(6),
        (FloatFormat::General, Some(count)) => {
            Digits::rounded(magnitude, count.saturating_sub(1)).general(count.max(1))
        }
    };
    if value.is_sign_negative() {
        text.insert(0, '-');
    }
    text
}

/// Significant digits, and the power of ten of the first.
struct Digits {
    digits: String,
    exponent: isize,
}

impl Digits {
    /// Ryū breaks a tie between two shortest forms towards even, as Go does and `std` does not.
    fn shortest(magnitude: f64) -> Self {
        Self::read(ryu::Buffer::new().format_finite(magnitude))
    }

    fn rounded(magnitude: f64, decimals: usize) -> Self {
        let decimals = decimals.min(MAX_EXACT_DIGITS);
        Self::read(&format!("{magnitude:.decimals$e}"))
    }

    fn read(text: &str) -> Self {
        let (mantissa, exponent) = text.split_once('e').unwrap_or((text, "0"));
        let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
        let mut digits = [whole, fraction].concat();
        let Some(zeros) = digits.find(|digit| digit != '0') else {
            return Self { digits: "0".to_owned(), exponent: 0 };
        };
        digits.truncate(digits.trim_end_matches('0').len());
        digits.drain(..zeros);
        let exponent = exponent.parse().unwrap_or(0) + whole.len() as isize - zeros as isize - 1;
        Self { digits, exponent }
    }

    fn general(self, max_whole_digits: usize) -> String {
        let is_large = usize::try_from(self.exponent).is_ok_and(|power| power >= max_whole_digits);
        if is_large || self.exponent < -4 { self.with_exponent(0) } else { self.fixed() }
    }

    fn with_exponent(self, min_decimals: usize) -> String {
        let Self { mut digits, exponent } = self;
        digits.extend(repeat_n('0', min_decimals.saturating_sub(digits.len() - 1)));
        if digits.len() > 1 {
            digits.insert(1, '.');
        }
        format!("{digits}e{exponent:+03}")
    }

    fn fixed(self) -> String {
        let Self { mut digits, exponent } = self;
        let Ok(power) = usize::try_from(exponent) else {
            return format!("0.{}{digits}", "0".repeat(exponent.unsigned_abs() - 1));
        };
        match (power + 1).checked_sub(digits.len()) {
            Some(zeros) => digits.extend(repeat_n('0', zeros)),
            None => digits.insert(power + 1, '.'),
        }
        digits
    }
}

#[cfg(test)]
mod tests {
    use super::FloatFormat::{Exponent, Fixed, General};
    use super::*;

    #[test]
    fn floats_are_spelled_as_in_go() {
        for (value, format, precision, expected) in [
            (1e6, General, None, "1e+06"),
            (123_456.0, General, None, "123456"),
            (0.0001, General, None, "0.0001"),
            (0.000_012_5, General, None, "1.25e-05"),
            (-0.0, General, None, "-0"),
            (2f64.powi(-25), General, None, "2.9802322387695312e-08"),
            (1234.5, General, Some(3), "1.23e+03"),
            (100.0, General, Some(5), "100"),
            (1e21, Fixed, None, "1000000000000000000000"),
            (2.5, Fixed, Some(0), "2"),
            (2.5, Exponent, Some(0), "2e+00"),
            (0.0, Exponent, Some(2), "0.00e+00"),
            (f64::INFINITY, Fixed, Some(2), "+Inf"),
        ] {
            assert_eq!(format_float(value, format, precision), expected);
        }
    }
}
