//! How a flight recorder stops: at once, or some events after a trigger.

use super::Ring;
use core::sync::atomic::Ordering::Relaxed;

/// In `events_left`.
const FROZEN: u32 = 1;

impl Ring<'_> {
    /// Freezes after one event and `events` more. False if it was triggered before.
    pub(crate) fn trigger(self, events: u32) -> bool {
        let is_first =
            self.swap_if(&self.header().events_left, 0, events.saturating_add(1 + FROZEN));
        if is_first {
            self.request_checkpoint();
        }
        is_first
    }

    /// Whether it is counting down to a freeze, or frozen. Only the general path runs then.
    #[inline(always)]
    pub(super) fn is_triggered(self) -> bool {
        self.overwrites() && self.header().events_left.load(Relaxed) != 0
    }

    #[inline(always)]
    pub(super) fn count_down_to_freeze(self) {
        // On the masking port, a swap of 0 for 0 could undo a trigger that an NMI pulls inside it.
        if self.is_triggered() {
            self.update(&self.header().events_left, |left| left.saturating_sub(1).max(FROZEN));
        }
    }

    #[inline(always)]
    pub(crate) fn freeze(self) {
        self.header().events_left.store(FROZEN, Relaxed);
        self.request_checkpoint();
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
