//! The timing of each task and interrupt.

use super::contract::Analysis;
use super::summary::{Run, Timing};
use super::timing::TimingTally;
use crate::model::contexts::ContextId;
use crate::model::rows::{Activation, Condition, Interval, Rows};
use crate::model::view::{ClosedRun, View};
use crate::trace::catalog::entry;
use crate::trace::event::{Nanos, Reason};
use std::cmp::Reverse;

/// By context id.
#[derive(Clone, Default)]
pub(super) struct Activations(Vec<Option<Box<Tally>>>);

#[derive(Clone, Default)]
struct Tally {
    timing: TimingTally,
    latest_release: Option<Nanos>,
    /// The length of the latest wait for a mutex. It is not in `timing` yet, since a further piece may continue it.
    latest_mutex_wait: Option<u64>,
}

impl Activations {
    #[inline]
    fn of(&mut self, context: ContextId) -> &mut Tally {
        entry(&mut self.0, context.0).get_or_insert_default()
    }
}

impl Analysis for Activations {
    fn take(&mut self, _: &View, rows: &Rows) {
        for activation in rows.activations.iter() {
            let Activation { release, end, net, own, spans_sleep, .. } = *activation;
            let Tally { timing, latest_release, .. } = self.of(activation.context);
            *latest_release = Some(release).max(*latest_release);
            timing.missed_cycles += u64::from(activation.missed_deadline.is_some());
            if let Some(period) = activation.period {
                timing.add_period(period);
            }
            match activation.complete {
                true => timing.add(end - release, net, own, spans_sleep),
                false => timing.add_unfinished(end - release, net, spans_sleep),
            }
        }
        for &Interval { context, condition, begin, end, complete, continues, .. } in
            rows.waits.iter()
        {
            let length = (end - continues.map_or(begin, |[first, _]| first)) as u64;
            match (condition, complete) {
                (Condition::Ready, true) => self.of(context).timing.latency.add(length),
                (Condition::Ready, false) => self.of(context).timing.latency.add_unfinished(length),
                (Condition::Blocked(Reason::Mutex, _), _) => {
                    let Tally { timing, latest_mutex_wait, .. } = self.of(context);
                    let before = std::mem::replace(latest_mutex_wait, complete.then_some(length));
                    before
                        .filter(|_| continues.is_none())
                        .inspect(|&own| timing.mutex_wait.add(own));
                    if !complete {
                        timing.unfinished_mutex_wait = length.max(timing.unfinished_mutex_wait);
                    }
                }
                _ => {}
            }
        }
    }

    fn finish(self: Box<Self>, view: &View, closed: &ClosedRun, run: &mut Run) {
        let timing = |(index, tally): (u32, Option<Box<Tally>>)| {
            let (mut tally, context) = (tally?, &view.contexts[ContextId(index)]);
            if let Some(length) = tally.latest_mutex_wait {
                tally.timing.mutex_wait.add(length);
            }
            let name = view.name(ContextId(index)).into();
            let timing = tally.timing.timing(index, name, context.kind(view.catalog), closed);
            // The time since the latest release is a period that has not ended. A wake-up that is still waiting for a
            // core has ended that period, though it has no activation yet, so its wait is subtracted.
            let is_alive = view.contexts.is_alive(ContextId(index));
            let waiting = timing.latency.as_ref().map_or(0, |own| own.unfinished_ns) as Nanos;
            let release = tally.latest_release.filter(|_| is_alive);
            let silence =
                release.map_or(0, |release| view.silence_since(release, context.core) - waiting);
            Some(Timing {
                unfinished_period_ns: timing.unfinished_period_ns.max(silence.max(0) as u64),
                id: context.own_id(),
                tasks: context.tasks,
                core: Some(view.catalog[context.home()].name.clone()),
                priority: context.state.priority,
                has_untold_instances: context.state.has_untold_wake_ups,
                ..timing
            })
        };
        run.timing.reserve_exact(self.0.iter().flatten().count());
        let all = (0..).zip(self.0).filter_map(timing);
        run.timing.extend(all.filter(|own| own.response.is_some() || own.latency.is_some()));
        run.timing.sort_by_cached_key(|own| Reverse(own.net.total));
    }
}
