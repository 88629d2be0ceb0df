//! What one core is running: a task or idling, and the handlers that preempt it.

use super::contexts::ContextId;
use super::observer::Activity;
use crate::trace::event::Nanos;

#[derive(Default)]
pub(super) struct CoreState {
    /// `None` before the first state and in a gap.
    pub(super) task: Option<ContextId>,
    pub(super) idle: bool,
    /// Each with its depth, innermost last. A depth is missing if its entry is yet to be recorded.
    pub(super) handlers: Vec<(u8, ContextId)>,
    pub(super) closed: bool,
    /// The time of its latest event.
    pub(super) latest: Option<Nanos>,
    /// When the gap that it is in began.
    pub(super) gap_since: Option<Nanos>,

    // The segment that is under way.
    pub(super) activity: Activity,
    pub(super) since: Option<Nanos>,
}

impl CoreState {
    /// The context that an event on this core belongs to.
    #[inline(always)]
    pub(super) fn context(&self) -> Option<ContextId> {
        self.handlers.last().map(|&(_, handler)| handler).or(self.task)
    }

    pub(super) fn present_activity(&self) -> Activity {
        match self.context() {
            None => Activity::Unknown,
            Some(_) if self.idle && self.handlers.is_empty() => Activity::Idle,
            Some(context) => Activity::Running(context),
        }
    }

    /// Ends the handlers that are deeper than `depth`.
    pub(super) fn unwind_to(&mut self, depth: u8) {
        self.handlers.retain(|&(own, _)| own <= depth);
    }
}
