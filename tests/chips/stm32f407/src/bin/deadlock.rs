//! An async deadlock, in a stream from the HAL's UART.
#![no_std]
#![no_main]

#[path = "../../../shared/deadlock.rs"]
mod deadlock;

use embassy_executor::Spawner;
use embassy_stm32::usart::UartTx;
use tracecore::clock::{EmbassyTime, Paired, cortex_m::Dwt};
use tracecore::sink::Uart;
use {defmt_rtt as _, panic_probe as _};

tracecore::recorder! { clock: Paired::new(Dwt::new(16_000_000), EmbassyTime), bytes: 8192 }

#[embassy_executor::main]
async fn main(spawner: Spawner) {
    let chip = embassy_stm32::init(Default::default());
    tracecore::start();
    tracecore::interrupts::trace_all().unwrap();
    let uart = UartTx::new_blocking(chip.USART2, chip.PA2, Default::default()).unwrap();
    deadlock::run(spawner, Uart::new(uart)).await
}
