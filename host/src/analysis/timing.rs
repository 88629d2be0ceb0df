//! The period, latency, response time and execution time of one span, task or interrupt.

use super::statistics::{Moments, Statistics};
use super::summary::Timing;
use crate::model::rows::Period;
use crate::model::view::ClosedRun;
use crate::trace::event::Nanos;
use crate::trace::subject::SubjectKind;

#[derive(Clone, Default)]
pub(super) struct TimingTally {
    pub(super) latency: Statistics,
    pub(super) mutex_wait: Moments,
    pub(super) unfinished_mutex_wait: u64,
    pub(super) missed_cycles: u64,
    awake: Times,
    /// The times that include a sleep. They are kept apart, since only at the end of the run is it known whether the
    /// clock kept running in sleep.
    across_sleep: Option<Box<Times>>,
    unfinished_execution: Nanos,
    has_unfinished: bool,
    has_unfinished_across_sleep: bool,
    /// Whether a period was left out because two counters that disagree saw its ends.
    pub(super) has_period_across_cores: bool,
    /// Whether an instance began while its core idled. If a reference clock measured that sleep, only the sleep's
    /// length is known, and not where in it the instance began.
    pub(super) has_begun_in_sleep: bool,
}

#[derive(Clone, Default)]
struct Times {
    period: Moments,
    response: Statistics,
    execution: Moments,
    own: Moments,
}

impl TimingTally {
    #[inline(always)]
    fn times(&mut self, spans_sleep: bool) -> &mut Times {
        if spans_sleep { self.across_sleep.get_or_insert_default() } else { &mut self.awake }
    }

    #[inline(always)]
    pub(super) fn add_period(&mut self, period: Period) {
        self.times(period.spans_sleep).period.add(period.length.max(0) as u64);
    }

    #[inline(always)]
    pub(super) fn add(&mut self, wall: Nanos, net: Nanos, own: Nanos, spans_sleep: bool) {
        let times = self.times(spans_sleep);
        times.own.add(own.max(0) as u64);
        times.response.add(wall as u64);
        times.execution.add(net.max(0) as u64);
    }

    /// Adds an incomplete instance, whose times are only lower bounds.
    pub(super) fn add_unfinished(&mut self, wall: Nanos, net: Nanos, spans_sleep: bool) {
        self.has_unfinished = true;
        self.has_unfinished_across_sleep |= spans_sleep;
        self.awake.response.add_unfinished(wall as u64);
        self.unfinished_execution = self.unfinished_execution.max(net);
    }

    /// The final figures. If the clock stops in sleep, a time that includes a sleep is only a lower bound.
    pub(super) fn timing(
        self,
        index: u32,
        name: String,
        kind: SubjectKind,
        &ClosedRun { stops_in_sleep, unseen_ns, facts, .. }: &ClosedRun,
    ) -> Timing {
        let (mut times, slept) = (self.awake, self.across_sleep.unwrap_or_default());
        let off_if = |has_slept: bool| if has_slept { facts.sleep_uncertainty_ns } else { 0 };
        let uncertainty_ns =
            off_if(slept.response.moments.count > 0 || self.has_unfinished_across_sleep);
        let lacks_periods = stops_in_sleep || off_if(self.has_begun_in_sleep) > 0;
        let mut unmeasured = Times::default();
        if lacks_periods {
            unmeasured.period = slept.period;
        } else {
            times.period.absorb(&slept.period);
        }
        if stops_in_sleep {
            times.response.add_unfinished(slept.response.moments.max);
            unmeasured.response = slept.response;
            unmeasured.execution = slept.execution;
        } else {
            times.response.absorb(&slept.response);
            times.execution.absorb(&slept.execution);
            times.own.absorb(&slept.own);
        }
        let period = times.period.spread();
        Timing {
            name,
            kind,
            id: None,
            tasks: 1,
            core: None,
            priority: None,
            jitter_ns: period.as_ref().map(|period| period.max_ns - period.min_ns),
            period,
            // If the clock stops in sleep, a period through a sleep is a lower bound. If a reference measured the
            // sleeps, it is not even that: the time slept may have been put on the wrong side of a beginning.
            unfinished_period_ns: if stops_in_sleep { unmeasured.period.max } else { 0 },
            uncertainty_ns,
            period_uncertainty_ns: off_if(slept.period.count > 0),
            latency: self.latency.distribution(),
            response: times.response.distribution(),
            execution: times.execution.spread(),
            unfinished_execution_ns: unmeasured.execution.max.max(self.unfinished_execution as u64),
            mutex_wait: self.mutex_wait.spread(),
            unfinished_mutex_wait_ns: self.unfinished_mutex_wait,
            missed_cycles: self.missed_cycles,
            last_context: None,
            unmeasured_periods: unmeasured.period.count,
            unmeasured_instances: unmeasured.response.moments.count,
            unseen_ns: match self.has_unfinished {
                true if stops_in_sleep && self.has_unfinished_across_sleep => None,
                true => Some(unseen_ns),
                false => Some(0),
            },
            unseen_period_ns: (!lacks_periods && !self.has_period_across_cores)
                .then_some(unseen_ns),
            has_untold_instances: false,
            // Regular means that the periods' standard deviation is at most a quarter of their mean. Judged by the
            // extremes, one missed deadline would make a periodic loop seem irregular.
            is_regular: times.period.count > 1
                && (times.period.variance_of_mean() * times.period.count as f64).sqrt()
                    <= times.period.mean() / 4.0,
            worst: Vec::new(),
            index,
            events: 0,
            net: times.execution,
            own: times.own,
        }
    }
}
