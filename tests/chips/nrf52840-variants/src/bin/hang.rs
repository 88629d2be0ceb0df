//! After 100 ms a step spins for ever. At 300 ms a timer freezes the recorder, as a watchdog would.
#![no_std]
#![no_main]

use embassy_executor::Spawner;
use embassy_nrf::interrupt;
use nrf52840_variants::{CLOCK, advance_timer, start, start_timer, ticker, work};

tracecore::recorder! { clock: CLOCK, bytes: 8192, mode: overwrite }

const WATCHDOG_US: u32 = 300_000;

#[embassy_executor::main]
async fn main(_spawner: Spawner) {
    start();
    start_timer(WATCHDOG_US);
    let mut ticker = ticker();
    for step in 0u32.. {
        ticker.next().await;
        let _span = tracecore::span!("step", step);
        if step == 9 {
            loop {
                work(3200);
            }
        }
    }
}

#[interrupt]
fn TIMER0() {
    advance_timer(WATCHDOG_US);
    tracecore::post_mortem::freeze();
}
