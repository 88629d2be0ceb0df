//! What a flight recorder does differently: it never lacks room, so a writer can be lapped.

use super::Ring;
use super::slot::STEP;
use crate::arch::{self, Word};
use core::sync::atomic::Ordering::Relaxed;

/// In `events_left`.
const FROZEN: u32 = 1;

impl Ring<'_> {
    /// A reader can begin only at a full checkpoint, so one comes in each sixteenth of the ring.
    #[inline(always)]
    pub(super) fn needs_checkpoint(self, position: u32, size: u32) -> bool {
        // A short checkpoint may come before the record, and must not carry it past the boundary.
        self.overwrites() && 3 * STEP + size >= self.stretch_before_checkpoint(position)
    }

    #[inline(always)]
    pub(super) fn stretch_before_checkpoint(self, position: u32) -> u32 {
        let interval = (self.capacity() / 16).max(32 * STEP).min(self.capacity() / 4);
        if self.overwrites() { interval - (position & (interval - 1)) } else { u32::MAX }
    }

    /// Stores `value` unless newer records have taken the slot at `position`.
    ///
    /// If they take it after the check, the swap fails. If it still succeeds, because they stored
    /// the same bits 32 laps later, our word has the wrong lap for them, and no reader takes it.
    #[inline(always)]
    pub(super) fn store_unless_lapped(self, word: &Word, position: u32, value: u32) {
        loop {
            let old = arch::load_in_order(word);
            if self.head().wrapping_sub(position) > self.capacity()
                || self.swap_if(word, old, value)
            {
                return;
            }
        }
    }

    /// The general path makes the carry, and runs at least once for each checkpoint.
    #[inline(always)]
    pub(super) fn count_short_event(self) {
        let count = &self.header().recorded.low;
        loop {
            let old = count.load(Relaxed);
            if self.header().section.commit(count, old, old.wrapping_add(1)) {
                return;
            }
        }
    }

    #[inline(always)]
    pub(super) fn count_event(self) {
        self.increment(&self.header().recorded);
        // On the masking port, a swap of 0 for 0 could undo a trigger that an NMI pulls inside it.
        if self.is_triggered() {
            self.update(&self.header().events_left, |left| left.saturating_sub(1).max(FROZEN));
        }
    }

    pub(crate) fn recorded(self) -> u64 {
        self.header().recorded.get()
    }

    /// Freezes after one event and `events` more. False if it was triggered before.
    pub(crate) fn trigger(self, events: u32) -> bool {
        let is_first =
            self.swap_if(&self.header().events_left, 0, events.saturating_add(1 + FROZEN));
        self.stop_short_paths();
        is_first
    }

    /// Whether it is counting down to a freeze, or frozen. Only the general path runs then.
    #[inline(always)]
    pub(super) fn is_triggered(self) -> bool {
        self.overwrites() && self.header().events_left.load(Relaxed) != 0
    }

    #[inline(always)]
    pub(crate) fn freeze(self) {
        self.header().events_left.store(FROZEN, Relaxed);
        self.stop_short_paths();
    }

    /// Whether it has been told to freeze. A ring that does not overwrite records on all the same.
    #[inline(always)]
    pub(crate) fn was_told_to_freeze(self) -> bool {
        self.header().events_left.load(Relaxed) == FROZEN
    }

    #[inline(always)]
    pub(crate) fn is_frozen(self) -> bool {
        self.overwrites() && self.was_told_to_freeze()
    }
}
