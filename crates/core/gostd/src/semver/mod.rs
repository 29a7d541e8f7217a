//! Versions and ranges as Masterminds/semver v3 reads them, which is not as Cargo or npm do.

mod constraints;

use std::cmp::Ordering;
use std::fmt;

pub use constraints::Constraints;

use crate::SyntaxError;

/// A version. Order and equality ignore its metadata and its original spelling.
#[derive(Debug, Clone)]
pub struct Version {
    pub major: u64,
    pub minor: u64,
    pub patch: u64,
    pub prerelease: String,
    pub metadata: String,
    pub original: String,
}

impl Version {
    /// `NewVersion`, which also takes `v1`, `1.2` and `01.2.3`.
    pub fn parse(text: &str) -> Result<Self, SyntaxError> {
        let read = || {
            let parts = Parts::split(text)?;
            let mut numbers = [0; 3];
            for (number, digits) in numbers.iter_mut().zip(&parts.numbers) {
                *number = digits.parse().ok()?;
            }
            parts.version(numbers, text)
        };
        read().ok_or_else(|| invalid_version(text))
    }

    /// `StrictNewVersion`: three numbers, with no `v` and no leading zeros.
    pub fn parse_strict(text: &str) -> Result<Self, SyntaxError> {
        let version = Self::parse(text)?;
        if version.to_string() == text { Ok(version) } else { Err(invalid_version(text)) }
    }

    fn numbers(&self) -> [u64; 3] {
        [self.major, self.minor, self.patch]
    }

    fn prerelease_order(&self, other: &Self) -> Ordering {
        // Numeric identifiers sort as numbers, and before all others.
        fn identifiers(version: &Version) -> impl Iterator<Item = Result<u64, &str>> {
            version.prerelease.split('.').map(|part| part.parse().map_err(|_| part))
        }
        let by_presence = self.prerelease.is_empty().cmp(&other.prerelease.is_empty());
        by_presence.then_with(|| identifiers(self).cmp(identifiers(other)))
    }
}

fn invalid_version(text: &str) -> SyntaxError {
    SyntaxError(format!("invalid semantic version {text:?}"))
}

impl Ord for Version {
    fn cmp(&self, other: &Self) -> Ordering {
        self.numbers().cmp(&other.numbers()).then_with(|| self.prerelease_order(other))
    }
}

impl PartialOrd for Version {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Version {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Version {}

impl fmt::Display for Version {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}.{}.{}", self.major, self.minor, self.patch)?;
        for (mark, text) in [('-', &self.prerelease), ('+', &self.metadata)] {
            if !text.is_empty() {
                write!(formatter, "{mark}{text}")?;
            }
        }
        Ok(())
    }
}

/// A version's text in pieces. In a constraint, a number may be a wildcard.
struct Parts<'a> {
    numbers: Vec<&'a str>,
    prerelease: &'a str,
    metadata: &'a str,
}

impl<'a> Parts<'a> {
    fn split(text: &'a str) -> Option<Self> {
        let (rest, metadata) = split_identifiers(text.strip_prefix('v').unwrap_or(text), '+')?;
        let (rest, prerelease) = split_identifiers(rest, '-')?;
        let numbers: Vec<_> = rest.split('.').collect();
        let is_number = |part: &&str| {
            !part.is_empty()
                && part.bytes().all(|byte| byte.is_ascii_digit() || b"xX*".contains(&byte))
        };
        (numbers.len() <= 3 && numbers.iter().all(is_number)).then_some(Self {
            numbers,
            prerelease,
            metadata,
        })
    }

    fn version(&self, [major, minor, patch]: [u64; 3], original: &str) -> Option<Version> {
        let is_padded = |part: &str| {
            part.len() > 1
                && part.starts_with('0')
                && part.bytes().all(|byte| byte.is_ascii_digit())
        };
        (!self.prerelease.split('.').any(is_padded)).then(|| Version {
            major,
            minor,
            patch,
            prerelease: self.prerelease.to_owned(),
            metadata: self.metadata.to_owned(),
            original: original.to_owned(),
        })
    }
}

/// Splits off the dotted identifiers that follow `mark`, if they are well formed.
fn split_identifiers(text: &str, mark: char) -> Option<(&str, &str)> {
    let Some((rest, identifiers)) = text.split_once(mark) else { return Some((text, "")) };
    let is_identifier = |part: &str| {
        !part.is_empty() && part.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-')
    };
    identifiers.split('.').all(is_identifier).then_some((rest, identifiers))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn loose_spellings_are_completed() {
        assert_eq!(Version::parse("v01.2-rc.1+b-1").unwrap().to_string(), "1.2.0-rc.1+b-1");
        assert!(Version::parse_strict("v1.2.3").is_err());
        for text in ["", "1.", "1.2.3.4", "1.x", "1.0.0-01", "1.0.0-", " 1", "V1"] {
            assert!(Version::parse(text).is_err(), "{text}");
        }
    }

    #[test]
    fn prereleases_sort_before_their_release() {
        let ascending = ["1-2", "1-10", "1-a", "1-a.1", "1-b", "1+z", "1.0.1-0"];
        assert!(
            ascending
                .map(|text| Version::parse(text).unwrap())
                .is_sorted_by(|low, high| low < high)
        );
    }
}
