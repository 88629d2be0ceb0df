//! A task waits for a lock, while its holder could run and a task of a priority between theirs runs instead.
//!
//! "Between" holds whichever way a kernel counts its priorities.

use super::Found;
use crate::analysis::contract::Analysis;
use crate::analysis::summary::Run;
use crate::model::contexts::ContextId;
use crate::model::holders::Place;
use crate::model::observer::{ClosedRun, Condition, Interval, Observer, Segment, View};
use crate::trace::event::{Event, Kind, Nanos, Reason};
use crate::trace::units::{counted, duration};
use std::collections::BTreeMap;

/// A kernel needs a moment to pass a priority on.
const LEAST_INVERSION: Nanos = 100_000;
/// Each wait that is followed costs time at every switch.
const MAX_WAITS: usize = 64;

#[derive(Clone, Copy)]
struct Wait {
    waiter: ContextId,
    lock: Place,
    since: Nanos,
    is_semaphore: bool,
    /// For how long it was inverted.
    inverted: Nanos,
    /// The holder that was last kept from running, and the task that did so.
    culprits: Option<[ContextId; 2]>,
}

#[derive(Clone, Default)]
pub(in crate::analysis) struct Inversions {
    waits: Vec<Wait>,
    has_too_many: bool,
    /// For each waiter: how often, the worst, and when that ended.
    found: BTreeMap<ContextId, (u64, Wait, Nanos)>,
}

impl Inversions {
    fn begin_wait(&mut self, view: &View, event: &Event, reason: Reason, lock: u64) {
        let Some(waiter) = view.cores[event.core.0 as usize].task else { return };
        let (lock, is_semaphore) =
            ((view.catalog[event.core].device, lock), reason != Reason::Mutex);
        let wait =
            Wait { waiter, lock, since: event.time, is_semaphore, inverted: 0, culprits: None };
        let is_held = wait.holder(view).is_some_and(|holder| holder != waiter);
        if is_held && view.contexts[waiter].state.priority.is_some() {
            self.has_too_many |= self.waits.len() == MAX_WAITS;
            if self.waits.len() < MAX_WAITS {
                self.waits.push(wait);
            }
        }
    }
}

impl Wait {
    fn holder(&self, view: &View) -> Option<ContextId> {
        match self.is_semaphore {
            true => view.holders.of_semaphore(self.lock),
            false => view.holders.of_mutex_or_heir(self.lock, view.contexts),
        }
    }

    /// How much of `segment`, in which `runner` ran, was an inversion of this wait, and who held the lock.
    fn inverted_part(
        &self,
        view: &View,
        segment: Segment,
        runner: ContextId,
    ) -> Option<(Nanos, ContextId)> {
        let id = self.holder(view)?;
        let [own, between, low] =
            [self.waiter, runner, id].map(|id| view.contexts[id].state.priority);
        let (own, between, low, holder) = (own?, between?, low?, &view.contexts[id]);
        let is_between = own.min(low) < between && between < own.max(low);
        let is_kept_off = holder.core == segment.core && !holder.state.inherits();
        let begin = segment.begin.max(self.since).max(holder.state.runnable_since()?);
        (is_between && is_kept_off).then_some(((segment.end - begin).max(0), id))
    }
}

impl Observer for Inversions {
    #[inline(always)]
    fn event(&mut self, view: &View, event: &Event, _: Option<ContextId>) {
        if let Kind::TaskWait(reason @ (Reason::Mutex | Reason::Receive), lock, _) = event.kind {
            self.begin_wait(view, event, reason, lock)
        }
    }

    #[inline(always)]
    fn segment(&mut self, view: &View, segment: Segment) {
        let Some(runner) = segment.activity.context() else { return };
        for wait in self.waits.iter_mut().filter(|_| view.contexts[runner].is_task()) {
            if let Some((part @ 1.., holder)) = wait.inverted_part(view, segment, runner) {
                wait.inverted += part;
                wait.culprits = Some([holder, runner]);
            }
        }
    }

    #[inline(always)]
    fn interval(&mut self, view: &View, interval: Interval) {
        let is_its_end = |wait: &Wait| {
            wait.waiter == interval.context && matches!(interval.condition, Condition::Blocked(..))
        };
        let Some(place) = self.waits.iter().position(is_its_end) else { return };
        let wait = self.waits.swap_remove(place);
        let is_lock = !wait.is_semaphore || view.holders.is_lock(wait.lock);
        if is_lock && wait.inverted >= LEAST_INVERSION {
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
        if self.has_too_many {
            let lack = format!(
                "over {MAX_WAITS} tasks waited for locks at once, and the rest were not followed"
            );
            run.left_out.push(lack.clone());
            run.note_blind_spot("priority_inversion", lack);
        }
        let name = |context| view.contexts.name(context, view.catalog);
        for (waiter, (count, wait, end)) in self.found {
            let [holder, between] = wait.culprits.unwrap_or([waiter; 2]).map(name);
            let core = view.contexts[waiter].core;
            let details = format!(
                "{} waited {} for {}, while {between} kept its holder {holder} from running for {} ({})",
                name(waiter),
                duration((end - wait.since).max(0) as u64),
                view.contexts.names.object(core, wait.lock.1, "lock", view.catalog),
                duration(wait.inverted as u64),
                counted(count, "time"),
            );
            let found = Found::new("priority_inversion", name(waiter), [wait.since, end], details);
            found.harmless_if("it has that much time to spare").add_to(run);
        }
    }
}
