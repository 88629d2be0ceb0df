//! Finds packets in whatever carries them: a stream or an image of memory, as raw bytes or as text.
//!
//! The encoding is not chosen beforehand. Every interpretation of the input runs side by side: the raw bytes, the
//! base64 lines of `TextSafe`, and a hex dump in both byte orders. An interpretation counts only once it gives a
//! frame with a right checksum, or a ring's signature.

use super::Elf;
use super::awaits::Surroundings;
use super::frames::{Framer, Piece};
use super::images::{Found, Scanner};
use super::text::{Dump, Order, TextSafe};
use crate::error::{Result, fail};
use crate::read::boot_log;
use crate::read::lines::undecorated;
use object::read::elf::{FileHeader, ProgramHeader};
use object::{Endianness, elf};

/// An ELF core file's program headers are looked for in this many bytes at its start.
const ELF_HEADERS: usize = 1 << 16;
const MAX_DOUBTFUL_LINES: usize = 1000;

/// One interpretation of the input as bytes, which is searched both for frames and for rings.
#[derive(Default)]
struct Reading {
    framer: Framer,
    scanner: Scanner,
    /// Lines of text in the decoded bytes. They are held until this interpretation has given a packet, since before
    /// that they are probably noise.
    doubtful_lines: Vec<String>,
}

#[derive(Default)]
pub(super) struct Finder {
    raw: Reading,
    position: u64,
    first_bytes: Vec<u8>,
    text: Text,
    found: Vec<Found>,
}

/// What the lines of the input may encode.
#[derive(Default)]
struct Text {
    /// Whether the raw bytes round the lines have held a packet.
    is_beside_packets: bool,
    text_safe: TextSafe,
    text_safe_framer: Framer,
    dump: Dump,
    as_written: Reading,
    reversed: Reading,
}

/// How a piece was encoded in the input.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Encoding {
    Raw,
    TextSafe,
    Dump,
}

type Take<'a> = &'a mut dyn FnMut(Encoding, Piece);

impl Finder {
    pub(super) fn new(elves: &[Elf]) -> Self {
        let (mut finder, surroundings) =
            (Self::default(), elves.iter().find_map(Surroundings::new));
        for reading in [&mut finder.raw, &mut finder.text.as_written, &mut finder.text.reversed] {
            reading.scanner.surroundings.clone_from(&surroundings);
        }
        finder
    }

    pub(super) fn feed(&mut self, bytes: &[u8], take: Take) -> Result<()> {
        for reading in [&mut self.raw, &mut self.text.as_written, &mut self.text.reversed] {
            reading.scanner.input_bytes = self.position + bytes.len() as u64;
        }
        self.first_bytes.extend(&bytes[..bytes.len().min(ELF_HEADERS - self.first_bytes.len())]);
        self.raw.framer.feed(bytes, &mut |piece| self.text.pass(piece, take));
        self.raw.scanner.feed(self.position, bytes, &mut self.found);
        self.position += bytes.len() as u64;
        if self.scanners().any(|scanner| scanner.has_given_up) {
            fail!(
                "its rings are longer than 256 MiB and 200 times the dump. Save the memory as raw bytes"
            );
        }
        Ok(())
    }

    pub(super) fn finish(&mut self, take: Take) {
        self.raw.framer.finish(&mut |piece| self.text.pass(piece, take));
        self.raw.scanner.finish(&mut self.found);
        self.report(take);
        self.text.text_safe_framer.finish(&mut |piece| take(Encoding::TextSafe, piece));
        for reading in [&mut self.text.as_written, &mut self.text.reversed] {
            reading.finish(take);
        }
    }

    /// The framer of the raw bytes, and each other framer that has found a frame.
    pub(super) fn framers(&self) -> impl Iterator<Item = &Framer> {
        let others =
            [&self.text.text_safe_framer, &self.text.as_written.framer, &self.text.reversed.framer];
        [&self.raw.framer]
            .into_iter()
            .chain(others.into_iter().filter(|framer| framer.is_synchronised()))
    }

    pub(super) fn other_ring_version(&self) -> Option<u32> {
        self.scanners().find_map(|scanner| scanner.other_version)
    }

    fn scanners(&self) -> impl Iterator<Item = &Scanner> {
        [&self.raw, &self.text.as_written, &self.text.reversed]
            .into_iter()
            .map(|reading| &reading.scanner)
    }

    pub(super) fn first_bytes(&self) -> &[u8] {
        &self.first_bytes
    }

    /// Gives the rings that have been found in the raw bytes.
    pub(super) fn report(&mut self, take: Take) {
        let place = |position| {
            let address = address_in_core::<elf::FileHeader32<_>>(&self.first_bytes, position)
                .or_else(|| address_in_core::<elf::FileHeader64<_>>(&self.first_bytes, position));
            address
                .map_or(format!("offset {position:#x}"), |address| format!("address {address:#x}"))
        };
        self.found.drain(..).for_each(|found| report(found, place, Encoding::Raw, take));
    }
}

impl Text {
    /// Passes `piece` on to `take`. A text-safe line or a line of a hex dump is decoded, and what it holds is passed
    /// on.
    fn pass(&mut self, piece: Piece, take: Take) {
        self.is_beside_packets |= matches!(piece, Piece::Packet { .. });
        let Piece::Line(line) = &piece else { return take(Encoding::Raw, piece) };
        let line = &undecorated(line);
        if let Some(bytes) = self.text_safe.read(line) {
            return self.text_safe_framer.feed(&bytes, &mut |piece| {
                if !matches!(piece, Piece::Line(_)) {
                    take(Encoding::TextSafe, piece)
                }
            });
        }
        let is_dump = self.dump.read(line, &mut |order, address, bytes| {
            let reading =
                if order == Order::AsWritten { &mut self.as_written } else { &mut self.reversed };
            reading.feed(address, bytes, take);
            reading.scanner.is_inside_ring()
        });
        // If the input also has a trace, a line of numbers is the firmware's own output, and must be shown. Otherwise
        // it is part of a dump, and is passed on only if it may also belong to a boot log.
        if !is_dump || self.is_beside_packets || self.text_safe_framer.is_synchronised() {
            take(Encoding::Raw, piece);
        } else if boot_log::is_sign(line) {
            take(Encoding::Raw, Piece::Numbers(line.into()));
        }
    }
}

impl Reading {
    fn feed(&mut self, address: u64, bytes: &[u8], take: Take) {
        let (mut is_trusted, mut found) = (self.framer.is_synchronised(), Vec::new());
        self.framer
            .feed(bytes, &mut |piece| sift(piece, &mut is_trusted, &mut self.doubtful_lines, take));
        self.scanner.feed(address, bytes, &mut found);
        report_at_addresses(found, take);
    }

    fn finish(&mut self, take: Take) {
        let (mut is_trusted, mut found) = (self.framer.is_synchronised(), Vec::new());
        self.framer
            .finish(&mut |piece| sift(piece, &mut is_trusted, &mut self.doubtful_lines, take));
        self.scanner.finish(&mut found);
        report_at_addresses(found, take);
    }
}

fn sift(piece: Piece, is_trusted: &mut bool, doubtful_lines: &mut Vec<String>, take: Take) {
    *is_trusted |= matches!(piece, Piece::Packet { .. });
    match piece {
        Piece::Noise | Piece::Signature => take(Encoding::Dump, piece),
        piece if *is_trusted => {
            doubtful_lines.drain(..).for_each(|line| take(Encoding::Dump, Piece::Line(line)));
            take(Encoding::Dump, piece);
        }
        Piece::Line(line) if doubtful_lines.len() < MAX_DOUBTFUL_LINES => doubtful_lines.push(line),
        _ => {}
    }
}

fn report_at_addresses(found: Vec<Found>, take: Take) {
    for found in found {
        report(found, |address| format!("address {address:#x}"), Encoding::Dump, take);
    }
}

/// Passes `found` on as pieces. `place` describes a ring's position for the user, such as `offset 0x400`.
fn report(found: Found, place: impl Fn(u64) -> String, encoding: Encoding, take: Take) {
    match found {
        Found::Ring { position, frames, is_partial } => {
            take(encoding, Piece::Ring { place: place(position), is_partial });
            Framer::default().feed(&frames, &mut |piece| take(encoding, piece));
            take(encoding, Piece::RingEnd);
        }
        Found::Tasks(tasks) => take(encoding, Piece::Tasks(tasks)),
    }
}

fn address_in_core<Header: FileHeader<Endian = Endianness>>(
    file: &[u8],
    offset: u64,
) -> Option<u64> {
    let header = Header::parse(file).ok()?;
    let endian = header.endian().ok()?;
    header
        .program_headers(endian, file)
        .ok()?
        .iter()
        .filter(|segment| segment.p_type(endian) == elf::PT_LOAD)
        .find_map(|segment| {
            let ((start, length), address) =
                (segment.file_range(endian), segment.p_vaddr(endian).into());
            let address: u64 = if address == 0 { segment.p_paddr(endian).into() } else { address };
            offset
                .checked_sub(start)
                .filter(|&inside| inside < length)
                .map(|inside| address.wrapping_add(inside))
        })
}
