//! The x86-64 time-stamp counter (TSC) as a clock.

use super::{Clock, ClockSpec, Rate};
use core::arch::x86_64::__cpuid;

/// The invariant TSC.
#[derive(Clone, Copy, Debug)]
pub struct Tsc(Rate);

impl Tsc {
    /// For a kernel. A Linux program can be forbidden to read the TSC, so it should use `trace_to_file!`, which
    /// checks.
    pub const fn in_ring_0(rate: Rate) -> Self {
        Self(rate)
    }

    /// Whether this CPU's TSC keeps its rate in every power state. If not, choose another clock.
    pub fn is_invariant() -> bool {
        __cpuid(0x8000_0000).eax >= 0x8000_0007 && __cpuid(0x8000_0007).edx & 1 << 8 != 0
    }
}

impl Clock for Tsc {
    #[inline(always)]
    fn spec(&self) -> ClockSpec {
        ClockSpec::new("TSC", self.0)
    }

    #[inline(always)]
    fn read(&self) -> u64 {
        let (low, high): (u32, u32);
        // SAFETY: it only reads the counter. Without `lfence` the read could be made early.
        unsafe {
            core::arch::asm!("lfence", "rdtsc", out("eax") low, out("edx") high, options(nostack, preserves_flags))
        };
        u64::from(high) << 32 | u64::from(low)
    }
}
