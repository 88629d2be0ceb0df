//! `sampled` on a Cortex-M4.
#![no_std]
#![no_main]

use mps2::{Interrupt, Timer};
use tracecore::clock::Clock;
use tracecore::profile::jittered;

tracecore::recorder! { clock: mps2::CLOCK, bytes: 256 << 10 }

const INTERVAL: u32 = mps2::HZ / sampled::PERIODS_A_SECOND;

tracecore::sampling_handler!(TIMER0, || {
    Timer::TIMER0.acknowledge();
    Timer::TIMER0.start(jittered(INTERVAL));
});

#[cortex_m_rt::entry]
fn main() -> ! {
    mps2::start_clock();
    tracecore::start();
    tracecore::interrupts::trace_all().unwrap();
    mps2::enable(Interrupt::TIMER0, 0);
    Timer::TIMER0.start(INTERVAL);
    sampled::run(|| !mps2::CLOCK.read() as u32, mps2::HZ);
    Timer::TIMER0.stop();
    let Ok(()) = tracecore::Drain::take().unwrap().flush(&mut mps2::Uart::open());
    mps2::exit(0)
}
