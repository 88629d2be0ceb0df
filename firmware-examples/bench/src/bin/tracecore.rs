//! The cost of the public macros, with the default features.
#![no_std]
#![no_main]

use bench::{Memory, mean, report};
use tracecore::{Drain, instant, span};

tracecore::recorder! { clock: mps2::CLOCK, bytes: 128 << 10 }

#[cortex_m_rt::entry]
fn main() -> ! {
    mps2::start_clock();
    tracecore::start();
    let mut drain = Drain::take().unwrap();
    let mut memory = Memory::default();
    let mut measured = |metric, value| {
        let Ok(()) = drain.flush(&mut memory);
        memory.send();
        report(metric, value);
    };

    measured("record_span_edge", mean(|_| drop(span!("edge"))) / 2.0);
    measured("record_value", mean(|value| instant!("value", value)));
    tracecore::DEFAULT.disable();
    measured("record_filtered", mean(|value| instant!("filtered", value)));
    report("events", (3 * bench::CALLS) as f32);
    mps2::exit(0)
}
