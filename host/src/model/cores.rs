//! What one core is running: a task or idling, and the handlers that preempt it.

use super::contexts::ContextId;
use super::observer::Activity;
use crate::trace::event::Nanos;

#[derive(Default)]
pub(crate) struct CoreState {
    /// `None` before the first state and in a gap.
    pub(super) task: Option<ContextId>,
    pub(super) idle: bool,
    /// Each with its depth, innermost last. A depth is missing if its entry is yet to be recorded.
    pub(super) handlers: Vec<(u8, ContextId)>,
    pub(crate) closed: bool,
    /// How many events it has had.
    pub(crate) events: u64,
    /// Meanwhile it is followed, but nothing is shown or counted.
    pub(super) is_warming_up: bool,
    /// The time of its latest event.
    pub(crate) latest: Option<Nanos>,
    /// When the gap that it is in began.
    pub(super) gap_since: Option<Nanos>,

    // The segment that is under way.
    pub(crate) activity: Activity,
    pub(crate) since: Option<Nanos>,
}

impl CoreState {
    /// The context that an event on this core belongs to.
    #[inline(always)]
    pub(super) fn context(&self) -> Option<ContextId> {
        let innermost = self.handlers.last().map(|&(_, handler)| handler).or(self.task);
        innermost.filter(|_| !self.is_warming_up)
    }

    pub(super) fn present_activity(&self) -> Activity {
        match self.context() {
            None => Activity::Unknown,
            Some(_) if self.idle && self.handlers.is_empty() => Activity::Idle,
            Some(context) => Activity::Running(context),
        }
    }
}
