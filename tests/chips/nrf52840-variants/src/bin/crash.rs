//! A flight recorder, which the fault handler sends by the HAL's UART.
#![no_std]
#![no_main]

#[path = "../../../shared/crash.rs"]
mod crash;

use cortex_m_rt::{ExceptionFrame, exception};
use embassy_executor::Spawner;
use embassy_nrf::uarte::{self, UarteTx};
use embassy_nrf::{bind_interrupts, peripherals};
use nrf52840_variants::{CLOCK, start};
use tracecore::post_mortem::{self, Fault};
use tracecore::sink::Uart;

tracecore::recorder! { clock: CLOCK, bytes: 4096, mode: overwrite }

bind_interrupts!(struct Interrupts { UARTE0 => uarte::InterruptHandler<peripherals::UARTE0>; });

#[embassy_executor::main]
async fn main(_spawner: Spawner) {
    start();
    crash::run().await
}

#[exception]
unsafe fn HardFault(frame: &ExceptionFrame) -> ! {
    post_mortem::record_fault(Fault::cortex_m(frame.pc()));
    // SAFETY: the code that had them never runs again.
    let chip = unsafe { embassy_nrf::Peripherals::steal() };
    let mut uart = Uart::new(UarteTx::new(chip.UARTE0, Interrupts, chip.P0_06, Default::default()));
    post_mortem::dump(&mut uart).ok();
    loop {
        cortex_m::asm::wfi();
    }
}
