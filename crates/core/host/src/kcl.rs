//! What is asked of KCL's own engine, which runs as another process.

use std::fmt::{self, Debug};
use std::ops::BitOrAssign;

use memchr::memmem;
use serde::{Deserialize, Serialize};

use crate::{Bytes, Path, Remote};

/// In its [`crate::Output`], `stderr` is what the program printed, and `stdout` is the task's
/// result or, after a failure, KCL's message. Paths in a message are as [`Path`] shows them.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct KclCall {
    pub task: KclTask,
    /// The engine sees a copy of these.
    pub files: Vec<(Path, Bytes)>,
    /// It also sees all of these, which never change and so need no copy.
    pub sources: Vec<(Path, Remote)>,
    pub variables: Vec<(String, String)>,
    /// The working folder.
    pub folder: Path,
    pub entries: Vec<Path>,
    pub packages: Vec<(String, Path)>,
    pub arguments: KclArguments,
}

/// Options and variables may be secrets.
impl Debug for KclCall {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_struct("KclCall").field("entries", &self.entries).finish_non_exhaustive()
    }
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum KclTask {
    /// Gives YAML.
    #[default]
    Run,
    /// Gives a JSON list of `name`, `required`, `default` and `help`.
    ListOptions,
    /// Gives the [`KclNeeds`] of `sources`, as one byte, and starts no process.
    Scan,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct KclArguments {
    /// The last of a name wins.
    pub options: Vec<(String, String)>,
    pub overrides: Vec<String>,
    pub selectors: Vec<String>,
    pub disable_none: bool,
    pub sort_keys: bool,
    pub show_hidden: bool,
    pub strict_range_check: bool,
    pub include_schema_type_path: bool,
}

/// What a program may depend on besides its code, going by its text. It errs towards more.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct KclNeeds(pub u8);

impl KclNeeds {
    pub const FILES: Self = Self(1);
    pub const VARIABLES: Self = Self(2);
    /// Or randomness.
    pub const CLOCK: Self = Self(4);

    pub fn of(code: &[u8]) -> Self {
        let mut needs = Self::default();
        for module in imports(code) {
            match module {
                b"file" => needs |= Self::FILES,
                b"datetime" => needs |= Self::CLOCK,
                b"crypto" if memmem::find(code, b"uuid").is_some() => needs |= Self::CLOCK,
                _ => {}
            }
        }
        if needs.has(Self::FILES) && memmem::find(code, b"read_env").is_some() {
            needs |= Self::VARIABLES;
        }
        needs
    }

    pub fn has(self, need: Self) -> bool {
        self.0 & need.0 != 0
    }
}

impl BitOrAssign for KclNeeds {
    fn bitor_assign(&mut self, other: Self) {
        self.0 |= other.0;
    }
}

/// The dotted name after each word `import`, even one in a comment or a string.
fn imports(code: &[u8]) -> impl Iterator<Item = &[u8]> {
    const KEYWORD: &[u8] = b"import";
    let is_gap = |byte: &&u8| byte.is_ascii_whitespace() || **byte == b'\\';
    let is_name =
        |byte: &&u8| byte.is_ascii_alphanumeric() || b"._".contains(byte) || !byte.is_ascii();
    memmem::find_iter(code, KEYWORD).map(move |start| {
        let rest = &code[start + KEYWORD.len()..];
        let rest = &rest[rest.iter().take_while(is_gap).count()..];
        &rest[..rest.iter().take_while(is_name).count()]
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn needs_go_by_imports() {
        for (code, expected) in [
            ("import files\nname = \"file\"", KclNeeds::default()),
            ("import \\\n  file as disk", KclNeeds::FILES),
            ("import file\nhome = file.read_env(\"HOME\")", KclNeeds(3)),
            ("import crypto\nsum = crypto.md5(\"\")", KclNeeds::default()),
            ("import crypto as c\nid = c.uuid()", KclNeeds::CLOCK),
            ("import datetime", KclNeeds::CLOCK),
        ] {
            assert_eq!(KclNeeds::of(code.as_bytes()), expected, "{code}");
        }
    }
}
