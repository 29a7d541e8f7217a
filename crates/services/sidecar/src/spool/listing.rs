//! A folder's entries, as they are stored in the spool.

use std::collections::BTreeMap;
use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;

use bytes::{Buf, BufMut};

/// A run of the spool's bytes.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub(super) struct Extent {
    pub(super) offset: u64,
    pub(super) length: u64,
}

impl Extent {
    pub(super) const ENCODED_BYTES: u64 = 16;

    pub(super) fn read(self, file: &File) -> io::Result<Vec<u8>> {
        let mut bytes = vec![0; usize::try_from(self.length).map_err(io::Error::other)?];
        file.read_exact_at(&mut bytes, self.offset)?;
        Ok(bytes)
    }

    pub(super) fn encode(self, out: &mut Vec<u8>) {
        out.put_u64(self.offset);
        out.put_u64(self.length);
    }

    pub(super) fn decode(bytes: &mut &[u8]) -> Option<Self> {
        Some(Self { offset: bytes.try_get_u64().ok()?, length: bytes.try_get_u64().ok()? })
    }
}

/// What an entry's extent holds: a file's content, a folder's listing or a link's target.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Content {
    File,
    Folder,
    Link,
    /// Nothing: the file is over the limit, which is an error only for a render that reads it.
    Oversized,
}

#[derive(Debug, Clone, Copy)]
pub(super) struct Entry {
    pub(super) content: Content,
    pub(super) extent: Extent,
}

pub(super) type Listing = BTreeMap<String, Entry>;

pub(super) fn encode(listing: &Listing) -> Vec<u8> {
    let mut out = Vec::new();
    for (name, entry) in listing {
        out.put_u8(entry.content as u8);
        entry.extent.encode(&mut out);
        out.put_u32(name.len() as u32);
        out.put_slice(name.as_bytes());
    }
    out
}

pub(super) fn read(file: &File, extent: Extent) -> io::Result<Listing> {
    let bytes = extent.read(file)?;
    let mut rest = bytes.as_slice();
    std::iter::from_fn(|| (!rest.is_empty()).then(|| decode_entry(&mut rest)))
        .collect::<Option<_>>()
        .ok_or_else(|| io::Error::other("a listing is damaged"))
}

fn decode_entry(bytes: &mut &[u8]) -> Option<(String, Entry)> {
    const CONTENTS: [Content; 4] =
        [Content::File, Content::Folder, Content::Link, Content::Oversized];

    let content = *CONTENTS.get(usize::from(bytes.try_get_u8().ok()?))?;
    let extent = Extent::decode(bytes)?;
    let name_bytes = bytes.try_get_u32().ok()? as usize;
    let name = str::from_utf8(bytes.split_off(..name_bytes)?).ok()?;
    Some((name.to_owned(), Entry { content, extent }))
}
