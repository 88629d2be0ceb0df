//! Counts the wraps of the clock, and of a paired clock's reference, to extend their counts to absolute ticks.
//!
//! The wraps are kept in the header's epoch words and need no record, so they are counted even while the ring is
//! full. A wrap is missed unless something reads the clock through this module at least once in every half period.

use super::{OwnClock, Ring};
use crate::arch::{self, Word};
use crate::clock::epoch::Slicing;
use crate::clock::{Clock, Internal};
use core::sync::atomic::Ordering::Relaxed;

/// One reading of the clock.
pub(super) struct Sample {
    pub(super) count: u64,
    /// Absolute ticks: `count`, plus the clock's period for each wrap so far.
    pub(super) ticks: u64,
}

impl Ring<'_> {
    /// Reads the clock and counts any wrap. `None` if the caller has been moved to another core.
    #[inline]
    pub(super) fn sample(self, clock: &impl OwnClock) -> Option<Sample> {
        let (slicing, epoch) = (Slicing::of(&clock.spec()), &self.header().epoch);
        if !slicing.ever_wraps() {
            return clock.count().map(|count| Sample { count, ticks: count });
        }
        loop {
            let old = arch::load_in_order(epoch);
            let (mut count, mut new) = (clock.count()?, old);
            if slicing.advance(old, count) != old {
                count = slicing.held(old, count);
                new = slicing.advance(old, count);
            }
            if self.replace_epoch(epoch, old, new) {
                return Some(Sample { count, ticks: slicing.ticks(new, count) });
            }
        }
    }

    /// Counts the clock's wraps, and returns absolute ticks. `None` if the caller has been moved to another core.
    #[inline(always)]
    pub(crate) fn see_clock(self, clock: &impl OwnClock) -> Option<u64> {
        if !self.is_ready() || self.is_inside_masked_section() {
            return Some(0);
        }
        let epoch = arch::load_in_order(&self.header().epoch);
        let ticks = self.sample(clock)?.ticks;
        // The era has changed with no record of it. If nothing were recorded for a whole period, the count would
        // match the page's slice again, and a short path would write a record that seems a period too early.
        if self.header().epoch.load(Relaxed) != epoch {
            self.request_checkpoint_unless_paused();
        }
        Some(ticks)
    }

    /// Copies the epoch of `other`, a ring with the same clock, if that is later than this ring's. Call it before
    /// this ring's core records, or its times would lack the wraps from before it started.
    #[inline(always)]
    pub(crate) fn catch_up_with(self, other: Ring) {
        let theirs = other.header().epoch.load(Relaxed);
        let is_later = |own: u32| theirs.wrapping_sub(own) as i32 > 0;
        self.update(&self.header().epoch, |own| if is_later(own) { theirs } else { own });
    }

    /// Reads a paired clock's reference, and returns its ticks since the run started.
    #[inline(always)]
    pub(crate) fn see_reference(self, clock: &impl Clock) -> Option<u64> {
        let epoch = &self.header().reference_epoch;
        loop {
            let old = arch::load_in_order(epoch);
            let (count, spec) = clock.reference(Internal)?;
            let (elapsed, slicing) =
                (spec.between(self.reference_origin(), count), Slicing::of(&spec));
            let new = slicing.advance(old, elapsed);
            if !slicing.ever_wraps() || self.replace_epoch(epoch, old, new) {
                return Some(slicing.ticks(new, elapsed));
            }
        }
    }

    #[inline(always)]
    pub(crate) fn catch_up_with_reference(self, other: Ring) {
        let theirs = other.header().reference_epoch.load(Relaxed);
        self.update(&self.header().reference_epoch, |own| own.max(theirs));
    }

    /// `count` is what the reference read when the run started.
    #[inline(always)]
    pub(crate) fn set_reference_origin(self, count: u64) {
        self.header().reference_origin.store(&count);
    }

    #[inline(always)]
    pub(crate) fn reference_origin(self) -> u64 {
        self.header().reference_origin.load()
    }

    /// Changes `epoch` from `old` to `new`. Returns false if it is no longer `old`.
    ///
    /// It checks that even if `new` equals `old`. The caller may have been preempted for a whole period between its
    /// load of `epoch` and its reading of the clock, and would then use a count of wraps that is one short.
    #[inline(always)]
    fn replace_epoch(self, epoch: &Word, old: u32, new: u32) -> bool {
        arch::after_the_clock();
        if new == old { epoch.load(Relaxed) == old } else { self.swap_if(epoch, old, new) }
    }
}
