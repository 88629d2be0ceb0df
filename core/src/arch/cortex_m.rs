//! The primitives for Cortex-M.
//!
//! Only a ring's own core reserves room in it, and a core sees its own accesses in order, so a swap needs no
//! barrier. If a task has migrated from another core, its kernel's context switch has made the barriers that it
//! needs.

use super::Word;
use core::sync::atomic::Ordering::{Relaxed, SeqCst};
use core::sync::atomic::compiler_fence;

pub(crate) const IS_SHORT_OF_FLASH: bool = true;

#[inline(always)]
pub(crate) fn load_in_order(word: &Word) -> u32 {
    let value = word.load(Relaxed);
    compiler_fence(SeqCst);
    value
}

#[cfg(not(masking))]
#[inline(always)]
pub(super) fn compare_exchange(word: &Word, old: u32, new: u32) -> bool {
    compiler_fence(SeqCst);
    let swapped = word.compare_exchange(old, new, Relaxed, Relaxed).is_ok();
    compiler_fence(SeqCst);
    swapped
}

#[inline(always)]
pub(crate) fn address_here() -> usize {
    let pc: usize;
    // SAFETY: it only reads a register.
    unsafe {
        core::arch::asm!("mov {}, pc", out(reg) pc, options(nomem, nostack, preserves_flags))
    };
    // The pc reads as 4 past an instruction, and this one has 2 bytes.
    pc.wrapping_sub(2)
}
