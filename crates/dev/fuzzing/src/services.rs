//! The services' parsers are private, so each crate has its own checks. These share out the input.

use hydrant_gostd::utf8;

use crate::apps::{gzip, tgz};
use crate::limits;

/// The `depends-on` annotations of the objects that `live` orders, one on each line.
pub fn depends_on(input: &[u8]) {
    hydrant_live::fuzzing::depends_on(&utf8::lossy(input));
}

/// A command line of `helm`, `kustomize` or `kpt`, or the records of the shadow mode.
pub fn dropin(input: &[u8]) {
    hydrant_dropin::fuzzing::command_line(input);
    hydrant_dropin::fuzzing::records(&utf8::lossy(input));
}

/// A commit, a tree or a `.gitattributes` in a mirror.
pub fn git(input: &[u8]) {
    hydrant_fetch::fuzzing::git_object(input);
}

pub fn sops(input: &[u8]) {
    hydrant_sops::fuzzing::file(input, &limits());
}

/// Addresses, a registry's headers, a repository's index, and the entries of a layer.
pub fn sources(input: &[u8]) {
    hydrant_fetch::fuzzing::addresses(&utf8::lossy(input));
    hydrant_fetch::fuzzing::index(input, &limits());
    if let Some(choices) = input.strip_prefix(b"L") {
        hydrant_fetch::fuzzing::layer(choices, &limits());
    }
}

/// The first byte chooses the parser.
pub fn sidecar(input: &[u8]) {
    let Some((kind, rest)) = input.split_first() else { return };
    match kind {
        b'C' => hydrant_sidecar::fuzzing::config(rest),
        b'E' => hydrant_cache::fuzzing::entry(rest),
        b'H' => hydrant_sidecar::fuzzing::frames(rest),
        b'T' => hydrant_sidecar::fuzzing::upload(&gzip(rest), limits()),
        b'U' => {
            // A tar header has a checksum, which a mutation seldom gets right.
            let text = utf8::lossy(rest);
            let members = text.lines().filter_map(|line| line.split_once(' '));
            let members = Vec::from_iter(members.map(|(name, content)| (name.into(), content)));
            hydrant_sidecar::fuzzing::upload(&tgz(&members), limits());
        }
        _ => hydrant_sidecar::fuzzing::worker_message(rest),
    }
}
