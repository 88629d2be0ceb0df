//! RISC-V counters, on 32 and 64 bits. Each constructor names the privilege that it needs,
//! because reading a counter without it is an illegal instruction.

pub use super::beneath_kernel::BeneathKernel;
use super::split::read_split;
pub use super::under_sbi::UnderSbi;
use super::{Clock, ClockSpec, Rate};

/// Reads the 64-bit counter in CSR `$number`. On RV32 its high half is in CSR `$number + 0x80`.
macro_rules! counter_csr {
    ($number:expr) => {{
        #[cfg(target_arch = "riscv64")]
        let count = $crate::clock::riscv::csr::<{ $number }>() as u64;
        #[cfg(target_arch = "riscv32")]
        let count = $crate::clock::split::read_split(
            || $crate::clock::riscv::csr::<{ $number + 0x80 }>() as u32,
            || $crate::clock::riscv::csr::<{ $number }>() as u32,
        );
        count
    }};
}
#[cfg(feature = "counters")]
pub(crate) use counter_csr;

#[inline(always)]
pub(crate) fn csr<const NUMBER: u16>() -> usize {
    let value;
    // SAFETY: reading a counter changes nothing. Each clock's constructor names the privilege that the read needs.
    unsafe { core::arch::asm!("csrr {}, {}", out(reg) value, const NUMBER, options(nostack)) };
    value
}

/// The hart's own cycle counter, `mcycle`.
///
/// Harts do not agree on it, and it may stop in `wfi`: see [`Paired`](super::Paired).
#[derive(Clone, Copy, Debug)]
pub struct Mcycle(Rate);

impl Mcycle {
    /// For code that runs in machine mode, on a core that has the counter. The specification only
    /// says that it should: the ESP32-C3 has neither `mcycle` nor `cycle`, and traps.
    pub const fn in_machine_mode(rate: Rate) -> Self {
        Self(rate)
    }
}

/// `mcycle` as lower privilege modes see it.
#[derive(Clone, Copy, Debug)]
pub struct Cycle(Rate);

impl Cycle {
    /// For code that knows that it may read `cycle`. Linux forbids that by default.
    ///
    /// # Safety
    ///
    /// The bit CY is set in `mcounteren`, and for user mode in `scounteren`, and stays set.
    pub const unsafe fn allowed(rate: Rate) -> Self {
        Self(rate)
    }
}

macro_rules! cycle_clock {
    ($type:ty, $name:literal, $csr:literal) => {
        impl Clock for $type {
            #[inline(always)]
            fn spec(&self) -> ClockSpec {
                ClockSpec::new($name, self.0).per_core().stops_in_sleep()
            }

            #[inline(always)]
            fn read(&self) -> u64 {
                counter_csr!($csr)
            }

            /// `mcountinhibit` can freeze the counter, but a core may lack that register and trap on reading it. So
            /// this watches whether the count moves.
            #[inline]
            fn is_running(&self) -> bool {
                super::moves(self)
            }
        }
    };
}

cycle_clock!(Mcycle, "mcycle", 0xB00);
cycle_clock!(Cycle, "cycle", 0xC00);

/// The `time` CSR: one count for all harts, which never stops.
#[derive(Clone, Copy, Debug)]
pub struct Time(Rate);

impl Time {
    /// For supervisor mode under an SBI, or user mode under Linux.
    ///
    /// Many cores leave this CSR to the SBI to emulate, so that each event takes a trap.
    /// In supervisor mode, [`UnderSbi`] avoids that.
    pub const fn below_machine_mode(rate: Rate) -> Self {
        Self(rate)
    }

    /// For machine mode, on a core that has the register, such as T-Head's C906 and C910.
    /// On any other, nothing emulates it for machine mode: use [`Mtime`].
    pub const fn in_machine_mode(rate: Rate) -> Self {
        Self(rate)
    }
}

impl Clock for Time {
    #[inline(always)]
    fn spec(&self) -> ClockSpec {
        ClockSpec::new("time", self.0)
    }

    #[inline(always)]
    fn read(&self) -> u64 {
        counter_csr!(0xC01)
    }
}

/// The memory-mapped `mtime`: the same count as [`Time`], for machine mode.
///
/// OpenSBI keeps it from supervisor mode, and T-Head's CLINT has none.
#[derive(Clone, Copy, Debug)]
pub struct Mtime {
    address: usize,
    rate: Rate,
    in_halves: bool,
}

impl Mtime {
    /// In a CLINT, `address` is its base plus `0xBFF8`.
    ///
    /// # Safety
    ///
    /// `mtime` is at `address`, and every context that records may read it.
    pub const unsafe fn at(address: usize, rate: Rate) -> Self {
        Self { address, rate, in_halves: cfg!(target_arch = "riscv32") }
    }

    /// Reads `mtime` as two 32-bit registers, for a device that refuses 64-bit accesses, as T-Head's do.
    #[must_use]
    pub const fn in_halves(self) -> Self {
        Self { in_halves: true, ..self }
    }
}

impl Clock for Mtime {
    #[inline(always)]
    fn spec(&self) -> ClockSpec {
        ClockSpec::new("mtime", self.rate)
    }

    #[inline(always)]
    fn read(&self) -> u64 {
        if self.in_halves {
            // SAFETY: the caller of `at` promised that `mtime` is at this address and may be read.
            let half = |offset| unsafe { ((self.address + offset) as *const u32).read_volatile() };
            read_split(|| half(4), || half(0))
        } else {
            // SAFETY: as above.
            unsafe { (self.address as *const u64).read_volatile() }
        }
    }
}
