//! Implements the crate `critical-section` for a Cortex-M with one core, and records how long each outermost section
//! keeps interrupts masked.
//!
//! It defines that crate's two symbols itself, without `set_impl!`. The record needs the caller's address, which is
//! in LR only at a function's first instruction, and the macro would put a function of its own before ours.

use crate::arch::primask;
use crate::{interrupts_off, interrupts_on};

#[unsafe(naked)]
#[unsafe(no_mangle)]
extern "C" fn _critical_section_1_0_acquire() -> bool {
    core::arch::naked_asm!("mov r0, lr", "ldr r1, ={}", "bx r1", ".ltorg", sym acquire)
}

/// Returns whether interrupts were on.
extern "C" fn acquire(caller: usize) -> bool {
    // SAFETY: `critical-section` has its callers release each section.
    let were_on = unsafe { primask::acquire() } & 1 == 0;
    if were_on {
        interrupts_off(caller);
    }
    were_on
}

#[unsafe(no_mangle)]
unsafe fn _critical_section_1_0_release(were_on: bool) {
    if were_on {
        interrupts_on();
        // SAFETY: PRIMASK was 0 before this section.
        unsafe { primask::release(0) };
    }
}
