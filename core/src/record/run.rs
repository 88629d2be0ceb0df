//! Starts recording, and keeps the host able to turn the clock's counts into times.
//!
//! A *run* is one boot. Each ring has a *setup*, which gives the clock's rate and the time at one count. A change of
//! rate begins a new *generation* of the setup, and each checkpoint says which generation applies to its records.

use crate::bind::{calls, sharing};
use crate::clock::Rate;
use crate::ring::Ring;
use crate::ring::label::Label;
use core::time::Duration;
use tracecore_wire::metadata::{self, Setup};

/// Starts the clock and the rings. Tracepoints do nothing before it.
///
/// # Context
///
/// Call it once, on one core, when the clock can be read. Further calls do nothing.
#[inline]
pub fn start() {
    calls::start(None, false);
}

/// Starts the clock of one more core.
///
/// # Context
///
/// Call it on each other core, after [`start`] has returned and before that core records.
pub fn start_core() {
    let Some(ring) = running_ring() else { return };
    let measured = calls::start_clock();
    if ring.setup().flags & Setup::PAIRED != 0 {
        // This core's counter may be far from the first core's, so its setup must start from its own count. Clock
        // pairs then let the host align the two.
        let now = calls::heartbeat();
        ring.change_setup(|setup| {
            setup.generation += 1;
            setup.since_ticks = now;
            if let Some(rate) = measured {
                (setup.rate_ticks, setup.rate_seconds) = (rate.ticks, rate.seconds);
            }
        });
        // Put this setup in the ring. If a later boot stage is the first to drain, it sends only its own setup.
        record_setup(ring);
    }
    calls::mark_time();
    sharing::admit_firmware();
}

/// Reads the clock to count its wraps, and tells the host that the application does so often enough to miss none.
///
/// For a counter that wraps within seconds, call it from a periodic interrupt, at least once every half period.
/// Where each core has its own counter, or recording masks interrupts, do so on each core. Without it, an interval
/// with no event may appear shorter by whole periods, and the host's result is inconclusive.
///
/// # Context
///
/// Any. It takes no room in the ring, so it works while the ring is full.
#[inline]
pub fn heartbeat() {
    calls::vouch();
}

/// Records what both counters of a [`Paired`](crate::clock::Paired) clock read now.
///
/// A core that neither idles nor runs the drain should call it a few times a second.
/// With any other clock it does nothing.
#[inline]
pub fn pair_clocks() {
    calls::pair_clocks();
}

/// Records that the clock counts at `rate` from now on.
///
/// If the rate was [`Rate::UNKNOWN`], this gives it for the whole run and every core. Otherwise
/// it changes the running core's: call it on each core whose counter changed.
///
/// For `riscv::UnderSbi`, `rate` is always the timebase. If that clock stamps with `cycle`, the call
/// measures the hart's rate anew, so make it after a change of the hart's frequency too.
///
/// # Context
///
/// After [`start`], and not from two contexts at once. Where recording masks interrupts, not from an NMI.
pub fn set_rate(rate: Rate) {
    let Some(ring) = running_ring() else { return };
    if ring.setup().rate_ticks == 0 {
        return set_first_rate(rate);
    }
    // A clock that chooses its counter takes `rate` as its timebase, and returns the rate that it stamps at.
    let timebase_gave = calls::give_rate(rate);
    let rate = timebase_gave.unwrap_or(rate);
    record_setup(ring);
    let now = calls::heartbeat();
    ring.change_setup(|setup| {
        let nanos = Rate::of(setup).nanos_in(now.wrapping_sub(setup.since_ticks));
        setup.since_ns = setup.since_ns.wrapping_add(nanos);
        setup.generation = setup.generation.wrapping_add(1);
        setup.since_ticks = now;
        setup.rate_ticks = rate.ticks;
        setup.rate_seconds = rate.seconds;
    });
    record_setup(ring);
    if timebase_gave.is_some() {
        calls::pair_clocks();
    }
}

/// How many ticks the running core's clock counts in `duration`, as a
/// [`Deadline`](crate::post_mortem::Deadline) takes them. `None` until tracing has started and has a rate.
///
/// It does a 128-bit division, which is slow, so call it once and keep the result.
pub fn ticks_in(duration: Duration) -> Option<u64> {
    let rate = Some(Rate::of(&running_ring()?.setup())).filter(Rate::is_known)?;
    Some(rate.ticks_in(duration.as_nanos().try_into().unwrap_or(u64::MAX)))
}

/// Gives the rate to each ring that has none.
pub(crate) fn set_first_rate(rate: Rate) {
    let mut was_unknown = false;
    for ring in calls::rings().filter(|ring| ring.is_ready() && ring.setup().rate_ticks == 0) {
        was_unknown = true;
        ring.complete_setup(|setup| {
            setup.rate_ticks = rate.ticks;
            setup.rate_seconds = rate.seconds;
        });
    }
    if was_unknown {
        calls::give_rate(rate);
    }
}

/// The running core's ring, or `None` if the core has none or tracing has not started.
#[inline]
pub(crate) fn running_ring() -> Option<Ring<'static>> {
    calls::current_ring().filter(|ring| ring.is_ready())
}

/// Writes the present setup of `ring` as a record. The drain sends only a ring's latest setup, so one that is
/// replaced before the drain has run would otherwise never reach the host.
pub(crate) fn record_setup(ring: Ring) {
    write_setup(&ring.setup());
}

#[inline]
pub(crate) fn write_setup(setup: &Setup) {
    calls::write(Label::metadata(metadata::SETUP), setup.payload());
}
