//! The masking port, with SysTick as a clock that runs free.
#![no_std]
#![no_main]

use cortex_m::peripheral::SYST;
use costs::{Stopwatch, report};
use microbit::Uart;
use tracecore::clock::cortex_m::SysTick;

tracecore::recorder! { clock: SysTick::new(microbit::HZ as u64), bytes: 8192 }

/// As QEMU is told.
const NANOSECONDS_PER_INSTRUCTION: f32 = 128.0;

#[cortex_m_rt::entry]
fn main() -> ! {
    // Its 24 bits go to the top, so that it wraps as the stopwatch expects.
    let now = || !SYST::get_current() << 8;
    let per_tick = 1e9 / microbit::HZ as f32 / NANOSECONDS_PER_INSTRUCTION / 256.0;
    Stopwatch { now, per_tick, calls: 400 }
        .measure(&mut Uart::open(), |metric, value| report(&mut Uart::open(), metric, value));
    microbit::exit(0)
}
