//! Finds frames in a stream that may also hold console text, noise and damage.

use super::console::Console;
use tracecore::wire::{CRC_BYTES, FRAME_PREFIX_BYTES, MARKER};

pub(super) enum Piece<'a> {
    /// A packet whose CRC is right.
    Packet {
        bytes: &'a [u8],
        crc: u32,
    },
    Line(String),
    /// So many frames were damaged since the last packet.
    Damage(u64),
}

#[derive(Default)]
pub(super) struct Framer {
    /// The start of what may be a frame. It never grows past one frame and one chunk.
    pending: Vec<u8>,
    console: Console,
    failed_frames: u64,
    /// Before the first frame, bytes that are not text are only the end of an earlier one.
    synchronised: bool,
    /// Whether the input ended inside a frame.
    pub(super) cut_short: bool,
}

impl Framer {
    pub(super) fn feed(&mut self, chunk: &[u8], take: &mut impl FnMut(Piece)) {
        let mut pending = std::mem::take(&mut self.pending);
        pending.extend_from_slice(chunk);
        let used = self.scan(&pending, false, take);
        pending.drain(..used);
        self.pending = pending;
    }

    pub(super) fn finish(&mut self, take: &mut impl FnMut(Piece)) {
        let pending = std::mem::take(&mut self.pending);
        self.scan(&pending, true, take);
        self.console.finish(&mut |line| take(Piece::Line(line)));
        take(Piece::Damage(std::mem::take(&mut self.failed_frames)));
    }

    /// Returns how many bytes it has dealt with.
    fn scan(&mut self, bytes: &[u8], is_last: bool, take: &mut impl FnMut(Piece)) -> usize {
        let mut rest = bytes;
        while !rest.is_empty() {
            let mut foreign = 1;
            if rest[0] != MARKER[0] {
                foreign = memchr::memchr(MARKER[0], rest).unwrap_or(rest.len());
            } else if rest.get(1).is_none_or(|&second| second == MARKER[1]) {
                let length =
                    FRAME_PREFIX_BYTES + usize::from(rest.get(2).copied().unwrap_or(0)) + CRC_BYTES;
                match rest.get(..length).map(verify) {
                    Some(Some(packet)) => {
                        self.end_foreign_stretch(take);
                        take(packet);
                        rest = &rest[length..];
                        continue;
                    }
                    // The length may be what is damaged, so the search goes on inside the frame.
                    Some(None) => self.failed_frames += 1,
                    None if is_last => self.cut_short = true,
                    None => break,
                }
            }
            self.console.feed(&rest[..foreign], &mut |line| take(Piece::Line(line)));
            rest = &rest[foreign..];
        }
        bytes.len() - rest.len()
    }

    fn end_foreign_stretch(&mut self, take: &mut impl FnMut(Piece)) {
        let had_noise = self.console.end_stretch();
        let damaged =
            std::mem::take(&mut self.failed_frames).max((had_noise && self.synchronised).into());
        if damaged != 0 {
            take(Piece::Damage(damaged));
        }
        (self.synchronised, self.cut_short) = (true, false);
    }
}

fn verify(frame: &[u8]) -> Option<Piece<'_>> {
    let (covered, crc) = frame[MARKER.len()..].split_last_chunk()?;
    let crc = u32::from_le_bytes(*crc);
    (crc32fast::hash(covered) == crc).then(|| Piece::Packet { bytes: &covered[1..], crc })
}
