//! Three functions with no tracepoint, which take 45%, 30% and 20% of the time.
//!
//! Their loop has the very period of the sampling timer. Without jitter, all samples would fall in one.
#![no_std]

use core::arch::asm;

pub const PERIODS_A_SECOND: u32 = 5000;
/// In a period, at 16 ns each.
const INSTRUCTIONS: usize = 12_500;
const PERIODS: u32 = 10_000;

/// A macro, so that the instructions are the function's own.
macro_rules! spend {
    ($percent:literal) => {{
        let rounds = INSTRUCTIONS * $percent / 100 / 2;
        // SAFETY: it only counts down a register.
        unsafe {
            #[cfg(target_arch = "arm")]
            asm!("2: subs {0}, #1", "bne 2b", inout(reg) rounds => _, options(nostack));
            #[cfg(target_arch = "riscv64")]
            asm!("2: addi {0}, {0}, -1", "bnez {0}, 2b", inout(reg) rounds => _, options(nostack));
        }
    }};
}

/// `now` reads a clock of `hz` that rises, and wraps at 2^32.
pub fn run(now: impl Fn() -> u32, hz: u32) {
    let mut due = now();
    for _ in 0..PERIODS {
        checksum();
        filter();
        control();
        due = due.wrapping_add(hz / PERIODS_A_SECOND);
        while (due.wrapping_sub(now()) as i32) > 0 {}
    }
}

#[inline(never)]
fn checksum() {
    spend!(45);
}

#[inline(never)]
fn filter() {
    spend!(30);
}

#[inline(never)]
fn control() {
    spend!(20);
}
