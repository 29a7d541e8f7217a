//! Removes known secrets from text that a person or a log will see.

use std::collections::BTreeSet;
use std::sync::OnceLock;

use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use crate::Error;

/// What is shown in place of a secret.
pub const MASK: &str = "[redacted]";

/// A shorter secret is masked only as a whole word, or `1` would mangle every number.
const SHORTEST_INSIDE_WORDS: usize = 6;

/// The secrets that a render has seen. It has no `Debug`, so that it cannot be logged.
#[derive(Default, Clone)]
pub struct Redactor {
    secrets: BTreeSet<String>,
    /// The sorted forms of all secrets, built on first use: most renders show no text.
    forms: OnceLock<Vec<String>>,
    files: BTreeSet<String>,
}

impl Redactor {
    pub fn add_secret(&mut self, secret: &str) {
        if !secret.trim().is_empty() {
            self.secrets.insert(secret.to_owned());
            self.forms.take();
        }
    }

    /// Adds the secrets of `other`, so that they are masked too.
    pub fn merge(&mut self, other: &Self) {
        other.secrets.iter().for_each(|secret| self.add_secret(secret));
        self.files.extend(other.files.iter().cloned());
    }

    pub fn is_empty(&self) -> bool {
        self.secrets.is_empty()
    }

    /// Whether `text` is a secret, or was cut from one.
    pub fn is_part_of_secret(&self, text: &str) -> bool {
        self.secrets.iter().any(|secret| secret.contains(text))
    }

    /// A redactor that also masks each long word of a secret, such as the password in a URL.
    /// Use it where nothing else can find the part of a secret that a template cut out.
    #[must_use]
    pub fn with_words(&self) -> Self {
        let mut wider = self.clone();
        // A password may hold punctuation, so a second split is only at URL and JSON delimiters.
        let cuts: [fn(char) -> bool; 2] = [
            |one| !one.is_alphanumeric(),
            |one| one.is_whitespace() || ":/@=,;&?\"'".contains(one),
        ];
        let words = self.secrets.iter().flat_map(|secret| cuts.map(|cut| secret.split(cut)));
        for word in words.flatten().filter(|word| word.len() >= SHORTEST_INSIDE_WORDS) {
            wider.add_secret(word);
        }
        wider
    }

    /// Marks `file` as secret, so that no error quotes a line of it.
    pub fn add_file(&mut self, file: String) {
        self.files.insert(file);
    }

    /// Masks each secret as it is, line by line, quoted, escaped for a URL and in base64.
    pub fn text(&self, text: &str) -> String {
        let mut hidden = vec![false; text.len()];
        let all = self.forms.get_or_init(|| {
            Vec::from_iter(self.secrets.iter().flat_map(|one| forms(one)).collect::<BTreeSet<_>>())
        });
        let mut hidden_until = 0;
        for (start, _) in text.char_indices().take_while(|_| !all.is_empty()) {
            each_prefix(all, &text.as_bytes()[start..], |length| {
                let end = start + length;
                let joins_word = text[..start].ends_with(char::is_alphanumeric)
                    || text[end..].starts_with(char::is_alphanumeric);
                if end > hidden_until && (length >= SHORTEST_INSIDE_WORDS || !joins_word) {
                    hidden[start.max(hidden_until)..end].fill(true);
                    hidden_until = end;
                }
            });
        }
        let mut masked = String::with_capacity(text.len());
        for (at, character) in text.char_indices() {
            if !hidden[at] {
                masked.push(character);
            } else if at == 0 || !hidden[at - 1] {
                masked.push_str(MASK);
            }
        }
        masked
    }

    pub fn error(&self, mut error: Error) -> Error {
        let details = &mut *error.0;
        let in_secret_file = details.file.as_ref().is_some_and(|file| self.files.contains(file));
        let wider = self.with_words();
        details.excerpt.take_if(|quoted| in_secret_file || wider.text(&quoted.text) != quoted.text);
        let texts = [&mut details.message].into_iter().chain(&mut details.notes);
        for text in texts.chain(&mut details.hint) {
            *text = wider.text(text);
        }
        error
    }
}

/// Calls `found` with the length of each of the sorted `forms` that `text` starts with.
///
/// The cost hardly depends on the number of forms. An Aho-Corasick automaton was refused: it takes
/// some thirty times the memory of its patterns, and a secret may be a whole file.
fn each_prefix(mut forms: &[String], text: &[u8], mut found: impl FnMut(usize)) {
    for (depth, byte) in text.iter().enumerate() {
        let order = |form: &String| form.as_bytes().get(depth).cmp(&Some(byte));
        forms = &forms[forms.partition_point(|form| order(form).is_lt())..];
        forms = &forms[..forms.partition_point(|form| order(form).is_eq())];
        match forms {
            [] => return,
            [only] if text.starts_with(only.as_bytes()) => return found(only.len()),
            [_] => return,
            [shortest, ..] if shortest.len() == depth + 1 => found(shortest.len()),
            _ => {}
        }
    }
}

fn forms(secret: &str) -> BTreeSet<String> {
    let quoted = format!("{secret:?}");
    let quoted = &quoted[1..quoted.len() - 1];
    let mut forms = BTreeSet::from([
        secret.to_owned(),
        secret.replace('\'', "''"),
        secret.replace('\'', "\\'"),
        quoted.to_owned(),
        // Go's JSON also escapes what HTML would read.
        quoted.replace('<', "\\u003c").replace('>', "\\u003e").replace('&', "\\u0026"),
        query_escaped(secret),
        STANDARD_NO_PAD.encode(secret),
    ]);
    forms.extend(secret.lines().map(|line| line.trim().to_owned()));
    // Inside a longer text, a secret starts at any of the three places in a base64 group.
    for skipped in 0..3 {
        let rest = secret.as_bytes().get(skipped..).unwrap_or_default();
        let whole_groups = STANDARD_NO_PAD.encode(&rest[..rest.len() / 3 * 3]);
        if whole_groups.len() >= SHORTEST_INSIDE_WORDS {
            forms.insert(whole_groups);
        }
    }
    forms.remove("");
    forms
}

/// Escapes `secret` as `urlquery` does when it puts a password into a connection string.
fn query_escaped(secret: &str) -> String {
    const ESCAPED: &AsciiSet =
        &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');
    utf8_percent_encode(secret, ESCAPED).to_string().replace("%20", "+")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn knowing(secret: &str) -> Redactor {
        let mut redactor = Redactor::default();
        redactor.add_secret(secret);
        redactor
    }

    #[test]
    fn masks_plain_quoted_and_encoded_forms() {
        let secret = "pa\"ss<word>";
        let redactor = knowing(secret);
        for form in [secret, r#"pa\"ss<word>"#, r#"pa\"ss\u003cword\u003e"#, "cGEic3M8d29yZD4"] {
            assert_eq!(redactor.text(&format!("got '{form}'")), "got '[redacted]'");
        }
        assert!(redactor.text(&STANDARD_NO_PAD.encode(format!("user:{secret}"))).contains(MASK));
    }

    #[test]
    fn masks_secrets_that_share_a_start_or_overlap() {
        let mut redactor = knowing("ab");
        ["abcdef", "abcdefgh", "ghijklé"].iter().for_each(|secret| redactor.add_secret(secret));
        let masked = redactor.text("ab abc abcdefg abcdefghijklé! abcde");
        assert_eq!(masked, "[redacted] abc [redacted]g [redacted]! abcde");
    }

    #[test]
    fn masks_a_password_in_a_url() {
        let masked = knowing("p@ss wörd/1.").text("db://app:p%40ss+w%C3%B6rd%2F1.@db");
        assert_eq!(masked, "db://app:[redacted]@db");
    }

    #[test]
    fn a_short_secret_is_masked_only_as_a_word() {
        assert_eq!(knowing("42").text("got 42, want 1420"), "got [redacted], want 1420");
    }

    #[test]
    fn an_error_shows_no_word_that_was_cut_from_a_secret() {
        let redactor = knowing("db://app:sw-0rd!@east/ledger_2024");
        let error = redactor.error(Error::new("app wants a port, and got sw-0rd! and ledger"));
        assert_eq!(error.message(), "app wants a port, and got [redacted] and [redacted]");
    }

    #[test]
    fn no_line_of_a_secret_file_is_quoted() {
        let mut redactor = Redactor::default();
        redactor.add_file("secrets.yaml".to_owned());
        let error = Error::new("bad").at_span("key: hunter2", 0..3).in_file("secrets.yaml");
        assert_eq!(redactor.error(error).to_string(), "secrets.yaml:1: bad");
    }
}
