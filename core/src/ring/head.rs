//! The word that writers swap to reserve slots.
//!
//! ```text
//! | closed 1 | slots so far 28 | flags 3 |
//! ```
//!
//! A short path goes ahead only if this word is below the ring's limit, whose top bit is never
//! set. So closing the head sends every writer to the general path at no cost to the short one, and
//! fails every attempt in flight. That path answers a closed head with a full checkpoint, and
//! opens it only once that is written: if it never finishes, the next writer writes another.

use super::slot::STEP;

/// An event was dropped, and no checkpoint tells of it yet.
pub(super) const LOST: u32 = 1;
/// Something that a checkpoint tells has changed. It keeps a writer in flight from opening the head.
pub(super) const CHANGED: u32 = 2;
/// A checkpoint has told of a pause.
pub(super) const PAUSED: u32 = 4;

const FLAGS: u32 = 7;
const CLOSED: u32 = 1 << 31;

#[derive(Clone, Copy, PartialEq)]
pub(super) struct Head(pub(super) u32);

impl Head {
    /// Open.
    #[inline(always)]
    pub(super) fn at(position: u32) -> Self {
        Self(position >> 1)
    }

    #[inline(always)]
    pub(super) fn position(self) -> u32 {
        (self.0 << 1) & !(STEP - 1)
    }

    /// With the same flags. It closes as it comes round to zero, since the limit is then stale
    /// and yet above it.
    #[inline(always)]
    pub(super) fn advanced(self, size: u32) -> Self {
        Self(self.0.wrapping_add(size >> 1) | self.0 & CLOSED)
    }

    #[inline(always)]
    pub(super) fn has(self, flag: u32) -> bool {
        self.0 & flag != 0
    }

    #[inline(always)]
    pub(super) fn is_closed(self) -> bool {
        self.has(CLOSED)
    }

    /// Closed, with `flag` too.
    #[inline(always)]
    pub(super) fn with(self, flag: u32) -> Self {
        Self(self.0 | flag | CLOSED)
    }

    /// Closed, with no flag but `flag`.
    #[inline(always)]
    pub(super) fn with_only(self, flag: u32) -> Self {
        Self(self.0 & !FLAGS).with(flag)
    }

    /// Open, unless a flag keeps it closed.
    #[inline(always)]
    pub(super) fn opened(self) -> Self {
        if self.has(FLAGS) { self } else { Self(self.0 & !CLOSED) }
    }
}
