//! QEMU's `mps2-an386`, a Cortex-M4: the little that the examples need of it.
#![no_std]

mod interrupts;
mod timers;
mod uart;

pub use cortex_m_rt::interrupt;
pub use interrupts::{Interrupt, Interrupt as interrupt, enable};
pub use semihosting::process::exit;
pub use timers::{CLOCK, HZ, Timer, start_clock};
pub use uart::Uart;

/// For RTIC.
pub const NVIC_PRIO_BITS: u8 = 3;

/// One memory-mapped register of this board.
#[derive(Clone, Copy)]
pub struct Register(usize);

impl Register {
    /// # Safety
    ///
    /// The board has a register there, and it gives no access to memory.
    pub const unsafe fn at(address: usize) -> Self {
        Self(address)
    }

    #[inline(always)]
    pub fn read(self) -> u32 {
        // SAFETY: this crate names only registers that the board has.
        unsafe { (self.0 as *const u32).read_volatile() }
    }

    #[inline(always)]
    pub fn write(self, value: u32) {
        // SAFETY: as for `read`, and none of them gives access to memory.
        unsafe { (self.0 as *mut u32).write_volatile(value) }
    }
}

/// A word of RAM that no program uses, for QEMU to set before the start.
pub fn jumper() -> u32 {
    Register(0x2000_0000).read()
}

/// Runs exactly `count` instructions, and a few more that do not depend on `count`.
#[inline(always)]
pub fn spend(count: u32) {
    // SAFETY: it only counts down a register.
    unsafe {
        core::arch::asm!(
            "lsrs {0}, #1",
            "bcc 2f",
            "nop",
            "2: subs {0}, #1",
            "bpl 2b",
            inout(reg) count => _,
            options(nostack),
        );
    }
}
