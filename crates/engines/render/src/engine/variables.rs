//! `$NAME` and `${NAME}`, as Argo CD expands them in a source's settings.

use hydrant_host::Host;

/// Only Argo CD's own variables have a value: any other gives nothing. `$$` is a dollar sign.
pub fn expand(host: &dyn Host, text: &str) -> String {
    let (mut expanded, mut rest) = (String::new(), text);
    while let Some((before, after)) = rest.split_once('$') {
        expanded.push_str(before);
        let name;
        (name, rest) = split_name(after);
        if name == "$" || rest.len() == after.len() {
            expanded.push('$');
        } else if name.starts_with("ARGOCD_APP_") || name.starts_with("ARGOCD_ENV_") {
            expanded.extend(host.variable(name));
        }
    }
    expanded + rest
}

/// The name at the start of `text`, and what follows it, by the rules of Go's `os.Expand`.
fn split_name(text: &str) -> (&str, &str) {
    if let Some(braced) = text.strip_prefix('{') {
        return braced.split_once('}').unwrap_or(("", braced));
    }
    if text.starts_with(|first: char| first.is_ascii_digit() || "*#$@!?-".contains(first)) {
        return text.split_at(1);
    }
    let is_in_name = |byte: &u8| byte.is_ascii_alphanumeric() || *byte == b'_';
    text.split_at(text.bytes().take_while(is_in_name).count())
}

#[cfg(test)]
mod tests {
    use hydrant_host::MemoryHost;

    use super::*;

    #[test]
    fn only_argo_cds_variables_expand() {
        let host =
            MemoryHost::new().with_variable("ARGOCD_APP_NAME", "shop").with_variable("HOME", "/");
        for (text, expected) in [
            ("$ARGOCD_APP_NAME.yaml ${ARGOCD_APP_NAME}s", "shop.yaml shops"),
            ("a${HOME}b$1c", "abc"),
            ("$$HOME $ é$", "$HOME $ é$"),
            ("${open", "open"),
        ] {
            assert_eq!(expand(&host, text), expected);
        }
    }
}
