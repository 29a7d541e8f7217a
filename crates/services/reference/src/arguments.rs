//! A tool's command line, built from parameters.

use std::collections::BTreeSet;

use hydrant_diag::{Error, Result};
use hydrant_render::{Parameters, Value};

/// These choose the tool, or reach it through the app's destination.
const READ_ELSEWHERE: [&str; 6] =
    ["engine", "reference-tools", "helm-version", "namespace", "kube-version", "api-versions"];

pub(crate) struct Arguments<'a> {
    parameters: &'a Parameters,
    read: BTreeSet<&'static str>,
    words: Vec<String>,
}

impl<'a> Arguments<'a> {
    pub(crate) fn new(parameters: &'a Parameters, command: &[&str]) -> Self {
        let words = command.iter().map(|&word| word.to_owned()).collect();
        Self { parameters, read: READ_ELSEWHERE.into(), words }
    }

    /// A text as one item, a list's items, or a map's entries as `key=value`.
    pub(crate) fn items(&mut self, parameter: &'static str) -> Vec<String> {
        self.read.insert(parameter);
        match self.parameters.get(parameter) {
            None => Vec::new(),
            Some(Value::Text(text)) => vec![text.clone()],
            Some(Value::List(items)) => items.clone(),
            Some(Value::Map(map)) => {
                map.iter().map(|(key, text)| format!("{key}={text}")).collect()
            }
        }
    }

    pub(crate) fn text(&mut self, parameter: &'static str) -> Option<String> {
        self.items(parameter).pop()
    }

    pub(crate) fn is_on(&mut self, parameter: &'static str) -> bool {
        self.text(parameter).as_deref() == Some("true")
    }

    pub(crate) fn push(&mut self, word: impl Into<String>) {
        self.words.push(word.into());
    }

    /// In one word each, so that no value is taken for a flag.
    pub(crate) fn flag(&mut self, flag: &str, values: impl IntoIterator<Item = String>) {
        self.words.extend(values.into_iter().map(|value| format!("--{flag}={value}")));
    }

    pub(crate) fn pass(&mut self, parameter: &'static str, flag: &str) {
        let items = self.items(parameter);
        self.flag(flag, items);
    }

    pub(crate) fn finish(self) -> Result<Vec<String>> {
        match self.parameters.given().find(|(name, _)| !self.read.contains(name)) {
            Some((name, _)) => Err(Error::unsupported(format!(
                "the real tool cannot be given the parameter {name}"
            ))),
            None => Ok(self.words),
        }
    }
}
