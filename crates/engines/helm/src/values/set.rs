//! The `--set` family: `a.b[0].c=value,d={x,y}`.

use hydrant_diag::{Error, Limit, Limits, Result, ResultExt, bail, error};
use hydrant_gotemplate::{List, Map, Numbers, Value};
use hydrant_yaml::Dialect;

/// Helm's own limits on the paths of `--set`.
const MOST_DOTS: usize = 30;
const LARGEST_INDEX: usize = 65_536;

/// A `--set` flag. Helm applies the kinds in this order, whatever their order on the command line.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum SetKind {
    Json,
    /// `--set`, which knows booleans, null and whole numbers.
    Typed,
    String,
    File,
    Literal,
}

impl SetKind {
    pub fn flag(self) -> &'static str {
        match self {
            Self::Json => "--set-json",
            Self::Typed => "--set",
            Self::String => "--set-string",
            Self::File => "--set-file",
            Self::Literal => "--set-literal",
        }
    }
}

/// One flag with its argument.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Setting {
    pub kind: SetKind,
    pub text: String,
}

enum Step {
    Key(String),
    Index(usize),
}

/// What stands after a path.
enum Assigned {
    Value(Value),
    /// The text ends at the `=`, which assigns an empty string.
    Blank,
    /// The text ends after a `.` or a `]`, which Helm lets pass.
    Nothing,
}

impl Assigned {
    /// Whether Helm meets the end of the text in `path`. It then checks no map and adds no item.
    fn cuts_short(&self, path: &[Step]) -> bool {
        match self {
            Self::Value(_) => false,
            Self::Blank => matches!(path.last(), Some(Step::Key(_))),
            Self::Nothing => true,
        }
    }
}

/// Applies each assignment of `setting` to `values`.
pub(super) fn apply(
    values: &Map,
    setting: &Setting,
    read_file: &dyn Fn(&str) -> Result<Value>,
    limits: &Limits,
) -> Result<()> {
    let mut reader = Reader { rest: &setting.text, kind: setting.kind, read_file, limits };
    while !reader.rest.is_empty() {
        let start = reader.rest;
        let (path, has_value) = reader.path()?;
        // Messages name the path alone: the value may be a secret.
        let written_path = start[..start.len() - reader.rest.len()].trim_end_matches('=');
        let assigned = if has_value { reader.value() } else { Ok(Assigned::Nothing) };
        let assigned = assigned.context(written_path)?;
        assign(Some(values.clone().into()), &path, &assigned).context(written_path)?;
    }
    Ok(())
}

struct Reader<'a> {
    rest: &'a str,
    kind: SetKind,
    read_file: &'a dyn Fn(&str) -> Result<Value>,
    limits: &'a Limits,
}

impl Reader<'_> {
    /// The unescaped text up to one of `stops`, and which one that was.
    fn until(&mut self, stops: &[char]) -> (String, Option<char>) {
        let is_literal = self.kind == SetKind::Literal;
        let (mut text, mut characters) = (String::new(), self.rest.chars());
        let stop = loop {
            match characters.next() {
                None => break None,
                Some(',') if is_literal => text.push(','),
                Some(stop) if stops.contains(&stop) => break Some(stop),
                Some('\\') if !is_literal => text.extend(characters.next()),
                Some(character) => text.push(character),
            }
        };
        self.rest = characters.as_str();
        (text, stop)
    }

    fn skip(&mut self, expected: char) -> bool {
        self.rest.strip_prefix(expected).inspect(|rest| self.rest = rest).is_some()
    }

    /// The path, and whether a `=` ended it.
    fn path(&mut self) -> Result<(Vec<Step>, bool)> {
        let (mut path, mut dots) = (Vec::new(), 0);
        loop {
            let (key, mut stop) = self.until(&['=', '[', ',', '.']);
            match stop {
                None if key.is_empty() => {
                    path.push(Step::Key(key));
                    return Ok((path, false));
                }
                None | Some(',') => {
                    let hint = r"write key=value, and a comma inside a value as \,";
                    return Err(error!("key {key:?} has no value").with_hint(hint));
                }
                Some('.') => dots += 1,
                Some(_) => {}
            }
            if dots > MOST_DOTS {
                bail!("a key is nested more than {MOST_DOTS} levels deep");
            }
            path.push(Step::Key(key));
            while stop == Some('[') {
                path.push(Step::Index(self.index()?));
                self.limits.check(Limit::Nesting, path.len() as u64)?;
                let extra;
                (extra, stop) = self.until(&['=', '[', '.']);
                if !extra.is_empty() {
                    bail!("unexpected {extra:?} after an index");
                }
            }
            self.limits.check(Limit::Nesting, path.len() as u64)?;
            if stop != Some('.') {
                return Ok((path, stop.is_some()));
            }
        }
    }

    fn index(&mut self) -> Result<usize> {
        let (digits, Some(_)) = self.until(&[']']) else { bail!("an index has no closing ]") };
        match digits.parse::<i64>().map(usize::try_from) {
            Ok(Ok(index)) if index <= LARGEST_INDEX => Ok(index),
            Ok(Err(_)) => bail!("the negative index {digits} is not allowed"),
            _ => bail!("the index {digits:?} is not a number from 0 to {LARGEST_INDEX}"),
        }
    }

    fn value(&mut self) -> Result<Assigned> {
        let kind = self.kind;
        let value = match kind {
            SetKind::Literal => std::mem::take(&mut self.rest).into(),
            SetKind::Json => self.json()?,
            _ if self.rest.is_empty() => return Ok(Assigned::Blank),
            _ if self.skip('{') => self.list()?,
            _ => {
                let (text, _) = self.until(&[',']);
                self.scalar(text)?
            }
        };
        Ok(Assigned::Value(value))
    }

    fn list(&mut self) -> Result<Value> {
        let mut items = Vec::new();
        loop {
            let (text, Some(stop)) = self.until(&[',', '}']) else {
                bail!("a list must end with }}")
            };
            items.push(self.scalar(text)?);
            if stop == '}' {
                self.skip(',');
                return Ok(items.into());
            }
        }
    }

    fn scalar(&self, text: String) -> Result<Value> {
        Ok(match self.kind {
            SetKind::File => (self.read_file)(&text)?,
            SetKind::Typed if text.eq_ignore_ascii_case("true") => true.into(),
            SetKind::Typed if text.eq_ignore_ascii_case("false") => false.into(),
            SetKind::Typed if text.eq_ignore_ascii_case("null") => Value::Nil,
            SetKind::Typed if text == "0" || !text.starts_with('0') => {
                text.parse().map_or_else(|_| text.into(), Value::Int64)
            }
            _ => text.into(),
        })
    }

    fn json(&mut self) -> Result<Value> {
        self.rest = self.rest.trim_start();
        if self.rest.is_empty() || self.skip(',') {
            return Ok(Value::Nil);
        }
        let mut stream =
            serde_json::Deserializer::from_str(self.rest).into_iter::<serde::de::IgnoredAny>();
        let Some(Ok(_)) = stream.next() else { bail!("the value is not valid JSON") };
        let (json, rest) = self.rest.split_at(stream.byte_offset());
        self.rest = rest.trim_start();
        self.skip(',');
        parse_json(json.as_bytes(), self.limits)
    }
}

pub(crate) fn parse_json(json: &[u8], limits: &Limits) -> Result<Value> {
    Value::from_node(&hydrant_yaml::parse_json(json, limits)?, Dialect::V2, Numbers::Float)
}

/// What takes the place of `current`, if anything does. Maps are changed where they are.
fn assign(current: Option<Value>, path: &[Step], assigned: &Assigned) -> Result<Option<Value>> {
    match path {
        [] => Ok(match assigned {
            Assigned::Value(value) => Some(value.clone()),
            Assigned::Blank => Some("".into()),
            Assigned::Nothing => None,
        }),
        [Step::Key(key), rest @ ..] => {
            let map = match current {
                None => Map::new(),
                Some(Value::Map(map)) => map,
                Some(other) => return Err(conflict(&other, "a map")),
            };
            let inner = assign(map.get(key), rest, assigned)?;
            // Helm drops an empty key, and fails only if that leaves a nested map empty.
            match inner {
                Some(inner) if !key.is_empty() => map.insert(key.as_str(), inner),
                None if !assigned.cuts_short(rest) => bail!("a key is empty"),
                _ => {}
            }
            Ok((!map.is_empty()).then(|| map.into()))
        }
        [Step::Index(index), rest @ ..] => {
            let mut items = match current {
                None => Vec::new(),
                Some(Value::List(list)) => list.to_vec(),
                Some(other) => return Err(conflict(&other, "a list")),
            };
            let is_cut_short = assigned.cuts_short(rest);
            let item = match (items.get(*index), rest) {
                (None, _) | (Some(Value::Nil), [Step::Index(_), ..]) if is_cut_short => {
                    return Ok(Some(List::new(items).into()));
                }
                (Some(Value::Map(map)), _) => Some(map.clone().into()),
                (_, [Step::Key(_), ..]) => Some(Map::new().into()),
                (Some(Value::Nil), _) => None,
                (item, _) => item.cloned(),
            };
            if let Some(item) = assign(item.clone(), rest, assigned)?.or(item) {
                items.resize(items.len().max(index + 1), Value::Nil);
                items[*index] = item;
            }
            Ok(Some(items.into()))
        }
    }
}

fn conflict(found: &Value, wanted: &str) -> Error {
    error!("the path needs {wanted} where an earlier value set {}", super::describe(found))
}
