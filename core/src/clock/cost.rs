//! Measures what it costs to read a clock, so that the host can warn of a slow one and `UnderSbi` can avoid one.
//!
//! There may be no second clock, so the clock times itself: one batch of bare readings, and one in which a delay
//! loop before each reading stands for the rest of an event. The clock is slow if the first takes over half of the
//! second.

use super::{Clock, Internal};
use core::hint::black_box;
use tracecore_wire::metadata::ClockCheck;

/// The rounds of the delay loop, which must take longer than an event does without its clock reading.
///
/// An x86-64 or AArch64 core needs more rounds, because it runs the loop several instructions at a time and cannot
/// do that with an event's atomics. On RISC-V the loop must also be quicker than the quickest trap, or `UnderSbi`
/// would take an emulated `time` for a fast one.
const ROUNDS: u32 = core::cfg_select! {
    any(target_arch = "x86_64", target_arch = "aarch64") => { 256 }
    riscv => { 16 }
    _ => { 40 }
};

/// Measures `clock` for the host: the ticks that a batch of readings takes, whether that is slow, and which counter
/// the clock has chosen.
#[inline(always)]
pub(crate) fn check(clock: &impl Clock) -> ClockCheck {
    let ticks = ticks_alone(clock, ClockCheck::READINGS);
    // Skip the comparison for a per-core counter. The core has no quicker one to change to, and on a slow core the
    // comparison takes milliseconds.
    let is_slow = !clock.spec().per_core && is_most_of_an_event(clock, ClockCheck::READINGS, ticks);
    ClockCheck::new(ticks, is_slow, clock.choice(Internal))
}

/// The ticks that `readings` bare readings take. It is the shorter of two tries, since the first fills the caches
/// and an interrupt may lengthen either.
#[inline(always)]
pub(crate) fn ticks_alone(clock: &impl Clock, readings: u32) -> u32 {
    ticks_with_rounds(clock, readings, 0).min(ticks_with_rounds(clock, readings, 0))
}

/// Whether reading the clock is more than half of an event's cost. `ticks` is what `ticks_alone` gave for
/// `readings`.
#[inline(always)]
pub(crate) fn is_most_of_an_event(clock: &impl Clock, readings: u32, ticks: u32) -> bool {
    // Each measurement may be a tick off. Without this margin, rounding alone could make a coarse clock look slow.
    ticks > 2 && ticks - 2 > ticks_with_work(clock, readings) / 2
}

/// The ticks that `readings` readings take, with the delay loop before each.
#[inline(always)]
pub(crate) fn ticks_with_work(clock: &impl Clock, readings: u32) -> u32 {
    ticks_with_rounds(clock, readings, ROUNDS)
}

#[inline(never)]
fn ticks_with_rounds(clock: &impl Clock, readings: u32, rounds: u32) -> u32 {
    ticks_for(clock, readings, || {
        let mut left = rounds;
        while left != 0 {
            left = black_box(left) - 1;
        }
    })
}

/// The ticks that it takes to run `work` and read `clock`, `times` times over. It adds up the steps between
/// readings, because a narrow counter may wrap more than once between the first and the last.
#[inline(always)]
pub(crate) fn ticks_for(clock: &impl Clock, times: u32, work: impl Fn()) -> u32 {
    let spec = clock.spec();
    let (mut last, mut total) = (spec.count_up(clock.read()), 0u32);
    // `black_box` hides the count. If the compiler knew it, it would unroll the loop into 700 bytes of code.
    for _ in 0..black_box(times) {
        work();
        let now = spec.count_up(clock.read());
        total = total.wrapping_add(spec.between(last, now) as u32);
        last = now;
    }
    total
}
