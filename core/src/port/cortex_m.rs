//! Cortex-M with exclusive loads and stores: the portable port, less what one core does not need.
//!
//! Only its own core writes to a ring, and a core sees its own accesses in order, so there are no
//! barriers. A drain on another core is safe too: Arm never makes a store visible before the
//! branch on the drain's limit that leads to it.

use super::{Section, Word};
use core::arch::asm;
use core::sync::atomic::Ordering::{Relaxed, SeqCst};
use core::sync::atomic::compiler_fence;

pub(crate) const MASKS: bool = false;

#[inline(always)]
pub(crate) fn acquire(word: &Word) -> u32 {
    let value = word.load(Relaxed);
    compiler_fence(SeqCst);
    value
}

#[inline(always)]
pub(crate) fn swap_if(_: &Section, word: &Word, old: u32, new: u32) -> bool {
    compiler_fence(SeqCst);
    let swapped = word.compare_exchange(old, new, Relaxed, Relaxed).is_ok();
    compiler_fence(SeqCst);
    swapped
}

#[inline(always)]
pub(crate) fn load_linked(word: &Word) -> u32 {
    let value;
    // SAFETY: an aligned load from a live atomic.
    unsafe {
        asm!("ldrex {}, [{}]", lateout(reg) value, in(reg) word, options(nostack, preserves_flags));
    }
    value
}

/// Every exception clears the monitor, so success means that nothing ran since `load_linked`.
#[inline(always)]
pub(crate) fn store_conditional(_: &Section, word: &Word, _: u32, new: u32) -> bool {
    let failed: u32;
    // SAFETY: an aligned store to a live atomic.
    unsafe {
        asm!("strex {}, {}, [{}]", out(reg) failed, in(reg) new, in(reg) word, options(nostack, preserves_flags));
    }
    failed == 0
}
