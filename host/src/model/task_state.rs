//! The state of one task or handler, beside its spans.

use crate::trace::catalog::CoreId;
use crate::trace::event::{Nanos, Reason};

/// What a task can be in the middle of, beside running.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Condition {
    /// Woken, and waiting for a core.
    Ready,
    Blocked(Reason, u64),
    Inherits(u8),
    Holds(u64),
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

pub(super) struct OpenActivation {
    pub(super) start: Moment,
    pub(super) release: Edge,
    /// From the release before it.
    pub(super) period: Option<Period>,
    /// The context's run time when it began.
    pub(super) ran_before: Nanos,
    pub(super) outside_before: Nanos,
}

#[derive(Default)]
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
    /// It runs from an entry to an exit.
    pub(super) is_nested: bool,
    pub(super) last_ran: Nanos,
    pub(super) last_ran_on: Option<CoreId>,
}

impl TaskState {
    pub(super) fn ready_since(&self) -> Option<Nanos> {
        self.waiting.filter(|wait| wait.condition == Condition::Ready).map(|wait| wait.since)
    }

    pub(super) fn is_ready(&self) -> bool {
        self.ready_since().is_some()
    }

    pub(super) fn is_blocked(&self) -> bool {
        self.waiting.is_some() && !self.is_ready()
    }

    /// When the activation that is under way was released.
    pub(crate) fn release(&self) -> Option<Nanos> {
        self.activation.as_ref().map(|activation| activation.release.time)
    }
}
