//! How a flight recorder stops: at once, or some events after a trigger.

use super::Ring;
use core::sync::atomic::Ordering::Relaxed;

/// The value of `events_left` in a ring that is frozen. A greater value is a countdown, and 0 means no trigger yet.
const FROZEN: u32 = 1;

impl Ring<'_> {
    /// Starts the countdown to a freeze. It allows one event, which is the trigger's own record, and `events` more.
    /// Returns false if the ring was already triggered or frozen.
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
        // Leave the word alone before a trigger. Where a swap masks interrupts, an NMI could pull the trigger
        // between the swap's load and its store, and the store would undo that.
        if self.is_triggered() {
            self.update(&self.header().events_left, |left| left.saturating_sub(1).max(FROZEN));
        }
    }

    #[inline(always)]
    pub(crate) fn freeze(self) {
        self.header().events_left.store(FROZEN, Relaxed);
        self.request_checkpoint();
    }

    /// Whether the ring has been told to freeze. Only a flight recorder obeys: any other ring goes on recording.
    #[inline(always)]
    pub(crate) fn was_told_to_freeze(self) -> bool {
        self.header().events_left.load(Relaxed) == FROZEN
    }

    #[inline(always)]
    pub(crate) fn is_frozen(self) -> bool {
        self.overwrites() && self.was_told_to_freeze()
    }
}
