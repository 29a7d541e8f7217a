//! `len`, `index` and `slice`.

use std::rc::Rc;

use hydrant_diag::{Result, bail, error};

use crate::{List, Value};

pub(super) fn length(collection: &Value) -> Result<usize> {
    Ok(match collection.clone().into_underlying() {
        Value::String(text) => text.len(),
        Value::Bytes(bytes) => bytes.len(),
        Value::List(list) => list.len(),
        Value::Map(map) => map.len(),
        Value::Nil => bail!("the value is not set"),
        _ => bail!("a value of type {} has no length", collection.type_name()),
    })
}

pub(super) fn index(collection: &Value, keys: &[Value]) -> Result<Value> {
    if collection.is_nil() {
        bail!("the value is not set");
    }
    keys.iter().try_fold(collection.clone(), member)
}

fn member(collection: Value, key: &Value) -> Result<Value> {
    Ok(match (collection.into_underlying(), key) {
        (Value::Map(map), Value::String(key)) => {
            map.lookup(key).unwrap_or_else(|| map.go_type().element.zero())
        }
        (Value::Map(_), _) => bail!("a map's key must be a string, not {}", key.type_name()),
        (Value::List(list), _) => element(&list, key)?.clone(),
        (Value::String(text), _) => Value::Byte(*element(&text, key)?),
        (Value::Bytes(bytes), _) => Value::Byte(*element(&bytes, key)?),
        (Value::Nil, _) => bail!("the value before {key:?} is not set"),
        (other, _) => bail!("a value of type {} cannot be indexed", other.type_name()),
    })
}

fn element<'a, T>(elements: &'a [T], index: &Value) -> Result<&'a T> {
    let length = elements.len();
    let index = position(index, length)?;
    elements.get(index).ok_or_else(|| error!("{index} is out of range for a length of {length}"))
}

/// A position from 0 to `length`, both included.
fn position(index: &Value, length: usize) -> Result<usize> {
    let Some(number) = index.as_integer() else {
        bail!("an index must be an integer, not {}", index.type_name());
    };
    let position = usize::try_from(number).ok().filter(|&position| position <= length);
    position.ok_or_else(|| error!("{number} is out of range for a length of {length}"))
}

pub(super) fn slice(collection: &Value, bounds: &[Value]) -> Result<Value> {
    let length = length(collection)?;
    let positions = bounds.iter().map(|bound| position(bound, length));
    let positions = positions.collect::<Result<Vec<_>>>()?;
    let most = if collection.as_string().is_some() { 2 } else { 3 };
    if positions.len() > most || !positions.is_sorted() {
        bail!("expected up to {most} indexes in rising order");
    }
    let range = *positions.first().unwrap_or(&0)..*positions.get(1).unwrap_or(&length);
    Ok(match collection {
        Value::String(text) => text[range].into(),
        Value::Bytes(bytes) => Value::Bytes(Rc::new(bytes.slice(range))),
        Value::List(list) => List::new(list[range].to_vec()).with_type(list.go_type()).into(),
        _ => bail!("a value of type {} cannot be sliced", collection.type_name()),
    })
}
