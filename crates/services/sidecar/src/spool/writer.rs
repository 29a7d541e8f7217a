//! Appends contents and listings to the spool.

use std::fs::File;
use std::io::{self, Read};

use hydrant_diag::{Error, Limit, Limits, Result, bail};

use super::listing::{self, Content, Entry, Extent, Listing};
use super::sink::Sink;
use super::unusable;

/// Holds only the folders on the way to the latest entry. Argo CD packs depth first, so each
/// listing is written once; in any other order a listing is read back and written again.
pub(super) struct Writer {
    sink: Sink,
    limits: Limits,
    root: Listing,
    open_folders: Vec<(String, Listing)>,
}

impl Writer {
    pub(super) fn new(sink: Sink, limits: Limits) -> Self {
        Self { sink, limits, root: Listing::new(), open_folders: Vec::new() }
    }

    /// Copies all of `source`, whose failure becomes an error through `unreadable`.
    pub(super) fn append(
        &mut self,
        mut source: impl Read,
        unreadable: fn(io::Error) -> Error,
    ) -> Result<Extent> {
        let offset = self.sink.position();
        loop {
            if self.sink.room().is_empty() {
                self.flush()?;
            }
            match source.read(self.sink.room()).map_err(unreadable)? {
                0 => return Ok(Extent { offset, length: self.sink.position() - offset }),
                count => self.sink.advance(count),
            }
        }
    }

    pub(super) fn insert(&mut self, folder: &[&str], name: &str, entry: Entry) -> Result<()> {
        self.enter(folder)?;
        match self.current().insert(name.to_owned(), entry) {
            Some(Entry { content: Content::Folder, .. }) => bail!("{name:?} is also a folder"),
            _ => Ok(()),
        }
    }

    pub(super) fn find(&mut self, folder: &[&str], name: &str) -> Result<Option<Entry>> {
        self.enter(folder)?;
        Ok(self.current().get(name).copied())
    }

    /// Makes `folder` the current one, and creates it if need be.
    pub(super) fn enter(&mut self, folder: &[&str]) -> Result<()> {
        let open_names = self.open_folders.iter().map(|(name, _)| name);
        let shared = open_names.zip(folder).take_while(|(open, wanted)| open == wanted).count();
        while self.open_folders.len() > shared {
            self.close_folder()?;
        }
        for &name in &folder[shared..] {
            let listing = match self.current().get(name).copied() {
                None => Listing::new(),
                Some(Entry { content: Content::Folder, extent }) => {
                    self.flush()?;
                    listing::read(&self.sink.file, extent).map_err(unusable)?
                }
                Some(_) => bail!("{name:?} is not a folder"),
            };
            self.open_folders.push((name.to_owned(), listing));
        }
        Ok(())
    }

    /// Ends the file with the root's listing, and with where that starts.
    pub(super) fn finish(mut self) -> Result<File> {
        self.enter(&[])?;
        let mut footer = Vec::new();
        self.append(listing::encode(&self.root).as_slice(), unusable)?.encode(&mut footer);
        self.append(footer.as_slice(), unusable)?;
        self.flush()?;
        Ok(self.sink.file)
    }

    fn close_folder(&mut self) -> Result<()> {
        if let Some((name, listing)) = self.open_folders.pop() {
            let extent = self.append(listing::encode(&listing).as_slice(), unusable)?;
            self.current().insert(name, Entry { content: Content::Folder, extent });
        }
        Ok(())
    }

    fn current(&mut self) -> &mut Listing {
        self.open_folders.last_mut().map_or(&mut self.root, |(_, listing)| listing)
    }

    fn flush(&mut self) -> Result<()> {
        self.limits.check(Limit::ArchiveBytes, self.sink.position())?;
        self.sink.flush().map_err(unusable)
    }
}
