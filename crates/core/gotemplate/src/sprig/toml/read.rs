//! A TOML document as values.

use hydrant_diag::{Result, error, line_of};
use hydrant_gostd::time::{RFC3339, Time, Zone};
use toml::Spanned;
use toml::de::{DeTable, DeValue};
use toml_datetime::Datetime;

use super::LOCAL_TIMES;
use crate::sprig::input_error;
use crate::{Element, List, Map, Type, Value};

const LIST_OF_TABLES: &Type = &Type::new("[]map[string]interface {}", Element::Other);

/// The parser bounds the nesting, and so the recursion here.
pub(super) fn parse(source: &[u8]) -> Result<Map> {
    let source = str::from_utf8(source).map_err(|_| error!("toml: invalid UTF-8"))?;
    let root = DeTable::parse(source).map_err(|fault| {
        let line = line_of(source.as_bytes(), fault.span().map_or(0, |span| span.start));
        error!("toml: line {line}: {}", fault.message())
    })?;
    table(source, root.get_ref())
}

fn table(source: &str, entries: &DeTable) -> Result<Map> {
    entries
        .iter()
        .map(|(key, item)| Ok((key.get_ref().as_ref(), value(source, item)?)))
        .collect::<Result<Vec<(&str, _)>>>()
        .map(Map::from_iter)
}

fn value(source: &str, item: &Spanned<DeValue>) -> Result<Value> {
    let out_of_range = || {
        error!("toml: line {}: number out of range", line_of(source.as_bytes(), item.span().start))
    };
    Ok(match item.get_ref() {
        DeValue::String(text) => Value::from(&**text),
        DeValue::Boolean(truth) => Value::Bool(*truth),
        DeValue::Integer(number) => Value::Int64(
            i64::from_str_radix(number.as_str(), number.radix()).map_err(|_| out_of_range())?,
        ),
        DeValue::Float(number) => {
            let is_meant = |parsed: &f64| !parsed.is_infinite() || number.as_str().ends_with("inf");
            Value::Float(number.as_str().parse().ok().filter(is_meant).ok_or_else(out_of_range)?)
        }
        DeValue::Datetime(moment) => Value::object(time(*moment)?),
        DeValue::Table(entries) => table(source, entries)?.into(),
        DeValue::Array(items) => {
            let list =
                List::new(items.iter().map(|item| value(source, item)).collect::<Result<_>>()?);
            let has_headers = matches!(list.first(), Some(Value::Map(_)))
                && source.get(item.span()).is_some_and(|text| text.starts_with("[["));
            if has_headers { list.with_type(LIST_OF_TABLES) } else { list }.into()
        }
    })
}

fn time(mut moment: Datetime) -> Result<Time> {
    if let Some(clock) = &mut moment.time {
        clock.second.get_or_insert(0);
    }
    let text = moment.to_string();
    let parse = |layout: &str| Time::parse(layout.as_bytes(), text.as_bytes());
    let local = LOCAL_TIMES.into_iter().find_map(|(zone, layout)| {
        Some(parse(layout).ok()?.in_zone(Zone::Fixed(0, zone.to_owned())))
    });
    local.map_or_else(|| parse(RFC3339).map_err(input_error), Ok)
}
