//! Decrypts SOPS files, to the text that `sops decrypt` prints.
//!
//! Each of the five formats is read into one tree. The file's data key is opened with an age key,
//! the tree's values are decrypted and checked against the MAC, and the tree is written back in
//! its format. Starting `sops` for each file was refused: that takes longer than a whole render.
//! The program is used only for kinds of keys that are not built in, and only through pipes.

mod cipher;
mod formats;
mod keys;
mod metadata;
mod program;
mod shamir;
mod tree;
mod unseal;

use hydrant_diag::{Error, Result};
use hydrant_host::{Budget, SopsFormat};

pub use keys::Keys;

use crate::formats::Sealed;
use crate::metadata::Metadata;

/// A file's plain text. It has no `Debug`, so that it cannot be logged.
pub struct Decrypted {
    pub text: Vec<u8>,
    /// The values that were encrypted, for a [`hydrant_diag::Redactor`].
    pub secrets: Vec<String>,
}

/// Decrypts the file `name`. An error is one line, with the file, the cause and the recipients.
pub fn decrypt(keys: &Keys, name: &str, content: &[u8], budget: &Budget) -> Result<Decrypted> {
    let decrypted = (|| {
        let Some(format) = SopsFormat::detect(name, content, budget.limits()) else {
            return Err(Error::new("this is not a SOPS file, or its `sops` section is damaged"));
        };
        let sealed = Sealed::read(format, content, budget.limits())?;
        let metadata = Metadata::read(&sealed.metadata)?;
        open(keys, sealed, &metadata, budget).map_err(|error| {
            let message = format!("{} (encrypted for {})", error.message(), metadata.recipients());
            Error::of_kind(error.kind(), format!("SOPS cannot decrypt it: {message}"))
        })
    })();
    decrypted.map_err(|error| error.in_file(name))
}

fn open(
    keys: &Keys,
    mut sealed: Sealed,
    metadata: &Metadata,
    budget: &Budget,
) -> Result<Decrypted> {
    if let Some(data_key) = keys.open_data_key(metadata) {
        let secrets = unseal::unseal(&mut sealed.documents, metadata, &data_key)?;
        return Ok(Decrypted { text: formats::write(sealed.format, &sealed.documents)?, secrets });
    }
    let text = keys.program_for(metadata)?.decrypt(&sealed, metadata, budget)?;
    let secrets = sealed.secrets_in(&text, budget.limits());
    Ok(Decrypted { text, secrets })
}
