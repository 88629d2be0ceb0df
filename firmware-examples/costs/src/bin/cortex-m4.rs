//! The headline figures, on the core and the clock that the peers are measured on.
#![no_std]
#![no_main]

use costs::{Stopwatch, report};
use mps2::Uart;
use tracecore::clock::Clock;
use tracecore::span;

#[cfg(not(feature = "overwrite"))]
tracecore::recorder! { clock: mps2::CLOCK, bytes: 128 << 10 }
#[cfg(feature = "overwrite")]
tracecore::recorder! { clock: mps2::CLOCK, bytes: 16 << 10, mode: overwrite }

const CALLS: u32 = 4000;

#[cortex_m_rt::entry]
fn main() -> ! {
    mps2::start_clock();
    let now = || !mps2::CLOCK.read() as u32;
    let stopwatch = Stopwatch { now, per_tick: 1e9 / mps2::HZ as f32, calls: CALLS };
    let console = |metric: &str, value| report(&mut Uart::open(), metric, value);
    if cfg!(feature = "full") {
        tracecore::start();
        // The third loop overflows the ring, and the fourth finds it full throughout.
        let [.., full] = [(); 4].map(|()| stopwatch.mean(|_| drop(span!("edge"))) / 2.0);
        console("record_span_edge", full);
        console("events", (8 * CALLS) as f32);
        let Ok(()) = tracecore::Drain::take().unwrap().flush(&mut Uart::open());
    } else {
        stopwatch.measure(&mut Uart::open(), console);
    }
    if cfg!(feature = "overwrite") {
        let Ok(()) = tracecore::post_mortem::dump(&mut Uart::open());
    }
    mps2::exit(0)
}
