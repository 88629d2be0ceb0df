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

    /// The middle of the bucket of the smallest value that `percent` of all values do not exceed.
    pub(crate) fn percentile(&self, percent: f64) -> u64 {
        let mut buckets: Vec<_> = self.counts.iter().collect();
        buckets.sort_unstable();
        let total: u64 = self.counts.values().sum();
        // In millionths, so that 99% of 100 is 99 and not a hair above.
        let rank = (u128::from(total) * (percent * 1e4).round() as u128).div_ceil(1_000_000) as u64;
        let mut seen = 0;
        let found = buckets.into_iter().find(|&(_, count)| {
            seen += count;
            seen >= rank
        });
        found.map_or(0, |(&lowest, _)| lowest + width(lowest) / 2)
    }
}

#[inline(always)]
fn width(value: u64) -> u64 {
    1 << (64 - value.leading_zeros()).saturating_sub(KEPT_BITS)
}
