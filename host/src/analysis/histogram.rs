//! Percentiles to within 0.05%.
//!
//! A bucket holds the values that share their leading 11 bits, and only buckets in use take
//! memory. `hdrhistogram` is dense: at this precision it takes about 100 KiB a name.

use rustc_hash::FxHashMap;

const KEPT_BITS: u32 = 11;

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Histogram {
    /// By the lowest value of each bucket.
    counts: FxHashMap<u64, u64>,
}

impl Histogram {
    #[inline(always)]
    pub(crate) fn add(&mut self, value: u64) {
        *self.counts.entry(value & !(width(value) - 1)).or_default() += 1;
    }

    /// The middle of the bucket of the `rank`th smallest value.
    pub(crate) fn at_rank(&self, rank: u64) -> u64 {
        let mut seen = 0;
        let found = self.buckets().into_iter().find(|&(_, count)| {
            seen += count;
            seen >= rank
        });
        found.map_or(0, |(lowest, _)| lowest + width(lowest) / 2)
    }

    pub(crate) fn buckets(&self) -> Vec<(u64, u64)> {
        let mut buckets: Vec<_> =
            self.counts.iter().map(|(&lowest, &count)| (lowest, count)).collect();
        buckets.sort_unstable();
        buckets
    }
}

#[inline(always)]
fn width(value: u64) -> u64 {
    1 << (64 - value.leading_zeros()).saturating_sub(KEPT_BITS)
}
