//! Extends a record's short stamp, and a counter that wraps, to absolute time.
//!
//! A stamp has the count's low 16 bits. The bits above them are its *slice*, which a page keeps.
//!
//! The counter's period is also cut into *eras*, each shorter than half of it. A ring's epoch word
//! holds the current era and the wraps so far:
//!
//! ```text
//! | wraps | 0 | era |
//! ```
//!
//! An era whose number falls means a wrap. One word holds it all, so any context can advance it,
//! even while the ring is full. The first record in each era brings a checkpoint with the absolute time.

use super::ClockSpec;
use tracecore_wire::STAMP_BITS;

/// The longest era has so many bits of ticks.
const ERA_BITS: u32 = 26;

/// After how many ticks the count of wraps comes round, for a counter of `period`. 0 stands for 2^64.
#[cfg(feature = "std")]
pub fn range_of_ticks(period: u64) -> u64 {
    let slicing = Slicing::of(&ClockSpec { period, ..ClockSpec::new("", super::Rate::UNKNOWN) });
    period.checked_mul(1 << (31 - slicing.era_width)).unwrap_or(0)
}

/// How one clock's counts are cut into slices and eras.
#[derive(Clone, Copy)]
pub(crate) struct Slicing {
    period: u64,
    /// A count shifted right by this is its slice.
    pub(crate) slice_shift: u32,
    /// A count shifted right by this is its era.
    era_shift: u32,
    /// The bits of an era's number.
    era_width: u32,
}

impl Slicing {
    #[inline(always)]
    pub(crate) const fn of(spec: &ClockSpec) -> Self {
        let bits = 64 - spec.last_count().leading_zeros();
        let era_shift = if bits > ERA_BITS + 2 { ERA_BITS } else { bits.saturating_sub(2) };
        Self {
            period: spec.period,
            slice_shift: if era_shift < STAMP_BITS { era_shift } else { STAMP_BITS },
            era_shift,
            era_width: if bits - era_shift > 31 { 31 } else { bits - era_shift },
        }
    }

    #[inline(always)]
    pub(crate) fn ever_wraps(self) -> bool {
        self.period != 0
    }

    /// It has 30 bits, which leaves a page the top two to say that no count matches.
    #[inline(always)]
    pub(crate) fn slice(self, count: u64) -> u32 {
        (count >> self.slice_shift) as u32 & u32::MAX >> 2
    }

    /// Whether two slices lie in one era.
    #[inline(always)]
    pub(crate) fn is_one_era(self, slice: u32, other: u32) -> bool {
        (slice ^ other) >> (self.era_shift - self.slice_shift) == 0
    }

    /// `count`, unless the counter has stepped back a little, out of the era of `epoch`. That would
    /// look like a wrap, so time stands still at the era's start until the counter is back.
    #[inline(always)]
    pub(crate) fn held(self, epoch: u32, count: u64) -> u64 {
        let start = u64::from(epoch & self.era_mask()) << self.era_shift;
        let end_before = if start == 0 { self.period } else { start };
        let is_just_before =
            end_before.wrapping_sub(count).wrapping_sub(1) < (self.period >> 8).min(256);
        if is_just_before { start } else { count }
    }

    /// The epoch word once `count` has been seen.
    #[inline(always)]
    pub(crate) fn advance(self, epoch: u32, count: u64) -> u32 {
        let (old, new) =
            (epoch & self.era_mask(), (count >> self.era_shift) as u32 & self.era_mask());
        // With many eras, the one before is far more than half a period on. So the counter has
        // stepped back, and the host will say so.
        let has_wrapped = new + u32::from(self.era_width >= 4) < old;
        (epoch - old + new).wrapping_add(u32::from(has_wrapped) << self.era_width << 1)
    }

    /// Absolute ticks, given an epoch word that has seen `count`.
    #[inline(always)]
    pub(crate) fn ticks(self, epoch: u32, count: u64) -> u64 {
        u64::from(epoch >> self.era_width >> 1).wrapping_mul(self.period).wrapping_add(count)
    }

    #[inline(always)]
    fn era_mask(self) -> u32 {
        (1 << self.era_width) - 1
    }
}
