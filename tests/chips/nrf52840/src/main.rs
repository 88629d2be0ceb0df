//! An nRF52840, with a word of its own in the UICR.
#![no_std]
#![no_main]

use defmt::*;
use embassy_executor::Spawner;
use embassy_time::Timer;
use tracecore::clock::{EmbassyTime, Paired, cortex_m::Dwt};
use {defmt_rtt as _, panic_probe as _};

// The DWT counts cycles and stops in sleep. Embassy's timer makes up for that.
tracecore::recorder! { clock: Paired::new(Dwt::new(64_000_000), EmbassyTime), bytes: 8192 }

#[used]
#[unsafe(link_section = ".uicr")]
static SERIAL_NUMBER: u32 = 1;

#[embassy_executor::main]
async fn main(_spawner: Spawner) {
    let _peripherals = embassy_nrf::init(Default::default());
    tracecore::start();
    tracecore::interrupts::trace_all().unwrap();
    for step in 0u32.. {
        let span = tracecore::span!("step", step);
        info!("step {}", step);
        drop(span);
        Timer::after_millis(10).await;
    }
}
