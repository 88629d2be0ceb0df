//! The state of one task or handler, beside its spans.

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

#[derive(Default)]
pub(crate) struct Life {
    /// Its own, not one that it inherited.
    pub(crate) priority: Option<u8>,
    /// Since when only other contexts have kept it from running.
    pub(crate) runnable_since: Option<Nanos>,
    /// Ready or blocked, and since when.
    pub(super) waiting: Option<(Condition, Nanos)>,
    /// An inherited priority and the mutexes that it holds, each with since when.
    pub(super) others: Vec<(Condition, Nanos)>,
    pub(super) job: Option<OpenJob>,
    /// It runs from an entry to an exit.
    pub(super) is_nested: bool,
    pub(super) last_ran: Nanos,
}

pub(super) struct OpenJob {
    pub(super) release: Nanos,
    /// The context's run time when it began.
    pub(super) ran_before: Nanos,
    pub(super) outside_before: Nanos,
}

impl Life {
    pub(crate) fn is_ready(&self) -> bool {
        matches!(self.waiting, Some((Condition::Ready, _)))
    }

    /// When the activation that is under way was released.
    pub(crate) fn release(&self) -> Option<Nanos> {
        self.job.as_ref().map(|job| job.release)
    }

    pub(crate) fn is_active(&self) -> bool {
        self.job.is_some()
    }

    pub(super) fn is_waiting(&self) -> bool {
        self.waiting.is_some()
    }

    pub(super) fn is_blocked(&self) -> bool {
        self.waiting.is_some() && !self.is_ready()
    }
}
