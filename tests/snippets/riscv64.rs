//! riscv64gc-unknown-none-elf
#![no_std]

use core::arch::global_asm;
use tracecore::clock::{Rate, riscv::UnderSbi};
use tracecore::{boot, span};

const RINGS: *mut u8 = 0x8060_0000_usize as _;

fn hart() -> usize {
    1
}

// docs/riscv64-bring-up.md: recorder!

fn set_alarm(ticks: u32) {}

// docs/profiling.md: on_timer

// docs/riscv64-bring-up.md: early_stamp!

pub fn loader(stamp: u64) {
    // docs/riscv64-bring-up.md: boot::begin
}

pub fn kernel(tree: *const u8, stamp: u64) -> Result<(), boot::ResumeError> {
    // docs/riscv64-bring-up.md: boot::resume
    Ok(())
}
