//! The same loops in cycles, on a real Cortex-M3 or later. It prints through semihosting.
#![no_std]
#![no_main]

use core::convert::Infallible;
use costs::Stopwatch;
use semihosting::{println, process::exit};
use tracecore::clock::Clock;
use tracecore::clock::cortex_m::Dwt;

/// The figures do not depend on the rate.
const CLOCK: Dwt = Dwt::new(16_000_000);

tracecore::recorder! { clock: CLOCK, bytes: 8192 }

#[cortex_m_rt::entry]
fn main() -> ! {
    tracecore::start();
    if !CLOCK.is_running() {
        println!("the DWT does not count cycles on this core");
        exit(1)
    }
    Stopwatch { now: || CLOCK.read() as u32, per_tick: 1.0, calls: 400 }
        .measure(&mut Discard, |metric, value| println!("{metric} {value:.1}"));
    exit(0)
}

struct Discard;

impl embedded_io::ErrorType for Discard {
    type Error = Infallible;
}

impl embedded_io::Write for Discard {
    fn write(&mut self, bytes: &[u8]) -> Result<usize, Infallible> {
        Ok(bytes.len())
    }

    fn flush(&mut self) -> Result<(), Infallible> {
        Ok(())
    }
}
