//! The Arm generic timer.

use super::{Clock, ClockSpec, Rate};
use core::arch::asm;

/// The virtual count, `cntvct_el0`: one count for all cores, which never stops.
#[derive(Clone, Copy, Debug)]
pub struct GenericTimer(());

impl GenericTimer {
    /// For EL1 and above, or EL0 where the kernel allows it, as Linux does.
    /// The rate is what boot firmware wrote to `cntfrq_el0`.
    pub const fn new() -> Self {
        Self(())
    }
}

impl Default for GenericTimer {
    fn default() -> Self {
        Self::new()
    }
}

impl Clock for GenericTimer {
    #[inline(always)]
    fn spec(&self) -> ClockSpec {
        let hz: u64;
        // SAFETY: it only reads a register, which is readable wherever the count is.
        unsafe {
            asm!("mrs {}, cntfrq_el0", out(reg) hz, options(pure, nomem, nostack, preserves_flags))
        };
        ClockSpec::new("cntvct", Rate::hz(hz & u64::from(u32::MAX)))
    }

    #[inline(always)]
    fn read(&self) -> u64 {
        let count;
        // SAFETY: it only reads a register. Without `isb` the read could be made early.
        unsafe {
            asm!("isb", "mrs {}, cntvct_el0", out(reg) count, options(nostack, preserves_flags))
        };
        count
    }
}
