//! A flight recorder, which the fault handler sends by the HAL's UART.
#![no_std]
#![no_main]

#[path = "../../../shared/crash.rs"]
mod crash;

use cortex_m_rt::{ExceptionFrame, exception};
use embassy_executor::Spawner;
use embassy_stm32::usart::UartTx;
use tracecore::clock::{EmbassyTime, Paired, cortex_m::Dwt};
use tracecore::post_mortem::{self, Fault};
use tracecore::sink::Uart;
use {defmt_rtt as _, panic_probe as _};

tracecore::recorder! { clock: Paired::new(Dwt::new(16_000_000), EmbassyTime), bytes: 4096, mode: overwrite }

#[embassy_executor::main]
async fn main(_spawner: Spawner) {
    embassy_stm32::init(Default::default());
    tracecore::start();
    tracecore::interrupts::trace_all().unwrap();
    crash::run().await
}

#[exception]
unsafe fn HardFault(frame: &ExceptionFrame) -> ! {
    post_mortem::record_fault(Fault::cortex_m(frame.pc()));
    // SAFETY: the code that had them never runs again.
    let chip = unsafe { embassy_stm32::Peripherals::steal() };
    let mut uart =
        Uart::new(UartTx::new_blocking(chip.USART2, chip.PA2, Default::default()).unwrap());
    post_mortem::dump(&mut uart).ok();
    loop {
        cortex_m::asm::wfi();
    }
}
