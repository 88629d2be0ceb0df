//! The distribution of a set of durations.

use super::histogram::Histogram;
use super::summary::{Distribution, Spread};

/// The figures of a set of durations that need no histogram. Count, total, min and max are exact.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Moments {
    pub(crate) count: u64,
    pub(crate) total: u64,
    pub(crate) min: u64,
    pub(crate) max: u64,
    squares: f64,
    latest: f64,
    /// The sum of the squared differences between one value and the next.
    squared_steps: f64,
}

impl Moments {
    #[inline(always)]
    pub(crate) fn add(&mut self, value: u64) {
        // Branch instead of calling `min` and `max`: nearly every value is within the extremes, and needs no store.
        if self.count == 0 || value < self.min {
            self.min = value;
        }
        if value > self.max {
            self.max = value;
        }
        let real = value as i64 as f64;
        if self.count > 0 {
            self.squared_steps += (real - self.latest).powi(2);
        }
        self.latest = real;
        self.count += 1;
        self.total = self.total.saturating_add(value);
        self.squares += real.powi(2);
    }

    pub(crate) fn absorb(&mut self, other: &Self) {
        self.min = if self.count == 0 {
            other.min
        } else if other.count == 0 {
            self.min
        } else {
            self.min.min(other.min)
        };
        self.max = self.max.max(other.max);
        self.count += other.count;
        self.total = self.total.saturating_add(other.total);
        self.squares += other.squares;
        self.squared_steps += other.squared_steps;
    }

    pub(crate) fn mean(&self) -> f64 {
        self.total as f64 / self.count.max(1) as f64
    }

    /// The square of the mean's standard error.
    pub(crate) fn variance_of_mean(&self) -> f64 {
        (self.squares / self.count as f64 - self.mean().powi(2)).max(0.0)
            / (self.count as f64 - 1.0)
    }

    /// How many consecutive values are worth one independent sample. It exceeds 1 if slow values come in bursts.
    ///
    /// This is (1 + r) / (1 - r) for the correlation r of each value with the next, by von Neumann's ratio.
    pub(crate) fn burst_length(&self) -> f64 {
        let squared_deviations = self.squares - self.count as f64 * self.mean().powi(2);
        (4.0 * squared_deviations / self.squared_steps - 1.0).max(1.0)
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

    pub(crate) fn absorb(&mut self, other: &Self) {
        self.moments.absorb(&other.moments);
        self.histogram.absorb(&other.histogram);
        self.add_unfinished(other.unfinished);
    }

    pub(crate) fn add_unfinished(&mut self, at_least: u64) {
        self.unfinished = self.unfinished.max(at_least);
    }

    /// By nearest rank. 0 if there are no values.
    pub(crate) fn percentile(&self, percent: f64) -> u64 {
        self.percentile_with(percent, 0)
    }

    /// The least that the percentile can be, if `missing` more values are unknown.
    pub(crate) fn percentile_with(&self, percent: f64, missing: u64) -> u64 {
        // Compute the rank in integers. In floating point, 99% of 100 could come out just above 99, and round up to
        // 100.
        let all = u128::from(self.moments.count) + u128::from(missing);
        let rank = (all * (percent * 1e4).round() as u128)
            .div_ceil(1_000_000)
            .saturating_sub(missing.into());
        match rank as u64 {
            0 => 0,
            rank if rank == self.moments.count => self.moments.max,
            rank => self.histogram.at_rank(rank).clamp(self.moments.min, self.moments.max),
        }
    }

    /// Each bucket's lowest value and its count, in order.
    pub(crate) fn buckets(&self) -> Vec<(u64, u64)> {
        self.histogram.buckets()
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
