//! The clock of machine-mode firmware that records on its kernel's timeline.

use super::riscv::Mcycle;
use super::{Clock, ClockSpec, Internal, Rate, count_up};
use crate::ring::switches::{self, SHARED_CLOCK_IS_PAIRED};

/// Stamps with whichever counter the kernel does: with `mcycle` if that has chosen `cycle`, and else with `time`.
///
/// Until there is a kernel, it is just that `time`. The module `firmware` has the calls that need it.
#[derive(Clone, Copy, Debug)]
pub struct BeneathKernel<T>(T);

impl<T: Clock> BeneathKernel<T> {
    /// `time` is machine mode's way to read it, such as [`Mtime`](super::riscv::Mtime).
    pub const fn new(time: T) -> Self {
        Self(time)
    }
}

impl<T: Clock> Clock for BeneathKernel<T> {
    /// Both counters have 64 bits and count up, which is all that a record needs. The kernel describes `cycle` to the host.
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
