//! Config types to nodes.

use hydrant_diag::Result;
use serde::ser::{self, Serialize, Serializer};

use super::failure::Failure;
use super::raw;
use crate::{Mapping, Node};

/// Fields keep their order. An enum's variant is its name, or a mapping with its name as the key.
pub fn to_node<T: Serialize + ?Sized>(value: &T) -> Result<Node> {
    Ok(value.serialize(Builder)?)
}

type Outcome<T = Node> = Result<T, Failure>;
type Name = &'static str;

struct Builder;

macro_rules! scalars {
    ($($method:ident($type:ty) => $build:expr,)*) => {$(
        fn $method(self, value: $type) -> Outcome {
            Ok($build(value.into()))
        }
    )*};
}

impl Serializer for Builder {
    type Ok = Node;
    type Error = Failure;
    type SerializeSeq = Children;
    type SerializeTuple = Children;
    type SerializeTupleStruct = Children;
    type SerializeTupleVariant = Children;
    type SerializeMap = Children;
    type SerializeStruct = Children;
    type SerializeStructVariant = Children;

    scalars! {
        serialize_bool(bool) => Node::bool,
        serialize_i8(i8) => Node::int,
        serialize_i16(i16) => Node::int,
        serialize_i32(i32) => Node::int,
        serialize_i64(i64) => Node::int,
        serialize_u8(u8) => Node::uint,
        serialize_u16(u16) => Node::uint,
        serialize_u32(u32) => Node::uint,
        serialize_u64(u64) => Node::uint,
        serialize_f32(f32) => Node::float,
        serialize_f64(f64) => Node::float,
    }

    fn serialize_char(self, value: char) -> Outcome {
        Ok(value.to_string().into())
    }

    fn serialize_str(self, value: &str) -> Outcome {
        Ok(value.into())
    }

    fn serialize_bytes(self, value: &[u8]) -> Outcome {
        self.collect_seq(value)
    }

    fn serialize_none(self) -> Outcome {
        Ok(Node::null())
    }

    fn serialize_some<T: Serialize + ?Sized>(self, value: &T) -> Outcome {
        value.serialize(self)
    }

    fn serialize_unit(self) -> Outcome {
        Ok(Node::null())
    }

    fn serialize_unit_struct(self, _: Name) -> Outcome {
        Ok(Node::null())
    }

    fn serialize_unit_variant(self, _: Name, _: u32, variant: Name) -> Outcome {
        Ok(variant.into())
    }

    fn serialize_newtype_struct<T: Serialize + ?Sized>(self, name: Name, value: &T) -> Outcome {
        if name == raw::NAME { Ok(raw::take_offered()) } else { value.serialize(self) }
    }

    fn serialize_newtype_variant<T: Serialize + ?Sized>(
        self,
        _: Name,
        _: u32,
        variant: Name,
        value: &T,
    ) -> Outcome {
        Ok(Node::mapping([(variant, value.serialize(self)?)]))
    }

    fn serialize_seq(self, _: Option<usize>) -> Outcome<Children> {
        Ok(Children::default())
    }

    fn serialize_tuple(self, _: usize) -> Outcome<Children> {
        Ok(Children::default())
    }

    fn serialize_tuple_struct(self, _: Name, _: usize) -> Outcome<Children> {
        Ok(Children::default())
    }

    fn serialize_tuple_variant(
        self,
        _: Name,
        _: u32,
        variant: Name,
        _: usize,
    ) -> Outcome<Children> {
        Ok(Children { variant: Some(variant), ..Children::default() })
    }

    fn serialize_map(self, _: Option<usize>) -> Outcome<Children> {
        Ok(Children::default())
    }

    fn serialize_struct(self, _: Name, _: usize) -> Outcome<Children> {
        Ok(Children::default())
    }

    fn serialize_struct_variant(
        self,
        _: Name,
        _: u32,
        variant: Name,
        _: usize,
    ) -> Outcome<Children> {
        Ok(Children { variant: Some(variant), ..Children::default() })
    }
}

#[derive(Default)]
struct Children {
    variant: Option<Name>,
    /// In a mapping, the key that waits for its value.
    items: Vec<Node>,
    entries: Mapping,
}

fn in_variant(variant: Option<Name>, content: Node) -> Node {
    match variant {
        Some(variant) => Node::mapping([(variant, content)]),
        None => content,
    }
}

macro_rules! sequences {
    ($($trait:ident::$method:ident)*) => {$(
        impl ser::$trait for Children {
            type Ok = Node;
            type Error = Failure;

            fn $method<T: Serialize + ?Sized>(&mut self, value: &T) -> Outcome<()> {
                self.items.push(value.serialize(Builder)?);
                Ok(())
            }

            fn end(self) -> Outcome {
                Ok(in_variant(self.variant, self.items.into()))
            }
        }
    )*};
}

sequences! {
    SerializeSeq::serialize_element
    SerializeTuple::serialize_element
    SerializeTupleStruct::serialize_field
    SerializeTupleVariant::serialize_field
}

macro_rules! structs {
    ($($trait:ident)*) => {$(
        impl ser::$trait for Children {
            type Ok = Node;
            type Error = Failure;

            fn serialize_field<T: Serialize + ?Sized>(&mut self, key: Name, value: &T) -> Outcome<()> {
                self.entries.push(key, value.serialize(Builder)?);
                Ok(())
            }

            fn end(self) -> Outcome {
                Ok(in_variant(self.variant, raw::unwrap_number(self.entries)))
            }
        }
    )*};
}

structs!(SerializeStruct SerializeStructVariant);

impl ser::SerializeMap for Children {
    type Ok = Node;
    type Error = Failure;

    fn serialize_key<T: Serialize + ?Sized>(&mut self, key: &T) -> Outcome<()> {
        let key = key.serialize(Builder)?;
        if !key.is_scalar() {
            return Err(key.error("a key cannot be a list or a mapping").into());
        }
        self.items.push(key);
        Ok(())
    }

    fn serialize_value<T: Serialize + ?Sized>(&mut self, value: &T) -> Outcome<()> {
        self.entries.insert(self.items.pop().unwrap_or_default(), value.serialize(Builder)?);
        Ok(())
    }

    fn end(self) -> Outcome {
        Ok(self.entries.into())
    }
}
