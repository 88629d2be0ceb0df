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
        self.overwrites && (position & (interval - 1)) + size >= interval
    }

    /// Stores `value` unless newer records have taken the slot at `position`.
    ///
    /// If they take it after the check, the swap fails. If it still succeeds, because they stored
    /// the same bits 64 laps later, our word has the wrong lap for them, and no reader takes it.
    #[inline]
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

    #[inline]
    pub(super) fn count_event(self) {
        let [low, high] = &self.header.recorded;
        if self.update(low, |count| count.wrapping_add(1)) == u32::MAX {
            self.update(high, |count| count.wrapping_add(1));
        }
        self.update(&self.header.events_left, |left| if left > 1 { left - 1 } else { left });
    }

    pub(crate) fn recorded(self) -> u64 {
        let [low, high] = self.header.recorded.each_ref().map(|word| u64::from(word.load(Relaxed)));
        high << 32 | low
    }

    #[inline(always)]
    pub(crate) fn is_frozen(self) -> bool {
        self.overwrites && self.header.events_left.load(Relaxed) == 1
    }
}
