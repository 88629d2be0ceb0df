//! Finds the first window from which a run is steady to its end.
//!
//! That is when the load, the number of spans and their mean time each stay within a tenth, for
//! at least three windows. A window in which nothing ran is never steady, and one with a gap is passed over.

use super::summary::WindowFigures;
use crate::trace::event::Nanos;
use std::collections::VecDeque;

const RATIO: f64 = 1.1;
const LEAST_WINDOWS: u64 = 3;

/// The values that can still be the least or the most of a stretch that ends now, oldest first.
#[derive(Default)]
struct Extremes([VecDeque<(u64, f64)>; 2]);

#[derive(Default)]
pub(super) struct Steadiness {
    metrics: [Extremes; 3],
    /// When each window of the present stretch began.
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
        // A regular span may fall on either side of a window's edge.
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
    /// Returns the number of the window after the latest that is too far from `value`.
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
