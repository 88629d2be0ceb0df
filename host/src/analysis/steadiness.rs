//! Finds the first window from which a run is steady to its end.
//!
//! A run is steady when the load, the number of spans and their mean time each stay within a tenth, for at least
//! three windows. A window in which nothing ran is never steady. A window in which over 1% of any core's time is
//! unknown is skipped.

use super::summary::WindowFigures;
use crate::trace::event::Nanos;
use std::collections::VecDeque;

const RATIO: f64 = 1.1;
const LEAST_WINDOWS: u64 = 3;

/// The sliding minimum and maximum of one metric, as two monotonic queues of window numbers and values, oldest first.
#[derive(Default)]
struct Extremes([VecDeque<(u64, f64)>; 2]);

#[derive(Default)]
pub(super) struct Steadiness {
    metrics: [Extremes; 3],
    /// The start of each window in the steady sequence that reaches up to the latest window.
    starts: VecDeque<Nanos>,
    count: u64,
}

impl Steadiness {
    pub(super) fn add(&mut self, window: &WindowFigures) {
        if window.cores.iter().any(|core| core.unknown_ns > window.duration_ns / 100) {
            return;
        }
        let (load, spans) = (window.load().unwrap_or(0.0), window.span_count() as f64);
        let values = [load, spans, window.span_time() as f64 / spans.max(1.0)];
        self.starts.push_back(window.start_ns);
        let mut first = if load == 0.0 && spans == 0.0 { self.count + 1 } else { 0 };
        // The count of spans gets a slack of 1, since a periodic span may fall on either side of a window's edge.
        for ((extremes, value), slack) in self.metrics.iter_mut().zip(values).zip([0.0, 1.0, 0.0]) {
            first = first.max(extremes.add(self.count, value, slack));
        }
        self.count += 1;
        self.starts.drain(..self.starts.len().saturating_sub((self.count - first) as usize));
    }

    pub(super) fn steady_from(&self) -> Option<Nanos> {
        self.starts.front().copied().filter(|_| self.starts.len() as u64 >= LEAST_WINDOWS)
    }
}

impl Extremes {
    /// Adds `value`, of the window `number`. Returns the first window that a steady sequence with this value may
    /// begin at: the one after the latest whose value is too far from it, or 0 if none is.
    fn add(&mut self, number: u64, value: f64, slack: f64) -> u64 {
        let [least, most] = &mut self.0;
        while least.pop_back_if(|(_, earlier)| *earlier >= value).is_some() {}
        while most.pop_back_if(|(_, earlier)| *earlier <= value).is_some() {}
        let mut first = 0;
        for kept in [least, most] {
            let is_far =
                |(_, other): &mut (u64, f64)| other.max(value) > other.min(value) * RATIO + slack;
            while let Some((far, _)) = kept.pop_front_if(is_far) {
                first = first.max(far + 1);
            }
            kept.push_back((number, value));
        }
        first
    }
}
