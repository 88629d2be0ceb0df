//! Finds each circle of waits as it closes, and keeps those that nothing has broken when the run ends.

use super::contexts::ContextId;
use super::observer::{Deadlock, DeadlockLink, Observer};
use super::run::{Model, RunState};
use super::spins::Spin;
use crate::trace::catalog::Catalog;
use crate::trace::event::{Nanos, Reason, TimeLimit};
use smallvec::SmallVec;

/// A longer circle is not followed. Its tasks are still found to be stuck.
const MAX_LINKS: usize = 64;

type Links = SmallVec<[DeadlockLink; 4]>;

impl RunState {
    /// The wait that keeps the holder of a spinlock from going on: its own, or a handler's on top of it.
    fn spin_above(&self, held: &Spin) -> Option<&Spin> {
        let is_above =
            |own: &Spin| own.context == held.context || self.contexts[own.context].is_handler();
        self.spins.0.iter().rfind(|own| {
            !own.is_held && own.core == held.core && own.since >= held.since && is_above(own)
        })
    }

    pub(super) fn drop_broken_deadlocks(&mut self) {
        let stands = |link: &DeadlockLink| self.contexts[link.context].state.is_deadlocked;
        let broken = self.deadlocks.extract_if(.., |deadlock| !deadlock.links.iter().all(stands));
        self.has_broken_deadlock |= broken.filter(Deadlock::is_of_locks).count() > 0;
    }

    fn add_deadlock(&mut self, time: Nanos, links: &[DeadlockLink]) {
        self.drop_broken_deadlocks();
        links.iter().for_each(|link| self.contexts[link.context].state.is_deadlocked = true);
        let follows_broken_one = self.has_broken_deadlock;
        self.deadlocks.push(Deadlock { time, links: links.to_vec(), follows_broken_one });
    }
}

impl<O: Observer> Model<O> {
    /// `first` has just blocked.
    pub(super) fn look_for_deadlock(&mut self, first: ContextId, time: Nanos, catalog: &Catalog) {
        let RunState { contexts, holders, .. } = &self.run;
        let device = catalog[contexts[first].core].device;
        let (mut links, mut context) = (Links::new(), first);
        while let Some((reason, object, _)) = contexts[context].state.blocked_on()
            && let Some(blocker) = holders.blocker(context, (reason, (device, object)), contexts)
            && links.len() < MAX_LINKS
        {
            let (limit, is_for_lock) = (contexts[context].state.time_limit, blocker.holds_lock);
            links.push(DeadlockLink { context, reason, object, is_for_lock, limit });
            if blocker.context == first {
                return self.run.add_deadlock(time, &links);
            }
            context = blocker.context;
        }
    }

    /// The latest spin is a wait that has just begun.
    pub(super) fn look_for_spinning_deadlock(&mut self, time: Nanos) {
        let Some(first) = self.run.spins.0.last() else { return };
        let (mut links, mut waiter) = (Links::new(), first);
        while let Some(held) = self.run.spins.holder(waiter.device, waiter.lock)
            && let Some(next) = self.run.spin_above(held)
            && links.len() < MAX_LINKS
        {
            links.push(DeadlockLink {
                context: waiter.context,
                reason: Reason::Mutex,
                object: waiter.lock,
                is_for_lock: true,
                limit: TimeLimit::Absent,
            });
            if std::ptr::eq(next, first) {
                return self.run.add_deadlock(time, &links);
            }
            waiter = next;
        }
    }
}
