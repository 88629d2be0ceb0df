//! Extends a counter that wraps, and a slot's short stamp, to absolute time.
//!
//! The counter's period is cut into slices, each shorter than half the period and no longer
//! than a stamp can count. A ring's epoch word holds the current slice and the wraps so far:
//!
//! ```text
//! | wraps | unannounced | slice |
//! ```
//!
//! The first record in each slice brings a checkpoint with the absolute time, so a reader only
//! ever adds the difference of two stamps. A slice number that falls means a wrap. One word
//! holds it all, so any context can advance it, even while the ring is full.

use super::ClockSpec;
use crate::arch;

/// How many low bits of the count a slot keeps.
pub(crate) const STAMP_BITS: u32 = 26;

/// In its low 32 bits, what a slot keeps of `count`.
#[inline(always)]
pub(crate) fn stamp(count: u64) -> usize {
    arch::opaque((count as usize) << (32 - STAMP_BITS))
}

/// After how many ticks the count of wraps comes round, for a counter of `period`. 0 stands for 2^64.
#[cfg(feature = "std")]
pub fn range_of_ticks(period: u64) -> u64 {
    let slicing = Slicing::of(&ClockSpec { period, ..ClockSpec::new("", super::Rate::UNKNOWN) });
    period.checked_mul(1 << (31 - slicing.slice_bits)).unwrap_or(0)
}

/// The layout of the epoch word for one clock.
#[derive(Clone, Copy)]
pub(crate) struct Slicing {
    period: u64,
    /// A count shifted right by this is its slice.
    pub(crate) shift: u32,
    pub(crate) slice_bits: u32,
}

impl Slicing {
    #[inline(always)]
    pub(crate) const fn of(spec: &ClockSpec) -> Self {
        let bits = 64 - spec.last_count().leading_zeros();
        let shift = if bits > STAMP_BITS + 2 { STAMP_BITS } else { bits.saturating_sub(2) };
        Self {
            period: spec.period,
            shift,
            slice_bits: if bits - shift > 31 { 31 } else { bits - shift },
        }
    }

    /// Set while no checkpoint in the ring tells of the current slice.
    #[inline(always)]
    pub(crate) fn unannounced(self) -> u32 {
        1 << self.slice_bits
    }

    /// Whether `count` lies in the slice of `epoch`, and that slice is announced.
    #[inline(always)]
    pub(crate) fn is_announced(self, epoch: u32, count: u64) -> bool {
        // A 64-bit core has nearly this at hand from the stamp. It never errs towards true, and
        // errs towards false only in every other 2^57 ticks.
        if usize::BITS == 64 && self.slice_bits == 31 {
            if (stamp(count) as u64) >> 32 == epoch as i32 as u64 {
                return true;
            }
            core::hint::cold_path();
        }
        (epoch ^ self.slice(count)) << (31 - self.slice_bits) == 0
    }

    /// `count`, unless the counter has stepped back a little, out of the slice of `epoch`. That would
    /// look like a wrap, so time stands still at the slice's start until the counter is back.
    #[inline(always)]
    pub(crate) fn held(self, epoch: u32, count: u64) -> u64 {
        let start = u64::from(epoch & (self.unannounced() - 1)) << self.shift;
        let end_before = if start == 0 { self.period } else { start };
        let is_just_before =
            end_before.wrapping_sub(count).wrapping_sub(1) < (self.period >> 8).min(256);
        if is_just_before { start } else { count }
    }

    /// The epoch word once `count` has been seen.
    #[inline(always)]
    pub(crate) fn advance(self, epoch: u32, count: u64) -> u32 {
        let (old, new) = (epoch & (self.unannounced() - 1), self.slice(count));
        if new == old {
            return epoch;
        }
        let one_wrap = self.unannounced() << 1;
        // With many slices, the one before is far more than half a period on. So the counter has
        // stepped back, and the host will say so.
        let has_wrapped = new + u32::from(self.slice_bits >= 4) < old;
        ((epoch - old + new) | self.unannounced()).wrapping_add(if has_wrapped {
            one_wrap
        } else {
            0
        })
    }

    /// Absolute ticks, given an epoch word that has seen `count`.
    #[inline(always)]
    pub(crate) fn ticks(self, epoch: u32, count: u64) -> u64 {
        u64::from(self.wraps(epoch)).wrapping_mul(self.period).wrapping_add(count)
    }

    #[inline(always)]
    pub(crate) fn wraps(self, epoch: u32) -> u32 {
        epoch >> self.slice_bits >> 1
    }

    #[inline(always)]
    fn slice(self, count: u64) -> u32 {
        (count >> self.shift) as u32 & (self.unannounced() - 1)
    }
}
