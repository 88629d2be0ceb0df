//! QEMU's `microbit`, a Cortex-M0: no compare-and-swap and no cycle counter.
#![no_std]

use core::convert::Infallible;
use cortex_m::peripheral::syst::SystClkSource;
pub use semihosting::process::exit;

/// The rate of the core, and of SysTick.
pub const HZ: u32 = 16_000_000;

const UART: usize = 0x4000_2000;

fn write(offset: usize, value: u32) {
    // SAFETY: a register of the UART.
    unsafe { ((UART + offset) as *mut u32).write_volatile(value) }
}

/// Starts SysTick as an RTOS would.
pub fn start_ticking(tick_hz: u32) {
    // SAFETY: nothing else in the examples takes the core's peripherals.
    let mut systick = unsafe { cortex_m::Peripherals::steal() }.SYST;
    systick.set_clock_source(SystClkSource::Core);
    systick.set_reload(HZ / tick_hz - 1);
    systick.clear_current();
    systick.enable_interrupt();
    systick.enable_counter();
}

pub struct Uart(());

impl Uart {
    pub fn open() -> Self {
        write(0x500, 4); // enable
        write(0x008, 1); // start sending
        Self(())
    }
}

impl embedded_io::ErrorType for Uart {
    type Error = Infallible;
}

impl embedded_io::Write for Uart {
    /// The emulated UART sends at once.
    fn write(&mut self, bytes: &[u8]) -> Result<usize, Infallible> {
        bytes.iter().for_each(|&byte| write(0x51C, byte.into()));
        Ok(bytes.len())
    }

    fn flush(&mut self) -> Result<(), Infallible> {
        Ok(())
    }
}
