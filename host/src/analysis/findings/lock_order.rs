//! Two locks that are taken in both orders. Nothing has hung yet, but with other timing it would.

use super::Found;
use crate::analysis::contract::Analysis;
use crate::analysis::summary::Run;
use crate::model::contexts::ContextId;
use crate::model::holders::Place;
use crate::model::observer::{ClosedRun, Observer, View};
use crate::trace::catalog::{CoreId, entry};
use crate::trace::event::{Event, Kind, Nanos, ObjectChange, SpinStep};
use crate::trace::units::signed_duration;
use rustc_hash::FxHashSet;
use smallvec::SmallVec;
use std::collections::BTreeMap;

/// A lock is compared with so many of those that were taken before it and are still held.
const MAX_HELD: usize = 8;
const MAX_ORDERS: usize = 4096;

#[derive(Clone, Copy, PartialEq)]
enum Sort {
    Mutex,
    Semaphore,
    Spinlock,
}

type Held = SmallVec<[(u64, Sort); 2]>;

/// One lock has been taken while another was held.
#[derive(Clone)]
struct Order {
    /// By whom that was first done, where and when.
    context: ContextId,
    core: CoreId,
    time: Nanos,
    /// Of the lock that was taken second.
    sort: Sort,
    is_by_several: bool,
    /// The further locks that were held every time. One of those that the other order shares keeps the two apart.
    guards: SmallVec<[u64; 2]>,
}

#[derive(Clone, Default)]
pub(in crate::analysis) struct LockOrder {
    /// What each context may still hold, by its id. A spinlock belongs to its core.
    by_context: Vec<Held>,
    by_core: Vec<Held>,
    /// By the lock that was held, and the one that was then taken.
    orders: BTreeMap<(Place, u64), Order>,
    /// The locks that are in any of those.
    ordered: FxHashSet<Place>,
    /// A wait for each of these has timed out, so it would not hang.
    timed_out: FxHashSet<Place>,
    has_too_many: bool,
}

impl LockOrder {
    fn take(&mut self, view: &View, event: &Event, context: ContextId, lock: u64, sort: Sort) {
        let device = view.catalog[event.core].device;
        let held = match sort {
            Sort::Spinlock => entry(&mut self.by_core, event.core.0),
            _ => entry(&mut self.by_context, context.0),
        };
        // To take a recursive mutex again waits for nobody.
        if held.contains(&(lock, Sort::Mutex)) {
            return;
        }
        held.retain(|&mut (own, sort)| match sort {
            _ if own == lock => false,
            Sort::Mutex => view.contexts[context].state.holds(own),
            Sort::Semaphore => view.holders.of_semaphore((device, own)) == Some(context),
            Sort::Spinlock => true,
        });
        for &(first, _) in held.iter() {
            let others = held.iter().map(|&(own, _)| own).filter(|&own| own != first);
            let (key, has_room) = (((device, first), lock), self.orders.len() < MAX_ORDERS);
            match self.orders.get_mut(&key) {
                Some(order) => {
                    order.is_by_several |= order.context != context;
                    order.guards.retain(|guard| others.clone().any(|own| own == *guard));
                }
                None if has_room => {
                    let (core, time, guards) = (event.core, event.time, others.collect());
                    self.orders.insert(
                        key,
                        Order { context, core, time, sort, is_by_several: false, guards },
                    );
                    self.ordered.extend([(device, first), (device, lock)]);
                }
                None => self.has_too_many = true,
            }
        }
        if held.len() == MAX_HELD {
            held.remove(0);
        }
        held.push((lock, sort));
    }

    /// Its id may now be another lock's.
    fn forget(&mut self, lock: Place) {
        self.timed_out.remove(&lock);
        if self.ordered.remove(&lock) {
            self.orders.retain(|&(first, second), _| first != lock && (first.0, second) != lock);
        }
    }

    /// Whether the two orders of `locks` could meet, and then wait for each other for ever.
    fn may_hang(&self, view: &View, locks: [Place; 2], one: &Order, other: &Order) -> bool {
        let is_lock =
            |lock, order: &Order| order.sort != Sort::Semaphore || view.holders.is_lock(lock);
        let may_meet = match one.sort {
            Sort::Spinlock => view.cores.len() > 1,
            _ => one.context != other.context || one.is_by_several || other.is_by_several,
        };
        may_meet
            && is_lock(locks[1], one)
            && is_lock(locks[0], other)
            && !one.guards.iter().any(|guard| other.guards.contains(guard))
            && !locks.iter().any(|lock| self.timed_out.contains(lock))
    }
}

impl Observer for LockOrder {
    #[inline(always)]
    fn event(&mut self, view: &View, event: &Event, context: Option<ContextId>) {
        let place = |object| (view.catalog[event.core].device, object);
        match (&event.kind, context) {
            (&Kind::Mutex { mutex, is_lock: true }, Some(context)) => {
                let holder = view.holders.of_mutex(place(mutex), view.contexts);
                self.take(view, event, holder.unwrap_or(context), mutex, Sort::Mutex)
            }
            (&Kind::Mutex { mutex, is_lock: false }, Some(context))
                if !view.contexts[context].state.holds(mutex) =>
            {
                entry(&mut self.by_context, context.0).retain(|(own, _)| *own != mutex)
            }
            (&Kind::Queue { queue, is_send: false, level: Some(0) }, _) => {
                if let Some(taker) = view.holders.of_semaphore(place(queue)) {
                    self.take(view, event, taker, queue, Sort::Semaphore)
                }
            }
            (&Kind::Spin(SpinStep::Lock, lock), Some(context)) => {
                self.take(view, event, context, lock, Sort::Spinlock)
            }
            (&Kind::Spin(SpinStep::Unlock, lock), _) => {
                entry(&mut self.by_core, event.core.0).retain(|(own, _)| *own != lock)
            }
            (Kind::Gap { .. }, _) => {
                entry(&mut self.by_core, event.core.0).clear();
            }
            (&Kind::Object(ObjectChange::Timeout, lock), _) => {
                _ = self.timed_out.insert(place(lock))
            }
            (&Kind::Object(ObjectChange::Made(..) | ObjectChange::Deleted, lock), _) => {
                self.forget(place(lock))
            }
            _ => {}
        }
    }

    fn cut(&mut self, _: &View, context: ContextId, _: Nanos) {
        self.by_context.get_mut(context.0 as usize).into_iter().for_each(Held::clear);
    }
}

impl Analysis for LockOrder {
    fn finish(self, view: &View, closed: &ClosedRun, run: &mut Run) {
        if self.has_too_many {
            let lack = format!(
                "over {MAX_ORDERS} pairs of locks were held together, and the rest were not followed"
            );
            run.left_out.push(lack.clone());
            run.note_blind_spot("lock_order", lack);
        }
        // A deadlock on a lock says it all.
        let deadlocked: FxHashSet<_> =
            closed.deadlocks.iter().flat_map(|own| &own.links).map(|link| link.object).collect();
        for (&((device, first), second), one) in &self.orders {
            let locks = [(device, first), (device, second)];
            let Some(other) = self.orders.get(&(locks[1], first)) else { continue };
            let is_the_later = (one.time, first) > (other.time, second);
            if !is_the_later
                || deadlocked.contains(&first)
                || !self.may_hang(view, locks, one, other)
            {
                continue;
            }
            let [first, second] = [first, second].map(|lock| {
                String::from(view.contexts.names.object(one.core, lock, "lock", view.catalog))
            });
            let details = format!(
                "{} took {first} and then {second}, but at {} {} took them the other way round",
                view.contexts.name(one.context, view.catalog),
                signed_duration(other.time),
                view.contexts.name(other.context, view.catalog),
            );
            let found = Found::new("lock_order", "", [one.time; 2], details)
                .harmless_if("the two never run at once, or one of them backs off");
            Found { subjects: vec![first, second], ..found }.add_to(run);
        }
    }
}
