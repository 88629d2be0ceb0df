//! The period, latency, response time and execution time of one span, task or interrupt.

use super::statistics::{Moments, Statistics};
use super::summary::Timing;
use crate::trace::event::Nanos;

#[derive(Default)]
pub(super) struct Rhythm {
    /// The latest release, and the mark of the gaps by then.
    latest: Option<(Nanos, u64)>,
    period: Moments,
    pub(super) has_started: bool,
    pub(super) latency: Statistics,
    pub(super) response: Statistics,
    pub(super) execution: Moments,
    pub(super) own: Moments,
    pub(super) mutex_wait: Moments,
}

impl Rhythm {
    /// No period is measured across a gap.
    #[inline(always)]
    pub(super) fn release(&mut self, time: Nanos, gap_mark: Option<u64>) {
        let earlier = std::mem::replace(&mut self.latest, gap_mark.map(|mark| (time, mark)));
        if let Some((earlier, _)) = earlier.filter(|&(_, mark)| Some(mark) == gap_mark) {
            self.period.add((time - earlier).max(0) as u64);
        }
    }

    #[inline(always)]
    pub(super) fn finish(&mut self, wall: Nanos, net: Nanos, own: Nanos) {
        self.own.add(own.max(0) as u64);
        self.response.add(wall as u64);
        self.execution.add(net.max(0) as u64);
    }

    pub(super) fn timing(self, id: u32, name: String, kind: &'static str) -> Timing {
        let period = self.period.spread();
        Timing {
            name,
            kind,
            core: None,
            priority: None,
            jitter_ns: period.as_ref().map(|period| period.max_ns - period.min_ns),
            period,
            latency: self.latency.distribution(),
            response: self.response.distribution(),
            execution: self.execution.spread(),
            mutex_wait: self.mutex_wait.spread(),
            // By the standard deviation, so that one missed deadline does not hide a loop.
            is_regular: self.period.count > 1
                && (self.period.variance_of_mean() * self.period.count as f64).sqrt()
                    <= self.period.mean() / 4.0,
            worst: Vec::new(),
            id,
            net: self.execution,
            own: self.own,
        }
    }
}
