//! The distribution of a set of durations.

use super::histogram::Histogram;
use super::summary::{Distribution, Spread};

/// What needs no histogram. Count, total, min and max are exact.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Moments {
    pub(crate) count: u64,
    pub(crate) total: u64,
    pub(crate) min: u64,
    pub(crate) max: u64,
    squares: f64,
}

impl Moments {
    #[inline(always)]
    pub(crate) fn add(&mut self, value: u64) {
        self.min = if self.count == 0 { value } else { self.min.min(value) };
        self.max = self.max.max(value);
        self.count += 1;
        self.total = self.total.saturating_add(value);
        self.squares += (value as i64 as f64).powi(2);
    }

    pub(crate) fn spread(&self) -> Option<Spread> {
        let Self { count, total, min, max, .. } = *self;
        let mean_ns = total.saturating_add(count / 2).checked_div(count)?;
        Some(Spread { count, min_ns: min, mean_ns, max_ns: max })
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Statistics {
    pub(crate) moments: Moments,
    histogram: Histogram,
    /// The most time that an incomplete instance is known to have taken.
    pub(crate) unfinished: u64,
}

impl Statistics {
    #[inline(always)]
    pub(crate) fn add(&mut self, value: u64) {
        self.moments.add(value);
        self.histogram.add(value);
    }

    pub(crate) fn add_unfinished(&mut self, at_least: u64) {
        self.unfinished = self.unfinished.max(at_least);
    }

    /// By nearest rank. 0 if there are no values.
    pub(crate) fn percentile(&self, percent: f64) -> u64 {
        self.histogram.percentile(percent).clamp(self.moments.min, self.moments.max)
    }

    pub(crate) fn distribution(self) -> Option<Distribution> {
        let Spread { count, min_ns, mean_ns, max_ns } = self.moments.spread().unwrap_or_default();
        (count > 0 || self.unfinished > 0).then(|| Distribution {
            count,
            min_ns,
            mean_ns,
            p50_ns: self.percentile(50.0),
            p99_ns: self.percentile(99.0),
            max_ns,
            unfinished_ns: self.unfinished,
            statistics: self,
        })
    }
}
