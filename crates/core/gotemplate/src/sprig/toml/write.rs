//! Values as a TOML document. Charts hash this text, so its layout is BurntSushi's to the byte.

use hydrant_diag::{Limits, Result, bail};
use hydrant_gostd::strconv::{FloatFormat, format_float};
use hydrant_gostd::time::{RFC3339_NANO, Time};

use super::LOCAL_TIMES;
use crate::convert::check_walk;
use crate::sprig::time::DURATION;
use crate::{Marshaled, Str, Value, format};

const NIL_ELEMENT: &str = "toml: cannot encode array with nil element";

type Entries = Vec<(Str, Value)>;

pub(super) fn document(value: &Value, floats: FloatFormat, limits: &Limits) -> Result<Vec<u8>> {
    let mut writer = Writer { out: Vec::new(), path: Vec::new(), floats, limits };
    match Shape::of(value)? {
        Shape::Absent if value.is_nil() => bail!("cannot write a value that is not set as TOML"),
        Shape::Absent if value.as_map().is_some() => {}
        Shape::Table(entries) => writer.body(entries)?,
        Shape::Tables(_) => bail!("toml: top-level values must be Go maps or structs"),
        Shape::Absent | Shape::Inline => writer.inline(value, 0)?,
    }
    Ok(writer.out)
}

/// How a value is written under its key.
enum Shape {
    Absent,
    Inline,
    Table(Entries),
    Tables(Vec<Entries>),
}

impl Shape {
    fn of(value: &Value) -> Result<Self> {
        Ok(match value {
            _ if is_absent(value) => Self::Absent,
            Value::List(items) if items.iter().any(is_absent) => {
                bail!("{NIL_ELEMENT}")
            }
            Value::List(items) if !items.is_empty() => {
                items.iter().map(entries).collect::<Option<_>>().map_or(Self::Inline, Self::Tables)
            }
            _ => entries(value).map_or(Self::Inline, Self::Table),
        })
    }

    fn has_header(&self) -> bool {
        matches!(self, Self::Table(_) | Self::Tables(_))
    }
}

fn is_absent(value: &Value) -> bool {
    match value {
        Value::List(list) => list.is_nil(),
        Value::Map(map) => map.is_nil(),
        other => other.is_nil(),
    }
}

/// The entries of a map, or the fields of a struct.
fn entries(value: &Value) -> Option<Entries> {
    match value {
        Value::Map(map) => Some(map.entries()),
        Value::Object(object) => match object.marshal() {
            Marshaled::Value(inner) => inner.as_map().map(crate::Map::entries),
            Marshaled::Fields(_) => Some(
                object.fields().into_iter().map(|(name, field)| (name.into(), field)).collect(),
            ),
        },
        _ => None,
    }
}

/// Plain values come before tables, which would otherwise claim them.
fn in_order(entries: Entries) -> Result<Vec<(Str, Value, Shape)>> {
    let shaped =
        entries.into_iter().map(|(key, value)| Shape::of(&value).map(|shape| (key, value, shape)));
    let mut shaped = shaped.collect::<Result<Vec<_>>>()?;
    shaped.sort_by_key(|(_, _, shape)| shape.has_header());
    Ok(shaped)
}

struct Writer<'a> {
    out: Vec<u8>,
    /// The keys that lead to the current table.
    path: Vec<Str>,
    floats: FloatFormat,
    limits: &'a Limits,
}

impl Writer<'_> {
    fn body(&mut self, entries: Entries) -> Result<()> {
        let depth = self.path.len();
        check_walk(self.limits, depth, self.out.len())?;
        for (key, value, shape) in in_order(entries)? {
            match shape {
                Shape::Absent => {}
                Shape::Inline => {
                    self.out.extend(b"  ".repeat(depth));
                    self.pair(&key, &value, depth)?;
                    self.out.push(b'\n');
                }
                Shape::Table(entries) => self.section(&key, 1, entries)?,
                Shape::Tables(tables) => {
                    tables.into_iter().try_for_each(|entries| self.section(&key, 2, entries))?
                }
            }
        }
        Ok(())
    }

    fn section(&mut self, key: &Str, brackets: usize, entries: Entries) -> Result<()> {
        if !self.out.is_empty() && (self.path.is_empty() || brackets == 2) {
            self.out.push(b'\n');
        }
        self.out.extend(b"  ".repeat(self.path.len()));
        self.out.extend(b"[".repeat(brackets));
        for parent in &self.path {
            append_key(&mut self.out, parent);
            self.out.push(b'.');
        }
        append_key(&mut self.out, key);
        self.out.extend(b"]".repeat(brackets));
        self.out.push(b'\n');
        self.path.push(key.clone());
        self.body(entries)?;
        self.path.pop();
        Ok(())
    }

    fn pair(&mut self, key: &[u8], value: &Value, depth: usize) -> Result<()> {
        append_key(&mut self.out, key);
        self.out.extend_from_slice(b" = ");
        self.inline(value, depth + 1)
    }

    fn inline(&mut self, value: &Value, depth: usize) -> Result<()> {
        check_walk(self.limits, depth, self.out.len())?;
        if let Some(entries) = entries(value) {
            return self.inline_table(entries, depth);
        }
        match value {
            Value::String(text) => append_quoted(&mut self.out, text),
            Value::Float(number) => {
                self.out.extend_from_slice(float(*number, self.floats).as_bytes())
            }
            Value::Bytes(bytes) => self.array(bytes.iter().copied().map(Value::Byte), depth)?,
            Value::List(items) => self.array(items.iter().cloned(), depth)?,
            Value::Object(object) => match (value.as_object::<Time>(), object.marshal()) {
                (Some(time), _) => self.out.extend(time_text(time)),
                (_, Marshaled::Value(inner)) if object.type_name() != DURATION => {
                    self.inline(&inner, depth + 1)?
                }
                _ => append_quoted(&mut self.out, &format::to_string(value, self.limits)?),
            },
            _ => format::append(&mut self.out, value, self.limits)?,
        }
        Ok(())
    }

    fn array(&mut self, items: impl Iterator<Item = Value>, depth: usize) -> Result<()> {
        self.out.push(b'[');
        for (index, item) in items.enumerate() {
            if is_absent(&item) {
                bail!("{NIL_ELEMENT}");
            }
            self.out.extend_from_slice(if index > 0 { b", " } else { b"" });
            self.inline(&item, depth + 1)?;
        }
        self.out.push(b']');
        Ok(())
    }

    /// A last entry that is nil leaves a comma behind.
    fn inline_table(&mut self, entries: Entries, depth: usize) -> Result<()> {
        let count = entries.len();
        self.out.push(b'{');
        for (index, (key, value, _)) in in_order(entries)?.iter().enumerate() {
            if !is_absent(value) {
                self.pair(key, value, depth)?;
                self.out.extend_from_slice(if index + 1 < count { b", " } else { b"" });
            }
        }
        self.out.push(b'}');
        Ok(())
    }
}

fn time_text(time: &Time) -> Vec<u8> {
    let zone = time.format(b"MST");
    let local = LOCAL_TIMES.into_iter().find(|(name, _)| name.as_bytes() == zone);
    time.format(local.map_or(RFC3339_NANO, |(_, layout)| layout).as_bytes())
}

fn float(number: f64, format: FloatFormat) -> String {
    let text = format_float(number, format, None);
    match text.as_str() {
        _ if !number.is_finite() => text.trim_start_matches('+').to_lowercase(),
        digits if digits.contains(['.', 'e']) => text,
        _ => text + ".0",
    }
}

fn append_key(out: &mut Vec<u8>, key: &[u8]) {
    if !key.is_empty()
        && key.iter().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(byte))
    {
        out.extend_from_slice(key);
    } else {
        append_quoted(out, key);
    }
}

fn append_quoted(out: &mut Vec<u8>, text: &[u8]) {
    out.push(b'"');
    for &byte in text {
        match b"\"\\\x08\t\n\x0C\r".iter().position(|&special| special == byte) {
            Some(index) => out.extend_from_slice(&[b'\\', b"\"\\btnfr"[index]]),
            None if byte.is_ascii_control() => out.extend(format!("\\u{byte:04x}").bytes()),
            None => out.push(byte),
        }
    }
    out.push(b'"');
}
