//! Which release of a function a tag stands for.

use std::fmt::{self, Display};

use hydrant_gostd::semver::{Constraints, Version};

/// Major, minor and patch.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Release(pub(crate) u32, pub(crate) u32, pub(crate) u32);

impl Release {
    /// The catalog's main branch, which is newer than any release.
    pub(crate) const LATEST: Self = Self(u32::MAX, 0, 0);

    pub(crate) fn is_before(self, major: u32, minor: u32) -> bool {
        self < Self(major, minor, 0)
    }

    /// `known` has the last known release of each series, which stands for the earlier ones too.
    /// A floating tag or a range gives the newest that fits.
    pub(crate) fn of_tag(tag: &str, known: &[Self]) -> Option<Self> {
        if matches!(tag, "" | "latest" | "unstable") {
            return Some(Self::LATEST);
        }
        let series =
            |&Self(major, minor, last)| (0..=last).map(move |patch| Self(major, minor, patch));
        let releases = known.iter().flat_map(series);
        if Version::parse(tag).is_ok() {
            let has_tag = |release: &Self| {
                let name = release.to_string();
                name.strip_prefix(tag).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
            };
            return releases.filter(has_tag).max();
        }
        let range = Constraints::parse(tag).ok()?;
        let fits = |release: &Self| {
            Version::parse(&release.to_string()).is_ok_and(|version| range.matches(&version))
        };
        releases.filter(fits).max()
    }
}

impl Display for Release {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "v{}.{}.{}", self.0, self.1, self.2)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tags() {
        for (tag, release) in [
            ("latest", Some(Release::LATEST)),
            ("v0", Some(Release(0, 4, 1))),
            ("v0.1", Some(Release(0, 1, 5))),
            ("v0.1.2", Some(Release(0, 1, 2))),
            ("~0.1", Some(Release(0, 1, 5))),
            ("0.4.0 - 0.4.9", Some(Release(0, 4, 1))),
            ("v0.4.2", None),
            ("v0.2", None),
            ("0.1", None),
            ("v0.1.2-rc1", None),
            ("nightly", None),
        ] {
            assert_eq!(
                Release::of_tag(tag, &[Release(0, 1, 5), Release(0, 4, 1)]),
                release,
                "{tag}"
            );
        }
    }
}
