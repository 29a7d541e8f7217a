//! Lists. Each function takes any slice, and all but `slice` give a `[]interface {}`.

use std::collections::BTreeSet;
use std::rc::Rc;

use hydrant_diag::{Result, bail, error};

use super::convert::{as_items, to_integer, to_text, to_texts};
use super::logic::deep_equal;
use crate::{Context, Element, Function, List, Type, Value, functions};

pub(super) static FUNCTIONS: &[Function] = functions! {
    "append" | "mustAppend" | "push" | "mustPush" => append,
    "chunk" | "mustChunk" => chunk,
    "compact" | "mustCompact" => compact,
    "concat" => concat,
    "first" | "mustFirst" => |context: &mut Context, list: &Value| {
        items(context, list).map(|items| items.first().cloned())
    },
    "has" | "mustHas" => has,
    "initial" | "mustInitial" => |context: &mut Context, list: &Value| {
        items(context, list).map(|items| remainder(items.split_last()))
    },
    "last" | "mustLast" => |context: &mut Context, list: &Value| {
        items(context, list).map(|items| items.last().cloned())
    },
    "list" | "tuple" => <[Value]>::to_vec,
    "prepend" | "mustPrepend" => prepend,
    "rest" | "mustRest" => |context: &mut Context, list: &Value| {
        items(context, list).map(|items| remainder(items.split_first()))
    },
    "reverse" | "mustReverse" => |context: &mut Context, list: &Value| {
        items(context, list).map(|items| List::from_iter(items.iter().rev()))
    },
    "slice" | "mustSlice" => slice,
    "sortAlpha" => sort_as_text,
    "uniq" | "mustUniq" => unique,
    "without" | "mustWithout" => without,
};

const LIST_OF_LISTS: &Type = &Type::new("[][]interface {}", Element::Other);

fn items(context: &mut Context, value: &Value) -> Result<List> {
    as_items(context, value)?.ok_or_else(|| error!("expected a list, got {}", value.type_name()))
}

fn append(context: &mut Context, list: &Value, item: &Value) -> Result<List> {
    Ok(items(context, list)?.iter().chain([item]).collect())
}

fn prepend(context: &mut Context, list: &Value, item: &Value) -> Result<List> {
    Ok([item].into_iter().chain(items(context, list)?.iter()).collect())
}

/// What is left of an empty list is nil, which is `null` in YAML and JSON.
fn remainder(split: Option<(&Value, &[Value])>) -> List {
    split.map_or_else(List::nil, |(_, others)| List::new(others.to_vec()))
}

/// Lists without items give nil.
fn concat(context: &mut Context, lists: &[Value]) -> Result<List> {
    let mut joined = Vec::new();
    for list in lists {
        let items = items(context, list)?;
        context.check_size((joined.len() + items.len()) * size_of::<Value>())?;
        joined.extend_from_slice(&items);
    }
    Ok(if joined.is_empty() { List::nil() } else { List::new(joined) })
}

fn chunk(context: &mut Context, size: isize, list: &Value) -> Result<List> {
    let items = items(context, list)?;
    // Sprig's arithmetic happens to survive a negative size that spans the list.
    let spans_list = items.len() > 1 && size.unsigned_abs() >= items.len() - 1;
    let chunks = match usize::try_from(size) {
        Ok(size @ 1..) => items.chunks(size).map(<[Value]>::to_vec).collect(),
        Err(_) if items.len() == 1 && size < -1 => List::from_iter([items.to_vec()]),
        Err(_) if spans_list => List::new(Vec::new()),
        _ => bail!("the size of a chunk must be positive, not {size}"),
    };
    Ok(chunks.with_type(LIST_OF_LISTS))
}

fn compact(context: &mut Context, list: &Value) -> Result<List> {
    Ok(items(context, list)?.iter().filter(|item| item.is_true()).collect())
}

fn has(context: &mut Context, wanted: &Value, list: &Value) -> Result<bool> {
    if list.is_nil() {
        return Ok(false);
    }
    let items = items(context, list)?;
    contains(context, &items, wanted)
}

fn contains(context: &mut Context, items: &[Value], wanted: &Value) -> Result<bool> {
    for item in items {
        if deep_equal(context, item, wanted)? {
            return Ok(true);
        }
    }
    Ok(false)
}

fn unique(context: &mut Context, list: &Value) -> Result<Vec<Value>> {
    let mut kept = Vec::new();
    let mut texts = BTreeSet::new();
    for item in items(context, list)?.iter() {
        let is_new = match item {
            Value::String(text) => texts.insert(text),
            _ => !contains(context, &kept, item)?,
        };
        if is_new {
            kept.push(item.clone());
        }
    }
    Ok(kept)
}

fn without(context: &mut Context, list: &Value, unwanted: &[Value]) -> Result<Vec<Value>> {
    let mut kept = Vec::new();
    for item in items(context, list)?.iter() {
        if !contains(context, unwanted, item)? {
            kept.push(item.clone());
        }
    }
    Ok(kept)
}

/// Any slice of an empty list is nil.
fn slice(context: &mut Context, list: &Value, bounds: &[Value]) -> Result<Value> {
    let items = items(context, list)?;
    if items.is_empty() {
        return Ok(Value::Nil);
    }
    let start = bounds.first().map_or(0, to_integer);
    let end = bounds.get(1).map_or(items.len() as i64, to_integer);
    let range = start as usize..end as usize;
    let Some(part) = items.get(range.clone()) else {
        bail!("slice bounds {start}:{end} are out of range for a list of {}", items.len());
    };
    Ok(match list {
        Value::Bytes(bytes) => Value::Bytes(Rc::new(bytes.slice(range))),
        _ => List::new(part.to_vec()).with_type(items.go_type()).into(),
    })
}

/// A `[]string` is sorted in place, and any other list is copied.
fn sort_as_text(context: &mut Context, list: &Value) -> Result<List> {
    let mut texts = match list {
        Value::List(texts) if list.type_name() == Type::STRING_LIST.name => {
            texts.sort_strings();
            return Ok(texts.clone());
        }
        Value::Nil => vec![to_text(list, context.limits())?],
        _ => to_texts(context, list)?,
    };
    texts.sort_unstable();
    Ok(List::of_strings(texts))
}
