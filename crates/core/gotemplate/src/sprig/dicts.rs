//! Maps. `set`, `unset` and the merges change their first argument.

use hydrant_diag::{Result, bail, error};

use super::ENTRY_STEPS;
use super::convert::to_text;
use crate::convert::check_walk;
use crate::{Context, Element, Function, List, Map, Rest, Str, Type, Value, functions};

pub(super) static FUNCTIONS: &[Function] = functions! {
    "deepCopy" | "mustDeepCopy" => deep_copy,
    "dict" => dict,
    "dig" => dig,
    "get" => |map: Map, key: &Str| map.lookup(key).unwrap_or(Value::String(Str::EMPTY)),
    "hasKey" => |map: Map, key: &Str| map.contains_key(key),
    // Go gives keys and values in a random order. Hydrant sorts them by key.
    "keys" => |maps: Rest<Map>| List::of_strings(maps.iter().flat_map(Map::keys)),
    "merge" | "mustMerge" => |context: &mut Context, target: Map, sources: Rest<Map>| {
        merge(context, target, &sources, Winner::Target)
    },
    "mergeOverwrite" | "mustMergeOverwrite" => |context: &mut Context, target: Map, sources: Rest<Map>| {
        merge(context, target, &sources, Winner::Source)
    },
    "omit" => omit,
    "pick" => |map: Map, keys: Rest<&Str>| {
        Map::from_iter(keys.iter().filter_map(|&key| Some((key, map.lookup(key)?))))
    },
    "pluck" => |key: &Str, maps: Rest<Map>| List::from_iter(maps.iter().filter_map(|map| map.lookup(key))),
    "set" => set,
    "unset" => |map: Map, key: &Str| {
        map.remove(key);
        map
    },
    "values" => |map: Map| List::from_iter(map.entries().into_iter().map(|(_, value)| value)),
};

/// A last key without a value gets the empty string.
fn dict(context: &mut Context, pairs: &[Value]) -> Result<Map> {
    let map = Map::new();
    for pair in pairs.chunks(2) {
        let value = pair.get(1).cloned().unwrap_or(Value::String(Str::EMPTY));
        map.insert(to_text(&pair[0], context.limits())?, value);
    }
    Ok(map)
}

fn set(map: Map, key: &Str, value: &Value) -> Result<Map> {
    if map.is_nil() {
        bail!("cannot set {key:?} in a map that is not set");
    }
    map.insert(key, value);
    Ok(map)
}

fn omit(map: Map, keys: Rest<&Str>) -> Map {
    let kept = map.shallow_copy();
    for key in keys.iter() {
        kept.remove(key);
    }
    kept
}

/// Only a plain map will do at each step: Helm's `.Values` itself is of another type.
fn dig(arguments: &[Value]) -> Result<Value> {
    let [keys @ .., fallback, root] = arguments else {
        bail!("dig needs at least three arguments")
    };
    if keys.is_empty() {
        bail!("dig needs at least three arguments");
    }
    if let Some(other) = keys.iter().find(|key| key.as_string().is_none()) {
        bail!("a key must be a string, not {}", other.type_name());
    }
    let mut current = root.clone();
    for key in keys.iter().filter_map(Value::as_string) {
        let map = current.as_map().filter(|map| map.go_type().name == Type::ANY_MAP.name);
        let map = map.ok_or_else(|| error!("cannot look up {key:?} in {}", current.type_name()))?;
        let Some(next) = map.lookup(key) else { return Ok(fallback.clone()) };
        current = next;
    }
    Ok(current)
}

/// Which map's value is kept when both maps have the key.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Winner {
    /// The target's value wins unless it is empty: `false`, `0` and `""` are overwritten.
    Target,
    /// The source's value wins, even if it is empty or nil.
    Source,
}

fn merge(context: &mut Context, mut target: Map, sources: &[Map], winner: Winner) -> Result<Map> {
    for source in sources {
        if target.is_nil() && !source.is_nil() {
            target = Map::new();
        }
        merge_into(context, &target, source, winner, 0)?;
    }
    Ok(target)
}

/// A map that only the source has is shared, not copied, so a later merge changes it too.
fn merge_into(
    context: &mut Context,
    target: &Map,
    source: &Map,
    winner: Winner,
    depth: usize,
) -> Result<()> {
    if target.address() == source.address() {
        return Ok(());
    }
    check_walk(context.limits(), depth, 0)?;
    context.spend(source.len() * ENTRY_STEPS)?;
    for (key, incoming) in source.entries() {
        let existing = target.lookup(&key).unwrap_or_default();
        if let (Value::Map(existing), Value::Map(incoming)) = (&existing, &incoming) {
            merge_into(context, existing, incoming, winner, depth + 1)?;
            if !existing.is_empty() {
                continue;
            }
        }
        if winner == Winner::Source || !(existing.is_true() || incoming.is_nil()) {
            let go_type = target.go_type();
            if go_type.element != Element::Any && source.go_type().element != go_type.element {
                bail!("cannot merge {} into {}", source.go_type().name, go_type.name);
            }
            target.insert(key, incoming);
        }
    }
    Ok(())
}

fn deep_copy(context: &mut Context, value: &Value) -> Result<Value> {
    if value.is_nil() {
        bail!("cannot copy a value that is not set");
    }
    copy_at(context, value, 0, &mut 0)
}

/// `copied` counts values, since a map that is held many times is copied each time.
fn copy_at(
    context: &mut Context,
    value: &Value,
    depth: usize,
    copied: &mut usize,
) -> Result<Value> {
    *copied += 1;
    check_walk(context.limits(), depth, *copied * size_of::<(Str, Value)>())?;
    context.spend(1)?;
    match value {
        Value::Map(map) if !map.is_nil() => {
            let copy = map.shallow_copy();
            *copied += map.len();
            map.try_for_each(|key, item| {
                if matches!(item, Value::Map(_) | Value::List(_)) {
                    copy.insert(key, copy_at(context, item, depth + 1, copied)?);
                }
                Ok::<_, hydrant_diag::Error>(())
            })?;
            Ok(copy.into())
        }
        Value::List(list) if !list.is_nil() => {
            let items = list.iter().map(|item| copy_at(context, item, depth + 1, copied));
            Ok(List::new(items.collect::<Result<_>>()?).with_type(list.go_type()).into())
        }
        _ => Ok(value.clone()),
    }
}
