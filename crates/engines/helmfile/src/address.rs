//! Remote sources, as go-getter spells them.

use hydrant_diag::{Error, Result, error};
use hydrant_gostd::url::{self, Component};
use hydrant_host::{Remote, without_secrets};

/// The source, and the path inside it. `None` for a local path.
pub(crate) fn parse_address(written: &str) -> Result<Option<(Remote, String)>> {
    let Some((scheme, rest)) = written.split_once("://") else { return Ok(None) };
    let unsupported = |what: &str| {
        Error::unsupported(format!("{}: {what} is not supported", without_secrets(written)))
    };
    let scheme = match scheme.split_once("::") {
        Some(("git", scheme)) => scheme,
        None if matches!(scheme, "http" | "https") => {
            return Ok(Some((Remote::File { url: written.to_owned() }, String::new())));
        }
        _ => return Err(unsupported("this kind of address").with_hint("use git:: or https://")),
    };
    let (address, query) = rest.split_once('?').unwrap_or((rest, ""));
    let (authority, path) = address.split_once('/').unwrap_or((address, ""));
    let (repository, inside) =
        path.split_once('@').or_else(|| path.split_once("//")).unwrap_or((path, ""));
    let (repository, subfolder) = repository.split_once("//").unwrap_or((repository, ""));
    let mut reference = String::new();
    for pair in query.split('&').filter(|pair| !pair.is_empty()) {
        match pair.split_once('=').unwrap_or((pair, "")) {
            ("ref", escaped) => {
                let bytes = url::unescape(escaped.as_bytes(), Component::Query)
                    .map_err(|cause| error!("ref={escaped}: {cause}"))?;
                reference = String::from_utf8_lossy(&bytes).into_owned();
            }
            ("depth" | "cache", _) => {}
            (name, _) => return Err(unsupported(&format!("the option {name}"))),
        }
    }
    let url = format!("{scheme}://{authority}/{repository}");
    Ok(Some((Remote::Git { url, reference, submodules: true }, format!("./{subfolder}/{inside}"))))
}

#[cfg(test)]
mod tests {
    use hydrant_host::Path;

    use super::*;

    #[test]
    fn addresses() {
        for (written, expected) in [
            ("a/b.yaml", "local"),
            ("https://example.com/a.yaml", "https://example.com/a.yaml, "),
            ("git::https://example.com/a.git@b/c?ref=v%31", "https://example.com/a.git at v1, b/c"),
            ("git::ssh://git@example.com/a//b?depth=1", "ssh://example.com/a, b"),
            ("git::https://example.com/a?sshkey=x", "the option sshkey is not supported"),
            ("s3://bucket/a", "this kind of address is not supported"),
        ] {
            let found = match parse_address(written) {
                Ok(Some((remote, inside))) => {
                    format!("{remote}, {}", Path::root().child(&inside).as_str())
                }
                Ok(None) => "local".to_owned(),
                Err(error) => error.headline(),
            };
            assert!(found.ends_with(expected), "{written}: {found}");
        }
    }
}
