//! Random text and numbers. All are fit for passwords.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use hydrant_diag::{Result, bail, error};
use hydrant_gostd::utf8;

use super::random_source::RandomSource;
use super::reserve_items;
use crate::{Context, Function, functions};

pub(super) static FUNCTIONS: &[Function] = functions! {
    "randAlpha" => |context: &mut Context, count: isize| text(context, count, u8::is_ascii_alphabetic),
    "randAlphaNum" => |context: &mut Context, count: isize| text(context, count, u8::is_ascii_alphanumeric),
    "randAscii" => |context: &mut Context, count: isize| text(context, count, |byte| matches!(byte, b' '..=b'~')),
    "randBytes" => base64_bytes,
    "randInt" => integer,
    "randNumeric" => |context: &mut Context, count: isize| text(context, count, u8::is_ascii_digit),
    "shuffle" => shuffle,
    "uuidv4" => uuid,
};

/// A negative count gives nothing.
fn text(context: &mut Context, count: isize, is_wanted: fn(&u8) -> bool) -> Result<Vec<u8>> {
    let count = count.max(0).unsigned_abs();
    context.check_size(count)?;
    context.spend(count)?;
    let source = RandomSource::new(context, &[&(count as u64).to_be_bytes()])?;
    let mut out = Vec::with_capacity(count);
    while out.len() < count {
        let ascii = source.bytes::<256>()?.map(|byte| byte & 0x7F);
        out.extend(ascii.into_iter().filter(is_wanted).take(count - out.len()));
    }
    Ok(out)
}

fn base64_bytes(context: &mut Context, count: isize) -> Result<String> {
    let count = usize::try_from(count).map_err(|_| error!("the count {count} is negative"))?;
    context.check_size(count)?;
    let mut bytes = vec![0; count];
    RandomSource::new(context, &[&(count as u64).to_be_bytes()])?.fill(&mut bytes)?;
    Ok(STANDARD.encode(bytes))
}

fn integer(context: &mut Context, least: isize, bound: isize) -> Result<isize> {
    if bound <= least {
        bail!("no number is at least {least} and below {bound}");
    }
    Ok(least.wrapping_add_unsigned(RandomSource::new(context, &[])?.below(bound.abs_diff(least))?))
}

fn shuffle(context: &mut Context, text: &[u8]) -> Result<String> {
    reserve_items(context, text.len())?;
    let source = RandomSource::new(context, &[text])?;
    let mut runes: Vec<_> = utf8::runes(text).collect();
    for last in (1..runes.len()).rev() {
        runes.swap(last, source.below(last + 1)?);
    }
    Ok(runes.into_iter().collect())
}

fn uuid(context: &mut Context) -> Result<String> {
    let mut bytes = RandomSource::new(context, &[])?.bytes::<16>()?;
    bytes[6] = bytes[6] & 0x0F | 0x40;
    bytes[8] = bytes[8] & 0x3F | 0x80;
    Ok([0..4, 4..6, 6..8, 8..10, 10..16].map(|group| hex::encode(&bytes[group])).join("-"))
}
