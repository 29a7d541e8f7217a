//! DER and PEM, as expressions: each function gives the encoding of one value.

use num_bigint::BigUint;
use pem::{EncodeConfig, LineEnding, Pem};
use yasna::models::ObjectIdentifier;
use yasna::{BERReader, Tag, construct_der, parse_der};

pub(crate) type Der = Vec<u8>;

pub(crate) fn sequence(items: &[Der]) -> Der {
    construct_der(|writer| {
        writer.write_sequence(|list| items.iter().for_each(|item| list.next().write_der(item)))
    })
}

pub(crate) fn set(item: &[u8]) -> Der {
    construct_der(|writer| writer.write_set(|set| set.next().write_der(item)))
}

pub(crate) fn explicit(tag: u64, item: &[u8]) -> Der {
    construct_der(|writer| writer.write_tagged(Tag::context(tag), |inner| inner.write_der(item)))
}

/// A string, a time or other plain bytes under `tag`.
pub(crate) fn tagged_bytes(tag: Tag, bytes: &[u8]) -> Der {
    construct_der(|writer| writer.write_tagged_implicit(tag, |inner| inner.write_bytes(bytes)))
}

pub(crate) fn octets(bytes: &[u8]) -> Der {
    construct_der(|writer| writer.write_bytes(bytes))
}

pub(crate) fn bits(bytes: &[u8]) -> Der {
    leading_bits(bytes, bytes.len() * 8)
}

pub(crate) fn leading_bits(bytes: &[u8], count: usize) -> Der {
    construct_der(|writer| writer.write_bitvec_bytes(bytes, count))
}

pub(crate) fn integer(number: impl Into<BigUint>) -> Der {
    construct_der(|writer| writer.write_biguint(&number.into()))
}

pub(crate) fn integers(numbers: &[BigUint]) -> Der {
    sequence(&numbers.iter().cloned().map(integer).collect::<Vec<_>>())
}

pub(crate) fn truth() -> Der {
    construct_der(|writer| writer.write_bool(true))
}

pub(crate) fn null() -> Der {
    construct_der(|writer| writer.write_null())
}

pub(crate) fn identifier(arcs: &[u64]) -> Der {
    construct_der(|writer| writer.write_oid(&ObjectIdentifier::from_slice(arcs)))
}

pub(crate) fn read_sequence(der: &[u8]) -> Option<Vec<Der>> {
    parse_der(der, |reader| reader.collect_sequence_of(|item: BERReader| item.read_der())).ok()
}

pub(crate) fn read_integers(der: &[u8]) -> Option<Vec<BigUint>> {
    parse_der(der, |reader| reader.collect_sequence_of(|item| item.read_biguint())).ok()
}

pub(crate) fn read_octets(der: &[u8]) -> Option<Vec<u8>> {
    parse_der(der, |reader| reader.read_bytes()).ok()
}

pub(crate) fn read_explicit(tag: u64, der: &[u8]) -> Option<Der> {
    parse_der(der, |reader| reader.read_tagged(Tag::context(tag), |inner| inner.read_der())).ok()
}

pub(crate) fn to_pem(label: &str, der: Der) -> String {
    pem::encode_config(&Pem::new(label, der), EncodeConfig::new().set_line_ending(LineEnding::LF))
}
