//! The clock of machine-mode firmware that records on its kernel's timeline.
//!
//! The firmware and the kernel write to the same rings, so they must stamp with the same counter. The kernel
//! publishes its choice in a word of the memory that they share, and this clock looks at that word on every read.

use super::riscv::Mcycle;
use super::{Clock, ClockSpec, Internal, Rate, count_up};
use crate::ring::switches::{self, SHARED_CLOCK_IS_PAIRED};

/// Stamps with the counter that the kernel uses: `mcycle` if the kernel has chosen `cycle`, and otherwise `time`.
///
/// Until a kernel has started, it reads `time`. The recording calls of the module `firmware` need this clock.
#[derive(Clone, Copy, Debug)]
pub struct BeneathKernel<T>(T);

impl<T: Clock> BeneathKernel<T> {
    /// `time` is the clock by which machine mode reads the `time` counter, such as [`Mtime`](super::riscv::Mtime).
    pub const fn new(time: T) -> Self {
        Self(time)
    }
}

impl<T: Clock> Clock for BeneathKernel<T> {
    /// This describes `time` even while the stamps come from `mcycle`. Writing a record needs only the width and the
    /// direction, and both counters have 64 bits and count up. The kernel tells the host the rate of `cycle`.
    #[inline(always)]
    fn spec(&self) -> ClockSpec {
        self.0.spec()
    }

    #[inline(always)]
    fn read(&self) -> u64 {
        match self.is_paired(Internal) {
            true => Mcycle::in_machine_mode(Rate::UNKNOWN).read(),
            false => self.0.read(),
        }
    }

    #[inline(always)]
    fn is_paired(&self, _: Internal) -> bool {
        switches::followed().is_some_and(|shared| shared & SHARED_CLOCK_IS_PAIRED != 0)
    }

    #[inline(always)]
    fn reference(&self, _: Internal) -> Option<(u64, ClockSpec)> {
        self.is_paired(Internal).then(|| (count_up(&self.0), self.0.spec()))
    }
}
