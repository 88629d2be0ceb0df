//! An async deadlock, in a stream from the HAL's UART.
#![no_std]
#![no_main]

#[path = "../../../shared/deadlock.rs"]
mod deadlock;

use embassy_executor::Spawner;
use embassy_nrf::uarte::{self, UarteTx};
use embassy_nrf::{bind_interrupts, peripherals};
use nrf52840_variants::{CLOCK, start};
use tracecore::sink::Uart;

tracecore::recorder! { clock: CLOCK, bytes: 8192 }

bind_interrupts!(struct Interrupts { UARTE0 => uarte::InterruptHandler<peripherals::UARTE0>; });

#[embassy_executor::main]
async fn main(spawner: Spawner) {
    let chip = start();
    let uart = UarteTx::new(chip.UARTE0, Interrupts, chip.P0_06, Default::default());
    deadlock::run(spawner, Uart::new(uart)).await
}
