//! The cost of the public macros on any core: the mean over a loop of calls, less the empty loop.
#![no_std]

pub mod kernel;
mod memory;
mod scheduler;

pub use memory::Memory;
pub use scheduler::Scheduler;

use core::arch::asm;
use embedded_io::Write;
use tracecore::{Drain, instant, span};

/// Times loops.
pub struct Stopwatch<F> {
    /// Reads a counter that rises, and wraps at 2^32.
    pub now: F,
    /// The instructions or cycles in one of its ticks.
    pub per_tick: f32,
    /// How often each loop runs. The ring must have room for 16 bytes each time.
    pub calls: u32,
}

impl<F: Fn() -> u32> Stopwatch<F> {
    /// The mean cost of one `call`, which gets the loop's counter.
    pub fn mean(&self, call: impl Fn(u32)) -> f32 {
        (self.ticks(call) as f32 - self.ticks(|_| ()) as f32) * self.per_tick / self.calls as f32
    }

    #[inline(never)]
    fn ticks(&self, call: impl Fn(u32)) -> u32 {
        let (mut left, before) = (self.calls as usize, (self.now)());
        while left != 0 {
            call(left as u32);
            left -= 1;
            // SAFETY: it does nothing. The compiler cannot unroll or drop the loop.
            unsafe { asm!("/* {0} */", inout(reg) left, options(nostack, preserves_flags)) };
        }
        (self.now)().wrapping_sub(before)
    }

    /// Gives each figure to `console`. The last, `events`, is how many the trace on `link` must account for.
    pub fn measure(&self, link: &mut impl Write, mut console: impl FnMut(&str, f32)) {
        tracecore::start();
        let mut drain = Drain::take().unwrap();
        let mut measured = |metric, value| {
            drain.flush(link).unwrap();
            console(metric, value);
        };
        measured("record_span_edge", self.mean(|_| drop(span!("edge"))) / 2.0);
        measured("record_value", self.mean(|value| instant!("value", value)));
        measured("record_sample", self.mean(|pc| tracecore::sample(pc as usize)));
        // A call is two records.
        let halved = Stopwatch { now: &self.now, per_tick: self.per_tick, calls: self.calls / 2 };
        measured("record_call", halved.mean(|_| traced_call()));
        tracecore::DEFAULT.disable();
        measured("record_filtered", self.mean(|value| instant!("filtered", value)));
        measured("events", (4 * self.calls + 2 * halved.calls) as f32);
    }
}

/// What the hooks of `-finstrument-functions` record.
#[inline(always)]
fn traced_call() {
    let function = Memory::default as *const () as usize;
    tracecore::profile::function_enter(function);
    tracecore::profile::function_exit(function);
}

/// A line for the host to read.
pub fn report(console: &mut impl Write, metric: &str, value: f32) {
    writeln!(console, "{metric} {value:.2}").unwrap();
}
