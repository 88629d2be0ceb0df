//! Any other architecture, and the code that loom checks.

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

/// 0 on an architecture that is not listed.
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
