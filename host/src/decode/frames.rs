//! Finds frames in a stream that may also hold console text, noise and damage.

use super::console::Console;
use super::mangling::Census;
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
    /// Frames that were whole once their line ends were translated back.
    pub(super) mended: u64,
    census: Census,
    all_failed_frames: u64,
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

    /// What seems to have changed the bytes, and the cure.
    pub(super) fn diagnose(&self) -> Option<&'static str> {
        self.census.diagnose(self.all_failed_frames)
    }

    /// Returns how many bytes it has dealt with.
    fn scan(&mut self, bytes: &[u8], is_last: bool, take: &mut impl FnMut(Piece)) -> usize {
        let mut rest = bytes;
        while !rest.is_empty() {
            let mut foreign = 1;
            if rest[0] != MARKER[0] {
                foreign = memchr::memchr(MARKER[0], rest).unwrap_or(rest.len());
            } else if rest.get(1).is_none_or(|&second| second == MARKER[1]) {
                let mut untranslated = Vec::new();
                let found = match frame_at(rest) {
                    Found::Damaged => undo_translation(rest, &mut untranslated),
                    Found::Unfinished if is_last => undo_translation(rest, &mut untranslated),
                    found => found,
                };
                match found {
                    Found::Frame(packet, length) => {
                        self.end_foreign_stretch(take);
                        take(packet);
                        self.mended += u64::from(!untranslated.is_empty());
                        rest = &rest[length..];
                        continue;
                    }
                    // The length may be what is damaged, so the search goes on inside the frame.
                    Found::Damaged => {
                        (self.failed_frames, self.all_failed_frames) =
                            (self.failed_frames + 1, self.all_failed_frames + 1)
                    }
                    Found::Unfinished if is_last => self.cut_short = true,
                    Found::Unfinished => break,
                }
            }
            self.census.add(&rest[..foreign]);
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

enum Found<'a> {
    /// With the bytes that it takes in the stream.
    Frame(Piece<'a>, usize),
    Damaged,
    Unfinished,
}

fn frame_length(bytes: &[u8]) -> usize {
    FRAME_PREFIX_BYTES + usize::from(bytes.get(MARKER.len()).copied().unwrap_or(0)) + CRC_BYTES
}

#[inline(always)]
fn frame_at(bytes: &[u8]) -> Found<'_> {
    let length = frame_length(bytes);
    let Some((covered, crc)) = bytes.get(MARKER.len()..length).and_then(<[u8]>::split_last_chunk)
    else {
        return Found::Unfinished;
    };
    let crc = u32::from_le_bytes(*crc);
    if crc32fast::hash(covered) == crc {
        Found::Frame(Piece::Packet { bytes: &covered[1..], crc }, length)
    } else {
        Found::Damaged
    }
}

/// A console driver, or a terminal in its usual mode, sends 0A as 0D 0A.
#[cold]
fn undo_translation<'a>(bytes: &[u8], frame: &'a mut Vec<u8>) -> Found<'a> {
    let mut used = 0;
    while frame.len() < frame_length(frame) {
        match bytes[used..] {
            [] => return Found::Unfinished,
            [0x0D, 0x0A, ..] => {}
            [byte, ..] => frame.push(byte),
        }
        used += 1;
    }
    match frame_at(frame) {
        Found::Frame(packet, _) => Found::Frame(packet, used),
        // The next byte decides what this carriage return is.
        _ if bytes[used - 1..] == [0x0D] => Found::Unfinished,
        _ => Found::Damaged,
    }
}
