//! The keys, certificates and password hashes that templates make, in the forms that Go gives them.
//!
//! The caller supplies all randomness and the time. Signatures, hashes and ciphers come from
//! established crates. Only the search for primes is done here, because many charts make several
//! RSA keys in each render, which takes longer than all the rest of it. This is a crate of its own
//! so that debug builds can optimise it alone.

mod certificate;
mod der;
mod generate;
mod key;
#[cfg(target_arch = "x86_64")]
mod lanes;
mod montgomery;
pub mod password;
mod prime;
#[cfg(test)]
mod tests;

pub use certificate::{Authority, Request};
pub use key::PrivateKey;

/// Fills a buffer with bytes that are fit for keys.
pub type Random<'a> = &'a dyn Fn(&mut [u8]) -> hydrant_diag::Result<()>;
