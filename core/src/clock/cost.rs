//! What a reading of a clock costs, measured by that clock.

use super::{Clock, Internal};
use core::hint::black_box;
use tracecore_wire::metadata::ClockCheck;

/// A loop of so many rounds takes longer than the rest of an event does. The cores of a PC run
/// such a loop several instructions at a time, which they cannot do with an event's atomics. On
/// RISC-V it must also take less time than the quickest trap, since `UnderSbi` chooses by it.
const ROUNDS: u32 = core::cfg_select! {
    any(target_arch = "x86_64", target_arch = "aarch64") => { 256 }
    riscv => { 16 }
    _ => { 40 }
};

/// What the host is told of `clock`.
#[inline(always)]
pub(crate) fn check(clock: &impl Clock) -> ClockCheck {
    let ticks = ticks_alone(clock, ClockCheck::READINGS);
    // A core's own counter is the quickest that it has, and a slow core needs milliseconds to find that out.
    let is_slow = !clock.spec().per_core && is_most_of_an_event(clock, ClockCheck::READINGS, ticks);
    ClockCheck::new(ticks, is_slow, clock.choice(Internal))
}

/// The better of two tries, since the first fills the caches and an interrupt may lengthen either.
#[inline(always)]
pub(crate) fn ticks_alone(clock: &impl Clock, readings: u32) -> u32 {
    ticks_with_rounds(clock, readings, 0).min(ticks_with_rounds(clock, readings, 0))
}

/// Whether so many readings, which took `ticks`, take most of what as many events would.
#[inline(always)]
pub(crate) fn is_most_of_an_event(clock: &impl Clock, readings: u32, ticks: u32) -> bool {
    // Each figure may be a tick off, which must not make a coarse clock look slow.
    ticks > 2 && ticks - 2 > ticks_with_work(clock, readings) / 2
}

/// The ticks for so many readings, each with an event's worth of plain instructions.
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

/// The ticks for doing `work` and reading `clock`, so many `times`. It adds up each step, because
/// a narrow counter may wrap more than once in all.
#[inline(always)]
pub(crate) fn ticks_for(clock: &impl Clock, times: u32, work: impl Fn()) -> u32 {
    let spec = clock.spec();
    let (mut last, mut total) = (spec.count_up(clock.read()), 0u32);
    // The compiler would unroll a loop whose count it knew, into 700 bytes.
    for _ in 0..black_box(times) {
        work();
        let now = spec.count_up(clock.read());
        total = total.wrapping_add(spec.between(last, now) as u32);
        last = now;
    }
    total
}
