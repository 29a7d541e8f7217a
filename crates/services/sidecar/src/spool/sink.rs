//! Writes the spool's bytes, in large pieces.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;

const CACHED_PIECE_BYTES: usize = 256 << 10;
/// Each direct write waits for the disk.
const DIRECT_PIECE_BYTES: usize = 1 << 20;
/// Direct writes take only whole blocks, from memory that is aligned as they are.
const BLOCK_BYTES: usize = 4096;

/// The start of the file goes through the page cache. A container has no room to keep more, so the
/// rest goes straight to the disk, for a quarter of the processor time.
pub(super) struct Sink {
    pub(super) file: File,
    cached_bytes: u64,
    memory: Box<[u8]>,
    /// The part of `memory` that is the current piece, and how much of that is filled.
    start: usize,
    capacity: usize,
    filled: usize,
    written: u64,
}

impl Sink {
    pub(super) fn new(file: File, cached_bytes: u64) -> Self {
        let mut sink = Self {
            file,
            cached_bytes,
            memory: Box::default(),
            start: 0,
            capacity: 0,
            filled: 0,
            written: 0,
        };
        sink.begin_piece();
        sink
    }

    pub(super) fn position(&self) -> u64 {
        self.written + self.filled as u64
    }

    /// Empty when it is time to [flush](Self::flush).
    pub(super) fn room(&mut self) -> &mut [u8] {
        &mut self.memory[self.start..][self.filled..self.capacity]
    }

    pub(super) fn advance(&mut self, count: usize) {
        self.filled += count;
    }

    pub(super) fn flush(&mut self) -> io::Result<()> {
        let piece = &self.memory[self.start..][..self.filled];
        // Not every file system has direct writes. A fault of the disk shows in the second attempt.
        if piece.len() < DIRECT_PIECE_BYTES
            || write_direct(&self.file, piece, self.written).is_err()
        {
            self.file.write_all_at(piece, self.written)?;
        }
        (self.written, self.filled) = (self.position(), 0);
        self.begin_piece();
        Ok(())
    }

    /// A piece ends at a multiple of its full size, so a whole one is aligned in the file.
    fn begin_piece(&mut self) {
        let size =
            if self.written < self.cached_bytes { CACHED_PIECE_BYTES } else { DIRECT_PIECE_BYTES };
        if self.memory.len() < size {
            self.memory = vec![0; size + BLOCK_BYTES].into();
            self.start = self.memory.as_ptr().addr().wrapping_neg() % BLOCK_BYTES;
        }
        self.capacity = size - (self.written % size as u64) as usize;
    }
}

#[cfg(target_os = "linux")]
fn write_direct(file: &File, bytes: &[u8], offset: u64) -> io::Result<()> {
    use rustix::fs::{OFlags, fcntl_setfl};

    fcntl_setfl(file, OFlags::DIRECT)?;
    let written = file.write_all_at(bytes, offset);
    fcntl_setfl(file, OFlags::empty())?;
    written
}

#[cfg(not(target_os = "linux"))]
fn write_direct(_: &File, _: &[u8], _: u64) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}
