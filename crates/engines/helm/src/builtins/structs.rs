//! A Go struct whose fields have other names in JSON.

use hydrant_gotemplate::{Map, Marshaled, Object, Value};

pub(super) struct Struct {
    pub(super) type_name: &'static str,
    pub(super) fields: Vec<Field>,
}

pub(super) struct Field {
    name: &'static str,
    json_name: &'static str,
    omits_empty: bool,
    value: Value,
}

impl Field {
    /// A field that JSON leaves out when it is empty.
    pub(super) fn new(
        name: &'static str,
        json_name: &'static str,
        value: impl Into<Value>,
    ) -> Self {
        Self { name, json_name, omits_empty: true, value: value.into() }
    }

    pub(super) fn even_if_empty(self) -> Self {
        Self { omits_empty: false, ..self }
    }
}

impl Struct {
    /// A map by the fields' Go names, in which every slice is a `[]interface {}` and is not nil.
    pub(super) fn to_map(&self) -> Map {
        let convert = |item: &Value| match item.as_object::<Self>() {
            Some(inner) => inner.to_map().into(),
            None => item.clone(),
        };
        let entries = self.fields.iter().map(|field| match &field.value {
            Value::List(items) => (field.name, Value::List(items.iter().map(convert).collect())),
            other => (field.name, other.clone()),
        });
        entries.collect()
    }
}

impl Object for Struct {
    fn type_name(&self) -> &'static str {
        self.type_name
    }

    fn fields(&self) -> Vec<(&'static str, Value)> {
        self.fields.iter().map(|field| (field.name, field.value.clone())).collect()
    }

    fn field(&self, name: &str) -> Option<Value> {
        self.fields.iter().find(|field| field.name == name).map(|field| field.value.clone())
    }

    fn marshal(&self) -> Marshaled {
        let shown = self.fields.iter().filter(|field| !field.omits_empty || field.value.is_true());
        Marshaled::Fields(shown.map(|field| (field.json_name, field.value.clone())).collect())
    }
}
