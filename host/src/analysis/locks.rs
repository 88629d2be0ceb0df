//! Who waited for each lock and who held it: for how long, from which call, and behind whom.

use super::by_object::{ByObject, Tally};
use super::contract::Analysis;
use super::summary::{Lock, LockCaller, LockInstance, LockUsage, LockWaiter, Run};
use crate::model::contexts::ContextId;
use crate::model::rows::{Condition, Either, EventRow, Interval, Rows, interleave};
use crate::model::view::{ClosedRun, View};
use crate::trace::catalog::FrameId;
use crate::trace::event::{Event, Kind, Nanos, ObjectChange, ObjectKind, Reason, SpinStep, Topics};
use crate::trace::objects::Object;
use rustc_hash::FxHashMap;
use std::cmp::Reverse;
use std::collections::BTreeMap;

/// The most locks of one name that are listed one by one. If there are more, none is.
const MAX_INSTANCES: usize = 1000;

#[derive(Clone, Default)]
pub(super) struct Locks {
    tallies: ByObject<LockTally>,
    /// What each context has done since it last took a lock.
    takers: FxHashMap<ContextId, Taker>,
}

/// One context's attempt to take a lock. The caller is recorded only when the lock is taken, so the waits for the
/// lock `awaited` are kept here until they can be charged to that caller.
#[derive(Clone, Copy, Default)]
struct Taker {
    caller: Option<FrameId>,
    awaited: u64,
    waits: Stretches,
}

#[derive(Clone, Copy, Default)]
struct Usage {
    count: u64,
    waits: Stretches,
    holds: Stretches,
}

impl Usage {
    fn absorb(&mut self, other: Self) {
        self.count += other.count;
        self.waits.absorb(other.waits);
        self.holds.absorb(other.holds);
    }

    fn figures(&self) -> LockUsage {
        LockUsage {
            count: self.count,
            contended: self.waits.count,
            wait_ns: self.waits.total,
            max_wait_ns: self.waits.max,
            unfinished_wait_ns: self.waits.unfinished_max,
            hold_ns: self.holds.total,
            max_hold_ns: self.holds.max,
            unfinished_hold_ns: self.holds.unfinished_max,
            worst_ns: self.waits.worst().or(self.holds.worst()),
        }
    }
}

#[derive(Clone, Default)]
struct LockTally {
    is_spinlock: bool,
    /// The lock's id. It means nothing once locks have been merged by name.
    id: u64,
    usage: Usage,
    timeouts: u64,
    /// Whether a core slept during any wait or hold.
    spans_sleep: bool,
    /// By the waiter and the holder.
    waiters: FxHashMap<(ContextId, Option<ContextId>), Stretches>,
    callers: FxHashMap<FrameId, Usage>,
    /// Filled when locks are merged by name. It stops at one more than may be listed, which marks that there are too many.
    instances: BTreeMap<u64, Usage>,
}

#[derive(Clone, Copy, Default)]
struct Stretches {
    count: u64,
    /// `total` and `max` cover only the complete intervals.
    total: u64,
    max: u64,
    unfinished_total: u64,
    unfinished_max: u64,
    /// The length and the beginning of the longest interval, complete or not.
    longest: (u64, Reverse<Nanos>),
}

impl Stretches {
    fn of(interval: &Interval) -> Self {
        let [first, counted_until] = interval.continues.unwrap_or([interval.begin; 2]);
        let [length, added] = [first, counted_until].map(|since| (interval.end - since) as u64);
        let count = interval.continues.is_none().into();
        let one = Self { count, longest: (length, Reverse(first)), ..Self::default() };
        match interval.complete {
            true => Self { total: added, max: length, ..one },
            false => Self { unfinished_total: added, unfinished_max: length, ..one },
        }
    }

    fn absorb(&mut self, other: Self) {
        let is_any = other.count > 0 || other.longest.0 > 0;
        if self.count == 0 || (is_any && other.longest > self.longest) {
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
        self.usage.absorb(other.usage);
        self.timeouts += other.timeouts;
        if self.instances.len() <= MAX_INSTANCES {
            self.instances.entry(other.id).or_default().absorb(other.usage);
        }
        for (caller, usage) in other.callers {
            self.callers.entry(caller).or_default().absorb(usage);
        }
        other
            .waiters
            .into_iter()
            .for_each(|(pair, waits)| self.waiters.entry(pair).or_default().absorb(waits));
    }
}

/// Whether `object` is known to be a mutex, so that a timeout on it must not be counted for a queue.
pub(super) fn is_known_as_lock(view: &View, event: &Event, object: u64) -> bool {
    view.objects.about(event.core, object, view.catalog).kind == Some(ObjectKind::Mutex)
}

impl Locks {
    fn count(&mut self, view: &View, EventRow { event, seen }: EventRow) {
        match event.kind {
            Kind::LockCaller(caller) if let Some(context) = seen.context => {
                self.takers.entry(context).or_default().caller = Some(caller)
            }
            Kind::Mutex { mutex: lock, is_lock: true } | Kind::Spin(SpinStep::Lock, lock) => {
                let tally = self.tallies.of(view, event.core, lock);
                tally.id = lock;
                tally.usage.count += 1;
                let taker = seen.context.and_then(|context| self.takers.remove(&context));
                if let Some(Taker { caller: Some(caller), awaited, waits }) = taker {
                    let waits = if awaited == lock { waits } else { Stretches::default() };
                    tally.callers.entry(caller).or_default().absorb(Usage {
                        count: 1,
                        waits,
                        ..Usage::default()
                    });
                }
            }
            Kind::Object(ObjectChange::Timeout, lock)
                if self.tallies.has(view, event.core, lock) =>
            {
                // Forget the attempt, or its waits would be charged to whichever call takes this lock next.
                seen.context.and_then(|context| self.takers.remove(&context));
                self.tallies.of(view, event.core, lock).timeouts += 1
            }
            Kind::Object(ObjectChange::Made(..) | ObjectChange::Deleted, lock) => {
                self.tallies.retire(view, event.core, lock)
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
        let (tally, own) = (self.tallies.of(view, interval.core, lock), Stretches::of(interval));
        tally.id = lock;
        tally.is_spinlock = is_spinlock;
        tally.spans_sleep |= interval.spans_sleep;
        if is_wait {
            tally.usage.waits.absorb(own);
            let taker = self.takers.entry(interval.context).or_default();
            if std::mem::replace(&mut taker.awaited, lock) != lock {
                taker.waits = Stretches::default();
            }
            taker.waits.absorb(own);
            tally.waiters.entry((interval.context, interval.behind)).or_default().absorb(own);
        } else {
            tally.usage.holds.absorb(own);
            interval
                .caller
                .inspect(|&caller| tally.callers.entry(caller).or_default().holds.absorb(own));
        }
    }
}

impl Analysis for Locks {
    fn take(&mut self, view: &View, rows: &Rows) {
        rows.holds.iter().for_each(|hold| self.add(view, hold));
        // Waits and events are taken in order, since a timeout counts for a lock only if the lock has a tally by
        // then, as it has after a wait for it.
        interleave(
            rows.placed_events_of(Topics::LOCK | Topics::OBJECT),
            &rows.waits,
            #[inline(always)]
            |row| match row {
                Either::First(row) => self.count(view, row),
                Either::Second(wait) => self.add(view, wait),
            },
        );
    }

    fn finish(self: Box<Self>, view: &View, closed: &ClosedRun, run: &mut Run) {
        let lock = |(name, tally): (String, LockTally)| {
            let usage = tally.usage.figures();
            Lock {
                name,
                kind: tally.kind(),
                count: usage.count,
                contended: usage.contended,
                timeouts: tally.timeouts,
                wait_ns: usage.wait_ns,
                max_wait_ns: usage.max_wait_ns,
                unfinished_wait_ns: usage.unfinished_wait_ns,
                hold_ns: usage.hold_ns,
                max_hold_ns: usage.max_hold_ns,
                unfinished_hold_ns: usage.unfinished_hold_ns,
                worst_ns: usage.worst_ns,
                uncertainty_ns: if tally.spans_sleep {
                    closed.facts.sleep_uncertainty_ns
                } else {
                    0
                },
                waiters: waiters(view, &tally),
                callers: callers(view, &tally),
                instances: instances(&tally),
            }
        };
        run.locks = self.tallies.finish(view).into_iter().map(lock).collect();
        run.locks.sort_by_key(|lock| Reverse(lock.wait_ns.saturating_add(lock.unfinished_wait_ns)));
    }

    fn rows(&self) -> usize {
        self.tallies.len()
    }
}

/// The lock's waits, by waiter and holder. Handlers of the same name count together, on whichever core they ran.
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

/// The lock's use by call site. The calls of one source line count together, wherever that line is inlined.
fn callers(&View { catalog, .. }: &View, tally: &LockTally) -> Vec<LockCaller> {
    let mut by_line = BTreeMap::<_, Usage>::new();
    for (&caller, &usage) in &tally.callers {
        let line = (catalog.function_name(caller), catalog[caller].source.map(|own| &catalog[own]));
        by_line.entry(line).or_default().absorb(usage);
    }
    let caller = |((name, source), usage): ((&str, Option<&str>), Usage)| LockCaller {
        name: name.into(),
        source: source.map(Into::into),
        usage: usage.figures(),
    };
    let mut callers: Vec<_> = by_line.into_iter().map(caller).collect();
    callers.sort_by_key(|own| Reverse((own.usage.wait_ns, own.usage.hold_ns)));
    callers
}

fn instances(tally: &LockTally) -> Vec<LockInstance> {
    if !(2..=MAX_INSTANCES).contains(&tally.instances.len()) {
        return Vec::new();
    }
    let all =
        tally.instances.iter().map(|(&id, usage)| LockInstance { id, usage: usage.figures() });
    let mut instances: Vec<_> = all.collect();
    instances.sort_by_key(|own| Reverse((own.usage.wait_ns, own.usage.hold_ns)));
    instances
}
