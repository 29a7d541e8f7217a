//! The patterns of gobwas/glob, which Helm's `.Files.Glob` and Argo CD's `include` use.
//!
//! `*` and `?` stop at a separator and `**` does not. `{a,b}` is a choice, `[a-z]` is one range,
//! `[abc]` is a list, and `[!…]` negates either.

use std::str::Chars;

use crate::SyntaxError;
use crate::regexp::Regexp;

#[derive(Debug, Clone)]
pub struct Glob(Matcher);

#[derive(Debug, Clone)]
enum Matcher {
    /// Text around one wildcard that takes anything. The two may overlap: `a/**/b` matches `a/b`.
    Ends {
        prefix: String,
        suffix: String,
    },
    Pattern(Regexp),
}

impl Glob {
    pub fn new(pattern: &str, separators: &[char]) -> Result<Self, SyntaxError> {
        let unbounded = if separators.is_empty() && !pattern.contains("**") { "*" } else { "**" };
        if let Some((prefix, suffix)) = pattern.split_once(unbounded)
            && ![prefix, suffix].iter().any(|end| end.contains(['*', '?', '[', '{', '\\']))
        {
            return Ok(Self(Matcher::Ends {
                prefix: prefix.to_owned(),
                suffix: suffix.to_owned(),
            }));
        }
        let regexp = translate(pattern, separators).and_then(|source| Regexp::new(&source).ok());
        let malformed = || SyntaxError(format!("malformed glob {pattern:?}"));
        regexp.map(|regexp| Self(Matcher::Pattern(regexp))).ok_or_else(malformed)
    }

    pub fn is_match(&self, name: &str) -> bool {
        match &self.0 {
            Matcher::Ends { prefix, suffix } => name.starts_with(prefix) && name.ends_with(suffix),
            Matcher::Pattern(regexp) => regexp.is_match(name),
        }
    }
}

fn translate(pattern: &str, separators: &[char]) -> Option<String> {
    let listed: String = separators.iter().copied().map(escaped).collect();
    let one = if listed.is_empty() { ".".to_owned() } else { format!("[^{listed}]") };
    let mut source = "(?s)^".to_owned();
    let mut open_choices = 0;
    let mut rest = pattern.chars();
    while let Some(rune) = rest.next() {
        match rune {
            '*' if eat(&mut rest, '*') => source += ".*",
            '*' => source += &format!("{one}*"),
            '?' => source += &one,
            '[' => source += &translate_class(&mut rest)?,
            '{' => {
                open_choices += 1;
                source += "(?:";
            }
            ',' if open_choices > 0 => source.push('|'),
            '}' if open_choices > 0 => {
                open_choices -= 1;
                source.push(')');
            }
            '\\' => source.extend(rest.next().map(escaped)),
            _ => source += &escaped(rune),
        }
    }
    // The end of the pattern closes any choice that is still open.
    Some(source + &")".repeat(open_choices) + "$")
}

fn translate_class(rest: &mut Chars<'_>) -> Option<String> {
    let negation = if eat(rest, '!') { "^" } else { "" };
    if rest.clone().nth(1) == Some('-') {
        let (first, last) = (escaped(rest.next()?), escaped(rest.nth(1)?));
        return eat(rest, ']').then(|| format!("[{negation}{first}-{last}]"));
    }
    let mut listed = String::new();
    while !eat(rest, ']') {
        eat(rest, '\\');
        listed += &escaped(rest.next()?);
    }
    (!listed.is_empty()).then(|| format!("[{negation}{listed}]"))
}

fn eat(rest: &mut Chars<'_>, expected: char) -> bool {
    rest.as_str().starts_with(expected) && rest.next().is_some()
}

fn escaped(rune: char) -> String {
    if rune.is_ascii_punctuation() { format!("\\{rune}") } else { rune.to_string() }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn wildcards_choices_and_classes() {
        for (pattern, name, expected) in [
            ("files/*.yaml", "files/a.yaml", true),
            ("files/*.yaml", "files/a/b.yaml", false),
            ("files/**.yaml", "files/a/b.yaml", true),
            ("files/**/*.yaml", "files/a.yaml", false),
            ("files/**/a.yaml", "files/a.yaml", true),
            ("{a,b{c,d}}.?", "bd.é", true),
            ("[!a-c][xy]", "dy", true),
            (r"\*,}", "*,}", true),
        ] {
            assert_eq!(Glob::new(pattern, &['/']).unwrap().is_match(name), expected, "{pattern}");
        }
        assert!(Glob::new("*.y?ml", &[]).unwrap().is_match("a/b.yaml"));
    }

    #[test]
    fn a_class_holds_one_range() {
        for pattern in ["[a-z0-9]", "[]", "[a", "[z-a]"] {
            assert!(Glob::new(pattern, &[]).is_err(), "{pattern}");
        }
    }
}
