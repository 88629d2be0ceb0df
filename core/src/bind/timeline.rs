//! The bodies of the symbols that move a run from one counter to another.
//!
//! A run is on the *plain* timeline if it stamps with a 64-bit counter that all cores share, such as RISC-V's
//! `time`. The host then needs only the setup to turn counts into times.
//!
//! A paired clock stamps with a *fine* counter, such as `cycle`, and records pairs of that and a *reference*
//! counter. If its reference is the plain timeline's counter, and its pairs count from that timeline's zero, its
//! times carry on with no jump. So one boot stage may stamp with `mtime`, the next with `cycle` and a third with
//! `time`. Only 64-bit counters change over like this.

use super::recorder::{Recorder, current_ring};
use super::starting::{describe_reference, first_setup, own_setup};
use super::{calls, sharing};
use crate::clock::{Clock, ClockSpec, Internal, Rate, cost, count_up};
use crate::record::run::{record_setup, running_ring, write_setup};
use tracecore_wire::metadata::{ClockCheck, Setup};

/// The count and the description of the clock's reference, if `clock` can take over from a plain timeline and hand
/// back to one. For that, both its counters must have 64 bits, and the reference's rate must be known.
#[inline(always)]
pub(super) fn wide_reference(clock: &impl Clock) -> Option<(u64, ClockSpec)> {
    if clock.spec().period != 0 {
        return None;
    }
    clock.reference(Internal).filter(|(_, spec)| spec.period == 0 && spec.rate.is_known())
}

fn is_plain(setup: &Setup) -> bool {
    setup.flags & (Setup::PER_CORE | Setup::PAIRED) == 0 && setup.period == 0
}

/// Puts a paired clock's run back on the plain timeline, which any next stage can carry on from: each ring gets a
/// setup that describes the reference counter alone. It does nothing for a clock that cannot change over.
#[inline(always)]
pub fn hand_off_clock<R: Recorder>() {
    let Some((_, reference)) = wide_reference(&R::clock()) else { return };
    for ring in calls::rings() {
        let plain = first_setup(&reference, ring.reference_origin(), R::ring_count(), 0);
        ring.change_setup(|setup| {
            *setup = Setup { generation: setup.generation.wrapping_add(1), ..plain }
        });
    }
}

/// Carries on from the setup that the stage before left. False, with nothing changed, if its
/// counter and ours cannot be on one timeline.
#[inline(always)]
pub fn resume_clock<R: Recorder>() -> bool {
    let clock = R::clock();
    let Some(first) = R::ring(0) else { return false };
    let (theirs, own) = (first.setup(), own_setup::<R>());
    if is_plain(&theirs) && wide_reference(&clock).is_some() {
        let rate = Some(clock.spec().rate).filter(Rate::is_known);
        leave_plain_timeline::<R>(rate.or_else(|| Rate::of_fine(&clock)).unwrap_or(Rate::UNKNOWN));
    } else if theirs.period != own.period || (theirs.flags ^ own.flags) & Setup::PER_CORE != 0 {
        return false;
    } else {
        for ring in calls::rings() {
            ring.change_setup(|setup| {
                let rate = Rate::of(if setup.rate_ticks == 0 { &own } else { setup });
                *setup = Setup {
                    generation: setup.generation.wrapping_add(1),
                    since_ticks: setup.since_ticks,
                    since_ns: setup.since_ns,
                    rate_ticks: rate.ticks,
                    rate_seconds: rate.seconds,
                    ..own
                };
            });
        }
        choose::<R>(Rate::of(&theirs));
    }
    check_clock::<R>();
    true
}

/// Gives `rate`, which is that of the reference, to a clock that chooses its counter, such as `riscv::UnderSbi`.
/// Returns the rate of the counter that the clock now stamps with on this core. `None` for any other clock, or if
/// `rate` is unknown.
#[inline(always)]
pub fn give_rate<R: Recorder>(rate: Rate) -> Option<Rate> {
    let clock = R::clock();
    if clock.choice(Internal) == ClockCheck::FIXED || !rate.is_known() {
        return None;
    }
    if clock.choice(Internal) != ClockCheck::NO_TIMEBASE {
        clock.set_timebase(Internal, rate);
        calls::rings()
            .for_each(|ring| ring.complete_setup(|setup| describe_reference(&clock, setup)));
        return Rate::of_fine(&clock).or(Some(clock.spec().rate));
    }
    // The clock has been waiting for this rate to choose its counter. But if another core has already recorded,
    // keep the present counter: that core could not be made to change over at the same moment.
    let own = current_ring::<R>();
    if calls::rings().any(|ring| ring.has_recorded() && !own.is_some_and(|own| own.is(ring))) {
        clock.set_timebase(Internal, rate);
    } else {
        sharing::without_firmware(|| choose::<R>(rate));
    }
    check_clock::<R>();
    Some(clock.spec().rate)
}

/// Lets the clock choose its counter, in a run that is under way on the plain timeline.
#[inline(always)]
fn choose<R: Recorder>(timebase: Rate) {
    let clock = R::clock();
    clock.choose(Internal, timebase, || {
        if clock.is_paired(Internal) {
            leave_plain_timeline::<R>(clock.spec().rate);
        }
    });
}

/// Moves the run from the plain timeline to the paired clock's fine counter, which counts at `rate`. Each ring gets
/// a new setup, whose times carry on from the old one's.
fn leave_plain_timeline<R: Recorder>(rate: Rate) {
    let own = own_setup::<R>();
    let Some((now, reference)) = wide_reference(&R::clock()) else { return };
    let earlier = running_ring().map(|ring| ring.setup());
    for ring in calls::rings() {
        ring.change_setup(|setup| {
            // What the reference read at the run's time 0. The pairs count from there.
            let zero = setup.since_ticks.wrapping_sub(reference.rate.ticks_in(setup.since_ns));
            ring.set_reference_origin(zero);
            *setup = Setup {
                generation: setup.generation.wrapping_add(1),
                since_ns: reference.rate.nanos_in(now.wrapping_sub(zero)),
                rate_ticks: rate.ticks,
                rate_seconds: rate.seconds,
                ..own
            };
        });
    }
    // The old setup may have had no rate, and the new one has the fine counter's. So record the old setup again
    // with the reference's rate, or the host could not convert the records made so far.
    if let Some(earlier) = earlier {
        let Rate { ticks: rate_ticks, seconds: rate_seconds } = reference.rate;
        write_setup(&Setup { rate_ticks, rate_seconds, ..earlier });
    }
    running_ring().into_iter().for_each(record_setup);
    calls::pair_clocks();
}

#[inline(always)]
fn check_clock<R: Recorder>() {
    let check = cost::check(&R::clock());
    calls::rings().for_each(|ring| ring.set_clock_check(check));
}

/// Converts a `stamp` from `early_stamp!` to what the stamping counter read at that moment, counting up.
///
/// With a clock that chooses its counter, `stamp` is always a reading of the reference, since assembly that runs so
/// early cannot know the choice. If the clock has chosen `cycle`, the result is worked back from the stamp's age.
#[inline(always)]
pub fn count_at_stamp<R: Recorder>(stamp: u64) -> u64 {
    let clock = R::clock();
    if clock.choice(Internal) == ClockCheck::CYCLE
        && let (Some(ring), Some((now, reference))) = (running_ring(), clock.reference(Internal))
    {
        let (count, age) = (count_up(&clock), reference.rate.nanos_in(now.wrapping_sub(stamp)));
        return count.wrapping_sub(Rate::of(&ring.setup()).ticks_in(age));
    }
    clock.spec().count_up(stamp)
}
