//! Counting the events that reach no slot.

use super::Ring;
use super::head::{Head, LOST};
use crate::arch;
use core::sync::atomic::Ordering::Relaxed;
use tracecore_wire::metadata::Ringless;

impl Ring<'_> {
    /// The events of this core that found no room, or the masked section open.
    #[inline(always)]
    pub(crate) fn dropped(self) -> u64 {
        // The host reads rings of either port.
        let may_refuse = arch::MASKS || cfg!(feature = "std");
        let refused = if may_refuse { self.header().refused.get() } else { 0 };
        self.header().dropped.get().wrapping_add(refused)
    }

    #[inline(always)]
    pub(crate) fn has_unreported_loss(self) -> bool {
        let may_refuse = arch::MASKS || cfg!(feature = "std");
        Head(self.header().head.load(Relaxed)).has(LOST) || (may_refuse && self.has_new_refusals())
    }

    /// Counts an event that was lost before it reached the ring.
    #[cfg(feature = "defmt-logger")]
    pub(crate) fn count_drop(self) {
        if self.set_flag(LOST) {
            self.increment(&self.header().dropped);
        }
    }

    /// Makes the next record say that something is missing before it.
    pub(crate) fn mark_gap(self) {
        self.set_flag(LOST);
    }

    /// An NMI inside the masked section cannot change the head. It counts one event as lost
    /// instead, which also brings a full checkpoint, and returns false.
    #[inline(always)]
    pub(super) fn set_flag(self, flag: u32) -> bool {
        if self.header().section.is_interrupted() {
            self.refuse();
            return false;
        }
        self.update(&self.header().head, |head| Head(head).with(flag).0);
        true
    }

    /// Counts the event of an NMI that found the section open, and sends the next writer to the
    /// general path, which marks the loss.
    #[inline(always)]
    pub(super) fn refuse(self) {
        self.increment(&self.header().refused);
        self.stop_short_paths();
    }

    #[inline(always)]
    pub(super) fn mark_refusals(self) {
        if arch::MASKS && self.has_new_refusals() {
            let refused = self.header().refused.low.load(Relaxed);
            self.update(&self.header().head, |head| Head(head).with(LOST).0);
            self.header().refusals_marked.store(refused, Relaxed);
        }
    }

    #[inline(always)]
    fn has_new_refusals(self) -> bool {
        self.header().refused.low.load(Relaxed) != self.header().refusals_marked.load(Relaxed)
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
