//! Pairs a fine counter, which may stop in sleep or differ between cores, with a reference that does neither.

use super::{Clock, ClockSpec, Internal, IsTimer, count_up};

/// Stamps events with `fine`, and now and then records what `reference` reads at the same moment.
///
/// From those pairs the host aligns counters that differ between cores, and restores the time for which a counter
/// stood still in [`idle`](crate::idle). The reference must be shared by all cores, and keep running in sleep. If a
/// core can sleep for half of the reference's period, call [`heartbeat`](crate::heartbeat) from an interrupt
/// meanwhile, or a wrap of the reference may be missed.
///
/// Pairs are recorded by [`start`](crate::start), [`start_core`](crate::start_core), each
/// wake-up from idling, the drain twice a second, and [`pair_clocks`](crate::pair_clocks).
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Paired<F, R> {
    fine: F,
    reference: R,
}

impl<F: Clock, R: Clock> Paired<F, R> {
    /// For example, `mcycle` and `mtime`.
    pub const fn new(fine: F, reference: R) -> Self {
        Self { fine, reference }
    }
}

impl<F: Clock, R: Clock> Clock for Paired<F, R> {
    const IS_TIMER: Option<IsTimer<Self>> =
        if F::IS_TIMER.is_some() { IsTimer::PAIRED } else { None };

    #[inline(always)]
    fn has_narrow_reference(&self, _: Internal) -> bool {
        self.reference.spec().period != 0
    }

    #[inline(always)]
    fn is_paired(&self, _: Internal) -> bool {
        true
    }

    #[inline(always)]
    fn spec(&self) -> ClockSpec {
        self.fine.spec()
    }

    #[inline(always)]
    fn read(&self) -> u64 {
        self.fine.read()
    }

    fn start(&self) {
        self.fine.start();
        self.reference.start();
    }

    #[inline(always)]
    fn is_running(&self) -> bool {
        self.fine.is_running()
    }

    #[inline(always)]
    fn reference(&self, _: Internal) -> Option<(u64, ClockSpec)> {
        Some((count_up(&self.reference), self.reference.spec()))
    }
}
