//! Who waited for each lock, for how long, and behind whom.

use super::by_object::{ByObject, Tally};
use super::contract::Analysis;
use super::summary::{Lock, LockWaiter, Run};
use crate::model::contexts::ContextId;
use crate::model::rows::{Condition, Either, Interval, Rows, interleave};
use crate::model::view::{ClosedRun, View};
use crate::trace::event::{Event, Kind, Nanos, ObjectChange, ObjectKind, Reason, SpinStep, Topics};
use crate::trace::objects::Object;
use rustc_hash::FxHashMap;
use std::cmp::Reverse;
use std::collections::BTreeMap;

#[derive(Clone, Default)]
pub(super) struct Locks(ByObject<LockTally>);

#[derive(Clone, Default)]
struct LockTally {
    is_spinlock: bool,
    count: u64,
    timeouts: u64,
    /// Whether a core slept during any wait or hold.
    spans_sleep: bool,
    waits: Stretches,
    holds: Stretches,
    /// By the waiter and the holder.
    waiters: FxHashMap<(ContextId, Option<ContextId>), Stretches>,
}

#[derive(Clone, Copy, Default)]
struct Stretches {
    count: u64,
    /// Of the complete ones.
    total: u64,
    max: u64,
    unfinished_total: u64,
    unfinished_max: u64,
    /// The length and the beginning of the longest of all.
    longest: (u64, Reverse<Nanos>),
}

impl Stretches {
    fn of(interval: &Interval) -> Self {
        let length = (interval.end - interval.begin) as u64;
        let one = Self { count: 1, longest: (length, Reverse(interval.begin)), ..Self::default() };
        match interval.complete {
            true => Self { total: length, max: length, ..one },
            false => Self { unfinished_total: length, unfinished_max: length, ..one },
        }
    }

    fn absorb(&mut self, other: Self) {
        if self.count == 0 || (other.count > 0 && other.longest > self.longest) {
            self.longest = other.longest;
        }
        self.count += other.count;
        self.total = self.total.saturating_add(other.total);
        self.max = self.max.max(other.max);
        self.unfinished_total = self.unfinished_total.saturating_add(other.unfinished_total);
        self.unfinished_max = self.unfinished_max.max(other.unfinished_max);
    }

    fn worst(&self) -> Option<[i64; 2]> {
        let (length, Reverse(begin)) = self.longest;
        (self.count > 0).then_some([begin, begin + length as Nanos])
    }
}

impl Tally for LockTally {
    fn kind(&self) -> &'static str {
        if self.is_spinlock { "spinlock" } else { "mutex" }
    }

    fn absorb(&mut self, other: Self, _: Object) {
        self.is_spinlock |= other.is_spinlock;
        self.spans_sleep |= other.spans_sleep;
        self.count += other.count;
        self.timeouts += other.timeouts;
        self.waits.absorb(other.waits);
        self.holds.absorb(other.holds);
        other
            .waiters
            .into_iter()
            .for_each(|(pair, waits)| self.waiters.entry(pair).or_default().absorb(waits));
    }
}

/// Whether a timeout of `object` is a lock's, and so no queue's.
pub(super) fn is_known_as_lock(view: &View, event: &Event, object: u64) -> bool {
    view.objects.about(event.core, object, view.catalog).kind == Some(ObjectKind::Mutex)
}

impl Locks {
    fn count(&mut self, view: &View, event: &Event) {
        match event.kind {
            Kind::Mutex { mutex, is_lock: true } => self.0.of(view, event.core, mutex).count += 1,
            Kind::Spin(SpinStep::Lock, lock) => self.0.of(view, event.core, lock).count += 1,
            Kind::Object(ObjectChange::Timeout, lock) if self.0.has(view, event.core, lock) => {
                self.0.of(view, event.core, lock).timeouts += 1
            }
            Kind::Object(ObjectChange::Made(..) | ObjectChange::Deleted, lock) => {
                self.0.retire(view, event.core, lock)
            }
            _ => {}
        }
    }

    #[inline]
    fn add(&mut self, view: &View, interval: &Interval) {
        let (lock, is_wait, is_spinlock) = match interval.condition {
            Condition::Blocked(Reason::Mutex, lock) => (lock, true, false),
            Condition::Holds(lock) => (lock, false, false),
            Condition::SpinsFor(lock) => (lock, true, true),
            Condition::HoldsSpinlock(lock) => (lock, false, true),
            _ => return,
        };
        let (tally, own) = (self.0.of(view, interval.core, lock), Stretches::of(interval));
        tally.is_spinlock = is_spinlock;
        tally.spans_sleep |= interval.spans_sleep;
        if is_wait {
            tally.waits.absorb(own);
            tally.waiters.entry((interval.context, interval.behind)).or_default().absorb(own);
        } else {
            tally.holds.absorb(own);
        }
    }
}

impl Analysis for Locks {
    fn take(&mut self, view: &View, rows: &Rows) {
        rows.holds.iter().for_each(|hold| self.add(view, hold));
        // A timeout is a lock's if a wait for that came before it.
        interleave(
            rows.placed_events_of(Topics::LOCK | Topics::OBJECT),
            &rows.waits,
            #[inline(always)]
            |row| match row {
                Either::First(row) => self.count(view, row.event),
                Either::Second(wait) => self.add(view, wait),
            },
        );
    }

    fn finish(self: Box<Self>, view: &View, closed: &ClosedRun, run: &mut Run) {
        let lock = |(name, tally): (String, LockTally)| Lock {
            name,
            kind: tally.kind(),
            count: tally.count,
            contended: tally.waits.count,
            timeouts: tally.timeouts,
            wait_ns: tally.waits.total,
            max_wait_ns: tally.waits.max,
            unfinished_wait_ns: tally.waits.unfinished_max,
            hold_ns: tally.holds.total,
            max_hold_ns: tally.holds.max,
            unfinished_hold_ns: tally.holds.unfinished_max,
            worst_ns: tally.waits.worst().or(tally.holds.worst()),
            uncertainty_ns: if tally.spans_sleep { closed.facts.sleep_uncertainty_ns } else { 0 },
            waiters: waiters(view, &tally),
        };
        run.locks = self.0.finish(view).into_iter().map(lock).collect();
        run.locks.sort_by_key(|lock| Reverse(lock.wait_ns.saturating_add(lock.unfinished_wait_ns)));
    }

    fn rows(&self) -> usize {
        self.0.len()
    }
}

/// The handlers of one name count together, on whichever core.
fn waiters(view: &View, tally: &LockTally) -> Vec<LockWaiter> {
    let name = |context| String::from(view.label(context));
    let mut by_name = BTreeMap::<_, Stretches>::new();
    for (&(waiter, holder), &waits) in &tally.waiters {
        by_name.entry((name(waiter), holder.map(name))).or_default().absorb(waits);
    }
    let waiter = |((name, behind), waits): ((String, Option<String>), Stretches)| LockWaiter {
        name,
        behind,
        count: waits.count,
        wait_ns: waits.total.saturating_add(waits.unfinished_total),
        max_wait_ns: waits.longest.0,
        start_ns: waits.longest.1.0,
        complete: waits.unfinished_total == 0,
    };
    let mut waiters: Vec<_> = by_name.into_iter().map(waiter).collect();
    waiters.sort_by_key(|waiter| Reverse(waiter.max_wait_ns));
    waiters
}
