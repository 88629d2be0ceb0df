//! Whether a Cortex-M still uses the vector table through which its handlers are traced.

use core::arch::asm;
use core::sync::atomic::{AtomicUsize, Ordering::Relaxed};

pub(crate) const VTOR: *mut usize = 0xE000_ED08_usize as _;

/// The address of that table, once it is in use. Code that reads this links no table into a program.
pub(crate) static COPY: AtomicUsize = AtomicUsize::new(0);

/// False too where it cannot tell: code with no privilege may not read VTOR.
#[inline(always)]
pub(crate) fn are_replaced() -> bool {
    let copy = COPY.load(Relaxed);
    // SAFETY: a core that has taken the table has VTOR.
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
