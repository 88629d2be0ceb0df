//! The simulator's three registers.

use core::arch::asm;
use core::convert::Infallible;
use embedded_io::{ErrorType, Write};

/// The rate that the design gives its core. The simulator itself counts only cycles.
pub const CORE_HZ: u64 = 100_000_000;

const SERIAL: *mut u8 = 0x1000_1000 as _;
const MARKER: *mut u64 = 0x1000_2000 as _;
const POWER_OFF: *mut u8 = 0x1000_3000 as _;

/// The way to the capture. It is always ready.
pub struct Serial;

impl ErrorType for Serial {
    type Error = Infallible;
}

impl Write for Serial {
    fn write(&mut self, bytes: &[u8]) -> Result<usize, Infallible> {
        for &byte in bytes {
            // SAFETY: the board has this register.
            unsafe { SERIAL.write_volatile(byte) };
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> Result<(), Infallible> {
        Ok(())
    }
}

/// Has the simulator log its own count of cycles before and after `work`. A `name` has at most 8 bytes.
#[inline(always)]
pub fn marked<T>(name: &str, work: impl FnOnce() -> T) -> T {
    let word = name.bytes().rfold(0, |word, byte| word << 8 | u64::from(byte));
    // SAFETY: the board has this register. The fences keep the write apart from what is around it.
    let mark = || unsafe { asm!("fence", "sd {}, 0({})", "fence", in(reg) word, in(reg) MARKER) };
    mark();
    let result = work();
    mark();
    result
}

/// Ends the simulation.
pub fn power_off() -> ! {
    // SAFETY: the board has this register. The fence lets the last bytes reach the capture first.
    unsafe {
        asm!("fence");
        POWER_OFF.write_volatile(0);
    }
    loop {
        riscv_board::wfi();
    }
}
