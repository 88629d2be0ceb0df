//! Finds two locks that are taken in both orders: one task takes A and then B, and another takes B and then A.
//! Nothing has hung yet, but with other timing the two would deadlock.

use super::Found;
use crate::analysis::contract::Analysis;
use crate::analysis::summary::Run;
use crate::model::contexts::ContextId;
use crate::model::rows::{EventRow, LockSort, Nesting, Rows};
use crate::model::view::{ClosedRun, View};
use crate::trace::catalog::CoreId;
use crate::trace::event::{Kind, Nanos, ObjectChange, Topics};
use crate::trace::objects::Place;
use crate::trace::units::signed_duration;
use rustc_hash::FxHashSet;
use smallvec::SmallVec;
use std::collections::BTreeMap;

const MAX_ORDERS: usize = 4096;

/// One lock has been taken while another was held.
#[derive(Clone)]
struct Order {
    /// The context that first did so. `core` and `time` say where and when.
    context: ContextId,
    core: CoreId,
    time: Nanos,
    /// The sort of the lock that was taken second.
    sort: LockSort,
    is_by_several: bool,
    /// The other locks that were held every time. If the opposite order always holds one of them too, the two orders
    /// cannot run at once, and so cannot deadlock.
    guards: SmallVec<[u64; 2]>,
}

#[derive(Clone, Default)]
pub(in crate::analysis) struct LockOrder {
    /// By the lock that was held, and the one that was then taken.
    orders: BTreeMap<(Place, u64), Order>,
    /// The locks that occur in `orders`.
    ordered: FxHashSet<Place>,
    /// The locks on which a wait has timed out. Such waits have a time limit, and so would not hang.
    timed_out: FxHashSet<Place>,
    has_too_many: bool,
}

impl LockOrder {
    fn add(&mut self, view: &View, nesting: &Nesting) {
        let Nesting { context, core, time, lock, sort, ref held } = *nesting;
        let device = view.catalog[core].device;
        for &first in held {
            let others = held.iter().copied().filter(|&own| own != first);
            let (key, has_room) = (((device, first), lock), self.orders.len() < MAX_ORDERS);
            match self.orders.get_mut(&key) {
                Some(order) => {
                    order.is_by_several |= order.context != context;
                    order.guards.retain(|guard| others.clone().any(|own| own == *guard));
                }
                None if has_room => {
                    let guards = others.collect();
                    self.orders.insert(
                        key,
                        Order { context, core, time, sort, is_by_several: false, guards },
                    );
                    self.ordered.extend([(device, first), (device, lock)]);
                }
                None => self.has_too_many = true,
            }
        }
    }

    /// Forgets a lock that has been deleted or made anew, since its id may now stand for another lock.
    fn forget(&mut self, lock: Place) {
        self.timed_out.remove(&lock);
        if self.ordered.remove(&lock) {
            self.orders.retain(|&(first, second), _| first != lock && (first.0, second) != lock);
        }
    }

    /// Whether the two orders of `locks` could meet, and then wait for each other for ever.
    fn may_hang(&self, view: &View, locks: [Place; 2], one: &Order, other: &Order) -> bool {
        let is_lock =
            |lock, order: &Order| order.sort != LockSort::Semaphore || view.holders.is_lock(lock);
        let may_meet = match one.sort {
            LockSort::Spinlock => view.cores.len() > 1,
            _ => one.context != other.context || one.is_by_several || other.is_by_several,
        };
        may_meet
            && is_lock(locks[1], one)
            && is_lock(locks[0], other)
            && !one.guards.iter().any(|guard| other.guards.contains(guard))
            && !locks.iter().any(|lock| self.timed_out.contains(lock))
    }
}

impl Analysis for LockOrder {
    fn take(&mut self, view: &View, rows: &Rows) {
        rows.nestings.iter().for_each(|nesting| self.add(view, nesting));
        // Making or deleting an object ends the batch, so all nestings above came before that event.
        for EventRow { event, .. } in rows.events_of(Topics::OBJECT) {
            let place = |object| (view.catalog[event.core].device, object);
            match event.kind {
                Kind::Object(ObjectChange::Timeout, lock) => _ = self.timed_out.insert(place(lock)),
                Kind::Object(ObjectChange::Made(..) | ObjectChange::Deleted, lock) => {
                    self.forget(place(lock))
                }
                _ => {}
            }
        }
    }

    fn finish(self: Box<Self>, view: &View, closed: &ClosedRun, run: &mut Run) {
        if self.has_too_many {
            let lack = format!(
                "over {MAX_ORDERS} pairs of locks were held together, and the rest were not followed"
            );
            run.left_out.push(lack.clone());
            run.note_blind_spot("lock_order", lack);
        }
        // A lock that is in a real deadlock is reported for that, and needs no warning about its order.
        let reported = closed.deadlocks.iter().filter(|own| own.time <= view.window.to);
        let deadlocked: FxHashSet<_> =
            reported.flat_map(|own| &own.links).map(|link| link.object).collect();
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
            let [first, second] =
                [first, second].map(|lock| String::from(view.object(one.core, lock, "lock")));
            let details = format!(
                "{} took {first} and then {second}, but at {} {} took them the other way round",
                view.label(one.context),
                signed_duration(other.time),
                view.label(other.context),
            );
            let found = Found::new("lock_order", "", [one.time; 2], details)
                .harmless_if("the two never run at once, or one of them backs off");
            let others = [one, other].map(|own| view.label(own.context).into()).into();
            Found { subjects: vec![first, second], others, ..found }.add_to(run);
        }
    }
}
