//! Checks that a Cortex-M still uses the vector table through which its handlers are traced.
//!
//! If the program points VTOR at another table, its handlers are no longer traced. Each checkpoint reports that.

use core::arch::asm;
use core::sync::atomic::{AtomicUsize, Ordering::Relaxed};

pub(crate) const VTOR: *mut usize = 0xE000_ED08_usize as _;

/// The address of the tracing vector table, or 0 until it is installed. Reading this, and not the table's own
/// symbol, keeps the table out of programs that never install it.
pub(crate) static COPY: AtomicUsize = AtomicUsize::new(0);

/// Whether VTOR has been pointed away from the tracing table. It is false in unprivileged code, which may not read
/// VTOR.
#[inline(always)]
pub(crate) fn are_replaced() -> bool {
    let copy = COPY.load(Relaxed);
    // SAFETY: `COPY` is set only when the table is installed through VTOR, so this core has that register.
    copy != 0 && is_privileged() && unsafe { VTOR.read_volatile() } != copy
}

#[inline(always)]
fn is_privileged() -> bool {
    const UNPRIVILEGED_THREADS: u32 = 1;
    let (exception, control): (u32, u32);
    // SAFETY: it only reads registers.
    unsafe {
        asm!("mrs {}, IPSR", "mrs {}, CONTROL", out(reg) exception, out(reg) control, options(nomem, nostack, preserves_flags))
    };
    exception != 0 || control & UNPRIVILEGED_THREADS == 0
}
