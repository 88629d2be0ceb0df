//! A clock's rate, and the ways to learn it.

use super::{Clock, ClockSpec, Internal, count_up, device_tree};
use tracecore_wire::metadata::Setup;

/// An exact rate: so many ticks in so many seconds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct Rate {
    pub(crate) ticks: u64,
    pub(crate) seconds: u32,
}

impl Rate {
    /// For a rate that is learned at run time. Give it later with [`set_rate`](crate::set_rate), and the host
    /// applies it to the events before that call too.
    pub const UNKNOWN: Self = Self::hz(0);

    /// A whole number of ticks a second.
    #[inline(always)]
    pub const fn hz(hz: u64) -> Self {
        Self { ticks: hz, seconds: 1 }
    }

    /// `hz / divider` ticks a second, with no rounding: `Rate::ratio(100_000_000, 3)`.
    ///
    /// # Panics
    ///
    /// If `divider` is 0. In a constant, that is a compile error.
    #[inline(always)]
    pub const fn ratio(hz: u64, divider: u32) -> Self {
        assert!(divider != 0, "tracecore: a rate's divider must not be 0");
        Self { ticks: hz, seconds: divider }
    }

    /// The rate of RISC-V's `time` and `mtime`: `/cpus/timebase-frequency` in a flattened device tree.
    pub fn from_device_tree(tree: &[u8]) -> Option<Self> {
        device_tree::timebase_frequency(tree).map(Self::hz)
    }

    /// As [`from_device_tree`](Self::from_device_tree), for the pointer that a boot stage gets in `a1`.
    ///
    /// # Safety
    ///
    /// `tree` is null, or points to 8 readable bytes. If those are the start of a device tree's header, the whole
    /// tree is readable, for the length that they give.
    pub unsafe fn from_device_tree_at(tree: *const u8) -> Option<Self> {
        // SAFETY: the caller promises that the first 8 bytes are readable, and so is the length that they give.
        unsafe {
            let length = device_tree::length(tree.cast::<[u8; 8]>().as_ref()?)?;
            Self::from_device_tree(core::slice::from_raw_parts(tree, length))
        }
    }

    /// Measures the rate of `clock` by spinning while `reference` counts `ticks`.
    ///
    /// The error is about one part in `ticks`. It returns `None` if either counter stands still, or if the rate of
    /// `reference` is not known.
    pub fn measure(clock: &impl Clock, reference: &impl Clock, ticks: u32) -> Option<Self> {
        /// If the reference has not moved after this many reads, it is taken to have stopped.
        const PATIENCE: u32 = 10_000_000;
        let (spec, reference_spec) = (clock.spec(), reference.spec());
        // Reads `clock`, `reference` and `clock` again, four times, and keeps the try that took the least time. An
        // interrupt between the reads would pair counts that were taken at different moments.
        let both = || {
            let attempt = |_| (count_up(clock), count_up(reference), count_up(clock));
            let (before, reference, after) = (0..4)
                .map(attempt)
                .min_by_key(|&(before, _, after)| spec.between(before, after))?;
            Some((before, reference, after))
        };
        let (mut last, mut counted, mut waited, mut still) = (both()?, 0, 0, 0);
        while waited < ticks.into() {
            let now = both()?;
            let step = reference_spec.between(last.1, now.1);
            still =
                Some(if step == 0 { still + 4 } else { 0 }).filter(|&still| still < PATIENCE)?;
            counted += spec.between(last.0, now.0);
            waited += step;
            last = now;
        }
        let Self { ticks: hz, seconds } = reference_spec.rate;
        let hz = (u128::from(counted) * u128::from(hz))
            .checked_div(u128::from(waited) * u128::from(seconds))?;
        u64::try_from(hz).ok().filter(|&hz| hz != 0).map(Self::hz)
    }

    /// How many ticks of the reference the recorder spends on measuring a rate. That gives an error of about 0.1%.
    pub(crate) const MEASURING_TICKS: u32 = 1000;

    /// Measures the rate of a paired clock's fine counter on this core, against its reference. `None` if the clock
    /// is not paired, or if either counter stands still.
    pub(crate) fn of_fine(clock: &impl Clock) -> Option<Self> {
        let (_, spec) = clock.reference(Internal)?;
        let reference = ReferenceOf(clock, ClockSpec { counts_down: false, ..spec });
        Self::measure(clock, &reference, Self::MEASURING_TICKS)
    }

    pub(crate) fn of(setup: &Setup) -> Self {
        Self { ticks: setup.rate_ticks, seconds: setup.rate_seconds }
    }

    #[inline(always)]
    pub(crate) fn is_known(&self) -> bool {
        self.ticks != 0
    }

    /// How long `ticks` last, rounded down. 0 if the rate is not known.
    pub(crate) fn nanos_in(self, ticks: u64) -> u64 {
        scaled(ticks, u64::from(self.seconds) * 1_000_000_000, self.ticks)
    }

    /// The ticks in `nanos`, rounded down.
    pub(crate) fn ticks_in(self, nanos: u64) -> u64 {
        scaled(nanos, self.ticks, u64::from(self.seconds) * 1_000_000_000)
    }
}

/// `value * times / over`, in 128 bits. It saturates at `u64::MAX`, and is 0 if `over` is 0.
fn scaled(value: u64, times: u64, over: u64) -> u64 {
    let product = u128::from(value) * u128::from(times);
    product.checked_div(over.into()).unwrap_or(0).try_into().unwrap_or(u64::MAX)
}

/// A paired clock's reference, as a clock that counts up.
struct ReferenceOf<'a, C>(&'a C, ClockSpec);

impl<C: Clock> Clock for ReferenceOf<'_, C> {
    fn spec(&self) -> ClockSpec {
        self.1
    }

    fn read(&self) -> u64 {
        self.0.reference(Internal).map_or(0, |(count, _)| count)
    }
}
