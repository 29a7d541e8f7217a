//! The module `csv`, which reads and writes as Go's `encoding/csv`.

use hydrant_diag::{Error, Result, bail};

use super::string::list_of;
use crate::call::Arguments;
use crate::meter::Meter;
use crate::sequence::collect;
use crate::value::Value;

pub(super) fn call(meter: &Meter<'_>, name: &str, arguments: Arguments) -> Result<Value> {
    if name == "write_all" {
        let [rows, comma] = arguments.bind(["source", "comma?"])?;
        return write(meter, &rows, separator(&comma)?).map(Value::from);
    }
    let names = [
        "source",
        "comma?",
        "comment?",
        "lazy_quotes?",
        "trim_leading_space?",
        "fields_per_record?",
        "skip?",
    ];
    let [source, comma, comment, lazy, trims, width, skip] = arguments.bind(names)?;
    let text = source.as_str()?.replace("\r\n", "\n").replace('\r', "\n");
    let mut reader = Reader {
        rest: &text,
        comma: separator(&comma)?,
        is_lazy: lazy.is_true(),
        trims: trims.is_true(),
    };
    let (comment, mut width, mut rows) = (comment.str_or("")?, width.int_or(0)?, Vec::new());
    while !reader.rest.is_empty() {
        if reader.rest.starts_with('\n') || !comment.is_empty() && reader.rest.starts_with(comment)
        {
            reader.rest = reader.rest.split_once('\n').map_or("", |(_, rest)| rest);
            continue;
        }
        let row = reader.row()?;
        // With 0, the first row decides. Below 0, rows may differ.
        width = if width == 0 { row.len() as i64 } else { width };
        if width > 0 && row.len() as i64 != width {
            bail!("row {} has {} fields, not {width}", rows.len() + 1, row.len());
        }
        rows.push(list_of(meter, row)?);
    }
    list_of(meter, rows.into_iter().skip(skip.int_or(0)?.try_into().unwrap_or(0)))
}

fn separator(comma: &Value) -> Result<char> {
    match comma.str_or("")? {
        "" => Ok(','),
        comma => comma.parse().map_err(|_| Error::new("comma must be one character")),
    }
}

fn write(meter: &Meter<'_>, rows: &Value, comma: char) -> Result<String> {
    let mut text = String::new();
    for row in collect(meter, rows)? {
        for (index, field) in collect(meter, &row)?.iter().enumerate() {
            let field = field.as_str()?;
            meter.charge_text(field.len())?;
            text.extend((index > 0).then_some(comma));
            match field.contains([comma, '"', '\r', '\n']) || field.starts_with(char::is_whitespace)
            {
                true => text.extend(["\"", &field.replace('"', "\"\""), "\""]),
                false => text.push_str(field),
            }
        }
        text.push('\n');
    }
    Ok(text)
}

struct Reader<'a> {
    rest: &'a str,
    comma: char,
    /// Whether a stray quote is text.
    is_lazy: bool,
    trims: bool,
}

impl Reader<'_> {
    fn row(&mut self) -> Result<Vec<String>> {
        let mut fields = vec![self.field()?];
        while let Some(rest) = self.rest.strip_prefix(self.comma) {
            self.rest = rest;
            fields.push(self.field()?);
        }
        Ok(fields)
    }

    fn field(&mut self) -> Result<String> {
        let ends = [self.comma, '\n'];
        if self.trims {
            self.rest = self.rest.trim_start_matches([' ', '\t']);
        }
        let Some(mut rest) = self.rest.strip_prefix('"') else {
            let field;
            (field, self.rest) =
                self.rest.split_at(self.rest.find(ends).unwrap_or(self.rest.len()));
            if field.contains('"') && !self.is_lazy {
                bail!("a field without quotes has a quote inside");
            }
            return Ok(field.to_owned());
        };
        let mut field = String::new();
        loop {
            let Some((run, after)) = rest.split_once('"').or(self.is_lazy.then_some((rest, "")))
            else {
                bail!("a quote is never closed");
            };
            field.push_str(run);
            if after.is_empty() || after.starts_with(ends) {
                self.rest = after;
                return Ok(field);
            }
            field.push('"');
            let Some(next) = after.strip_prefix('"').or(self.is_lazy.then_some(after)) else {
                bail!("a quoted field has a single quote inside");
            };
            rest = next;
        }
    }
}
