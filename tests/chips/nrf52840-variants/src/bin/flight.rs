//! A flight recorder, whose ring holds under half a second. The core mostly sleeps.
#![no_std]
#![no_main]

use embassy_executor::Spawner;
use nrf52840_variants::{CLOCK, start, ticker, work};

tracecore::recorder! { clock: CLOCK, bytes: 4096, mode: overwrite }

#[embassy_executor::main]
async fn main(_spawner: Spawner) {
    start();
    let mut ticker = ticker();
    for step in 0u32.. {
        ticker.next().await;
        let _span = tracecore::span!("step", step);
        work(3200);
    }
}
