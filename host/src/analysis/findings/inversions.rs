//! A task waits for a lock, while its holder could run and a task of a priority between theirs runs instead.
//!
//! "Between" holds whichever way a kernel counts its priorities.

use super::Found;
use crate::analysis::contract::Analysis;
use crate::analysis::summary::Run;
use crate::model::contexts::ContextId;
use crate::model::observer::{ClosedRun, Condition, Interval, Observer, Segment, View};
use crate::trace::event::{Event, Kind, Nanos, ObjectKind, Reason};
use crate::trace::units::{counted, duration};
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;

/// A kernel needs a moment to pass a priority on.
const LEAST_INVERSION: Nanos = 100_000;
/// So many waits are followed at once.
const MAX_WAITS: usize = 64;

#[derive(Clone, Copy)]
struct Wait {
    waiter: ContextId,
    holder: ContextId,
    lock: u64,
    since: Nanos,
    /// A semaphore is a lock only if the task that took it also gives it back.
    is_semaphore: bool,
    is_proven_lock: bool,
    /// For how long it was inverted, and the task that last did that.
    inverted: Nanos,
    between: Option<ContextId>,
}

#[derive(Clone, Default)]
pub(in crate::analysis) struct Inversions {
    waits: Vec<Wait>,
    /// Who last took each binary semaphore, by its device and its id.
    takers: FxHashMap<(u32, u64), ContextId>,
    /// For each waiter: how often, the worst, and when that ended.
    found: BTreeMap<ContextId, (u64, Wait, Nanos)>,
}

impl Inversions {
    fn begin_wait(&mut self, view: &View, event: &Event, reason: Reason, lock: u64) {
        let Some(waiter) = view.cores[event.core.0 as usize].task else { return };
        let holder = match reason {
            Reason::Mutex => view.contexts[waiter].blocked_behind(),
            _ => self.takers.get(&(view.catalog[event.core].device, lock)).copied(),
        };
        if let Some(holder) =
            holder.filter(|&holder| holder != waiter && self.waits.len() < MAX_WAITS)
        {
            let is_semaphore = reason != Reason::Mutex;
            self.waits.push(Wait {
                waiter,
                holder,
                lock,
                since: event.time,
                is_semaphore,
                is_proven_lock: !is_semaphore,
                inverted: 0,
                between: None,
            });
        }
    }

    fn follow_semaphore(
        &mut self,
        view: &View,
        event: &Event,
        semaphore: u64,
        is_give: bool,
        context: ContextId,
    ) {
        let key = (view.catalog[event.core].device, semaphore);
        if !is_give {
            let object = view.contexts.names.about(event.core, semaphore, view.catalog);
            if (object.kind, object.capacity) == (Some(ObjectKind::Semaphore), Some(1)) {
                self.takers.insert(key, context);
            }
        } else if self.takers.remove(&key) == Some(context) {
            let waits = self
                .waits
                .iter_mut()
                .filter(|wait| (wait.lock, wait.holder) == (semaphore, context));
            waits.for_each(|wait| wait.is_proven_lock = true);
        }
    }
}

impl Wait {
    /// How much of `segment`, in which `runner` ran, was an inversion of this wait.
    fn inverted_part(&self, view: &View, segment: Segment, runner: ContextId) -> Option<Nanos> {
        let holder = &view.contexts[self.holder];
        let [own, between, low] =
            [self.waiter, runner, self.holder].map(|id| view.contexts[id].state.priority);
        let (own, between, low) = (own?, between?, low?);
        let is_between =
            own.min(low) < between && between < own.max(low) && view.contexts[runner].is_task();
        let still_holds = self.is_semaphore || holder.state.holds(self.lock);
        let is_kept_off = holder.core == segment.core && !holder.state.inherits();
        let begin = segment.begin.max(self.since).max(holder.state.runnable_since()?);
        (is_between && still_holds && is_kept_off).then_some((segment.end - begin).max(0))
    }
}

impl Observer for Inversions {
    #[inline(always)]
    fn event(&mut self, view: &View, event: &Event, context: Option<ContextId>) {
        match (&event.kind, context) {
            (&Kind::TaskWait(reason @ (Reason::Mutex | Reason::Receive), lock), _) => {
                self.begin_wait(view, event, reason, lock)
            }
            (&Kind::Queue { queue, is_send, level: Some(0 | 1) }, Some(context)) => {
                self.follow_semaphore(view, event, queue, is_send, context)
            }
            _ => {}
        }
    }

    #[inline(always)]
    fn segment(&mut self, view: &View, segment: Segment) {
        let Some(runner) = segment.activity.context() else { return };
        for wait in &mut self.waits {
            if let Some(part @ 1..) = wait.inverted_part(view, segment, runner) {
                wait.inverted += part;
                wait.between = Some(runner);
            }
        }
    }

    #[inline(always)]
    fn interval(&mut self, _: &View, interval: Interval) {
        let is_its_end = |wait: &Wait| {
            wait.waiter == interval.context && matches!(interval.condition, Condition::Blocked(..))
        };
        let Some(place) = self.waits.iter().position(is_its_end) else { return };
        let wait = self.waits.swap_remove(place);
        if wait.is_proven_lock && wait.inverted >= LEAST_INVERSION {
            let (count, worst, end) =
                self.found.entry(wait.waiter).or_insert((0, wait, interval.end));
            *count += 1;
            if wait.inverted > worst.inverted {
                *worst = wait;
                *end = interval.end;
            }
        }
    }
}

impl Analysis for Inversions {
    fn finish(self, view: &View, _: &ClosedRun, run: &mut Run) {
        let name = |context| view.contexts.name(context, view.catalog);
        for (waiter, (count, wait, end)) in self.found {
            let details = format!(
                "{} waited {} for {}, while {} kept its holder {} from running for {} ({})",
                name(waiter),
                duration((end - wait.since).max(0) as u64),
                view.contexts.names.object(
                    view.contexts[waiter].core,
                    wait.lock,
                    "lock",
                    view.catalog
                ),
                wait.between.map(name).unwrap_or_default(),
                name(wait.holder),
                duration(wait.inverted as u64),
                counted(count, "time"),
            );
            Found::new("priority_inversion", wait.since, end, details).add_to(run);
        }
    }
}
