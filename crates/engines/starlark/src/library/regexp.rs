//! The module `re`. It has Python's names, but Go's syntax and results of its own.

use std::rc::Rc;

use hydrant_diag::{Error, Limit, Result};
use hydrant_gostd::regexp::Regexp;

use super::string::list_of;
use crate::call::Arguments;
use crate::meter::Meter;
use crate::sequence::collect;
use crate::value::Value;

pub(super) fn call(
    meter: &Meter<'_>,
    owner: &Value,
    name: &str,
    mut arguments: Arguments,
) -> Result<Value> {
    let regexp = match owner {
        Value::Regexp(regexp) => regexp.clone(),
        _ => {
            let pattern = if arguments.positional.is_empty() {
                arguments.take("pattern")
            } else {
                arguments.positional.remove(0)
            };
            Rc::new(Regexp::new(pattern.as_str()?).map_err(|cause| Error::new(cause.to_string()))?)
        }
    };
    // starlib accepts `flags` and `count`, and ignores them.
    let (text, other) = match name {
        "compile" => return arguments.bind(["flags?"]).map(|_| Value::Regexp(regexp)),
        "sub" => arguments
            .bind(["repl", "string", "count?", "flags?"])
            .map(|[new, text, ..]| (text, new))?,
        "split" => {
            arguments.bind(["string", "maxsplit?", "flags?"]).map(|[text, most, _]| (text, most))?
        }
        _ => arguments.bind(["string", "flags?"])?.into(),
    };
    let text = text.as_str()?.as_bytes();
    let tuple_of = |list: Value| collect(meter, &list).map(Value::tuple);
    match name {
        "search" => Ok(regexp
            .find(text)
            .map(|found| Value::list([found.start.into(), found.end.into()]))
            .unwrap_or_default()),
        "findall" => tuple_of(list_of(meter, regexp.find_all(text).map(|found| &text[found]))?),
        "match" => {
            let groups = |groups: Vec<Option<_>>| {
                Value::tuple(groups.into_iter().map(|it| text[it.unwrap_or(0..0)].into()))
            };
            list_of(meter, regexp.captures_all(text).map(groups))
        }
        "split" => {
            let most_parts = usize::try_from(other.int_or(0)?).ok().filter(|&parts| parts > 0);
            tuple_of(list_of(meter, regexp.split(text, most_parts.unwrap_or(usize::MAX)))?)
        }
        _ => {
            let most = meter.limits().get(Limit::OutputBytes).try_into().unwrap_or(usize::MAX);
            let replaced = regexp.replace_all_within(text, other.as_str()?.as_bytes(), most);
            let replaced = replaced.ok_or_else(|| meter.limits().exceeded(Limit::OutputBytes))?;
            meter.charge_text(replaced.len()).map(|()| replaced.as_slice().into())
        }
    }
}
