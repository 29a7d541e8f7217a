//! What `explain`, `values` and `render --debug` share: a render for a person to read, which needs
//! no key and shows no secret.

use std::fmt::Write;

use clap::{Args, ValueEnum};
use hydrant_checkout::{Checkout, Variation};
use hydrant_diag::{Result, error};
use hydrant_explain::{Entry, Mask, Report, Target, ValueHistory};
use hydrant_host::Host;
use hydrant_yaml::{ARGO_CD, Node};

use crate::terminal::{self, DIM, GREEN, YELLOW};

/// The text cuts a longer value short, and lists no more reads of one line. The JSON has it all.
const LONGEST_VALUE: usize = 120;
const MOST_READS: usize = 15;

#[derive(Args)]
pub(crate) struct SecretsFlag {
    /// Show decrypted values, and what templates made of them
    #[arg(long)]
    show_secrets: bool,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, ValueEnum)]
pub(crate) enum Output {
    /// For a person
    #[default]
    #[value(alias = "yaml")]
    Text,
    /// One JSON object
    Json,
}

impl SecretsFlag {
    /// The answer of `ask`. If that decrypts, it is asked again on stand-ins, to see what to mask.
    pub(crate) fn render_masked<R: Report>(
        &self,
        checkout: &Checkout,
        target: &Target,
        ask: impl Fn(&dyn Host, &Target) -> Result<R>,
    ) -> Result<R> {
        let render = checkout.render_deterministically(Variation::None, |host| ask(host, target));
        let outcome = render.outcome;
        terminal::print_warnings(&outcome.warnings, outcome.result.as_ref().err());
        for file in render.unseen.keys() {
            let warning = error!("no key opens this file, so made-up values stand in for its own");
            terminal::print_warning(&checkout.localize(warning.in_file(file)));
        }
        let mut answer = outcome.result?;
        // A made-up number is masked even on request, since it would be taken for real.
        if self.show_secrets && (render.has_decrypted || render.unseen.is_empty()) {
            return Ok(answer);
        }
        let mut mask = Mask::new(&outcome.redactor);
        let twin = target.with_stand_ins();
        if render.has_decrypted || twin.is_some() {
            let control =
                checkout.with_stand_ins(|host| ask(host, twin.as_ref().unwrap_or(target)));
            if control.is_none() {
                let warning = error!(
                    "every value is masked: the app does not render with stand-ins for its secrets"
                );
                terminal::print_warning(&warning.with_hint("--show-secrets shows them"));
            }
            mask = mask.with_control(control);
        }
        mask.apply(&mut answer);
        Ok(answer)
    }
}

/// Names each file as messages do.
pub(crate) fn localize(checkout: &Checkout, entries: &mut [Entry]) {
    for entry in entries {
        for file in
            entry.file.iter_mut().chain(entry.included_from.iter_mut().map(|it| &mut it.file))
        {
            *file = checkout.localize_file(std::mem::take(file));
        }
        entry.reads.iter_mut().for_each(|read| localize(checkout, &mut read.layers));
    }
}

/// `file:line`, or `None` for something that is in no file.
pub(crate) fn place(entry: &Entry) -> Option<String> {
    let file = hydrant_compare::printable(entry.file.as_ref()?);
    Some(entry.line.map_or(file.clone(), |line| format!("{file}:{line}")))
}

/// A value on one line, as JSON.
pub(crate) fn short(value: &Node) -> String {
    let text =
        hydrant_compare::printable(&hydrant_yaml::to_json(value, ARGO_CD).unwrap_or_default());
    match text.char_indices().nth(LONGEST_VALUE) {
        Some((cut, _)) => format!("{}…", &text[..cut]),
        None => text,
    }
}

/// Writes one step or layer, and below it the values that it read.
pub(crate) fn write_entry(out: &mut String, entry: &Entry, indent: usize, has_value: bool) {
    let place = place(entry).map(|place| place + "  ").unwrap_or_default();
    _ = write!(out, "{:indent$}{place}{DIM}{}{DIM:#}", "", hydrant_compare::printable(&entry.what));
    _ = match &entry.value {
        Some(value) => writeln!(out, "  {GREEN}{}{GREEN:#}", short(value)),
        None if has_value => writeln!(out, "  {YELLOW}removes it{YELLOW:#}"),
        None => writeln!(out),
    };
    let indent = indent + 4;
    for caller in entry.included_from.iter().rev() {
        let file = hydrant_compare::printable(&caller.file);
        _ = writeln!(out, "{:indent$}included from {file}:{}", "", caller.line);
    }
    write_note(out, entry.note, indent);
    entry.reads.iter().take(MOST_READS).for_each(|read| write_read(out, read, indent));
    if let Some(more @ 1..) = entry.reads.len().checked_sub(MOST_READS) {
        _ = writeln!(out, "{:indent$}reads {more} more, which --output json lists", "");
    }
}

fn write_read(out: &mut String, read: &ValueHistory, indent: usize) {
    let value = match &read.value {
        Some(value) if read.layers.is_empty() => format!("  {GREEN}{}{GREEN:#}", short(value)),
        None if read.layers.is_empty() && read.path.starts_with(".Values") => {
            ", which is not set".into()
        }
        _ => String::new(),
    };
    _ = writeln!(out, "{:indent$}reads {}{value}", "", hydrant_compare::printable(&read.path));
    read.layers.iter().for_each(|layer| write_entry(out, layer, indent + 4, true));
    write_note(out, read.note, indent + 4);
}

fn write_note(out: &mut String, note: Option<&str>, indent: usize) {
    if let Some(note) = note {
        _ = writeln!(out, "{:indent$}{YELLOW}note:{YELLOW:#} {note}", "");
    }
}
