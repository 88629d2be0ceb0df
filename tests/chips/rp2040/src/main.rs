//! An RP2040, whose second-stage loader has a region of its own.
#![no_std]
#![no_main]

use defmt::*;
use embassy_executor::Spawner;
use embassy_time::Timer;
use {defmt_rtt as _, panic_probe as _};

// Embassy's timer counts microseconds, and runs in sleep.
tracecore::recorder! { clock: tracecore::clock::EmbassyTime, bytes: 8192 }

#[embassy_executor::main]
async fn main(_spawner: Spawner) {
    let _peripherals = embassy_rp::init(Default::default());
    tracecore::start();
    tracecore::interrupts::trace_all().unwrap();
    for step in 0u32.. {
        let span = tracecore::span!("step", step);
        info!("step {}", step);
        drop(span);
        Timer::after_millis(10).await;
    }
}
