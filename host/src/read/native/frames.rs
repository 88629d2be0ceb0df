//! Finds frames in a stream that may also hold console text, noise and damage.
//!
//! A frame is the marker `F7 C1`, a length, a version, a checksum and a packet. Only a right checksum makes it count.
//! After a wrong one, the search goes on from the next byte, so that damage hides no later frame. What is found must
//! not depend on how the input is cut into chunks.

use super::console::Console;
use super::mangling::Census;
use super::{v1, v2};
use crate::trace::awaits::Parked;
use crate::trace::warning::{Code, Warnings};
use tracecore_wire::PacketHeader;
use tracecore_wire::frame::{self, MARKER, PREFIX_BYTES};
use tracecore_wire::ring::SIGNATURE;

/// In formats 1 and 2, a packet followed the marker and its length, and the check came last.
const OLD_PREFIX_BYTES: usize = 3;
const CHECK_BYTES: usize = 4;

/// After this many bytes of noise since the last frame, the input is taken for an image of memory, and is no longer
/// searched for text.
const NOISE_OF_MEMORY: u64 = 1 << 16;

/// One thing that has been found in the input.
pub(super) enum Piece<'a> {
    /// A packet whose check is right. In formats 1 and 2 it begins with its version.
    Packet {
        version: u8,
        bytes: &'a [u8],
        check: u32,
    },
    Line(String),
    /// A line that parses as part of a hex dump, but may also belong to a boot log.
    Numbers(String),
    /// The signature of a ring's header. No stream holds one, so the input is an image of memory.
    Signature,
    /// So many frames were damaged since the last packet.
    Damage(u64),
    /// The packets up to `RingEnd` come from an image of a ring.
    Ring {
        place: String,
        is_partial: bool,
    },
    RingEnd,
    /// The state of Embassy's tasks, read from the memory round the latest rings.
    Tasks(Vec<Parked>),
    /// There has been more noise than a damaged frame or two would explain.
    Noise,
}

#[derive(Default)]
pub(super) struct Framer {
    /// Bytes that may be the start of a frame. They never exceed one frame and one chunk.
    pending: Vec<u8>,
    console: Console,
    failed_frames: u64,
    /// Whether any frame has been found. Noise before the first is just the end of a frame that the capture began in,
    /// and does not count as damage.
    synchronised: bool,
    /// Whether the input ended inside a frame.
    cut_short: bool,
    /// How many frames were whole only once each CR LF in them had been turned back into LF.
    mended: u64,
    census: Census,
    /// How many bytes have come that text cannot hold: since the last frame, and in all.
    noise: (u64, u64),
    all_failed_frames: u64,
}

impl Framer {
    pub(super) fn feed(&mut self, chunk: &[u8], take: &mut impl FnMut(Piece)) {
        if self.pending.is_empty() {
            let used = self.scan(chunk, false, take);
            return self.pending.extend_from_slice(&chunk[used..]);
        }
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

    /// Warns if the stream was cut short or its bytes were changed. Returns a guess at what changed them, with the
    /// cure.
    pub(super) fn explain(&self, warnings: &mut Warnings) -> Option<&'static str> {
        if self.cut_short {
            warnings.add(Code::CUT_SHORT, || {
                "the capture ends inside a packet, so its end is missing. Copy it again, or capture with `tracehost record`".into()
            });
        }
        if self.mended > 0 {
            warnings.add(Code::NEWLINES, || {
                "something put a carriage return before each line feed, and they were taken out again. \
                 Send the trace by a path that does not translate line ends"
                    .into()
            });
        }
        let diagnosis = self.census.diagnose(self.all_failed_frames)?;
        warnings.add(Code::MANGLED, || format!("bytes of the capture were changed. {diagnosis}"));
        Some(diagnosis)
    }

    /// Returns how many bytes it has dealt with.
    fn scan(&mut self, bytes: &[u8], is_last: bool, take: &mut impl FnMut(Piece)) -> usize {
        let mut rest = bytes;
        while !rest.is_empty() {
            let mut foreign = 1;
            if rest[0] != MARKER[0] {
                // The marker's first byte alone may be the last one of this chunk.
                foreign = memchr::memmem::find(rest, &MARKER)
                    .unwrap_or(rest.len() - usize::from(rest.ends_with(&MARKER[..1])));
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
                    // The length itself may be what is damaged, so the search goes on inside this frame and does not
                    // skip it.
                    Found::Damaged => {
                        if rest.starts_with(&SIGNATURE) {
                            take(Piece::Signature);
                        }
                        self.failed_frames += 1;
                        self.all_failed_frames += 1;
                    }
                    Found::Unfinished if is_last => self.cut_short = true,
                    Found::Unfinished => break,
                }
            }
            self.pass_over(&rest[..foreign], take);
            rest = &rest[foreign..];
        }
        bytes.len() - rest.len()
    }

    fn pass_over(&mut self, mut foreign: &[u8], take: &mut impl FnMut(Piece)) {
        // Each piece is short enough that the count of noise cannot pass `NOISE_OF_MEMORY` inside it. So the search
        // for text stops at the same byte however the input is cut into chunks.
        while let Some(piece) = foreign
            .split_off(..foreign.len().min((NOISE_OF_MEMORY - self.noise.0) as usize))
            .filter(|piece| !piece.is_empty())
        {
            self.census.add(piece);
            self.console.feed(piece, &mut |line| take(Piece::Line(line)));
            let noise =
                piece.iter().filter(|byte| matches!(byte, 0..=6 | 0x0E..=0x1A | 0xF5..)).count()
                    as u64;
            self.noise = (self.noise.0 + noise, self.noise.1 + noise);
            if self.noise.1 > 256 {
                take(Piece::Noise);
            }
        }
    }

    /// Whether anything has looked like a frame, or like a mangled one.
    pub(super) fn has_seen_frames(&self) -> bool {
        self.all_failed_frames > 0 || self.census.diagnose(0).is_some()
    }

    pub(super) fn is_synchronised(&self) -> bool {
        self.synchronised
    }

    fn end_foreign_stretch(&mut self, take: &mut impl FnMut(Piece)) {
        self.noise.0 = 0;
        let had_noise = self.console.end_stretch();
        let damaged =
            std::mem::take(&mut self.failed_frames).max((had_noise && self.synchronised).into());
        if damaged != 0 {
            take(Piece::Damage(damaged));
        }
        self.synchronised = true;
        self.cut_short = false;
    }
}

enum Found<'a> {
    /// A whole frame, and how many bytes it takes in the stream.
    Frame(Piece<'a>, usize),
    Damaged,
    Unfinished,
}

/// The length of the frame that `bytes` begin with, as far as they tell.
fn frame_length(bytes: &[u8]) -> usize {
    match *bytes {
        [_, _, length, 1, ..] => OLD_PREFIX_BYTES + usize::from(length) + CHECK_BYTES,
        [_, _, length, 2, ..] => v2::covered_bytes(length) + CHECK_BYTES,
        [_, _, halfwords, _, ..] => PREFIX_BYTES + 2 * usize::from(halfwords),
        _ => PREFIX_BYTES,
    }
}

/// Returns the packet in a whole `frame`, the offset of the frame's checksum, and the value that the checksum should
/// have.
fn take_apart(frame: &[u8]) -> Option<(&[u8], usize, u32)> {
    let &[_, _, length, version, ..] = frame else { return None };
    if !matches!(version, 1 | 2) {
        let packet = frame.get(PREFIX_BYTES..)?;
        let (_, records) = PacketHeader::split(packet)?;
        let check = frame::check(&packet[..packet.len() - records.len()], records);
        return Some((packet, PREFIX_BYTES - CHECK_BYTES, check));
    }
    let covered = &frame[..frame.len() - CHECK_BYTES];
    let check = if version == 1 {
        v1::packet::check(&covered[MARKER.len()..])
    } else {
        frame::xxh32(covered)
    };
    Some((covered.get(OLD_PREFIX_BYTES..)?.get(..length.into())?, covered.len(), check))
}

/// `packet`, which begins with its version, in a frame of that version.
#[cfg(any(fuzzing, test))]
pub(crate) fn framed(packet: &[u8]) -> Vec<u8> {
    let mut frame = match packet {
        [1 | 2, ..] | [] => [&MARKER[..], &[packet.len() as u8], packet].concat(),
        [version, rest @ ..] => {
            [&MARKER[..], &[(rest.len() / 2) as u8, *version], &[0; CHECK_BYTES], rest].concat()
        }
    };
    frame.resize(frame_length(&frame), 0);
    if let Some((_, place, check)) = take_apart(&frame) {
        frame[place..][..CHECK_BYTES].copy_from_slice(&check.to_le_bytes());
    }
    frame
}

/// The packets of a capture that holds only whole frames and text, as [`framed`] takes them.
#[cfg(any(fuzzing, test))]
pub(crate) fn unframed(capture: &[u8]) -> Vec<Vec<u8>> {
    let mut packets = Vec::new();
    Framer::default().feed(capture, &mut |piece| match piece {
        Piece::Packet { version: 1 | 2, bytes, .. } => packets.push(bytes.to_vec()),
        Piece::Packet { version, bytes, .. } => packets.push([&[version], bytes].concat()),
        _ => {}
    });
    packets
}

#[inline(always)]
fn frame_at(bytes: &[u8]) -> Found<'_> {
    let Some(frame) = bytes.get(..frame_length(bytes)) else { return Found::Unfinished };
    match take_apart(frame) {
        Some((bytes, place, check)) if frame[place..].starts_with(&check.to_le_bytes()) => {
            Found::Frame(Piece::Packet { version: frame[3], bytes, check }, frame.len())
        }
        _ => Found::Damaged,
    }
}

/// Tries the frame at the start of `bytes` again with each `0D 0A` turned back into `0A`, and builds it in `frame`. A
/// console driver, or a terminal in its usual mode, sends every line feed that way.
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
        // The input so far ends with a carriage return. Only the next byte can show whether that is data or was
        // inserted.
        _ if bytes[used - 1..] == [0x0D] => Found::Unfinished,
        _ => Found::Damaged,
    }
}
