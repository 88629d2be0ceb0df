//! An STM32F407, at the 16 MHz with which it starts.
#![no_std]
#![no_main]

use defmt::*;
use embassy_executor::Spawner;
use embassy_time::{Duration, Ticker};
use tracecore::clock::{EmbassyTime, Paired, cortex_m::Dwt};
use {defmt_rtt as _, panic_probe as _};

// The DWT counts cycles and may stop in sleep. Embassy's timer makes up for that.
tracecore::recorder! { clock: Paired::new(Dwt::new(16_000_000), EmbassyTime), bytes: 8192 }

#[embassy_executor::main]
async fn main(_spawner: Spawner) {
    let _peripherals = embassy_stm32::init(Default::default());
    tracecore::start();
    tracecore::interrupts::trace_all().unwrap();
    let mut ticker = Ticker::every(Duration::from_millis(10));
    for step in 0u32.. {
        ticker.next().await;
        let span = tracecore::span!("step", step);
        info!("step {}", step);
        drop(span);
    }
}
