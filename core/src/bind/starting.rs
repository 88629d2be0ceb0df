//! The bodies of the symbols that start a run.

use super::recorder::{Recorder, current_ring};
use super::timeline::wide_reference;
use super::{calls, sites};
use crate::arch;
use crate::clock::epoch::Slicing;
use crate::clock::{Clock, ClockSpec, Internal, Rate, cost, count_up};
use tracecore_wire::MAX_SITES;
use tracecore_wire::metadata::{ClockCheck, Setup};

/// Starts the clock and every ring, once. `timebase` is for a clock that chooses its counter.
/// With `from_zero`, a paired clock's times count from its reference's zero, if that never wraps.
#[inline(always)]
pub fn start<R: Recorder>(timebase: Option<Rate>, from_zero: bool) {
    R::clear_memory();
    if !R::HAS_STATIC_RINGS {
        announce_drain();
    }
    if R::ring(0).is_none_or(|first| first.is_ready()) {
        return;
    }
    let clock = R::clock();
    clock.start();
    clock.choose(Internal, timebase.unwrap_or(Rate::UNKNOWN), || ());
    let check = cost::check(&clock);
    let mut setup = own_setup::<R>();
    let origin = if from_zero && let Some((now, reference)) = wide_reference(&clock) {
        setup.since_ns = reference.rate.nanos_in(now);
        Some(0)
    } else {
        clock.reference(Internal).map(|(now, _)| now)
    };
    // The run's id should differ between boots, and the clock's count is the only entropy at hand. If two boots get
    // the same id, the host still notices the reset, because the counts go back.
    let run = (setup.since_ticks as u32 ^ setup.identity) & 0x3FFF;
    let epoch = Slicing::of(&clock.spec()).advance(0, setup.since_ticks);
    for (index, ring) in (0..).map_while(R::ring).enumerate() {
        origin.inspect(|&origin| ring.set_reference_origin(origin));
        ring.set_clock_check(check);
        ring.initialise(R::core_id(index), run, epoch, &setup);
    }
    calls::mark_time();
}

// Whether the drain has been taken. Static rings keep that in their header. But `no_init` and `handed_over` rings
// may not exist yet when `Drain::take` is called, so for them it is kept here.
arch::claim!(DRAIN);

/// Marks the drain as taken, and returns whether it already was.
#[inline(always)]
pub fn drain_was_taken<R: Recorder>() -> bool {
    if R::HAS_STATIC_RINGS {
        return R::ring(0).is_some_and(|ring| !ring.claim_for_drain());
    }
    let was_taken = !DRAIN.take();
    announce_drain();
    was_taken
}

/// If the drain has been taken, notes that in the first ring's header. A host that reads the rings through a debug
/// probe then knows that they already have a reader.
#[inline]
pub(crate) fn announce_drain() {
    if let Some(first) = calls::ring(0).filter(|_| DRAIN.is_taken()) {
        first.claim_for_drain();
    }
}

/// The setup of a run that this program would start now.
#[inline(always)]
pub(super) fn own_setup<R: Recorder>() -> Setup {
    let clock = R::clock();
    let mut setup = first_setup(&clock.spec(), count_up(&clock), R::ring_count(), 0);
    describe_reference(&clock, &mut setup);
    setup
}

/// Says in `setup` whether the clock is paired, and with what.
#[inline(always)]
pub(super) fn describe_reference(clock: &impl Clock, setup: &mut Setup) {
    if let Some((_, reference)) = clock.reference(Internal) {
        setup.flags |= Setup::PAIRED;
        setup.reference_period = reference.period;
        setup.reference_ticks = reference.rate.ticks;
        setup.reference_seconds = reference.rate.seconds;
    }
}

#[inline(always)]
pub(crate) fn first_setup(spec: &ClockSpec, count: u64, cores: usize, flags: u16) -> Setup {
    let flag = |is_set: bool, flag: u16| if is_set { flag } else { 0 };
    Setup {
        generation: 1,
        identity: sites::identity(),
        since_ticks: count,
        since_ns: 0,
        rate_ticks: spec.rate.ticks,
        rate_seconds: spec.rate.seconds,
        period: spec.period,
        flags: flags
            | flag(spec.stops_in_sleep, Setup::STOPS_IN_SLEEP)
            | flag(spec.per_core, Setup::PER_CORE)
            | flag(sites::words().len() > MAX_SITES, Setup::TOO_MANY_SITES)
            | flag(cfg!(feature = "c-library"), Setup::FROM_C)
            | flag(cfg!(feature = "names-in-stream"), Setup::NAMES_IN_STREAM),
        cores: cores as u16,
        clock: spec.name,
        anchor: sites::anchor(),
        reference_period: 0,
        reference_ticks: 0,
        reference_seconds: 1,
    }
}

/// Starts the running core's counter. A counter that all cores share may have wrapped before this core started, so
/// its ring copies the count of wraps from the others. Returns this core's rate, if the clock measures that.
#[inline(always)]
pub fn start_clock<R: Recorder>() -> Option<Rate> {
    let clock = R::clock();
    clock.start();
    let (own, spec) = (current_ring::<R>()?, clock.spec());
    for other in (0..).map_while(R::ring) {
        if spec.period != 0 && !spec.per_core {
            own.catch_up_with(other);
        }
        if clock.is_paired(Internal) {
            own.catch_up_with_reference(other);
        }
    }
    if clock.choice(Internal) == ClockCheck::CYCLE { Rate::of_fine(&clock) } else { None }
}
