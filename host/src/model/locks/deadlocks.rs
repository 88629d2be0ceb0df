//! Finds deadlocks. Each time that a context blocks or spins, this follows whom it waits for, whom that one waits
//! for, and so on. A chain that leads back to the first context is a deadlock, and stands until one of its members is
//! woken.

use super::holders::Holders;
use super::spins::Spins;
use crate::model::contexts::{ContextId, Contexts};
use crate::trace::event::{Nanos, Reason, TimeLimit};
use smallvec::SmallVec;

/// A longer cycle of waits is not reported as a deadlock. Its tasks are still found to be stuck.
const MAX_LINKS: usize = 64;

type Links = SmallVec<[DeadlockLink; 4]>;

/// Contexts that each wait for the next one.
#[derive(Clone)]
pub(crate) struct Deadlock {
    pub(crate) time: Nanos,
    pub(crate) links: Vec<DeadlockLink>,
    /// An earlier deadlock of locks was resolved, as by a timeout, so this deadlock may be resolved too.
    pub(crate) follows_broken_one: bool,
}

impl Deadlock {
    pub(crate) fn is_of_locks(&self) -> bool {
        self.links.iter().all(|link| link.is_for_lock)
    }
}

/// One of those contexts, and its wait.
#[derive(Clone, Copy)]
pub(crate) struct DeadlockLink {
    pub(crate) context: ContextId,
    pub(crate) reason: Reason,
    pub(crate) object: u64,
    /// Whether the next context holds the object as a lock. Otherwise that context is merely the likely one to end
    /// the wait, such as the only sender to a queue.
    pub(crate) is_for_lock: bool,
    pub(crate) limit: TimeLimit,
}

#[derive(Clone, Default)]
pub(in crate::model) struct Deadlocks {
    /// The cycles of waits that have been found. Some may have been broken since, and `standing` removes those.
    closed: Vec<Deadlock>,
    has_broken_one: bool,
}

impl Deadlocks {
    /// Looks for a cycle of waits through `first`, which has just blocked on an object of `device`.
    pub(in crate::model) fn look_after_block(
        &mut self,
        first: ContextId,
        device: u32,
        time: Nanos,
        holders: &Holders,
        contexts: &mut Contexts,
    ) {
        // A polled task that is woken and finds its mutex still taken blocks again. If it is in a known deadlock, that is
        // the same deadlock, and must not be reported twice.
        let has_first = |own: &Deadlock| own.links.iter().any(|link| link.context == first);
        if contexts[first].state.is_deadlocked && self.standing(contexts).iter().any(has_first) {
            return;
        }
        let (mut links, mut context) = (Links::new(), first);
        while let Some((reason, object, _)) = contexts[context].state.blocked_on()
            && let Some(blocker) = holders.blocker(context, (reason, (device, object)), contexts)
            && links.len() < MAX_LINKS
        {
            let (limit, is_for_lock) = (contexts[context].state.time_limit, blocker.holds_lock);
            links.push(DeadlockLink { context, reason, object, is_for_lock, limit });
            if blocker.context == first {
                return self.add(time, &links, contexts);
            }
            context = blocker.context;
        }
    }

    /// Looks for a cycle through the latest entry of `spins`, which must be a wait that has just begun.
    pub(in crate::model) fn look_after_spin(
        &mut self,
        time: Nanos,
        spins: &Spins,
        contexts: &mut Contexts,
    ) {
        let Some(first) = spins.latest() else { return };
        let (mut links, mut waiter) = (Links::new(), first);
        while let Some(next) = spins.wait_of_holder(waiter.lock, contexts)
            && links.len() < MAX_LINKS
        {
            let (context, reason, limit) = (waiter.context, Reason::Mutex, TimeLimit::Absent);
            links.push(DeadlockLink {
                context,
                reason,
                object: waiter.lock.1,
                is_for_lock: true,
                limit,
            });
            if std::ptr::eq(next, first) {
                return self.add(time, &links, contexts);
            }
            waiter = next;
        }
    }

    /// The deadlocks in which no task has been woken since. The others are dropped.
    pub(in crate::model) fn standing(&mut self, contexts: &Contexts) -> &[Deadlock] {
        let stands = |link: &DeadlockLink| contexts[link.context].state.is_deadlocked;
        let broken = self.closed.extract_if(.., |deadlock| !deadlock.links.iter().all(stands));
        self.has_broken_one |= broken.filter(Deadlock::is_of_locks).count() > 0;
        &self.closed
    }

    /// Puts `new` in place of `old`, after a task has been renamed and so has a new context.
    pub(in crate::model) fn replace(&mut self, old: ContextId, new: ContextId) {
        let links = self.closed.iter_mut().flat_map(|deadlock| &mut deadlock.links);
        links.filter(|link| link.context == old).for_each(|link| link.context = new);
    }

    fn add(&mut self, time: Nanos, links: &[DeadlockLink], contexts: &mut Contexts) {
        self.standing(contexts);
        links.iter().for_each(|link| contexts[link.context].state.is_deadlocked = true);
        self.closed.push(Deadlock {
            time,
            links: links.to_vec(),
            follows_broken_one: self.has_broken_one,
        });
    }
}
