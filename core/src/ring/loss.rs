//! Counts the events that are lost before they reach a page.
//!
//! Whoever counts a loss of this core's also requests a checkpoint. The checkpoint carries the new count, so the
//! host knows between which two records the gap lies.

use super::label::Label;
use super::{Outcome, OwnClock, Ring};
use crate::arch;
use crate::clock::epoch::Slicing;
use core::sync::atomic::Ordering::Relaxed;
use tracecore_wire::metadata::Ringless;
use tracecore_wire::ring::Position;

impl Ring<'_> {
    /// How many events this core has lost, because they found no room or interrupted the masked section.
    #[inline(always)]
    pub(crate) fn dropped(self) -> u64 {
        let refused = if arch::MASKS { self.header().refused.get() } else { 0 };
        self.header().dropped.get().wrapping_add(refused)
    }

    /// Whether a record with `label` must be dropped although there may be room, given `free` pages.
    ///
    /// After a loss, writers go on dropping records until a quarter of the ring is free. A slow link then carries
    /// long unbroken runs of events with a few gaps between them, and not scattered events that cannot be analysed.
    #[inline(always)]
    pub(super) fn is_recovering_from_loss(self, free: i32, label: Label) -> bool {
        !self.overwrites()
            && self.header().has_dropped.load(Relaxed) != 0
            && free < (self.pages() / 4) as i32
            && !label.is_last_words()
    }

    /// Whether a record can be dropped at once, with no attempt at a checkpoint. The first record in a new era
    /// cannot, since that attempt is what counts the clock's wraps while the ring is full.
    #[inline(always)]
    pub(super) fn is_still_full(self, clock: &impl OwnClock, head: Position, label: Label) -> bool {
        let (slicing, epoch) = (Slicing::of(&clock.spec()), self.header().epoch.load(Relaxed));
        self.is_recovering_from_loss(self.free_pages_after(head), label)
            && !self.is_paused()
            && (!slicing.ever_wraps()
                || clock.count().is_some_and(|count| slicing.advance(epoch, count) == epoch))
    }

    /// Drops a record that has found no room after `head`, and counts it if it is an event.
    #[inline]
    pub(super) fn turn_away(self, head: Position, label: Label) -> Outcome {
        // If another writer has moved the head meanwhile, the lack of room was worked out from stale values.
        if self.head() != head {
            return Outcome::Again;
        }
        // If there is no room for the checkpoint that announces a pause, the next checkpoint must report a gap,
        // although the events that a pause leaves out are not counted.
        if label.is_event() || self.is_paused() {
            self.header().has_dropped.store(1, Relaxed);
        }
        if label.is_event() {
            self.increment(&self.header().dropped);
        }
        // Even dropped metadata needs a checkpoint. Its writer may have counted a wrap of the clock, and only a
        // checkpoint tells the host of that.
        self.request_checkpoint();
        Outcome::NotWritten
    }

    /// Counts one event that was lost before it reached the ring.
    #[inline(always)]
    pub(crate) fn count_drop(self) {
        if self.header().section.is_interrupted() {
            self.refuse(Label::ANY_EVENT);
            return;
        }
        self.increment(&self.header().dropped);
        self.request_checkpoint();
    }

    /// Counts the event of an NMI that has interrupted the masked section. The interrupted code may be between its
    /// load and its store of `dropped`, and would overwrite our increment. So these events have their own counter.
    #[inline(always)]
    pub(super) fn refuse(self, label: Label) -> Outcome {
        if label.is_event() && !self.leaves_out(label) {
            self.increment(&self.header().refused);
            self.request_checkpoint();
        }
        Outcome::NotWritten
    }

    /// Counts an event of `core`, which has no ring. The caller runs on that core, so it must not open this ring's
    /// masked section.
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
