//! Counting the events that reach no page.

use super::label::Label;
use super::{Outcome, OwnClock, Ring};
use crate::arch;
use crate::clock::epoch::Slicing;
use core::sync::atomic::Ordering::Relaxed;
use tracecore_wire::metadata::Ringless;
use tracecore_wire::ring::Position;

impl Ring<'_> {
    /// The events of this core that found no room, or the masked section open.
    #[inline(always)]
    pub(crate) fn dropped(self) -> u64 {
        let refused = if arch::MASKS { self.header().refused.get() } else { 0 };
        self.header().dropped.get().wrapping_add(refused)
    }

    /// After a loss, writers wait until a quarter of the ring is free. A slow link then carries
    /// whole stretches of time, and not scattered events. So many pages are `free` now.
    #[inline(always)]
    pub(super) fn is_recovering_from_loss(self, free: i32, label: Label) -> bool {
        !self.overwrites()
            && self.header().has_dropped.load(Relaxed) != 0
            && free < (self.pages() / 4) as i32
            && !label.is_last_words()
    }

    /// Whether a record can be turned away with no more ado. The first in each era must count the clock's wraps.
    #[inline(always)]
    pub(super) fn is_still_full(self, clock: &impl OwnClock, head: Position, label: Label) -> bool {
        let (slicing, epoch) = (Slicing::of(&clock.spec()), self.header().epoch.load(Relaxed));
        self.is_recovering_from_loss(self.free_pages_after(head), label)
            && !self.is_paused()
            && (!slicing.ever_wraps()
                || clock.count().is_some_and(|count| slicing.advance(epoch, count) == epoch))
    }

    /// For a record that has found no room after `head`.
    #[inline]
    pub(super) fn turn_away(self, head: Position, label: Label) -> Outcome {
        // A head that is out of date may only seem to have no room.
        if self.head() != head {
            return Outcome::Again;
        }
        // A pause that cannot be told of is a gap too, though none of its events is counted.
        if label.is_event() || self.is_paused() {
            self.header().has_dropped.store(1, Relaxed);
        }
        if label.is_event() {
            self.increment(&self.header().dropped);
        }
        // Metadata needs it too, since its writer may have counted a wrap that no record tells of.
        self.request_checkpoint();
        Outcome::NotWritten
    }

    /// Counts events that were lost before they reached the ring.
    #[inline(always)]
    pub(crate) fn count_drop(self) {
        if self.header().section.is_interrupted() {
            self.refuse(Label::ANY_EVENT);
            return;
        }
        self.increment(&self.header().dropped);
        self.request_checkpoint();
    }

    /// Counts the event of an NMI that found the section open. The context beneath may be in the
    /// middle of adding to `dropped`, so this has a counter of its own.
    #[inline(always)]
    pub(super) fn refuse(self, label: Label) -> Outcome {
        if label.is_event() && !self.leaves_out(label) {
            self.increment(&self.header().refused);
            self.request_checkpoint();
        }
        Outcome::NotWritten
    }

    /// Counts an event of `core`, which has no ring and so is not this one's.
    pub(crate) fn count_ringless(self, core: u32) {
        self.header().ringless_core.store(core, Relaxed);
        self.header().ringless.increment(arch::swap_unwatched);
    }

    #[inline(always)]
    pub(crate) fn ringless(self) -> Ringless {
        let header = self.header();
        Ringless { events: header.ringless.get(), core: header.ringless_core.load(Relaxed) }
    }
}
