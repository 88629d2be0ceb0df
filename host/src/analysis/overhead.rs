//! The cost of an event, from the bursts that `measure_overhead!` records.

use crate::trace::catalog::CoreId;
use crate::trace::event::Nanos;

const MAX_SAMPLES: usize = 4096;

#[derive(Default)]
pub(super) struct Probes {
    /// The latest probe's core, its number among that core's events, and its time.
    latest: Option<(CoreId, u64, Nanos)>,
    intervals: Vec<Nanos>,
}

impl Probes {
    pub(super) fn add(&mut self, core: CoreId, serial: u64, time: Nanos) {
        match self.latest.replace((core, serial, time)) {
            Some((same, before, then))
                if (same, before + 1) == (core, serial) && self.intervals.len() < MAX_SAMPLES =>
            {
                self.intervals.push(time - then)
            }
            _ => {}
        }
    }

    /// The mean interval, less those that an untraced interrupt or a pause stretched. `None` if the clock is too coarse.
    pub(super) fn cost(&mut self) -> Option<f64> {
        self.intervals.sort_unstable();
        let moved = &self.intervals[self.intervals.partition_point(|&interval| interval <= 0)..];
        let limit = 3 * moved.get(moved.len() / 2).filter(|_| moved.len() >= 4)?;
        let kept = &self.intervals[..self.intervals.partition_point(|&interval| interval <= limit)];
        Some(kept.iter().sum::<Nanos>() as f64 / kept.len() as f64)
    }
}
