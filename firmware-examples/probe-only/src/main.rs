//! Firmware for `tracehost run`: no drain and no UART, and logs that go by `defmt-rtt`.
#![no_std]
#![no_main]

use defmt::*;
use defmt_rtt as _;

tracecore::recorder! { clock: mps2::CLOCK, bytes: 8192 }

#[cortex_m_rt::entry]
fn main() -> ! {
    mps2::start_clock();
    tracecore::start();
    for step in 0..50u32 {
        let _span = tracecore::span!("step", step);
        info!("step {}", step);
        mps2::spend(1000);
    }
    warn!("done");
    loop {
        cortex_m::asm::wfi();
    }
}
