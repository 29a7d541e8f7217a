//! From a `.tgz` to a spool, in one pass.

use std::cell::Cell;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};

use flate2::bufread::MultiGzDecoder;
use hydrant_diag::{Error, Limit, Limits, Result, ResultExt, bail, error};
use tar::EntryType;

use super::listing::{Content, Entry, Extent};
use super::sink::Sink;
use super::unusable;
use super::writer::Writer;

/// Inflating is fastest into a large buffer, and a tar is read in 512-byte blocks.
const INFLATED_BYTES: usize = 128 << 10;
/// What may come between two files' contents. The tar reader holds all of it in memory.
const HEADER_BYTES: u64 = 1 << 20;
/// Linux's `PATH_MAX`: nothing longer can come from a checkout.
const PATH_BYTES: usize = 4096;

pub(super) fn fill(sink: Sink, archive: impl BufRead, limits: &Limits) -> Result<File> {
    let allowance = Cell::new(HEADER_BYTES);
    let inflated = BufReader::with_capacity(INFLATED_BYTES, MultiGzDecoder::new(archive));
    let mut tar = tar::Archive::new(Rationed { source: inflated, allowance: &allowance });
    let mut writer = Writer::new(sink, *limits);
    let mut content_bytes = 0u64;

    for (entry, count) in tar.entries().map_err(corrupt)?.zip(1..) {
        let entry = entry.map_err(corrupt)?;
        content_bytes = content_bytes.saturating_add(entry.size());
        limits.check(Limit::ArchiveEntries, count)?;
        limits.check(Limit::ArchiveBytes, content_bytes)?;
        allowance.set(entry.size().saturating_add(HEADER_BYTES));
        let path = String::from_utf8_lossy(&entry.path_bytes()).into_owned();
        add(&mut writer, &path, entry, limits).context(format_args!("at {path:?}"))?;
        allowance.set(HEADER_BYTES);
    }
    // gzip's own checksum comes last.
    io::copy(&mut tar.into_inner(), &mut io::sink()).map_err(corrupt)?;
    writer.finish()
}

fn add(
    writer: &mut Writer,
    path: &str,
    mut entry: tar::Entry<'_, impl Read>,
    limits: &Limits,
) -> Result<()> {
    let names = names_of(path)?;
    let kind = entry.header().entry_type();
    let Some((name, folder)) = names.split_last() else { return Ok(()) };
    let target = String::from_utf8_lossy(&entry.link_name_bytes().unwrap_or_default()).into_owned();

    let stored = match kind {
        EntryType::Directory => return writer.enter(&names),
        EntryType::XGlobalHeader => return Ok(()),
        EntryType::Regular if entry.size() > limits.get(Limit::FileBytes) => {
            io::copy(&mut entry, &mut io::sink()).map_err(corrupt)?;
            Entry { content: Content::Oversized, extent: Extent::default() }
        }
        EntryType::Regular => {
            let extent = writer.append(&mut entry, corrupt)?;
            if extent.length != entry.size() {
                return Err(corrupt(io::ErrorKind::UnexpectedEof.into()));
            }
            Entry { content: Content::File, extent }
        }
        EntryType::Symlink => {
            check_link(folder.len(), &target)?;
            Entry { content: Content::Link, extent: writer.append(target.as_bytes(), unusable)? }
        }
        EntryType::Link => hard_link(writer, &target)?,
        _ => bail!("it is not a file, a folder or a link"),
    };
    writer.insert(folder, name, stored)
}

fn names_of(path: &str) -> Result<Vec<&str>> {
    let names: Vec<_> = path.split('/').filter(|name| !matches!(*name, "" | ".")).collect();
    if path.starts_with('/') || names.contains(&"..") {
        return Err(Error::denied("the path leaves the repository"));
    }
    if path.len() > PATH_BYTES {
        bail!("the path is longer than {PATH_BYTES} bytes");
    }
    Ok(names)
}

/// As Argo CD's own plugin server does, this refuses a link that climbs out even if nothing follows
/// it. An absolute link, or one that leaves by way of another, is refused when a render follows it.
fn check_link(depth: usize, target: &str) -> Result<()> {
    let final_depth = target.split('/').try_fold(depth, |depth, name| match name {
        "" | "." => Some(depth),
        ".." => depth.checked_sub(1),
        _ => Some(depth + 1),
    });
    if final_depth.is_none() {
        return Err(Error::denied(format!("the link to {target:?} leaves the repository")));
    }
    Ok(())
}

fn hard_link(writer: &mut Writer, target: &str) -> Result<Entry> {
    let names = names_of(target)?;
    let found = names.split_last().map(|(name, folder)| writer.find(folder, name)).transpose()?;
    found
        .flatten()
        .filter(|entry| entry.content != Content::Folder)
        .ok_or_else(|| error!("it is a hard link to {target:?}, which is no earlier file"))
}

fn corrupt(cause: io::Error) -> Error {
    match cause.kind() {
        io::ErrorKind::UnexpectedEof => error!("it is cut short"),
        _ => error!("it is corrupt ({cause})"),
    }
}

struct Rationed<'a, Source> {
    source: Source,
    allowance: &'a Cell<u64>,
}

impl<Source: Read> Read for Rationed<'_, Source> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.source.read(buffer)?;
        let left = self.allowance.get().checked_sub(count as u64);
        self.allowance.set(left.ok_or_else(|| io::Error::other("over 1 MiB belongs to no file"))?);
        Ok(count)
    }
}
