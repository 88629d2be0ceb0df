//! The state of one task or handler, beside its spans.

use crate::trace::catalog::CoreId;
use crate::trace::event::{Nanos, Reason, TimeLimit};

/// A task remembers so many objects of each of its lists.
const MAX_REMEMBERED: usize = 8;

/// What a task can be in the middle of, beside running.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Condition {
    /// Woken, and waiting for a core.
    Ready,
    Blocked(Reason, u64),
    Inherits(u8),
    Holds(u64),
    /// It is running all the while.
    SpinsFor(u64),
    HoldsSpinlock(u64),
}

/// Where a task is in the loop whose cycles it records.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum Cycle {
    #[default]
    Never,
    Between,
    /// With its deadline, unless the kernel judges it.
    Within(Option<u64>),
    /// A gap has hidden where it is.
    Lost,
}

#[derive(Clone, Copy)]
pub(super) struct OpenInterval {
    pub(super) condition: Condition,
    pub(super) since: Nanos,
}

/// Where an interval ends.
#[derive(Clone, Copy)]
pub(super) struct Edge {
    pub(super) time: Nanos,
    /// Otherwise it lasted at least until then.
    pub(super) was_seen: bool,
}

impl Edge {
    pub(super) fn seen(time: Nanos) -> Self {
        Self { time, was_seen: true }
    }

    pub(super) fn unseen(time: Nanos) -> Self {
        Self { time, was_seen: false }
    }
}

/// An event, by its number among its core's.
#[derive(Clone, Copy)]
pub(crate) struct Moment {
    pub(crate) core: CoreId,
    pub(crate) serial: u64,
}

/// From one release to the next.
#[derive(Clone, Copy)]
pub(crate) struct Period {
    pub(crate) length: Nanos,
    pub(crate) spans_sleep: bool,
}

#[derive(Clone)]
pub(super) struct OpenActivation {
    pub(super) start: Moment,
    pub(super) release: Edge,
    /// From the release before it.
    pub(super) period: Option<Period>,
    /// The context's run time when it began.
    pub(super) ran_before: Nanos,
    pub(super) outside_before: Nanos,
}

#[derive(Clone, Default)]
pub(crate) struct TaskState {
    /// Its own, not one that it inherited.
    pub(crate) priority: Option<u8>,
    /// Since when only other contexts have kept it from running.
    pub(super) runnable_since: Option<Nanos>,
    /// Ready or blocked.
    pub(super) waiting: Option<OpenInterval>,
    /// An inherited priority, and the mutexes that it holds.
    pub(super) others: Vec<OpenInterval>,
    pub(super) activation: Option<OpenActivation>,
    /// When its latest activation began to run.
    pub(super) last_started: Option<Nanos>,
    /// That one's release, if a period may be measured from it.
    pub(super) last_release: Option<(Nanos, Moment)>,
    /// The core that last woke it.
    pub(super) woken_on: Option<CoreId>,
    /// Whether it has been cut off since then.
    pub(super) was_cut: bool,
    /// Its wake-up may only have ended a wait for a mutex, in an activation that began unseen.
    pub(super) may_be_resuming: bool,
    pub(super) cycle: Cycle,
    /// The length of its latest cycle and sleep together.
    pub(super) cycle_period: Option<Nanos>,
    /// What its next wait for a notification stands for.
    pub(super) announced: Option<(Reason, u64)>,
    /// The id of the context that held the mutex, when it last blocked on one.
    pub(super) blocked_behind: Option<u32>,
    /// It has not been woken since it became part of a cycle of waits.
    pub(super) is_deadlocked: bool,
    /// Of its latest wait.
    pub(super) time_limit: TimeLimit,
    /// The objects on which a wait of its has timed out. Such a wait will do so again.
    timed_out_on: Vec<u64>,
    /// What it has waited for in the middle of cycles that went on afterwards.
    usual_waits: Vec<(Reason, u64)>,
    /// When it first waited for anything else in the present cycle, and for what. It may have left its loop then.
    pub(super) unusual_wait: Option<(Nanos, (Reason, u64))>,
    pub(crate) has_blocked: bool,
    /// It last left its core with no word of whether it blocked.
    pub(super) may_have_blocked: bool,
    /// It has been woken with no event to say when, or may have been. Its figures then leave out some instances.
    pub(crate) has_untold_wake_ups: bool,
    /// Whether it is a future that has completed, and has not been polled since.
    pub(crate) has_returned: bool,
    /// It runs from an entry to an exit.
    pub(crate) is_nested: bool,
    pub(super) last_ran: Nanos,
    pub(super) last_ran_on: Option<CoreId>,
}

fn remember<T: PartialEq>(list: &mut Vec<T>, item: T) {
    if !list.contains(&item) {
        list.drain(..list.len().saturating_sub(MAX_REMEMBERED - 1));
        list.push(item);
    }
}

impl TaskState {
    pub(super) fn note_timeout(&mut self, object: u64) {
        remember(&mut self.timed_out_on, object);
    }

    /// It is about to block. `limit` is what the hook says.
    pub(super) fn note_wait(&mut self, wait: (Reason, u64), limit: TimeLimit, time: Nanos) {
        let (reason, object) = wait;
        let has_timed_out = limit == TimeLimit::Unknown && self.timed_out_on.contains(&object);
        self.time_limit = if has_timed_out { TimeLimit::Present } else { limit };
        self.has_blocked = true;
        let is_in_mid_cycle = self.cycle == Cycle::Within(None) && self.activation.is_some();
        if is_in_mid_cycle && reason != Reason::Mutex && !self.usual_waits.contains(&wait) {
            self.unusual_wait.get_or_insert((time, wait));
        }
    }

    /// The present cycle has ended. Unless the task had left its loop, its waits were part of it.
    pub(super) fn learn_usual_wait(&mut self) {
        if let Some((_, wait)) = self.unusual_wait.take().filter(|_| self.activation.is_some()) {
            remember(&mut self.usual_waits, wait);
        }
    }

    pub(crate) fn held_mutexes(&self) -> impl Iterator<Item = u64> {
        self.others.iter().filter_map(|own| match own.condition {
            Condition::Holds(mutex) => Some(mutex),
            _ => None,
        })
    }

    pub(super) fn ready_since(&self) -> Option<Nanos> {
        self.waiting.filter(|wait| wait.condition == Condition::Ready).map(|wait| wait.since)
    }

    pub(crate) fn is_ready(&self) -> bool {
        self.ready_since().is_some()
    }

    pub(crate) fn runnable_since(&self) -> Option<Nanos> {
        self.runnable_since
    }

    /// What it waits for, and since when.
    pub(crate) fn blocked_on(&self) -> Option<(Reason, u64, Nanos)> {
        match self.waiting? {
            OpenInterval { condition: Condition::Blocked(reason, object), since } => {
                Some((reason, object, since))
            }
            _ => None,
        }
    }

    pub(crate) fn holds(&self, mutex: u64) -> bool {
        self.others.iter().any(|own| own.condition == Condition::Holds(mutex))
    }

    pub(crate) fn inherits(&self) -> bool {
        self.others.iter().any(|own| matches!(own.condition, Condition::Inherits(_)))
    }

    /// Then no wait ends its activation.
    pub(super) fn is_in_cycle(&self) -> bool {
        matches!(self.cycle, Cycle::Within(_) | Cycle::Lost)
    }

    pub(crate) fn has_cycles(&self) -> bool {
        self.cycle != Cycle::Never
    }

    pub(super) fn is_blocked(&self) -> bool {
        self.waiting.is_some() && !self.is_ready()
    }

    /// When the activation that is under way was released.
    pub(crate) fn release(&self) -> Option<Nanos> {
        self.activation.as_ref().map(|activation| activation.release.time)
    }
}
