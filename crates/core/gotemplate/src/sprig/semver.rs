//! Semantic versions.

use std::borrow::Cow;

use hydrant_diag::{Result, error};
use hydrant_gostd::semver::{Constraints, Version};

use super::input_error;
use crate::{Function, Marshaled, Object, Value, functions};

pub(super) static FUNCTIONS: &[Function] = functions! {
    "semver" => |text: Cow<str>| parse(&text).map(|version| Value::object(Semver { version, is_pointer: true })),
    "semverCompare" => satisfies,
};

fn parse(text: &str) -> Result<Version> {
    Version::parse(text).map_err(input_error)
}

fn satisfies(range: Cow<str>, version: Cow<str>) -> Result<bool> {
    Ok(Constraints::parse(&range).map_err(input_error)?.matches(&parse(&version)?))
}

struct Semver {
    version: Version,
    /// `semver` gives a pointer, and the methods that derive a version give a struct.
    is_pointer: bool,
}

impl Semver {
    /// A changed copy, whose original spelling keeps a leading `v`.
    fn derive(&self, change: impl FnOnce(&mut Version)) -> Result<Value> {
        let mut changed = self.version.clone();
        change(&mut changed);
        let prefix = if changed.original.starts_with('v') { "v" } else { "" };
        let version = parse(&format!("{prefix}{changed}"))?;
        // A `+` in a prerelease would parse, as the start of metadata.
        if version.prerelease != changed.prerelease {
            return Err(error!("invalid prerelease {:?}", changed.prerelease));
        }
        Ok(Value::object(Self { version, is_pointer: false }))
    }

    /// The release that has `step` more at `position`, and zeros after it.
    fn next_release(&self, position: usize, step: u64) -> Result<Value> {
        let mut numbers = [self.version.major, self.version.minor, self.version.patch];
        numbers[position] =
            numbers[position].checked_add(step).ok_or_else(|| error!("the version is too high"))?;
        numbers[position + 1..].fill(0);
        self.derive(|version| {
            [version.major, version.minor, version.patch] = numbers;
            version.prerelease.clear();
            version.metadata.clear();
        })
    }
}

impl Object for Semver {
    fn type_name(&self) -> &'static str {
        if self.is_pointer { "*semver.Version" } else { "semver.Version" }
    }

    fn methods(&self) -> &'static [Function] {
        functions! {
            "Compare" => |this: &Self, other: &Self| this.version.cmp(&other.version) as isize,
            "Equal" => |this: &Self, other: &Self| this.version == other.version,
            "GreaterThan" => |this: &Self, other: &Self| this.version > other.version,
            "GreaterThanEqual" => |this: &Self, other: &Self| this.version >= other.version,
            "IncMajor" => |this: &Self| this.next_release(0, 1),
            "IncMinor" => |this: &Self| this.next_release(1, 1),
            "IncPatch" => |this: &Self| this.next_release(2, this.version.prerelease.is_empty().into()),
            "LessThan" => |this: &Self, other: &Self| this.version < other.version,
            "LessThanEqual" => |this: &Self, other: &Self| this.version <= other.version,
            "Major" => |this: &Self| this.version.major,
            "Metadata" => |this: &Self| this.version.metadata.clone(),
            "Minor" => |this: &Self| this.version.minor,
            "Original" => |this: &Self| this.version.original.clone(),
            "Patch" => |this: &Self| this.version.patch,
            "Prerelease" => |this: &Self| this.version.prerelease.clone(),
            "SetMetadata" => |this: &Self, text: &str| this.derive(|version| text.clone_into(&mut version.metadata)),
            "SetPrerelease" => |this: &Self, text: &str| this.derive(|version| text.clone_into(&mut version.prerelease)),
            "String" | "Value" => |this: &Self| this.version.to_string(),
        }
    }

    fn to_text(&self) -> Option<String> {
        Some(self.version.to_string())
    }

    fn marshal(&self) -> Marshaled {
        Marshaled::Value(self.version.to_string().into())
    }
}
