//! A clock made from any memory-mapped counter of up to 32 bits.

use super::{Clock, ClockSpec, IsTimer};

/// A free-running counter in a 32-bit register. The application configures and starts it.
///
/// If it stands still in sleep, say so with [`ClockSpec::stops_in_sleep`].
#[derive(Clone, Copy, Debug)]
pub struct Timer {
    pub(crate) register: usize,
    pub(crate) spec: ClockSpec,
}

impl Timer {
    /// The counter at the address `register`. If `spec` has a period above 2^32, the period becomes 2^32.
    ///
    /// # Safety
    ///
    /// From [`start`](crate::start) on, reading 32 bits at `register` must be allowed in every
    /// context that records, and must have no side effect.
    #[inline(always)]
    pub const unsafe fn new(register: usize, spec: ClockSpec) -> Self {
        let spec = if spec.last_count() > u32::MAX as u64 { spec.bits(32) } else { spec };
        Self { register, spec }
    }
}

impl Clock for Timer {
    const IS_TIMER: Option<IsTimer<Self>> = IsTimer::YES;

    #[inline(always)]
    fn spec(&self) -> ClockSpec {
        self.spec
    }

    #[inline(always)]
    fn read(&self) -> u64 {
        // SAFETY: the caller of `new` promised that this read is allowed.
        let register = unsafe { (self.register as *const u32).read_volatile() };
        // A narrow timer may keep flags in the bits above its count, so mask those off.
        let width = u32::MAX.checked_shr((self.spec.last_count() as u32).leading_zeros());
        u64::from(register & width.unwrap_or(0))
    }
}
