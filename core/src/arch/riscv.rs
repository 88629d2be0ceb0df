//! The primitives for RISC-V, on 32 and 64 bits.
//!
//! Only a ring's own hart reserves room in it, and a hart sees its own accesses in order, so a swap needs no fence.
//! If a task has migrated from another hart, its kernel's context switch has made the fences that it needs.
//!
//! Unlike on Cortex-M, the short paths are not written in assembly, since they must inline the application's own
//! function that gives the hart's id.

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

/// This is assembly because `AtomicU32::compare_exchange` compares a second time after its loop to get its result.
#[cfg(not(masking))]
#[inline(always)]
pub(super) fn compare_exchange(word: &Word, old: u32, new: u32) -> bool {
    // SAFETY: it is an atomic access to an atomic. The loop is a constrained LR/SC loop, for which the architecture
    // guarantees progress.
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
