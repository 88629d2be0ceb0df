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
        // The fourth loop overflows the ring, and the last finds it full throughout.
        let [.., full] = [(); 6].map(|()| stopwatch.mean(|_| drop(span!("edge"))) / 2.0);
        console("record_span_edge_full", full);
        console("events", (12 * CALLS) as f32);
        let mut drain = tracecore::Drain::take().unwrap();
        let Ok(()) = drain.flush(&mut Uart::open());
        tracecore::disable();
        console("record_span_edge_disabled", stopwatch.mean(|_| drop(span!("edge"))) / 2.0);
        let Ok(()) = drain.flush(&mut Uart::open());
    } else {
        stopwatch.measure(&mut Uart::open(), console);
    }
    if cfg!(feature = "overwrite") {
        let Ok(()) = tracecore::post_mortem::dump(&mut Uart::open());
    }
    mps2::exit(0)
}
