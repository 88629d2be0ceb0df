//! Measures priority inversions. A high task waits for a lock that a low task holds, and a task of middle priority
//! runs in place of the holder. The time counts while the holder is runnable on that core and has inherited no
//! priority.
//!
//! The test is only that the running task's priority lies between the other two, so it works whether a kernel's
//! higher priorities have larger or smaller numbers.

use super::holders::Holders;
use crate::model::contexts::{ContextId, Contexts};
use crate::model::rows::{Inversion, Running};
use crate::trace::event::Nanos;
use crate::trace::objects::Place;

/// Each wait that is watched costs time at every switch.
pub(crate) const MAX_WATCHED_WAITS: usize = 64;

/// A task's wait for a mutex, or for a semaphore that may be a lock.
#[derive(Clone, Copy)]
pub(in crate::model) struct WatchedWait {
    lock: Place,
    since: Nanos,
    is_semaphore: bool,
    // The next three mean the same as in `Inversion`.
    inverted: Nanos,
    culprits: Option<[ContextId; 2]>,
    has_other_culprits: bool,
    longest_stretch: Nanos,
}

impl WatchedWait {
    pub(in crate::model) fn new(lock: Place, is_semaphore: bool, since: Nanos) -> Self {
        Self {
            lock,
            since,
            is_semaphore,
            inverted: 0,
            culprits: None,
            has_other_culprits: false,
            longest_stretch: 0,
        }
    }

    /// Ends the wait. Returns its row if there was an inversion, and the object has proved to be a lock.
    pub(in crate::model) fn end(
        self,
        waiter: ContextId,
        end: Nanos,
        holders: &Holders,
    ) -> Option<Inversion> {
        let Self { lock, since: begin, inverted, has_other_culprits, .. } = self;
        let culprits = self.culprits.filter(|_| !self.is_semaphore || holders.is_lock(lock))?;
        Some(Inversion { waiter, lock, begin, end, inverted, culprits, has_other_culprits })
    }

    fn holder(&self, holders: &Holders, contexts: &Contexts) -> Option<ContextId> {
        match self.is_semaphore {
            true => holders.of_semaphore(self.lock, contexts),
            false => holders.of_mutex_or_heir(self.lock, contexts),
        }
    }

    /// Returns this wait with the segment `running` added to its inverted time, or `None` if that was no inversion.
    fn after(
        self,
        waiter: ContextId,
        running: &Running,
        holders: &Holders,
        contexts: &Contexts,
    ) -> Option<Self> {
        let runner = running.activity.context().filter(|&id| contexts[id].is_task())?;
        let id = self.holder(holders, contexts)?;
        let [own, between, low] = [waiter, runner, id].map(|id| contexts[id].state.priority);
        let (own, between, low, holder) = (own?, between?, low?, &contexts[id]);
        let is_between = own.min(low) < between && between < own.max(low);
        let is_kept_off = holder.core == running.core && !holder.state.inherits();
        let part = running.end - running.begin.max(self.since).max(holder.state.runnable_since()?);
        (is_between && is_kept_off && part > 0).then_some(Self {
            inverted: self.inverted + part,
            culprits: if part > self.longest_stretch { Some([id, runner]) } else { self.culprits },
            has_other_culprits: self.has_other_culprits
                || self.culprits.is_some_and(|[_, earlier]| earlier != runner),
            longest_stretch: self.longest_stretch.max(part),
            ..self
        })
    }
}

#[derive(Clone, Default)]
pub(in crate::model) struct Inversions {
    /// The tasks that have a [`WatchedWait`], and some whose wait has ended since.
    waiters: Vec<ContextId>,
    pub(in crate::model) has_too_many: bool,
}

impl Inversions {
    /// Begins to watch the wait of `waiter`, which has just blocked, if it has a priority and another task has the
    /// lock.
    pub(in crate::model) fn watch(
        &mut self,
        waiter: ContextId,
        wait: WatchedWait,
        holders: &Holders,
        contexts: &mut Contexts,
    ) {
        if contexts[waiter].state.priority.is_none()
            || wait.holder(holders, contexts).is_none_or(|holder| holder == waiter)
        {
            return;
        }
        self.waiters.retain(|&id| contexts[id].state.watched_wait.is_some());
        if self.waiters.len() == MAX_WATCHED_WAITS {
            self.has_too_many = true;
        } else {
            self.waiters.push(waiter);
            contexts[waiter].state.watched_wait = Some(Box::new(wait));
        }
    }

    /// Puts `new` in place of `old`, after a task has been renamed and so has a new context.
    pub(in crate::model) fn replace(&mut self, old: ContextId, new: ContextId) {
        self.waiters.iter_mut().filter(|id| **id == old).for_each(|id| *id = new);
    }

    #[inline]
    pub(in crate::model) fn is_watching(&self) -> bool {
        !self.waiters.is_empty()
    }

    /// Adds the segment `running` to each wait that it inverted. Call this before the next context takes the core,
    /// which would reset the holder's `runnable_since` if the holder is that context.
    pub(in crate::model) fn follow(
        &mut self,
        running: &Running,
        holders: &Holders,
        contexts: &mut Contexts,
    ) {
        self.waiters.retain(|&waiter| {
            let Some(&wait) = contexts[waiter].state.watched_wait.as_deref() else { return false };
            if let Some(later) = wait.after(waiter, running, holders, contexts) {
                contexts[waiter].state.watched_wait = Some(Box::new(later));
            }
            true
        });
    }
}
