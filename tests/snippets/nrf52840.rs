//! thumbv7em-none-eabihf, for the blocks that take a UART.
#![no_std]

use cortex_m::asm::wfi;
use cortex_m::peripheral::NVIC;
use embassy_nrf::buffered_uarte::BufferedUarteTx;
use embassy_nrf::interrupt::Interrupt;
use embassy_nrf::uarte::{self, UarteTx};
use embassy_nrf::{Peripherals, bind_interrupts, peripherals};
use embassy_time::{Duration, Timer, with_timeout};
use tracecore::embedded_io::{ErrorKind, Write, WriteReady};
use tracecore::post_mortem::PreviousRun;
use tracecore::sink::{Staging, Uart};
use tracecore::{Drain, Progress};

bind_interrupts!(struct Irqs { UARTE0 => uarte::InterruptHandler<peripherals::UARTE0>; });

// docs/first-trace.md: fn on_timer

pub fn start(chip: Peripherals, mut drain: Drain) -> ! {
    // docs/capture.md: Uart::new
    main_loop(drain, uart)
}

pub fn next_boot(mut uart: Uart<UarteTx>) -> Result<(), ErrorKind> {
    // docs/post-mortem.md: PreviousRun::find
    Ok(())
}

pub fn staging(mut drain: Drain, mut uart: BufferedUarteTx) {
    // docs/capture.md: Staging::new
}

pub async fn send_trace(mut drain: Drain, mut uart: UarteTx<'_>) {
    // docs/capture.md: wait_for_records
}
