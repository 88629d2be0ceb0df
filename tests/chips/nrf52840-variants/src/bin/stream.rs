//! Sends 150 steps by the UART. Steps 50 to 79 do not drain the ring, so it overflows once.
#![no_std]
#![no_main]

use embassy_executor::Spawner;
use embassy_nrf::uarte::{self, UarteTx};
use embassy_nrf::{bind_interrupts, peripherals};
use nrf52840_variants::{CLOCK, start, ticker, work};
use tracecore::sink::Uart;
use tracecore::{Drain, Progress};

tracecore::recorder! { clock: CLOCK, bytes: 1024 }

bind_interrupts!(struct Interrupts { UARTE0 => uarte::InterruptHandler<peripherals::UARTE0>; });

#[embassy_executor::main]
async fn main(_spawner: Spawner) {
    let chip = start();
    let mut uart = Uart::new(UarteTx::new(chip.UARTE0, Interrupts, chip.P0_06, Default::default()));
    let mut drain = Drain::take().unwrap();
    let mut ticker = ticker();
    for step in 0u32..150 {
        ticker.next().await;
        let span = tracecore::span!("step", step);
        work(3200);
        drop(span);
        if !(50..80).contains(&step) {
            while drain.send(&mut uart) == Ok(Progress::Sent) {}
        }
    }
    drain.flush(&mut uart).unwrap();
    // Dropping the UART would switch it off.
    core::future::pending().await
}
