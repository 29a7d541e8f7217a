//! What must hold for any file.

use hydrant_diag::Limits;
use hydrant_host::SopsFormat::{Binary, Dotenv, Ini, Json, Yaml};

use crate::formats::{Sealed, write};
use crate::metadata::Metadata;
use crate::unseal::unseal;
use crate::{Bounds, Keys, decrypt, stand_in};

/// Nothing decrypts without its key, and what is written in a format can be read in it.
pub fn file(content: &[u8], limits: &Limits) {
    let bounds = Bounds { limits: *limits, ..Bounds::default() };
    assert!(decrypt(&Keys::default(), "file", content, &bounds).is_err());
    _ = (Keys::parse(content), stand_in("file", content, limits));
    for format in [Yaml, Json, Dotenv, Ini, Binary] {
        let Ok(mut sealed) = Sealed::read(format, content, limits) else { continue };
        if let (Yaml | Json, Ok(text)) = (format, write(format, &sealed.documents)) {
            let again = Sealed::read(format, &text, limits).err();
            assert_eq!(again, None, "{:?}", String::from_utf8_lossy(&text));
        }
        _ = write(format, &sealed.documents);
        if let Ok(metadata) = Metadata::read(&sealed.metadata) {
            assert!(unseal(&mut sealed.documents, &metadata, &[7; 32]).is_err());
        }
    }
}
