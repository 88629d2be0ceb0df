//! Masks the interrupts of the running core alone. It has no effect in unprivileged code.

use core::arch::asm;

/// What PRIMASK was.
pub(crate) type RestoreState = u32;

/// # Safety
///
/// The caller gives the result to [`release`].
#[inline(always)]
pub(crate) unsafe fn acquire() -> RestoreState {
    let before;
    // SAFETY: it only holds interrupts off.
    unsafe {
        asm!("mrs {}, PRIMASK", "cpsid i", out(reg) before, options(nostack, preserves_flags))
    };
    before
}

/// # Safety
///
/// `before` comes from the latest [`acquire`].
#[inline(always)]
pub(crate) unsafe fn release(before: RestoreState) {
    // SAFETY: the caller's.
    unsafe { asm!("msr PRIMASK, {}", in(reg) before, options(nostack, preserves_flags)) };
}
