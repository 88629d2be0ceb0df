//! RISC-V, on 32 and 64 bits.
//!
//! Only its own hart reserves room in a ring, and a hart sees its own accesses in order, so
//! a swap needs no fence. A task that has moved here has been through its kernel's fences.
//!
//! The short paths are the compiler's, since they hold the application's own function for the
//! hart's id.

use super::Word;
use core::sync::atomic::Ordering::{Relaxed, SeqCst};
use core::sync::atomic::compiler_fence;

pub(crate) const IS_SHORT_OF_FLASH: bool = cfg!(target_arch = "riscv32");

#[inline(always)]
pub(crate) fn load_in_order(word: &Word) -> u32 {
    let value = word.load(Relaxed);
    compiler_fence(SeqCst);
    value
}

/// The compiler's own compares once more after its loop.
#[cfg(not(masking))]
#[inline(always)]
pub(super) fn compare_exchange(word: &Word, old: u32, new: u32) -> bool {
    // SAFETY: it is an atomic access to an atomic, in a loop of the kind that must make progress.
    unsafe {
        core::arch::asm!(
            "1: lr.w t0, ({word})",
            "bne t0, {old}, {differs}",
            "sc.w t0, {new}, ({word})",
            "bnez t0, 1b",
            word = in(reg) word.as_ptr(),
            old = in(reg) old as i32 as isize,
            new = in(reg) new,
            differs = label { return false },
            out("t0") _,
            options(nostack),
        );
    }
    true
}

#[inline(always)]
pub(crate) fn address_here() -> usize {
    let pc: usize;
    // SAFETY: it only reads the pc.
    unsafe { core::arch::asm!("auipc {}, 0", out(reg) pc, options(nomem, nostack)) };
    pc.wrapping_add(4)
}
