//! The methods of strings. Positions count bytes, as in Go.

use hydrant_diag::{Result, bail};
use hydrant_gostd::{strings, unicode, utf8};

use crate::call::Arguments;
use crate::meter::Meter;
use crate::value::Value;
use crate::{format, sequence};

pub(super) const NAMES: &str = "capitalize codepoint_ords codepoints count elem_ords elems endswith find \
    format index isalnum isalpha isdigit islower isspace istitle isupper join lower lstrip partition \
    removeprefix removesuffix replace rfind rindex rpartition rsplit rstrip split splitlines \
    startswith strip title upper";

pub(super) fn call(
    meter: &Meter<'_>,
    text: &str,
    name: &str,
    arguments: Arguments,
) -> Result<Value> {
    Ok(match name {
        "count" | "endswith" | "find" | "index" | "rfind" | "rindex" | "startswith" => {
            search(meter, text, name, arguments)?
        }
        "format" => format::fill(meter, text, &arguments)?.into(),
        "join" => {
            let items = sequence::collect(meter, &arguments.bind(["iterable"])?[0])?;
            let parts = items.iter().map(Value::as_str).collect::<Result<Vec<_>>>()?;
            meter.charge_text(parts.iter().map(|part| part.len() + text.len()).sum())?;
            parts.join(text).into()
        }
        "lstrip" | "rstrip" | "strip" => {
            let [set] = arguments.bind(["chars?"])?;
            let set = set.str_or("")?;
            let is_cut =
                |it: char| if set.is_empty() { it.is_whitespace() } else { set.contains(it) };
            let text = if name == "rstrip" { text } else { text.trim_start_matches(is_cut) };
            if name == "lstrip" { text } else { text.trim_end_matches(is_cut) }.into()
        }
        "partition" | "rpartition" => {
            let [separator] = arguments.bind(["x"])?;
            let separator = not_empty(&separator)?;
            let found = if name == "partition" {
                text.split_once(separator)
            } else {
                text.rsplit_once(separator)
            };
            let whole = if name == "partition" { [text, "", ""] } else { ["", "", text] };
            Value::tuple(
                found.map_or(whole, |(before, after)| [before, separator, after]).map(Value::from),
            )
        }
        "removeprefix" => {
            text.strip_prefix(arguments.bind(["x"])?[0].as_str()?).unwrap_or(text).into()
        }
        "removesuffix" => {
            text.strip_suffix(arguments.bind(["x"])?[0].as_str()?).unwrap_or(text).into()
        }
        "replace" => {
            let [old, new, count] = arguments.bind(["old", "new", "count?"])?;
            let (old, new) = (old.as_str()?, new.as_str()?);
            let count =
                text.matches(old).take(count.int_or(-1)?.try_into().unwrap_or(usize::MAX)).count();
            meter.charge_text(text.len().saturating_add(count.saturating_mul(new.len())))?;
            text.replacen(old, new, count).into()
        }
        "rsplit" | "split" => list_of(meter, split(text, name == "rsplit", arguments)?)?,
        "splitlines" => match arguments.bind(["keepends?"])?[0].is_true() {
            true => list_of(meter, text.split_inclusive('\n'))?,
            false => list_of(meter, text.split_terminator('\n'))?,
        },
        _ => arguments.bind([]).and_then(|[]| without_arguments(meter, text, name))?,
    })
}

pub(super) fn list_of<T: Into<Value>>(
    meter: &Meter<'_>,
    items: impl IntoIterator<Item = T>,
) -> Result<Value> {
    let items = items.into_iter().map(|item| meter.charge(1).map(|()| item.into()));
    items.collect::<Result<Vec<_>>>().map(Value::list)
}

fn not_empty(separator: &Value) -> Result<&str> {
    match separator.as_str()? {
        "" => bail!("the separator is empty"),
        separator => Ok(separator),
    }
}

fn search(meter: &Meter<'_>, text: &str, name: &str, arguments: Arguments) -> Result<Value> {
    let [wanted, start, end] = arguments.bind(["x", "start?", "end?"])?;
    let span = sequence::span(&start, &end, text.len())?;
    let span = text.ceil_char_boundary(span.start)..span.end;
    let part = utf8::lossy(text.as_bytes().get(span.clone()).unwrap_or_default());
    if name.ends_with("with") {
        let choices = if let Value::Tuple(_) = wanted {
            sequence::collect(meter, &wanted)?
        } else {
            vec![wanted]
        };
        let choices = choices.iter().map(Value::as_str).collect::<Result<Vec<_>>>()?;
        let fits = |choice: &&str| {
            if name == "endswith" { part.ends_with(choice) } else { part.starts_with(choice) }
        };
        return Ok(choices.iter().any(fits).into());
    }
    let wanted = wanted.as_str()?;
    Ok(match if name.starts_with('r') { part.rfind(wanted) } else { part.find(wanted) } {
        _ if name == "count" => part.matches(wanted).count().into(),
        Some(at) => (span.start + at).into(),
        None if name.ends_with("index") => bail!("substring not found"),
        None => Value::Int(-1),
    })
}

fn split(text: &str, from_end: bool, arguments: Arguments) -> Result<Vec<&str>> {
    let [separator, most] = arguments.bind(["sep?", "maxsplit?"])?;
    let most_parts = usize::try_from(most.int_or(-1)?).map_or(usize::MAX, |splits| splits + 1);
    let mut parts = Vec::new();
    match (separator.is_none(), from_end) {
        (false, false) => parts.extend(text.splitn(most_parts, not_empty(&separator)?)),
        (false, true) => parts.extend(text.rsplitn(most_parts, not_empty(&separator)?)),
        (true, _) => {
            let mut rest = text;
            loop {
                rest = if from_end { rest.trim_end() } else { rest.trim_start() };
                let cut = match from_end {
                    true => {
                        rest.rsplit_once(char::is_whitespace).map(|(others, word)| (word, others))
                    }
                    false => rest.split_once(char::is_whitespace),
                };
                let Some((word, others)) = cut.filter(|_| parts.len() + 1 < most_parts) else {
                    break;
                };
                parts.push(word);
                rest = others;
            }
            parts.extend(Some(rest).filter(|rest| !rest.is_empty()));
        }
    }
    if from_end {
        parts.reverse();
    }
    Ok(parts)
}

fn is_cased(character: char) -> bool {
    character.is_lowercase() || character.is_uppercase() || unicode::is_title(character)
}

fn title(text: &str) -> String {
    let previous = [' '].into_iter().chain(text.chars());
    let case = |(previous, next)| {
        if is_cased(previous) { unicode::to_lower(next) } else { unicode::to_title(next) }
    };
    previous.zip(text.chars()).map(case).collect()
}

fn without_arguments(meter: &Meter<'_>, text: &str, name: &str) -> Result<Value> {
    let all = |test: fn(char) -> bool| (!text.is_empty() && text.chars().all(test)).into();
    let is_as = |cased: String| (text.contains(is_cased) && cased == text).into();
    meter.charge_text(text.len())?;
    Ok(match name {
        "capitalize" => {
            let mut rest = text.chars();
            String::from_iter(
                rest.next().map(unicode::to_title).into_iter().chain(rest.map(unicode::to_lower)),
            )
            .into()
        }
        "codepoint_ords" => list_of(meter, text.chars().map(|it| i64::from(u32::from(it))))?,
        "codepoints" => list_of(meter, text.chars().map(String::from))?,
        "elem_ords" => list_of(meter, text.bytes().map(i64::from))?,
        "elems" => list_of(meter, text.as_bytes().chunks(1))?,
        "isalnum" => all(|it| unicode::is_letter(it) || unicode::is_digit(it)),
        "isalpha" => all(unicode::is_letter),
        "isdigit" => all(unicode::is_digit),
        "isspace" => all(char::is_whitespace),
        "islower" => is_as(strings::to_lower(text.as_bytes())),
        "isupper" => is_as(strings::to_upper(text.as_bytes())),
        "istitle" => is_as(title(text)),
        "lower" => strings::to_lower(text.as_bytes()).into(),
        "upper" => strings::to_upper(text.as_bytes()).into(),
        _ => title(text).into(),
    })
}
