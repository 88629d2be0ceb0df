//! The bits of a slot.
//!
//! ```text
//!                 first word                           second word
//! a record:       | operand 20 | aux 4 | form 2 | lap 6 |   | stamp 26          | lap 6 |
//! its payload:    | three bytes        | MORE 2 | lap 6 |   | three bytes | 0 2 | lap 6 |
//! ```
//!
//! A payload's first byte is its length.

use crate::port::Word;
use crate::wire::code;
use core::sync::atomic::Ordering::Relaxed;

#[derive(Default)]
#[repr(C, align(8))]
pub(crate) struct Slot(pub(super) [Word; 2]);

impl Slot {
    /// The label and the second word, if both were written in `lap`.
    #[inline(always)]
    pub(crate) fn read(&self, lap: u32) -> Option<(Label, u32)> {
        let (first, second) = (self.0[0].load(Relaxed) ^ lap, self.0[1].load(Relaxed) ^ lap);
        ((first | second) & LAP_MASK == 0).then_some((Label(first), second >> LAP_BITS))
    }
}

/// Positions count in these steps, which leaves the head's low bits free for flags.
pub(crate) const STEP: u32 = 16;
pub(super) const LAP_BITS: u32 = 6;
pub(super) const LAP_MASK: u32 = (1 << LAP_BITS) - 1;
/// From just above the lap to the first whole byte.
pub(super) const PAYLOAD_SHIFT: u32 = 8 - LAP_BITS;
pub(super) const BYTES_PER_SLOT: usize = 6;

/// A slot's first word, without its lap.
#[derive(Clone, Copy, Debug, PartialEq)]
#[repr(transparent)]
pub struct Label(pub(super) u32);

const FORM: u32 = 3 << 6;
const HAS_PAYLOAD: u32 = 1 << 6;
const MORE: u32 = 2 << 6;
const CONTEXT: u32 = 3 << 6;
const SYSTEM: u32 = 1 << 8;

impl Label {
    /// `tag` is a site's address plus an edge. Only its low bits are kept.
    #[inline(always)]
    pub(crate) fn site(tag: u32) -> Self {
        Self(tag << 12)
    }

    #[inline(always)]
    pub(crate) fn system(code: u32) -> Self {
        Self(code << 12 | SYSTEM | HAS_PAYLOAD)
    }

    /// `operand` has a [`change`](crate::wire::change) in its two low bits.
    #[inline(always)]
    pub(crate) fn context(operand: u32, depth: u32) -> Self {
        Self(operand << 12 | depth << 8 | CONTEXT)
    }

    #[inline(always)]
    pub(crate) fn with_payload(self) -> Self {
        Self(self.0 | HAS_PAYLOAD)
    }

    #[inline(always)]
    pub(super) fn more(three_bytes: u32) -> Self {
        Self(three_bytes << 8 | MORE)
    }

    #[inline(always)]
    pub(crate) fn operand(self) -> u32 {
        self.0 >> 12
    }

    /// The depth after a change of context; `None` for any other record.
    #[inline(always)]
    pub(crate) fn depth(self) -> Option<u32> {
        (self.0 & FORM == CONTEXT).then_some(self.0 >> 8 & 15)
    }

    /// A begin or an end with no payload, which is most records.
    #[inline(always)]
    pub(crate) fn is_bare_edge(self) -> bool {
        self.0 & (FORM | 2 << 12) == 0
    }

    #[inline(always)]
    pub(crate) fn has_payload(self) -> bool {
        self.0 & FORM == HAS_PAYLOAD
    }

    #[inline(always)]
    pub(crate) fn is_more(self) -> bool {
        self.0 & FORM == MORE
    }

    #[inline(always)]
    pub(crate) fn is_system(self) -> bool {
        self.0 & (FORM | SYSTEM) == HAS_PAYLOAD | SYSTEM
    }

    /// A fault or a panic.
    #[inline(always)]
    pub(super) fn is_last_words(self) -> bool {
        self == Self::system(code::FAULT) || self == Self::system(code::PANIC)
    }

    #[inline(always)]
    pub(crate) fn is_event(self) -> bool {
        !self.is_system() || self.operand() & code::METADATA == 0
    }
}

/// A payload's length and its first byte, placed as in a slot so that the short path only adds to them.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Prefix(u32);

impl Prefix {
    #[inline(always)]
    pub(crate) fn new(length: u8, first: u8) -> Self {
        Self(Label::more(u32::from(length) | u32::from(first) << 8).0)
    }

    #[inline(always)]
    pub(crate) fn length_and_first(self) -> (u8, u8) {
        ((self.0 >> 8) as u8, (self.0 >> 16) as u8)
    }

    #[inline(always)]
    pub(super) fn with_third_byte(self, word: u32) -> Label {
        Label(self.0 | word << 24)
    }
}

/// The positions that a record takes, if it has a payload of `length` bytes.
#[inline(always)]
pub(crate) const fn size_with_payload(length: usize) -> u32 {
    (2 + length / BYTES_PER_SLOT) as u32 * STEP
}
