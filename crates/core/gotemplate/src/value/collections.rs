//! Go's maps and slices. A clone is another handle to the same data, and either may be nil.

use std::cell::{OnceCell, RefCell};
use std::collections::BTreeMap;
use std::mem::take;
use std::ops::Deref;
use std::rc::Rc;

use super::{Str, Type, Value};

/// A map from strings, in the byte order of its keys. A change shows through every clone.
#[derive(Clone)]
pub struct Map {
    entries: Option<Rc<Entries>>,
    go_type: &'static Type,
}

struct Entries(RefCell<BTreeMap<Str, Value>>);

impl Map {
    /// An empty `map[string]interface {}`.
    pub fn new() -> Self {
        Self::holding(BTreeMap::new())
    }

    /// The nil map: empty, `null` in JSON, and closed to writing.
    pub fn nil() -> Self {
        Self { entries: None, go_type: Type::ANY_MAP }
    }

    fn holding(entries: BTreeMap<Str, Value>) -> Self {
        Self { entries: Some(Rc::new(Entries(RefCell::new(entries)))), go_type: Type::ANY_MAP }
    }

    /// The same data under another type, as Go's conversion gives.
    #[must_use]
    pub fn with_type(self, go_type: &'static Type) -> Self {
        Self { go_type, ..self }
    }

    pub fn go_type(&self) -> &'static Type {
        self.go_type
    }

    pub fn is_nil(&self) -> bool {
        self.entries.is_none()
    }

    /// The address of the data, which is equal for two handles to the same map.
    pub fn address(&self) -> usize {
        self.entries.as_ref().map_or(0, |entries| Rc::as_ptr(entries).addr())
    }

    #[inline]
    fn read<T: Default>(&self, reader: impl FnOnce(&BTreeMap<Str, Value>) -> T) -> T {
        self.entries.as_ref().map_or_else(T::default, |entries| reader(&entries.0.borrow()))
    }

    pub fn len(&self) -> usize {
        self.read(BTreeMap::len)
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    pub fn get(&self, key: impl AsRef<[u8]>) -> Option<Value> {
        self.read(|entries| entries.get(key.as_ref()).cloned())
    }

    /// Like [`Self::get`], and faster for a key that is a [`Str`] already.
    #[inline]
    pub fn lookup(&self, key: &Str) -> Option<Value> {
        self.entries.as_ref()?.0.borrow().get(key).cloned()
    }

    pub fn contains_key(&self, key: impl AsRef<[u8]>) -> bool {
        self.read(|entries| entries.contains_key(key.as_ref()))
    }

    /// Does nothing to the nil map, where Go panics: a function that writes to its argument checks
    /// [`Self::is_nil`] first.
    pub fn insert(&self, key: impl Into<Str>, value: impl Into<Value>) {
        if let Some(entries) = &self.entries {
            let (key, value) = (key.into(), value.into());
            entries.0.borrow_mut().insert(key, value);
        }
    }

    pub fn remove(&self, key: impl AsRef<[u8]>) -> Option<Value> {
        self.entries.as_ref()?.0.borrow_mut().remove(key.as_ref())
    }

    pub fn keys(&self) -> Vec<Str> {
        self.read(|entries| entries.keys().cloned().collect())
    }

    /// A snapshot, so the map may change while the caller walks it.
    pub fn entries(&self) -> Vec<(Str, Value)> {
        self.read(|entries| {
            entries.iter().map(|(key, value)| (key.clone(), value.clone())).collect()
        })
    }

    /// Walks the entries without copying them. `visit` must not change this map.
    pub fn try_for_each<E>(
        &self,
        mut visit: impl FnMut(&Str, &Value) -> Result<(), E>,
    ) -> Result<(), E> {
        let Some(entries) = &self.entries else { return Ok(()) };
        entries.0.borrow().iter().try_for_each(|(key, value)| visit(key, value))
    }

    /// A new map of the same type that shares this one's values.
    #[must_use]
    pub fn shallow_copy(&self) -> Self {
        Self::holding(self.read(BTreeMap::clone)).with_type(self.go_type)
    }
}

impl Default for Map {
    fn default() -> Self {
        Self::new()
    }
}

impl<K: Into<Str>, V: Into<Value>> FromIterator<(K, V)> for Map {
    fn from_iter<I: IntoIterator<Item = (K, V)>>(pairs: I) -> Self {
        let mut entries = BTreeMap::new();
        entries.extend(pairs.into_iter().map(|(key, value)| (key.into(), value.into())));
        Self::holding(entries)
    }
}

/// A slice. Only [`Self::sort_strings`] can change it.
#[derive(Clone)]
pub struct List {
    items: Option<Rc<Items>>,
    go_type: &'static Type,
}

struct Items {
    given: Vec<Value>,
    /// The sorted items, which replace `given` once set. A second sort would change nothing.
    sorted: OnceCell<Box<[Value]>>,
}

impl List {
    /// A `[]interface {}`.
    pub fn new(items: Vec<Value>) -> Self {
        Self {
            items: Some(Rc::new(Items { given: items, sorted: OnceCell::new() })),
            go_type: Type::ANY_LIST,
        }
    }

    /// The nil slice: empty, and `null` in JSON.
    pub fn nil() -> Self {
        Self { items: None, go_type: Type::ANY_LIST }
    }

    /// A `[]string`.
    pub fn of_strings(items: impl IntoIterator<Item = impl Into<Str>>) -> Self {
        let items = items.into_iter().map(|item| Value::String(item.into()));
        Self::new(items.collect()).with_type(Type::STRING_LIST)
    }

    #[must_use]
    pub fn with_type(self, go_type: &'static Type) -> Self {
        Self { go_type, ..self }
    }

    pub fn go_type(&self) -> &'static Type {
        self.go_type
    }

    pub fn is_nil(&self) -> bool {
        self.items.is_none()
    }

    /// Sorts a `[]string` in place, which shows through every clone.
    pub(crate) fn sort_strings(&self) {
        let Some(items) = &self.items else { return };
        items.sorted.get_or_init(|| {
            let mut sorted = items.given.clone();
            sorted.sort_by(|left, right| left.as_string().cmp(&right.as_string()));
            sorted.into()
        });
    }
}

impl Deref for List {
    type Target = [Value];

    #[inline]
    fn deref(&self) -> &[Value] {
        self.items
            .as_ref()
            .map_or(&[], |items| items.sorted.get().map_or(&items.given, |sorted| sorted))
    }
}

impl<V: Into<Value>> FromIterator<V> for List {
    fn from_iter<I: IntoIterator<Item = V>>(items: I) -> Self {
        Self::new(items.into_iter().map(Into::into).collect())
    }
}

impl Drop for Entries {
    fn drop(&mut self) {
        release(take(self.0.get_mut()).into_values());
    }
}

impl Drop for Items {
    fn drop(&mut self) {
        release(take(&mut self.given).into_iter());
    }
}

/// Frees values without recursion: a loop in a template can nest them millions deep.
fn release(values: impl Iterator<Item = Value>) {
    let mut pending: Vec<Value> = values.filter(is_last_handle).collect();
    while let Some(value) = pending.pop() {
        match value {
            Value::Map(Map { entries: Some(entries), .. }) => {
                pending.extend(entries.0.take().into_values().filter(is_last_handle));
            }
            Value::List(List { items: Some(mut items), .. }) => {
                if let Some(items) = Rc::get_mut(&mut items) {
                    pending.extend(items.given.drain(..).filter(is_last_handle));
                }
            }
            _ => {}
        }
    }
}

fn is_last_handle(value: &Value) -> bool {
    match value {
        Value::Map(Map { entries: Some(entries), .. }) => Rc::strong_count(entries) == 1,
        Value::List(List { items: Some(items), .. }) => Rc::strong_count(items) == 1,
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_clone_aliases_and_a_copy_does_not() {
        let original = Map::new();
        let (alias, copy) = (original.clone().with_type(Type::STRING_MAP), original.shallow_copy());
        original.insert("key", "value");
        assert_eq!((alias.len(), copy.len()), (1, 0));
    }

    #[test]
    fn deep_nesting_is_freed_without_recursion() {
        let innermost = Map::from_iter([("kept", true)]);
        let mut value = Value::from(innermost.clone());
        for _ in 0..100_000 {
            value = List::from_iter([Map::from_iter([("a", value.clone()), ("b", value)])]).into();
        }
        drop(value);
        assert_eq!(innermost.len(), 1);
    }
}
