//! Go's `path`: slash-separated paths as plain text.

use std::fmt;

/// `path.Clean`.
pub fn clean(path: &str) -> String {
    let is_rooted = path.starts_with('/');
    let mut kept = Vec::new();
    for segment in path.split('/') {
        match segment {
            "" | "." => {}
            ".." if kept.last().is_some_and(|&last| last != "..") => drop(kept.pop()),
            ".." if is_rooted => {}
            _ => kept.push(segment),
        }
    }
    match (is_rooted, kept.is_empty()) {
        (true, _) => format!("/{}", kept.join("/")),
        (false, true) => ".".to_owned(),
        (false, false) => kept.join("/"),
    }
}

/// `path.Join`: the cleaned concatenation, or nothing if all parts are empty.
pub fn join<'a>(parts: impl IntoIterator<Item = &'a str>) -> String {
    let parts: Vec<_> = parts.into_iter().filter(|part| !part.is_empty()).collect();
    if parts.is_empty() { String::new() } else { clean(&parts.join("/")) }
}

/// `path.Split`: up to and including the last slash, and the rest.
pub fn split(path: &str) -> (&str, &str) {
    path.split_at(path.rfind('/').map_or(0, |slash| slash + 1))
}

/// `path.Base`.
pub fn base(path: &str) -> &str {
    match split(path.trim_end_matches('/')).1 {
        "" if path.is_empty() => ".",
        "" => "/",
        name => name,
    }
}

/// `path.Dir`.
pub fn dir(path: &str) -> String {
    clean(split(path).0)
}

/// `path.Ext`, with its dot.
pub fn ext(path: &str) -> &str {
    let name = split(path).1;
    name.rfind('.').map_or("", |dot| &name[dot..])
}

/// A pattern that [`matches`] cannot read.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct BadPattern;

impl fmt::Display for BadPattern {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("syntax error in pattern")
    }
}

impl std::error::Error for BadPattern {}

/// `path.Match`. To try many names, parse a [`Pattern`] once.
pub fn matches(pattern: &str, name: &str) -> Result<bool, BadPattern> {
    Ok(Pattern::new(pattern)?.matches(name))
}

/// A pattern of `path.Match`: `*` and `?` stop at a slash, and `[^a-z]` is a class.
#[derive(Debug, Clone)]
pub struct Pattern(Vec<Token>);

#[derive(Debug, Clone)]
enum Token {
    Star,
    Any,
    Literal(char),
    Class { is_negated: bool, ranges: Vec<(char, char)> },
}

impl Pattern {
    pub fn new(pattern: &str) -> Result<Self, BadPattern> {
        let mut rest = pattern.chars().peekable();
        let mut tokens = Vec::new();
        while let Some(rune) = rest.next() {
            tokens.push(match rune {
                '*' => Token::Star,
                '?' => Token::Any,
                '\\' => Token::Literal(rest.next().ok_or(BadPattern)?),
                '[' => parse_class(&mut rest).ok_or(BadPattern)?,
                _ => Token::Literal(rune),
            });
        }
        Ok(Self(tokens))
    }

    pub fn matches(&self, name: &str) -> bool {
        let (mut tokens, mut rest) = (self.0.iter(), name.chars());
        let mut last_star = None;
        loop {
            let token = tokens.next();
            if let Some(Token::Star) = token {
                last_star = Some((tokens.clone(), rest.clone()));
                continue;
            }
            match (token, rest.next()) {
                (None, None) => return true,
                (Some(token), Some(rune)) if token.accepts(rune) => continue,
                _ => {}
            }
            // Give the last star one more character, and try again from there.
            let Some((after_star, unclaimed)) = &mut last_star else { return false };
            if unclaimed.next().is_none_or(|rune| rune == '/') {
                return false;
            }
            (tokens, rest) = (after_star.clone(), unclaimed.clone());
        }
    }
}

impl Token {
    fn accepts(&self, rune: char) -> bool {
        match self {
            Self::Star | Self::Any => rune != '/',
            Self::Literal(literal) => rune == *literal,
            Self::Class { is_negated, ranges } => {
                ranges.iter().any(|&(low, high)| (low..=high).contains(&rune)) != *is_negated
            }
        }
    }
}

type Runes<'a> = std::iter::Peekable<std::str::Chars<'a>>;

fn parse_class(rest: &mut Runes<'_>) -> Option<Token> {
    let bound = |rest: &mut Runes<'_>| match rest.next()? {
        '-' | ']' => None,
        '\\' => rest.next(),
        rune => Some(rune),
    };
    let is_negated = rest.next_if_eq(&'^').is_some();
    let mut ranges = Vec::new();
    while ranges.is_empty() || rest.next_if_eq(&']').is_none() {
        let low = bound(rest)?;
        ranges.push((low, if rest.next_if_eq(&'-').is_some() { bound(rest)? } else { low }));
    }
    Some(Token::Class { is_negated, ranges })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parts_of_a_path() {
        for (path, expected) in [
            ("", [".", ".", ".", ""]),
            ("/", ["/", "/", "/", ""]),
            ("/../a//b.tar.gz", ["/a/b.tar.gz", "/a", "b.tar.gz", ".gz"]),
            ("a/../../b.c/", ["../b.c", "../b.c", "b.c", ""]),
        ] {
            assert_eq!([&clean(path), &dir(path), base(path), ext(path)], expected);
        }
        assert_eq!(join(["", "a", "../b"]), "b");
    }

    #[test]
    fn patterns() {
        for (pattern, name, expected) in [
            ("*.y*ml", "a.b.yaml", Ok(true)),
            ("*", "a/b", Ok(false)),
            ("a*/?", "ab/é", Ok(true)),
            (r"[^a-c\]]", "]", Ok(false)),
            ("[]a]", "a", Err(BadPattern)),
            ("b[", "a", Err(BadPattern)),
        ] {
            assert_eq!(matches(pattern, name), expected, "{pattern}");
        }
    }
}
