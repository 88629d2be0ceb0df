//! Takes the *census*: a snapshot of what each task is doing at the end of the window, as `ps` would list it. It must
//! be taken before the end of the run cuts off all open waits and spans.

use super::RunState;
use crate::model::contexts::{ContextId, Key};
use crate::model::rows::{Activity, LockSort};
use crate::model::standings::{Stance, Standing};
use crate::trace::catalog::SiteId;
use crate::trace::event::Nanos;
use std::collections::{BTreeMap, BTreeSet};

#[derive(Clone, Default)]
pub(super) struct Census {
    pub(super) by_device: BTreeMap<u32, Vec<Standing>>,
    /// The window has ended, so later events change nothing here.
    is_final: bool,
}

impl RunState {
    /// The end of the window, if the census is still to be taken there. `None` if it has been, or the window has no
    /// end.
    pub(in crate::model) fn census_due(&self) -> Option<Nanos> {
        Some(self.rows.window.to).filter(|&to| to < Nanos::MAX && !self.census.is_final)
    }

    pub(in crate::model) fn take_final_census(&mut self, time: Nanos) {
        let devices: BTreeSet<_> = self.machine.cores.iter().map(|core| core.device).collect();
        devices.into_iter().for_each(|device| self.take_census(device, time));
        self.census.is_final = true;
    }

    /// Takes the census of `device`. Once the capture of one of the device's cores has ended, its tasks are no longer
    /// known, so the census from just before that end is kept.
    pub(super) fn take_census(&mut self, device: u32, time: Nanos) {
        let mut ended = self.machine.gaps.ends();
        if self.census.is_final || ended.any(|(core, _)| self.machine.device_of(core) == device) {
            return;
        }
        let mut suspended = self.futures.spans_by_context();
        let is_on_device = |id: &ContextId| {
            let core = &self.machine.cores[self.contexts[*id].core];
            core.device == device && !core.is_lane
        };
        let standing = |id| self.standing(id, suspended.remove(&id).unwrap_or_default(), time);
        let seen = self.contexts.ids().filter(is_on_device).filter_map(standing);
        let all = seen.chain(self.unseen_tasks(device, time)).collect();
        self.census.by_device.insert(device, all);
    }

    /// The tasks that have a name but no event. A task that has been blocked for long may have no event left in a
    /// flight recorder, and must still be listed.
    fn unseen_tasks(&self, device: u32, time: Nanos) -> impl Iterator<Item = Standing> {
        let named = self.contexts.names.tasks.iter();
        let unseen = named.filter(move |&(&(own, task), given)| {
            let is_unseen = task != 0 && self.contexts.get(Key::Task(own, task)).is_none();
            own == device && is_unseen && !self.machine.cores[given.core].is_lane
        });
        unseen.map(move |(&(_, task), given)| Standing {
            context: None,
            id: Some(task),
            core: given.core,
            time,
            stance: Stance::Unknown,
            since: None,
            behind: None,
            holds: Vec::new(),
            spans: Vec::new(),
        })
    }

    /// `None` for a task that has ended, and for any other context that is in the middle of nothing.
    fn standing(&self, id: ContextId, suspended: Vec<SiteId>, time: Nanos) -> Option<Standing> {
        let (context, holders) = (&self.contexts[id], &self.machine.holders);
        let core = &self.machine.cores[context.core];
        let spans: Vec<_> = context.open_spans().chain(suspended).collect();
        let is_listed = match context.key {
            Key::Task(..) => self.contexts.is_alive(id) && !context.state.has_returned,
            Key::Interrupt(..) if core.holds(id) => context.is_started_by_interrupt(),
            _ => !spans.is_empty() || core.activity == Activity::Running(id),
        };
        if !is_listed {
            return None;
        }
        let mutexes = context.state.held_mutexes().map(|mutex| (mutex, LockSort::Mutex));
        let semaphores = self.nestings.semaphores_of(id, core.device, holders, &self.contexts);
        let spinlocks = self.spins.held_by(id).map(|lock| (lock, LockSort::Spinlock));
        let (stance, since) = self.stance(id);
        let behind = match stance {
            Stance::SpinsFor(lock) => self.spins.context_that_holds((core.device, lock)),
            Stance::Blocked(Some((reason, object))) => holders
                .blocker(id, (reason, (core.device, object)), &self.contexts)
                .filter(|blocker| blocker.holds_lock)
                .map(|blocker| blocker.context),
            _ => None,
        };
        Some(Standing {
            context: Some(context.row),
            id: context.own_id(),
            core: context.core,
            time,
            stance,
            since,
            behind,
            holds: mutexes.chain(semaphores).chain(spinlocks).collect(),
            spans,
        })
    }

    fn stance(&self, id: ContextId) -> (Stance, Option<Nanos>) {
        let context = &self.contexts[id];
        let (state, core) = (&context.state, &self.machine.cores[context.core]);
        let mut above = core.frames.iter().rev().take_while(|frame| frame.context != id);
        let is_under_poll = above.any(|frame| self.contexts[frame.context].is_task());
        // Unless the scheduler tells of blocking, a task that has left its core may have blocked.
        let is_known_to_be_runnable =
            self.machine.reports_blocking || core.holds(id) || state.is_nested;
        if let Some((reason, object, since)) = state.blocked_on() {
            (Stance::Blocked(Some((reason, object))), Some(since))
        } else if let Some((lock, since)) = self.spins.wait_of(id) {
            (Stance::SpinsFor(lock), Some(since))
        } else if core.holds(id) && !is_under_poll {
            (Stance::Running, state.on_core_since)
        } else if let Some(since) =
            state.ready_since().or(state.runnable_since().filter(|_| is_known_to_be_runnable))
        {
            (Stance::Ready, Some(since))
        } else if context.is_task() && state.has_yielded() {
            (Stance::Blocked(None), Some(state.last_ran()))
        } else {
            (Stance::Unknown, None)
        }
    }
}
