//! What `verify` prints.

use std::process::ExitCode;
use std::time::Duration;

use anstyle::Style;
use hydrant_compare::{Change, FieldChange};
use hydrant_diag::ErrorKind;
use hydrant_krm::Resource;
use hydrant_render::DIALECT;
use hydrant_yaml::Node;

use super::judge::{Times, Verdict};
use crate::terminal::{DIM, GREEN, RED, YELLOW, counted};

const MOST_LINES: usize = 40;
const LONGEST_LINE: usize = 400;

pub(super) fn describe(label: &str, verdict: &Verdict, verbose: bool) -> String {
    let (style, word, remark, details): (Style, _, _, Vec<String>) = match verdict {
        Verdict::Same { objects, volatile, times } => {
            let mut remark = counted(*objects, "object");
            if !volatile.is_empty() {
                remark += &format!(", {}", counted(volatile.len(), "volatile field"));
            }
            let named =
                volatile.iter().filter(|_| verbose).map(|field| format!("volatile: {field}"));
            (GREEN, "same", format!("{remark}; {}", both(times)), named.collect())
        }
        Verdict::BothRefuse { error } => (
            GREEN,
            "same",
            "both fail".into(),
            verbose.then(|| error.headline()).into_iter().collect(),
        ),
        Verdict::Different { lines, times } => (RED, "different", both(times), lines.clone()),
        Verdict::NotCompared { reason } => (YELLOW, "not compared", reason.headline(), Vec::new()),
    };
    let mut text = format!("{style}{word:<12}{style:#} {label}  {DIM}({remark}){DIM:#}\n");
    text.extend(details.iter().take(MOST_LINES).map(|line| format!("    {line}\n")));
    if details.len() > MOST_LINES {
        text += &format!("    and {} more\n", counted(details.len() - MOST_LINES, "line"));
    }
    text
}

/// `changes` go from the real tool's objects to Hydrant's.
pub(super) fn differences(changes: &[Change<'_>], tool: &str) -> Vec<String> {
    let mut lines = Vec::new();
    for change in changes {
        match change {
            Change::Removed(theirs) => lines.push(format!("{}: only from {tool}", theirs.id())),
            Change::Added(ours) => lines.push(format!("{}: only from hydrant", ours.id())),
            Change::Changed { before, fields, .. } => {
                for field in fields {
                    let (place, [theirs, ours]) = shown(before, field);
                    lines.push(format!("{}: {}{place}", before.id(), field.path));
                    lines.push(format!("  {tool:>9}: {theirs}"));
                    lines.push(format!("  {:>9}: {ours}", "hydrant"));
                }
            }
        }
    }
    lines
}

/// Both values. Of two texts with many lines, the first line that differs, and its number.
fn shown(object: &Resource, field: &FieldChange<'_>) -> (String, [String; 2]) {
    let is_secret = object.kind() == "Secret" && !field.path.starts_with(&["metadata"]);
    let texts = field.before.and_then(Node::as_str).zip(field.after.and_then(Node::as_str));
    if let Some((theirs, ours)) = texts.filter(|(text, _)| !is_secret && text.contains('\n')) {
        let pairs = theirs.split_inclusive('\n').zip(ours.split_inclusive('\n'));
        let equal = pairs.take_while(|(theirs, ours)| theirs == ours).count();
        let line =
            |text: &str| format!("{:?}", text.split_inclusive('\n').nth(equal).unwrap_or(""));
        return (format!(", line {}", equal + 1), [line(theirs), line(ours)]);
    }
    let whole = |value: Option<&Node>| match value {
        None => "(absent)".to_owned(),
        Some(_) if is_secret => "(secret)".to_owned(),
        Some(node) => hydrant_yaml::to_json(node, DIALECT).unwrap_or_else(|error| error.headline()),
    };
    (String::new(), [whole(field.before), whole(field.after)])
}

/// One short line. Redact first: a secret that was cut would not be recognised.
pub(super) fn clipped(text: &str) -> String {
    let mut characters = text.chars().map(|one| if one.is_control() { ' ' } else { one });
    let line: String = characters.by_ref().take(LONGEST_LINE).collect();
    if characters.next().is_some() { line + "…" } else { line }
}

fn both(times: &Times) -> String {
    format!("hydrant {}, {} {}", millis(times.hydrant), times.tool, millis(times.reference))
}

fn millis(time: Duration) -> String {
    format!("{:.1} ms", time.as_secs_f64() * 1000.0)
}

#[derive(Default)]
pub(super) struct Tally {
    same: usize,
    both_refuse: usize,
    different: usize,
    not_compared: usize,
    has_trouble: bool,
    hydrant: Duration,
    reference: Duration,
}

impl Tally {
    pub(super) fn add(&mut self, verdict: &Verdict) {
        match verdict {
            Verdict::Same { .. } => self.same += 1,
            Verdict::BothRefuse { .. } => self.both_refuse += 1,
            Verdict::Different { .. } => self.different += 1,
            Verdict::NotCompared { reason } => {
                self.not_compared += 1;
                self.has_trouble |= reason.kind() == ErrorKind::Unavailable;
            }
        }
        if let Verdict::Same { times, .. } | Verdict::Different { times, .. } = verdict {
            self.hydrant += times.hydrant;
            self.reference += times.reference;
        }
    }

    pub(super) fn summary(&self) -> String {
        let Self { same, both_refuse, different, not_compared, .. } = self;
        format!(
            "\n{same} same, {both_refuse} fail on both sides, {different} different, \
             {not_compared} not compared\nhydrant took {}, the real tools {}\n",
            millis(self.hydrant),
            millis(self.reference),
        )
    }

    pub(super) fn exit_code(&self) -> ExitCode {
        match self {
            Self { different: 1.., .. } => ExitCode::FAILURE,
            Self { has_trouble: true, .. } => ExitCode::from(2),
            _ => ExitCode::SUCCESS,
        }
    }
}
