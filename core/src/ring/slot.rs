//! The bits of a slot.
//!
//! ```text
//!                first word                      second word
//! a record:      | label 24    | form 3 | 0 5 |   | stamp 26          | 0 6 |
//! the rest:      | three bytes | MORE 3 | 0 5 |   | three bytes | MORE 3 | 0 5 |
//! ```
//!
//! A writer adds the lap to each word. A reader that takes its own lap off again finds those zeros
//! only in a word of that lap, or of one that is a multiple of 32 before.
//!
//! A label is as near to the record's head on the wire as it can be, so the drain has little to do.

use crate::arch::{self, Word};
use core::sync::atomic::Ordering::Relaxed;
use tracecore_wire::{code, message, metadata, system_head, values};

/// Positions count in these steps, so that 2^28 slots take them once round.
pub(crate) const STEP: u32 = 16;
pub(super) const LAP_MASK: u32 = 31;
pub(crate) const STAMP_SHIFT: u32 = 6;
pub(crate) const BYTES_PER_SLOT: usize = 6;

/// What a slot holds. A site's *tag* is the low 20 bits of its address plus an edge.
pub(crate) mod form {
    /// `tag 20 | depth 4`. The edge of a counter, which always has a value, stands for a handler.
    pub(crate) const SITE: u32 = 0;
    /// Six more bytes of the record before.
    pub(crate) const MORE: u32 = 1 << 5;
    /// `number 16 | head 4 | depth 4`: a numbered handler begins. The head lacks its depth.
    pub(crate) const INTERRUPT: u32 = 2 << 5;
    /// `head 24`: a system record with no operand.
    pub(crate) const BARE: u32 = 3 << 5;
    /// `is wide 1 | head 23`. The id follows in six bytes, whose sign extends, or else in eight.
    pub(crate) const ID: u32 = 4 << 5;
    /// The same for a switch or a poll, after which the drain must note what runs.
    pub(crate) const RUNS: u32 = 5 << 5;
    /// `tag 20 | kind 4`. The number follows in four bytes.
    pub(crate) const SITE_NUMBER: u32 = 6 << 5;
    /// `tag 20 | MANY 4`, or `head 24`. A length byte and the payload follow. With a label of 0 it
    /// is padding, where the next record did not fit before a hole.
    pub(crate) const LONG: u32 = 7 << 5;
}

#[derive(Default)]
#[repr(C, align(8))]
pub(crate) struct Slot(pub(super) [Word; 2]);

impl Slot {
    /// Both words, with their laps.
    #[inline(always)]
    pub(crate) fn load(&self) -> [u32; 2] {
        [self.0[0].load(Relaxed), self.0[1].load(Relaxed)]
    }

    /// The label and the second word, if both were written in `lap`.
    #[inline(always)]
    pub(super) fn read(&self, lap: u32) -> Option<(Label, u32)> {
        let [first, second] = self.load();
        let (first, second) = (first.wrapping_sub(lap), second.wrapping_sub(lap));
        ((first | second) & LAP_MASK == 0).then_some((Label(first), second))
    }

    /// Its two groups of three bytes, if it continues a record in `lap`.
    #[inline(always)]
    pub(crate) fn read_more(&self, lap: u32) -> Option<[u32; 2]> {
        let [first, second] = self.load();
        let mark = form::MORE + lap;
        let (first, second) = (first.wrapping_sub(mark), second.wrapping_sub(mark));
        ((first | second) as u8 == 0).then_some([first >> 8, second >> 8])
    }

    /// The same as a number, whose sign extends.
    #[inline(always)]
    pub(super) fn read_number(&self, lap: u32) -> Option<u64> {
        let [low, high] = self.read_more(lap)?;
        Some(u64::from(low) | (i64::from((high << 8) as i32 >> 8) << 24) as u64)
    }
}

/// A slot's first word, without its lap.
#[derive(Clone, Copy, Debug, PartialEq)]
#[repr(transparent)]
pub struct Label(pub(crate) u32);

impl Label {
    pub(crate) const CHECKPOINT: Self = Self::metadata(metadata::CHECKPOINT);
    pub(crate) const PADDING: Self = Self(form::LONG);
    const WIDE: u32 = 1 << 31;

    #[inline(always)]
    pub(crate) fn site(tag: u32) -> Self {
        Self(tag << 12)
    }

    /// A site's label for a number of this kind, but for its tag.
    #[inline(always)]
    pub(crate) const fn number(kind: u8) -> Self {
        Self((kind as u32) << 8 | form::SITE_NUMBER)
    }

    #[inline(always)]
    pub(crate) fn site_values(tag: u32) -> Self {
        Self(u32::from(values::MANY) << 8 | form::LONG).at_site(tag)
    }

    #[inline(always)]
    pub(crate) fn at_site(self, tag: u32) -> Self {
        Self(self.0 | tag << 12)
    }

    #[inline(always)]
    pub(crate) const fn interrupt(code: u32, number: u16) -> Self {
        Self((number as u32) << 16 | system_head(code, 0) << 12 | form::INTERRUPT)
    }

    /// For the beginning of a handler, by its site or its number.
    #[inline(always)]
    pub(crate) const fn above(self, depth: u32) -> Self {
        Self(self.0 | depth << 8)
    }

    #[inline(always)]
    pub(crate) const fn bare(code: u32, detail: u32) -> Self {
        Self(system_head(code, detail) << 8 | form::BARE)
    }

    #[inline(always)]
    pub(crate) const fn id(code: u32, detail: u8) -> Self {
        let form = if code <= code::TASK_POLL { form::RUNS } else { form::ID };
        Self(system_head(code, detail as u32) << 8 | form)
    }

    /// For an id that six bytes cannot hold.
    #[inline(always)]
    pub(crate) fn widened(self) -> Self {
        Self(self.0 | Self::WIDE)
    }

    #[inline(always)]
    pub(crate) const fn message(kind: u32) -> Self {
        Self(system_head(code::MESSAGE, kind) << 8 | form::LONG)
    }

    #[inline(always)]
    pub(crate) const fn metadata(kind: u32) -> Self {
        Self(system_head(code::METADATA, kind) << 8 | form::LONG)
    }

    #[inline(always)]
    pub(crate) fn form(self) -> u32 {
        self.0 & 0xFF
    }

    #[inline(always)]
    pub(crate) fn is_wide(self) -> bool {
        self.0 & Self::WIDE != 0
    }

    /// The head of a record of the form [`BARE`](form::BARE), [`ID`](form::ID),
    /// [`RUNS`](form::RUNS) or [`LONG`](form::LONG).
    #[inline(always)]
    pub(crate) fn head(self) -> u32 {
        (self.0 & !Self::WIDE) >> 8
    }

    /// Whether its payload begins with a length byte.
    #[inline(always)]
    pub(crate) fn has_length(self) -> bool {
        self.0 & 0x1FF == 0x100 | form::LONG
    }

    /// For one that has a length.
    #[inline(always)]
    pub(crate) fn is_of_site(self) -> bool {
        self.0 & 0x200 == 0
    }

    /// A fault or a panic.
    #[inline(always)]
    pub(super) fn is_last_words(self) -> bool {
        self == Self::message(message::FAULT) || self == Self::message(message::PANIC)
    }

    #[inline(always)]
    pub(crate) fn is_event(self) -> bool {
        self.0 & 0x7FFF != Self::metadata(0).0
    }
}

/// Whether six bytes hold `id`, as they do any address on a core with up to 48 bits of them.
#[inline(always)]
pub(crate) fn is_narrow(id: u64) -> bool {
    if usize::BITS == 64 {
        (arch::opaque((id << 16) as usize) as i64 >> 16) as u64 == id
    } else {
        (id << 16) as i64 >> 16 == id as i64
    }
}

/// The positions that a record takes, if so many bytes follow its first slot.
#[inline(always)]
pub(super) const fn size_with_bytes(count: usize) -> u32 {
    // It divides by six, for any length of a payload, with no call on a core that has no division.
    (1 + (((count as u32 + 5) * 171) >> 10)) * STEP
}

/// The same for a payload of `length` bytes, which has a length byte too.
#[inline(always)]
pub(crate) const fn size_with_payload(length: usize) -> u32 {
    size_with_bytes(length + 1)
}
