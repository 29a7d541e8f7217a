//! Paths and URLs. The `os` functions are those of Linux everywhere.

use hydrant_diag::{Result, bail, error};
use hydrant_gostd::path;
use hydrant_gostd::url::Url;

use crate::{Function, Map, Value, functions};

pub(super) static FUNCTIONS: &[Function] = functions! {
    "base" | "osBase" => |text: &[u8]| on_bytes(text, |text| path::base(text).to_owned()),
    "clean" | "osClean" => |text: &[u8]| on_bytes(text, path::clean),
    "dir" | "osDir" => |text: &[u8]| on_bytes(text, path::dir),
    "ext" | "osExt" => |text: &[u8]| on_bytes(text, |text| path::ext(text).to_owned()),
    "isAbs" | "osIsAbs" => |text: &[u8]| text.starts_with(b"/"),
    "urlJoin" => join_url,
    "urlParse" => parse_url,
};

/// Only `/` and `.` matter in a path, so any bytes can pass through as Latin-1.
fn on_bytes(text: &[u8], change: fn(&str) -> String) -> Vec<u8> {
    let text: String = text.iter().map(|&byte| char::from(byte)).collect();
    change(&text).chars().map(|rune| rune as u8).collect()
}

fn parse_url(text: &[u8]) -> Result<Map> {
    let url = Url::parse(text).map_err(|cause| error!("unable to parse url: {cause}"))?;
    Ok(Map::from_iter([
        ("hostname", url.hostname().to_vec()),
        ("scheme", url.scheme),
        ("userinfo", url.user.map(|user| user.encode()).unwrap_or_default().into_bytes()),
        ("host", url.host),
        ("path", url.path),
        ("query", url.query),
        ("opaque", url.opaque),
        ("fragment", url.fragment),
    ]))
}

fn join_url(parts: Map) -> Result<Vec<u8>> {
    let part = |key: &str| match parts.get(key) {
        None => Ok(Vec::new()),
        Some(Value::String(text)) => Ok(text.to_vec()),
        Some(other) => bail!("the {key} of a URL must be a string, not {}", other.type_name()),
    };
    let userinfo = part("userinfo")?;
    let with_user = Url::parse(&[b"proto://", userinfo.as_slice(), b"@host"].concat())
        .map_err(|cause| error!("unable to parse userinfo: {cause}"))?;
    let url = Url {
        scheme: part("scheme")?,
        opaque: part("opaque")?,
        user: with_user.user.filter(|_| !userinfo.is_empty()),
        host: part("host")?,
        path: part("path")?,
        query: part("query")?,
        fragment: part("fragment")?,
    };
    Ok(url.encode())
}
