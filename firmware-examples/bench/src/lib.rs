//! Measures a recorder in instructions: the mean over a loop of calls, less the empty loop.
//!
//! Each result is a line `metric value` on the UART.
#![no_std]

pub use costs::Memory;
use costs::kernel::Kernel;
use costs::{Scheduler, Stopwatch};
use mps2::Uart;
use tracecore::clock::Clock;

/// When an instruction takes a nanosecond.
pub const INSTRUCTIONS_PER_TICK: u32 = 1_000_000_000 / mps2::HZ;
/// How often each loop runs. Rounding to a tick then errs by at most 0.02 instructions.
pub const CALLS: u32 = 4000;

/// The instructions that `work` takes, rounded to a tick.
#[inline(always)]
pub fn instructions(work: impl FnOnce()) -> u32 {
    let before = mps2::CLOCK.read() as u32;
    work();
    before.wrapping_sub(mps2::CLOCK.read() as u32) * INSTRUCTIONS_PER_TICK
}

/// The mean instructions of one `call`, which gets the loop's counter.
pub fn mean(call: impl Fn(u32)) -> f32 {
    stopwatch().mean(call)
}

fn stopwatch() -> Stopwatch<impl Fn() -> u32> {
    let now = || !mps2::CLOCK.read() as u32;
    Stopwatch { now, per_tick: INSTRUCTIONS_PER_TICK as f32, calls: CALLS }
}

/// A scheduler's events, about 400 ticks apart. With `has_heap`, its tasks are in external RAM.
pub fn scheduler(has_heap: bool) -> Scheduler<impl Fn() -> u32, impl Fn() + Copy> {
    Scheduler {
        kernel: Kernel { data: 0x2000_0400, heap: has_heap.then_some(0x6010_0000) },
        stopwatch: stopwatch(),
        pause: || mps2::spend(400 * INSTRUCTIONS_PER_TICK),
    }
}

/// Waits so that events come about 1,000 ticks apart.
pub fn pause() {
    mps2::spend(1000 * INSTRUCTIONS_PER_TICK);
}

pub fn report(metric: &str, value: f32) {
    costs::report(&mut Uart::open(), metric, value);
}
