//! The period, latency, response time and execution time of one span, task or interrupt.

use super::statistics::{Moments, Statistics};
use super::summary::Timing;
use crate::trace::event::Nanos;

#[derive(Default)]
pub(super) struct TimingTally {
    pub(super) period: Moments,
    pub(super) latency: Statistics,
    pub(super) response: Statistics,
    pub(super) execution: Moments,
    pub(super) own: Moments,
    pub(super) mutex_wait: Moments,
}

impl TimingTally {
    /// One instance. If it is not complete, it took at least so long.
    #[inline(always)]
    pub(super) fn add(&mut self, wall: Nanos, net: Nanos, own: Nanos, is_complete: bool) {
        if is_complete {
            self.own.add(own.max(0) as u64);
            self.response.add(wall as u64);
            self.execution.add(net.max(0) as u64);
        } else {
            self.response.add_unfinished(wall as u64);
        }
    }

    pub(super) fn timing(self, index: u32, name: String, kind: &'static str) -> Timing {
        let period = self.period.spread();
        Timing {
            name,
            kind,
            id: None,
            tasks: 1,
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
            index,
            events: 0,
            net: self.execution,
            own: self.own,
        }
    }
}
