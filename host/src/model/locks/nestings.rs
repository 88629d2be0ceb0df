//! Gives a row each time that a lock is taken while others are held. The analysis of lock order reads these rows.

use super::holders::Holders;
use super::spins::Spins;
use crate::model::contexts::{ContextId, Contexts};
use crate::model::rows::{LockSort, Nesting, Rows};
use crate::trace::catalog::entry;
use crate::trace::event::Event;
use crate::trace::objects::Place;
use smallvec::SmallVec;

/// A row lists at most this many of the locks that are held, the most recently taken.
const MAX_HELD: usize = 8;

/// For each context, by id: the mutexes and semaphores that it has taken. Those that it has given back are removed
/// only when it takes the next.
#[derive(Clone, Default)]
pub(in crate::model) struct Nestings(Vec<SmallVec<[(u64, LockSort); 2]>>);

impl Nestings {
    /// `taker` is about to have a mutex or a semaphore.
    pub(in crate::model) fn take(
        &mut self,
        taker: ContextId,
        ((device, lock), sort): (Place, LockSort),
        event: &Event,
        holders: &Holders,
        contexts: &Contexts,
        rows: &mut Rows,
    ) {
        let taken = entry(&mut self.0, taker.0);
        taken.retain(|&mut (own, sort)| match sort {
            LockSort::Mutex => contexts[taker].state.holds(own),
            _ => own != lock && holders.of_semaphore((device, own), contexts) == Some(taker),
        });
        // Taking a recursive mutex again cannot block, so it says nothing about lock order.
        if taken.contains(&(lock, LockSort::Mutex)) {
            return;
        }
        report(taker, (lock, sort), taken.iter().map(|&(own, _)| own).collect(), event, rows);
        if taken.len() == MAX_HELD {
            taken.remove(0);
        }
        taken.push((lock, sort));
    }

    /// The core of `taker` is about to have a spinlock.
    pub(in crate::model) fn take_spinlock(
        taker: ContextId,
        lock: u64,
        event: &Event,
        spins: &Spins,
        rows: &mut Rows,
    ) {
        let mut held = SmallVec::new();
        for own in spins.held_on(event.core).take(MAX_HELD) {
            if own != lock && !held.contains(&own) {
                held.insert(0, own);
            }
        }
        report(taker, (lock, LockSort::Spinlock), held, event, rows);
    }

    /// Moves the locks of `old` to `new`, after a task has been renamed and so has a new context.
    pub(in crate::model) fn replace(&mut self, old: ContextId, new: ContextId) {
        let taken = std::mem::take(entry(&mut self.0, old.0));
        *entry(&mut self.0, new.0) = taken;
    }

    /// The semaphores that serve as locks, and that `context` has taken and not given back.
    pub(in crate::model) fn semaphores_of(
        &self,
        context: ContextId,
        device: u32,
        holders: &Holders,
        contexts: &Contexts,
    ) -> impl Iterator<Item = (u64, LockSort)> {
        let taken = self.0.get(context.0 as usize).into_iter().flatten().copied();
        taken.filter(move |&(lock, sort)| {
            sort == LockSort::Semaphore
                && holders.is_lock((device, lock))
                && holders.of_semaphore((device, lock), contexts) == Some(context)
        })
    }

    /// It is no longer known what `context` holds.
    pub(in crate::model) fn forget(&mut self, context: ContextId) {
        self.0.get_mut(context.0 as usize).into_iter().for_each(SmallVec::clear);
    }
}

fn report(
    context: ContextId,
    (lock, sort): (u64, LockSort),
    held: SmallVec<[u64; 2]>,
    event: &Event,
    rows: &mut Rows,
) {
    if !held.is_empty() && rows.window.contains(event.time) {
        rows.nestings.push(Nesting {
            context,
            core: event.core,
            time: event.time,
            lock,
            sort,
            held,
        });
    }
}
