//! Extends a record's short stamp, and a counter that wraps, to absolute time.
//!
//! A record's stamp holds only the low 16 bits of the count. The bits above them number a *slice* of time. Each page
//! of a ring remembers its current slice, and a writer that finds the clock in another one records the difference
//! first.
//!
//! To count wraps, the counter's period is cut into *eras*, each shorter than half of the period. An era is a whole
//! number of slices. For a 32-bit counter:
//!
//! ```text
//! bit  31     26 25        16 15         0
//!     |   era   |            |   stamp    |
//!     |        slice         |
//! ```
//!
//! Each ring has an *epoch word*, which holds the era in which the clock was last seen and the wraps so far:
//!
//! ```text
//! | wraps | 0 | era |
//! ```
//!
//! When the era's number falls, the counter has wrapped. So the clock must be seen at least once every half period,
//! or a wrap may be missed. The whole state is one word, so any context can advance it by compare-and-swap, even
//! while the ring is full. The first record in each era comes after a checkpoint, which gives the host the absolute
//! time.

use super::ClockSpec;
use tracecore_wire::STAMP_BITS;

/// An era lasts at most `2^ERA_BITS` ticks. It is shorter for a counter of fewer than 28 bits.
const ERA_BITS: u32 = 26;

/// The ticks after which the epoch word's count of wraps overflows, so that absolute time starts again from 0.
///
/// `period` is the counter's. In both the argument and the result, 0 stands for 2^64.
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
    /// How many bits an era's number takes in the epoch word.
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

    /// The slice that `count` lies in, cut to 30 bits. A page stores its slice in a 32-bit word, and setting either
    /// of the top two bits makes that word match no count, which sends the next writer to the general path.
    #[inline(always)]
    pub(crate) fn slice(self, count: u64) -> u32 {
        (count >> self.slice_shift) as u32 & u32::MAX >> 2
    }

    /// Whether two slices lie in one era.
    #[inline(always)]
    pub(crate) fn is_one_era(self, slice: u32, other: u32) -> bool {
        (slice ^ other) >> (self.era_shift - self.slice_shift) == 0
    }

    /// Returns `count`, or the start of the era in `epoch` if `count` is just before that start (by at most 256
    /// ticks).
    ///
    /// A counter that steps back a little, across the start of an era, would look as if it had wrapped, and time
    /// would jump by a whole period. Instead, time stands still at the era's start until the counter has caught up.
    #[inline(always)]
    pub(crate) fn held(self, epoch: u32, count: u64) -> u64 {
        let start = u64::from(epoch & self.era_mask()) << self.era_shift;
        let end_before = if start == 0 { self.period } else { start };
        let is_just_before =
            end_before.wrapping_sub(count).wrapping_sub(1) < (self.period >> 8).min(256);
        if is_just_before { start } else { count }
    }

    /// The epoch word after the clock has read `count`: it has the era of `count`, and one more wrap if the era has
    /// fallen.
    #[inline(always)]
    pub(crate) fn advance(self, epoch: u32, count: u64) -> u32 {
        let (old, new) =
            (epoch & self.era_mask(), (count >> self.era_shift) as u32 & self.era_mask());
        // Where an era's number has four bits or more, a fall of exactly one is not a wrap. To get there by
        // wrapping, the counter would have run unseen for far more than half a period. It has stepped back instead,
        // and the host reports that.
        let has_wrapped = new + u32::from(self.era_width >= 4) < old;
        (epoch - old + new).wrapping_add(u32::from(has_wrapped) << self.era_width << 1)
    }

    /// Absolute ticks: the wraps times the period, plus `count`. `epoch` must have been advanced to `count` already.
    #[inline(always)]
    pub(crate) fn ticks(self, epoch: u32, count: u64) -> u64 {
        u64::from(epoch >> self.era_width >> 1).wrapping_mul(self.period).wrapping_add(count)
    }

    #[inline(always)]
    fn era_mask(self) -> u32 {
        (1 << self.era_width) - 1
    }
}
