//! One core's ring: many writers that preempt each other, and one reader.
//!
//! A writer loads the head, checks for room, reads the clock and swaps the head, so ring order is
//! time order. Then it fills its slots. Every word carries the lap that it was written in, so a
//! reader knows a finished record without any barrier, and nobody clears a slot. No writer waits
//! for another: an unfinished record holds up only the reader.

pub(crate) mod header;
pub(crate) mod names;
mod overwrite;
pub(crate) mod read;
pub(crate) mod slot;
mod storage;
mod words;
mod write;

#[cfg(all(test, loom))]
mod loom_tests;

pub use storage::Storage;

use header::Header;
use names::NameEntry;
use slot::{STEP, Slot};

const RESERVE: u32 = 16 * STEP;

/// A view of one ring. Built from constants and inlined, it folds away.
#[derive(Clone, Copy)]
pub struct Ring<'a> {
    pub(crate) header: &'a Header,
    /// Their number is a power of two.
    pub(crate) slots: &'a [Slot],
    pub(crate) names: &'a [NameEntry],
    /// Whether a full ring loses its oldest records, not the newest.
    pub(crate) overwrites: bool,
}

impl<'a> Ring<'a> {
    /// The distance in positions from a slot to itself in the next lap.
    #[inline(always)]
    pub(crate) fn capacity(self) -> u32 {
        self.slots.len() as u32 * STEP
    }

    /// How far ahead of the tail writers may go. The rest is kept back for a fault.
    #[inline(always)]
    pub(crate) fn usable(self) -> u32 {
        // loom's rings are too small for that.
        self.capacity() - if self.slots.len() >= 64 { RESERVE } else { 0 }
    }

    /// A slot is numbered by the position where it ends, which is what a writer has at hand.
    #[inline(always)]
    pub(crate) fn index(self, position: u32) -> usize {
        (position.wrapping_add(STEP) / STEP) as usize & (self.slots.len() - 1)
    }

    #[inline(always)]
    fn slot(self, position: u32) -> &'a Slot {
        let index = self.index(position);
        // SAFETY: the length is not zero, which `Storage` asserts, so the masked index is below it.
        // Indexing would bring the panic machinery into builds where the length is not a constant.
        unsafe { self.slots.get_unchecked(index) }
    }

    #[inline(always)]
    fn lap(self, position: u32) -> u32 {
        (position.wrapping_add(STEP) >> (self.capacity().trailing_zeros() & 31)) & slot::LAP_MASK
    }
}
