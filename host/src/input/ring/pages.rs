//! Reads the fields of the current ring layout from a copy of memory. Any byte may be stale or damaged.
//!
//! `tracecore_wire::ring` defines the layout. A `Position` counts the room that is left in its page, so of two
//! positions in one page, the later has less room.

use super::follower::fit_together;
use std::ops::Range;
use tracecore_wire::metadata::{Name, Setup};
use tracecore_wire::ring::{
    HEADER_BYTES, NAME_BYTES, Position, SIGNATURE, Shape, VERSION, header, long_count, page,
};

/// The filler for bytes of the pages that have not been copied in. It marks where a partial dump ends.
pub(super) const MISSING: u8 = 0xBD;

pub(crate) struct Pages {
    pub(crate) bytes: Vec<u8>,
    pub(super) shape: Shape,
}

/// What a page holds from some position on.
pub(super) struct Unread {
    /// The end of its whole records.
    pub(super) committed: Position,
    /// The end of the space that writers have reserved. If that is past `committed`, a record is unfinished.
    pub(super) reserved: Position,
}

pub(super) fn word(bytes: &[u8], offset: usize) -> Option<u32> {
    bytes.get(offset..)?.first_chunk().copied().map(u32::from_le_bytes)
}

/// The version of the ring that begins with `start`, if it is one.
pub(crate) fn version_of(start: &[u8]) -> Option<u32> {
    let is_ring = start.get(header::SIGNATURE..)?.starts_with(&SIGNATURE);
    word(start, header::VERSION).filter(|version| is_ring && (1..256).contains(version))
}

impl Pages {
    /// A copy that begins with `start`, if that is the start of a ring of this version.
    pub(crate) fn new(start: &[u8]) -> Option<Self> {
        let shape = Shape(word(start, header::SHAPE)?);
        if version_of(start)? != VERSION || !(2..=1 << 16).contains(&shape.pages()) {
            return None;
        }
        let mut pages = Self { bytes: vec![0; HEADER_BYTES], shape };
        let names = pages.names_range();
        pages.bytes.resize(names.start, MISSING);
        pages.bytes.resize(names.end, 0);
        let known = start.len().min(HEADER_BYTES);
        pages.bytes[..known].copy_from_slice(&start[..known]);
        Some(pages)
    }

    /// Whether it is a flight recorder, which can be copied but not drained.
    pub(crate) fn overwrites(&self) -> bool {
        self.shape.overwrites()
    }

    /// How many rings the run has.
    pub(crate) fn cores(&self) -> usize {
        self.setup().cores.into()
    }

    /// The ring's core, run and setup. If two addresses hold the same identity, they are aliases of one ring.
    pub(crate) fn identity(&self) -> Vec<u8> {
        self.bytes[header::CORE..header::CLOCK_CHECK].to_vec()
    }

    /// Whether the firmware has a drain of its own.
    pub(crate) fn has_drain(&self) -> bool {
        self.word(header::READER) == 1
    }

    pub(super) fn word(&self, offset: usize) -> u32 {
        word(&self.bytes, offset).unwrap_or(0)
    }

    /// Reads a 64-bit count that the target keeps in two words.
    pub(super) fn count(&self, offset: usize) -> u64 {
        long_count(self.word(offset), self.word(offset + 4))
    }

    pub(super) fn setup(&self) -> Setup {
        bytemuck::pod_read_unaligned(&self.bytes[header::SETUP..header::CLOCK_CHECK])
    }

    pub(super) fn head(&self) -> Position {
        Position(self.word(header::HEAD))
    }

    pub(super) fn tail(&self) -> Position {
        Position(self.word(header::TAIL))
    }

    /// The start of the page that is so many `pages` after that of `position`.
    pub(super) fn start_after(&self, position: Position, pages: i32) -> Position {
        Position::start_of(position.0.wrapping_add_signed(pages), self.shape)
    }

    pub(super) fn page_range(&self, position: Position) -> Range<usize> {
        let start = self.after_pages(position.page() % self.shape.pages());
        start..start + self.shape.page_bytes()
    }

    pub(super) fn names_range(&self) -> Range<usize> {
        let start = self.after_pages(self.shape.pages());
        start..start + self.shape.names() * NAME_BYTES
    }

    /// Each run-time name in the ring, as the payload of a name record. Skips entries that are empty or half written.
    pub(super) fn names(&self) -> impl Iterator<Item = &[u8]> {
        self.bytes[self.names_range()].chunks(NAME_BYTES).filter_map(|entry| {
            let (revision, name) = entry.split_at(4);
            let (key, text) = name.split_at(size_of::<Name>());
            let padding = text.iter().rev().take_while(|&&byte| byte == 0).count();
            (revision[0] % 2 == 0 && key[0] != 0).then(|| &name[..name.len() - padding])
        })
    }

    /// The low bits of the count of events before the page of `position`.
    pub(super) fn events_before_page(&self, position: Position) -> u32 {
        self.word(self.page_range(position).start + page::EVENTS_BEFORE)
    }

    /// How many events the core recorded before `position`, since the run began.
    pub(super) fn events_before(&self, position: Position) -> u64 {
        let low = self.events_before_page(position).wrapping_add(position.events());
        long_count(low, self.word(header::EVENT_HALVES))
    }

    /// How far the page of `from` is committed and reserved. `None` if the writers skipped the page in this lap, or
    /// if it is not in the copy.
    pub(super) fn unread(&self, from: Position) -> Option<Unread> {
        let field = |offset| Position(self.word(self.page_range(from).start + offset));
        let is_here = |position: &Position| {
            position.shares_page_with(from) && position.room() <= self.shape.halfwords()
        };
        let commit = Some(field(page::COMMIT)).filter(is_here);
        let end = [self.head(), field(page::END)].into_iter().find(is_here);
        let later = |a: Position, b: Position| if b.room() < a.room() { b } else { a };
        let committed = later(from, commit.unwrap_or(from));
        (is_here(&from) && commit.or(end).is_some())
            .then(|| Unread { committed, reserved: later(committed, end.unwrap_or(from)) })
    }

    /// The records of a page, from its start to `end`.
    pub(super) fn records_before(&self, end: Position) -> &[u8] {
        let page = self.page_range(end);
        let [start, end] =
            [self.shape.halfwords(), end.room()].map(|room| page.end.saturating_sub(2 * room));
        self.bytes.get(start..end).unwrap_or_default()
    }

    /// Whether the page's records before `end` were all written in one lap. A cache line that was never written back
    /// to RAM still shows records of an earlier lap. A flight recorder's pages have a checksum. For other rings, the
    /// times and the count of events must be plausible.
    pub(super) fn is_sound(&self, end: Position) -> bool {
        let records = self.records_before(end);
        if !self.overwrites() {
            return fit_together(records, Some(end.events()));
        }
        let halfwords = records.as_chunks().0.iter().copied().map(u16::from_le_bytes);
        let sum = halfwords.fold(self.events_before_page(end) as u16, u16::wrapping_add);
        sum == self.word(self.page_range(end).start + page::SUM) as u16
    }

    fn after_pages(&self, count: u32) -> usize {
        HEADER_BYTES + count as usize * self.shape.page_bytes()
    }
}
