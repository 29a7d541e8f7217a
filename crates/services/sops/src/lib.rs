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
use hydrant_host::{Decrypted, SopsFormat};

pub use keys::Keys;
pub use program::Bounds;

use crate::formats::Sealed;
use crate::metadata::Metadata;

/// Decrypts the file `name`. An error is one line, with the file, the cause and the recipients.
pub fn decrypt(keys: &Keys, name: &str, content: &[u8], bounds: &Bounds) -> Result<Decrypted> {
    let decrypted = (|| {
        let Some(format) = SopsFormat::detect(name, content, &bounds.limits) else {
            return Err(Error::new("this is not a SOPS file, or its `sops` section is damaged"));
        };
        let sealed = Sealed::read(format, content, &bounds.limits)?;
        let metadata = Metadata::read(&sealed.metadata)?;
        open(keys, sealed, &metadata, bounds).map_err(|error| {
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
    bounds: &Bounds,
) -> Result<Decrypted> {
    if let Some(data_key) = keys.open_data_key(metadata) {
        let secrets = unseal::unseal(&mut sealed.documents, metadata, &data_key)?;
        return Ok(Decrypted { text: formats::write(sealed.format, &sealed.documents)?, secrets });
    }
    let text = keys.program_for(metadata)?.decrypt(&sealed, metadata, bounds)?;
    let secrets = sealed.secrets_in(&text, &bounds.limits);
    Ok(Decrypted { text, secrets })
}
