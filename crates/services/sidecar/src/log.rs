//! The log: a JSON object for each line, on standard error.

use std::io::Write;

use serde::Serialize;

#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Level {
    Info,
    Warn,
    Error,
}

#[derive(Serialize)]
struct Line<'a, Fields> {
    time: String,
    level: Level,
    msg: &'a str,
    #[serde(flatten)]
    fields: Fields,
}

pub(crate) fn info(message: &str) {
    write(Level::Info, message, ());
}

pub(crate) fn warn(message: &str) {
    write(Level::Warn, message, ());
}

pub(crate) fn error(message: &str) {
    write(Level::Error, message, ());
}

/// A log that cannot be written must not fail a render.
pub(crate) fn write(level: Level, message: &str, fields: impl Serialize) {
    let time = format!("{:.3}", jiff::Timestamp::now());
    if let Ok(mut line) = serde_json::to_vec(&Line { time, level, msg: message, fields }) {
        line.push(b'\n');
        let _ = std::io::stderr().write_all(&line);
    }
}
