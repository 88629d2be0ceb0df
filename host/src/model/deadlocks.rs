//! Finds each cycle of waits for locks as it closes. It is a deadlock if nothing has broken it when the run ends.

use super::contexts::ContextId;
use super::observer::{Deadlock, DeadlockLink, Observer};
use super::run::{Model, RunState};
use super::spins::Spin;
use crate::trace::catalog::Catalog;
use crate::trace::event::{Nanos, Reason};

/// A longer cycle is not followed. Its tasks are still found to be stuck.
const MAX_LINKS: usize = 64;

impl RunState {
    pub(super) fn mutex_holder(&self, device: u32, mutex: u64) -> Option<ContextId> {
        let holder = self.contexts.get(*self.lockers.get(&(device, mutex))?)?;
        self.contexts[holder].state.holds(mutex).then_some(holder)
    }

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
        let before = self.deadlocks.len();
        self.deadlocks.retain(|deadlock| deadlock.links.iter().all(stands));
        self.has_broken_deadlock |= self.deadlocks.len() < before;
    }

    fn add_deadlock(&mut self, time: Nanos, waits: &[(ContextId, u64)]) {
        self.drop_broken_deadlocks();
        // Each holds what the one before it waits for.
        let held = waits.iter().cycle().skip(waits.len() - 1).map(|&(_, lock)| lock);
        let link = |(&(context, waits_for), holds)| DeadlockLink { context, holds, waits_for };
        let links: Vec<_> = waits.iter().zip(held).map(link).collect();
        links.iter().for_each(|link| self.contexts[link.context].state.is_deadlocked = true);
        self.deadlocks.push(Deadlock { time, links, follows_broken_one: self.has_broken_deadlock });
    }
}

impl<O: Observer> Model<O> {
    /// `first` has just blocked on a mutex.
    pub(super) fn look_for_deadlock(&mut self, first: ContextId, time: Nanos, catalog: &Catalog) {
        let device = catalog[self.run.contexts[first].core].device;
        let (mut waits, mut waiter) = (smallvec::SmallVec::<[_; 4]>::new(), first);
        while let Some((Reason::Mutex, mutex, _)) = self.run.contexts[waiter].state.blocked_on()
            && let Some(holder) = self.run.mutex_holder(device, mutex)
            && waits.len() < MAX_LINKS
        {
            waits.push((waiter, mutex));
            if holder == first {
                return self.run.add_deadlock(time, &waits);
            }
            waiter = holder;
        }
    }

    /// The latest spin is a wait that has just begun.
    pub(super) fn look_for_spinning_deadlock(&mut self, time: Nanos) {
        let Some(first) = self.run.spins.0.last() else { return };
        let (mut waits, mut waiter) = (smallvec::SmallVec::<[_; 4]>::new(), first);
        while let Some(held) = self.run.spins.holder(waiter.device, waiter.lock)
            && let Some(next) = self.run.spin_above(held)
            && waits.len() < MAX_LINKS
        {
            waits.push((waiter.context, waiter.lock));
            if std::ptr::eq(next, first) {
                return self.run.add_deadlock(time, &waits);
            }
            waiter = next;
        }
    }
}
