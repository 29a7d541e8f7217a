//! Finds an image's program, and checks that it can start without a root folder of its own.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use hydrant_diag::{Error, Result, error};
use hydrant_fetch::Image;

const DEFAULT_PATH: &str = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";

/// Linkers put the table of segments right after the header.
const HEAD_BYTES: u64 = 64 << 10;

/// The program's path on this machine, and its arguments.
pub(super) fn find(image: &Image) -> Result<(PathBuf, &[String])> {
    let (name, arguments) =
        image.command.split_first().ok_or_else(|| error!("the image has no entrypoint"))?;
    let path = image.variables.iter().rfind(|(variable, _)| variable == "PATH");
    let folders = if name.contains('/') { "" } else { path.map_or(DEFAULT_PATH, |(_, path)| path) };
    let mut candidates =
        folders.split(':').filter_map(|folder| image.locate(&Path::new(folder).join(name)));
    let program = candidates.find(|found| found.is_file());
    let program =
        program.ok_or_else(|| error!("the image does not have its entrypoint, {name}"))?;

    let mut head = Vec::new();
    let read = File::open(&program).and_then(|file| file.take(HEAD_BYTES).read_to_end(&mut head));
    read.map_err(|cause| Error::unavailable(format!("cannot read {name} in the image: {cause}")))?;
    let obstacle = match needs_loader(&head) {
        Some(false) => return Ok((program, arguments)),
        Some(true) => "is linked dynamically",
        None if head.starts_with(b"#!") => "is a script",
        None => "is not a 64-bit Linux program",
    };
    let message = format!(
        "the image's entrypoint, {name}, {obstacle}; only a static binary runs without a container"
    );
    Err(Error::unsupported(message).with_hint(
        "link it statically (in Go: CGO_ENABLED=0), or install it and call it with exec",
    ))
}

/// Whether a 64-bit ELF file names an interpreter. `None` if it is no such file.
fn needs_loader(head: &[u8]) -> Option<bool> {
    const TABLE_OFFSET_AT: usize = 32;
    const SEGMENT_COUNT_AT: usize = 56;
    const SEGMENT_BYTES: usize = 56;
    const INTERPRETER: u32 = 3;

    fn field<const BYTES: usize>(bytes: &[u8], at: usize) -> Option<[u8; BYTES]> {
        bytes.get(at..)?.first_chunk().copied()
    }

    head.strip_prefix(b"\x7fELF\x02")?;
    let table =
        head.get(usize::try_from(u64::from_ne_bytes(field(head, TABLE_OFFSET_AT)?)).ok()?..)?;
    let count = u16::from_ne_bytes(field(head, SEGMENT_COUNT_AT)?);
    let mut segments = table.chunks_exact(SEGMENT_BYTES).take(count.into());
    Some(segments.any(|segment| segment.starts_with(&INTERPRETER.to_ne_bytes())))
}
