//! An STM32L072, at the 4.19 MHz with which the HAL starts it.
#![no_std]
#![no_main]

use defmt::*;
use embassy_executor::Spawner;
use embassy_time::{Duration, Ticker};
use {defmt_rtt as _, panic_probe as _};

// A Cortex-M0+ has no cycle counter.
tracecore::recorder! { clock: tracecore::clock::EmbassyTime, bytes: 8192 }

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
