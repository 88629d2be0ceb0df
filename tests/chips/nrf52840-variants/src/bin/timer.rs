//! A hardware timer interrupts at exactly 1 kHz, which is no whole number of the RTC's ticks.
#![no_std]
#![no_main]

use embassy_executor::Spawner;
use embassy_nrf::interrupt;
use nrf52840_variants::{CLOCK, advance_timer, start, start_timer};

tracecore::recorder! { clock: CLOCK, bytes: 32768 }

const PERIOD_US: u32 = 1000;

#[embassy_executor::main]
async fn main(_spawner: Spawner) {
    start();
    start_timer(PERIOD_US);
}

#[interrupt]
fn TIMER0() {
    advance_timer(PERIOD_US);
}
