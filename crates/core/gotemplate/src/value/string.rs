//! Go's `string`: immutable bytes that need not be UTF-8.

use std::borrow::{Borrow, Cow};
use std::cmp::Ordering;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::ops::{Deref, Range};
use std::sync::Arc;

const INLINE_BYTES: usize = 22;

/// Cheap to clone, and free of allocation when short. It can cross threads, since parsed templates
/// hold their constants as `Str`.
#[derive(Clone, PartialEq, Eq)]
pub struct Str(Storage);

/// Text that fits is always inline and padded with zeros, so equal texts have equal storage.
#[derive(Clone, PartialEq, Eq)]
enum Storage {
    Inline { length: u8, bytes: [u8; INLINE_BYTES] },
    Shared(Arc<[u8]>),
}

impl Str {
    pub const EMPTY: Self = Self(Storage::Inline { length: 0, bytes: [0; INLINE_BYTES] });

    #[inline]
    pub fn new(text: &[u8]) -> Self {
        if text.len() > INLINE_BYTES {
            return Self(Storage::Shared(text.into()));
        }
        let mut bytes = [0; INLINE_BYTES];
        bytes[..text.len()].copy_from_slice(text);
        Self(Storage::Inline { length: text.len() as u8, bytes })
    }

    /// Like [`Self::new`] for a part of `source`. Masking a copy of a fixed size needs no call.
    #[inline]
    pub(crate) fn within(source: &[u8], part: Range<usize>) -> Self {
        static MASKS: [[u8; INLINE_BYTES]; 2] = [[u8::MAX; INLINE_BYTES], [0; INLINE_BYTES]];
        let length = part.len();
        match source[part.start..].first_chunk::<INLINE_BYTES>() {
            Some(padded) if length <= INLINE_BYTES => {
                let mask = &MASKS.as_flattened()[INLINE_BYTES - length..][..INLINE_BYTES];
                let bytes = std::array::from_fn(|index| padded[index] & mask[index]);
                Self(Storage::Inline { length: length as u8, bytes })
            }
            _ => Self::new(&source[part]),
        }
    }

    #[inline]
    pub fn as_bytes(&self) -> &[u8] {
        match &self.0 {
            Storage::Inline { length, bytes } => &bytes[..usize::from(*length)],
            Storage::Shared(bytes) => bytes,
        }
    }

    /// The text, with U+FFFD for what is not UTF-8.
    pub fn to_str_lossy(&self) -> Cow<'_, str> {
        match std::str::from_utf8(self) {
            Ok(text) => Cow::Borrowed(text),
            Err(_) => String::from_utf8_lossy(self),
        }
    }

    /// The first eight bytes as a number that sorts as they do.
    #[inline]
    fn sort_prefix(&self) -> u64 {
        let bytes = match &self.0 {
            Storage::Inline { bytes, .. } => bytes.as_slice(),
            Storage::Shared(bytes) => bytes,
        };
        bytes.first_chunk().map_or(0, |chunk| u64::from_be_bytes(*chunk))
    }
}

/// The last bytes as a number that sorts as they do. With the prefix, they cover all that is inline.
#[inline]
fn sort_suffix(bytes: &[u8; INLINE_BYTES]) -> u128 {
    bytes.last_chunk().map_or(0, |chunk| u128::from_be_bytes(*chunk))
}

impl Default for Str {
    fn default() -> Self {
        Self::EMPTY
    }
}

impl Ord for Str {
    /// A map's lookup compares short keys without a call to `memcmp`.
    #[inline]
    fn cmp(&self, other: &Self) -> Ordering {
        let by_prefix = self.sort_prefix().cmp(&other.sort_prefix());
        by_prefix.then_with(|| match (&self.0, &other.0) {
            (
                Storage::Inline { length, bytes },
                Storage::Inline { length: theirs, bytes: others },
            ) => (sort_suffix(bytes), length).cmp(&(sort_suffix(others), theirs)),
            _ => self.as_bytes().cmp(other.as_bytes()),
        })
    }
}

impl PartialOrd for Str {
    #[inline]
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Hash for Str {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.as_bytes().hash(state);
    }
}

impl Deref for Str {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        self.as_bytes()
    }
}

impl AsRef<[u8]> for Str {
    #[inline]
    fn as_ref(&self) -> &[u8] {
        self
    }
}

impl Borrow<[u8]> for Str {
    #[inline]
    fn borrow(&self) -> &[u8] {
        self
    }
}

impl PartialEq<str> for Str {
    fn eq(&self, other: &str) -> bool {
        self.as_bytes() == other.as_bytes()
    }
}

impl PartialEq<&str> for Str {
    fn eq(&self, other: &&str) -> bool {
        self.as_bytes() == other.as_bytes()
    }
}

macro_rules! from_text {
    ($($text:ty),*) => {$(
        impl From<$text> for Str {
            #[inline]
            fn from(text: $text) -> Self {
                Self::new(AsRef::<[u8]>::as_ref(&text))
            }
        }
    )*};
}

from_text!(&[u8], Vec<u8>, Cow<'_, [u8]>, &str, String, &String);

impl From<Cow<'_, str>> for Str {
    fn from(text: Cow<'_, str>) -> Self {
        Self::new(text.as_bytes())
    }
}

impl From<&Str> for Str {
    #[inline]
    fn from(text: &Str) -> Self {
        text.clone()
    }
}

impl fmt::Display for Str {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.pad(&self.to_str_lossy())
    }
}

impl fmt::Debug for Str {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(&self.to_str_lossy(), out)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_part_of_a_source_equals_its_copy() {
        let source: Vec<u8> = (1..=60).collect();
        for part in (0..60).flat_map(|start| (start..=60).map(move |end| start..end)) {
            assert_eq!(Str::within(&source, part.clone()), Str::new(&source[part]));
        }
    }

    #[test]
    fn compares_as_its_bytes_do() {
        let long = "abcdefgh".repeat(3);
        let short = ["", "\0", "a", "a\0", "ab", "abcdefgh", "abcdefgh\0", "abcdefghb", "é"];
        let texts = [&short[..], &[&long[..21], &long[..22], &long[..23], &long]].concat();
        for &left in &texts {
            for &right in &texts {
                let (first, second) = (Str::from(left), Str::from(right));
                assert_eq!(first.cmp(&second), left.cmp(right));
                assert_eq!(first == second, left == right);
            }
        }
    }
}
