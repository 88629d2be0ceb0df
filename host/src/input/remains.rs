//! Recovers the end of a trace whose hosted program was killed.
//!
//! Such a program leaves a second file beside its trace, with the frames that it had not finished writing and with
//! its rings. The frames are read first, and then what can be salvaged of each ring.

use super::ring::Image;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::Path;
use tracecore_wire::remains::{self, FRAMES_OFFSET, Header, RING_STRIDE, RINGS_OFFSET};

pub(super) struct Remains {
    file: File,
    header: Header,
    /// `None` until the frames have been read.
    next_ring: Option<usize>,
}

impl Remains {
    /// Opens the file of remains beside `trace`, which is open at `path` and has been read to its end. Returns `None`
    /// if there is no such file, or if the program still runs and so holds its lock on the trace.
    pub(super) fn beside(path: &Path, trace: &mut File) -> Option<Self> {
        let mut path = std::fs::canonicalize(path).ok()?.into_os_string();
        path.push(remains::SUFFIX);
        let (mut file, mut bytes) = (File::open(path).ok()?, [0; size_of::<Header>()]);
        trace.try_lock_shared().ok()?;
        trace.unlock().ok()?;
        file.read_exact(&mut bytes).ok()?;
        let (mut header, length) =
            (bytemuck::pod_read_unaligned::<Header>(&bytes), trace.stream_position().ok()?);
        // If the trace does not end within the saved frames, the remains belong to an earlier trace of the same name.
        if header.magic != remains::MAGIC || !(header.start..=header.end).contains(&length) {
            return None;
        }
        file.seek(SeekFrom::Start(FRAMES_OFFSET as u64 + length - header.start)).ok()?;
        header.start = length;
        Some(Self { file, header, next_ring: None })
    }

    /// Adds the next frames of the trace. Returns false when there are no more.
    pub(super) fn read(&mut self, bytes: &mut Vec<u8>) -> io::Result<bool> {
        let Some(index) = self.next_ring.replace(self.next_ring.map_or(0, |index| index + 1))
        else {
            let length = (self.header.end - self.header.start).min(RINGS_OFFSET as u64);
            return (&self.file).take(length).read_to_end(bytes).map(|_| true);
        };
        let mut ring = Vec::new();
        self.file.seek(SeekFrom::Start((RINGS_OFFSET + index * RING_STRIDE) as u64))?;
        (&self.file).take(RING_STRIDE as u64).read_to_end(&mut ring)?;
        if let Some(mut image) = Image::new(&ring) {
            let is_partial = ring.len() < image.bytes().len();
            let length = image.bytes().len().min(ring.len());
            image.bytes()[..length].copy_from_slice(&ring[..length]);
            image.salvage(is_partial, bytes);
        }
        Ok(!ring.is_empty())
    }
}
