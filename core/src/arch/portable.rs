//! The primitives for any architecture but Cortex-M and RISC-V, in portable atomics. These are what loom checks.

use super::Word;
use core::sync::atomic::Ordering::Acquire;

pub(crate) const IS_SHORT_OF_FLASH: bool = false;

#[inline(always)]
pub(crate) fn load_in_order(word: &Word) -> u32 {
    word.load(Acquire)
}

#[cfg(not(masking))]
#[inline(always)]
pub(super) fn compare_exchange(word: &Word, old: u32, new: u32) -> bool {
    use core::sync::atomic::Ordering::{AcqRel, Relaxed};
    word.compare_exchange(old, new, AcqRel, Relaxed).is_ok()
}

/// An address in the caller's code, or 0 on any architecture but x86-64 and AArch64.
#[inline(always)]
pub(crate) fn address_here() -> usize {
    let address;
    core::cfg_select! {
        target_arch = "x86_64" => {
            // SAFETY: it only reads the pc.
            unsafe { core::arch::asm!("lea {}, [rip]", out(reg) address, options(nomem, nostack, preserves_flags)) };
        }
        target_arch = "aarch64" => {
            // SAFETY: it only reads the pc.
            unsafe { core::arch::asm!("adr {}, . + 4", out(reg) address, options(nomem, nostack, preserves_flags)) };
        }
        _ => { address = 0; }
    }
    address
}
