//! What a flight recorder does differently: it never lacks room, so a writer can be lapped.

use super::Ring;
use super::slot::STEP;
use crate::port::{self, Word};
use core::sync::atomic::Ordering::Relaxed;

impl Ring<'_> {
    /// A reader can begin only at a full checkpoint, so one comes in each sixteenth of the ring.
    #[inline(always)]
    pub(super) fn needs_checkpoint(self, position: u32, size: u32) -> bool {
        let interval = (self.capacity() / 16).max(32 * STEP).min(self.capacity() / 4);
        // A short checkpoint may come before the record, and must not carry it past the boundary.
        self.overwrites && (position & (interval - 1)) + 3 * STEP + size >= interval
    }

    /// Stores `value` unless newer records have taken the slot at `position`.
    ///
    /// If they take it after the check, the swap fails. If it still succeeds, because they stored
    /// the same bits 64 laps later, our word has the wrong lap for them, and no reader takes it.
    #[inline(always)]
    pub(super) fn store_unless_lapped(self, word: &Word, position: u32, value: u32) {
        loop {
            let old = port::acquire(word);
            if self.head().wrapping_sub(position) > self.capacity()
                || self.swap_if(word, old, value)
            {
                return;
            }
        }
    }

    #[inline(always)]
    pub(super) fn count_event(self) {
        let [low, high] = &self.header.recorded;
        if self.update(low, |count| count.wrapping_add(1)) == u32::MAX {
            self.update(high, |count| count.wrapping_add(1));
        }
    }

    pub(crate) fn recorded(self) -> u64 {
        let [low, high] = self.header.recorded.each_ref().map(|word| u64::from(word.load(Relaxed)));
        high << 32 | low
    }

    /// Whether it is counting down to a freeze, or frozen.
    #[inline(always)]
    pub(super) fn is_triggered(self) -> bool {
        self.header.events_left.load(Relaxed) != 0
    }

    #[inline(always)]
    pub(crate) fn freeze(self) {
        self.header.events_left.store(1, Relaxed);
    }

    #[inline(always)]
    pub(crate) fn is_frozen(self) -> bool {
        self.overwrites && self.header.events_left.load(Relaxed) == 1
    }
}
