//! The timing of each task and interrupt.

use super::contract::Analysis;
use super::summary::{Run, Timing};
use super::timing::TimingTally;
use crate::model::contexts::ContextId;
use crate::model::observer::{Activation, ClosedRun, Condition, Interval, Observer, View};
use crate::trace::catalog::entry;
use crate::trace::event::Reason;
use std::cmp::Reverse;

/// By context id.
#[derive(Default)]
pub(super) struct Activations(Vec<Option<Box<TimingTally>>>);

impl Activations {
    #[inline(always)]
    fn of(&mut self, context: ContextId) -> &mut TimingTally {
        entry(&mut self.0, context.0).get_or_insert_default()
    }
}

impl Observer for Activations {
    #[inline(always)]
    fn activation(&mut self, _: &View, activation: Activation) {
        let Activation { context, release, end, period, net, own, complete } = activation;
        let tally = self.of(context);
        if let Some(period) = period {
            tally.period.add(period.max(0) as u64);
        }
        tally.add(end - release, net, own, complete);
    }

    #[inline(always)]
    fn interval(
        &mut self,
        _: &View,
        Interval { context, condition, begin, end, complete }: Interval,
    ) {
        let length = (end - begin) as u64;
        match (condition, complete) {
            (Condition::Ready, true) => self.of(context).latency.add(length),
            (Condition::Ready, false) => self.of(context).latency.add_unfinished(length),
            (Condition::Blocked(Reason::Mutex, _), true) => self.of(context).mutex_wait.add(length),
            _ => {}
        }
    }
}

impl Analysis for Activations {
    fn finish(self, view: &View, _: &ClosedRun, run: &mut Run) {
        let timing = |(index, tally): (u32, Option<Box<TimingTally>>)| {
            let (tally, context) = (tally?, &view.contexts[ContextId(index)]);
            let name = view.contexts.name(ContextId(index), view.catalog).into();
            Some(Timing {
                id: context.own_id(),
                tasks: context.tasks,
                core: Some(view.catalog[context.core].name.clone()),
                priority: context.state.priority,
                ..tally.timing(index, name, context.kind(view.catalog))
            })
        };
        run.timing.reserve_exact(self.0.iter().flatten().count());
        let all = (0..).zip(self.0).filter_map(timing);
        run.timing.extend(all.filter(|own| own.response.is_some() || own.latency.is_some()));
        run.timing.sort_by_cached_key(|own| Reverse(own.net.total));
    }
}
