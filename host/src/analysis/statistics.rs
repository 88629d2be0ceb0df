//! The distribution of a set of durations.

use super::histogram::Histogram;

/// Count, total, min and max are exact.
#[derive(Clone, Default)]
pub(crate) struct Statistics {
    pub(crate) count: u64,
    pub(crate) total: u64,
    pub(crate) min: u64,
    pub(crate) max: u64,
    histogram: Histogram,
}

impl Statistics {
    #[inline(always)]
    pub(crate) fn add(&mut self, value: u64) {
        self.min = if self.count == 0 { value } else { self.min.min(value) };
        self.max = self.max.max(value);
        self.count += 1;
        self.total = self.total.saturating_add(value);
        self.histogram.add(value);
    }

    /// By nearest rank. 0 if there are no values.
    pub(crate) fn percentile(&self, percent: f64) -> u64 {
        self.histogram.percentile(percent).clamp(self.min, self.max)
    }
}
