//! Base 32 and 64, checksums, and JSON.

use base64::engine::general_purpose::{GeneralPurpose, PAD, STANDARD};
use base64::{Engine, alphabet};
use hydrant_diag::{ErrorKind, Result, error};
use hydrant_yaml::Dialect;
use sha1::Sha1;
use sha2::{Digest, Sha256, Sha512};

use crate::{Context, Function, JsonStyle, Numbers, Str, Value, functions};

pub(super) static FUNCTIONS: &[Function] = functions! {
    "adler32sum" => |text: &[u8]| adler2::adler32_slice(text).to_string(),
    "b32dec" => |text: &[u8]| or_message(decode_base32(text)),
    "b32enc" => |context: &mut Context, text: &[u8]| {
        context.check_size(text.len() / 5 * 8).map(|()| encode_base32(text))
    },
    "b64dec" => |text: &[u8]| or_message(decode_base64(text)),
    "b64enc" => |context: &mut Context, text: &[u8]| {
        context.check_size(text.len() / 3 * 4).map(|()| STANDARD.encode(text))
    },
    "fromJson" => |context: &mut Context, text: &[u8]| or_default(from_json(context, text)),
    "mustFromJson" => from_json,
    "mustToJson" => |context: &mut Context, value: &Value| value.to_json(JsonStyle::Compact, context.limits()),
    "mustToPrettyJson" => |context: &mut Context, value: &Value| value.to_json(JsonStyle::Pretty, context.limits()),
    "sha1sum" => |text: &[u8]| hex::encode(Sha1::digest(text)),
    "sha256sum" => |text: &[u8]| hex::encode(Sha256::digest(text)),
    "sha512sum" => |text: &[u8]| hex::encode(Sha512::digest(text)),
    "toJson" => |context: &mut Context, value: &Value| or_default(value.to_json(JsonStyle::Compact, context.limits())),
    "toPrettyJson" => |context: &mut Context, value: &Value| or_default(value.to_json(JsonStyle::Pretty, context.limits())),
    "toRawJson" | "mustToRawJson" => |context: &mut Context, value: &Value| value.to_json(JsonStyle::Raw, context.limits()),
};

const BASE32_ALPHABET: &[u8; 32] = b"ABCDEFGHIJKLMNOPQRSTUVWXYZ234567";
const LENIENT_BASE64: GeneralPurpose =
    GeneralPurpose::new(&alphabet::STANDARD, PAD.with_decode_allow_trailing_bits(true));

/// Swallows an error as Sprig does, unless it is a limit.
fn or_default<T: Default>(result: Result<T>) -> Result<T> {
    result.or_else(
        |error| if error.kind() == ErrorKind::Limit { Err(error) } else { Ok(T::default()) },
    )
}

/// Text that cannot be decoded gives the error's message as its result.
fn or_message(result: Result<Vec<u8>>) -> Str {
    result.map_or_else(|error| error.message().into(), Str::from)
}

fn from_json(context: &mut Context, text: &[u8]) -> Result<Value> {
    Value::from_node(
        &hydrant_yaml::parse_json(text, context.limits())?,
        Dialect::V2,
        Numbers::Float,
    )
}

fn is_line_break(byte: u8) -> bool {
    byte == b'\r' || byte == b'\n'
}

fn without_line_breaks(text: &[u8]) -> Vec<u8> {
    text.iter().copied().filter(|&byte| !is_line_break(byte)).collect()
}

pub(super) fn decode_base64(text: &[u8]) -> Result<Vec<u8>> {
    (LENIENT_BASE64.decode(without_line_breaks(text)))
        .map_err(|_| error!("illegal base64 data at input byte {}", base64_fault(text)))
}

/// The offset that Go blames in text that is not base 64.
fn base64_fault(text: &[u8]) -> usize {
    let mut symbols = text.iter().copied().enumerate().filter(|&(_, byte)| !is_line_break(byte));
    let mut in_group = 0;
    while let Some((offset, byte)) = symbols.next() {
        match (byte, in_group) {
            (b'A'..=b'Z' | b'a'..=b'z' | b'0'..=b'9' | b'+' | b'/', _) => {
                in_group = (in_group + 1) % 4
            }
            (b'=', 2) => match symbols.next() {
                Some((_, b'=')) => return symbols.next().map_or(text.len(), |(offset, _)| offset),
                other => return other.map_or(text.len(), |(offset, _)| offset - 1),
            },
            (b'=', 3) => return symbols.next().map_or(text.len(), |(offset, _)| offset),
            _ => return offset,
        }
    }
    text.len() - in_group
}

fn encode_base32(text: &[u8]) -> Vec<u8> {
    let mut out = Vec::new();
    for group in text.chunks(5) {
        let bits = group.iter().fold(0, |bits, &byte| bits << 8 | u64::from(byte))
            << (40 - 8 * group.len());
        let symbols = (group.len() * 8).div_ceil(5);
        out.extend(
            (0..symbols).map(|index| BASE32_ALPHABET[(bits >> (35 - 5 * index)) as usize % 32]),
        );
        out.extend(std::iter::repeat_n(b'=', 8 - symbols));
    }
    out
}

/// A little text after the padding is ignored, as in Go.
fn decode_base32(text: &[u8]) -> Result<Vec<u8>> {
    let text = without_line_breaks(text);
    let fault = |offset: usize| Err(error!("illegal base32 data at input byte {offset}"));
    let mut out = Vec::new();
    for (start, group) in (0..).step_by(8).zip(text.chunks(8)) {
        let value = |symbol: &u8| BASE32_ALPHABET.iter().position(|known| known == symbol);
        let (symbols, bits) = group
            .iter()
            .map_while(value)
            .fold((0, 0), |(count, bits), value| (count + 1, bits << 5 | value as u64));
        let end = start + symbols;
        let is_padded = symbols >= 2 && group.get(symbols) == Some(&b'=') && text.len() - end <= 8;
        match group[symbols..].iter().position(|&byte| byte != b'=') {
            _ if symbols == 8 => {}
            _ if symbols == group.len() => return fault(start),
            _ if !is_padded => return fault(end),
            _ if group.len() < 8 => return fault(text.len()),
            Some(stray) => return fault(end + stray - 1),
            None if matches!(symbols, 3 | 6) => return fault(end),
            None => {}
        }
        out.extend_from_slice(&(bits << (64 - 5 * symbols)).to_be_bytes()[..symbols * 5 / 8]);
        if is_padded {
            break;
        }
    }
    Ok(out)
}
