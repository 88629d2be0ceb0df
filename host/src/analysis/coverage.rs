//! The time in which any of some spans was open.

use crate::model::observer::{ClosedSpan, Window};
use crate::trace::event::Nanos;

#[derive(Clone, Default)]
pub(super) struct Coverage {
    open: u64,
    /// Up to when the open ones are in `total`.
    since: Nanos,
    pub(super) total: Nanos,
}

impl Coverage {
    #[inline(always)]
    pub(super) fn begin(&mut self, time: Nanos) {
        if self.open == 0 {
            self.since = self.since.max(time);
        }
        self.open += 1;
    }

    #[inline(always)]
    pub(super) fn end(&mut self, closed: &ClosedSpan, window: Window) {
        if closed.span.begin < window.from {
            // Its beginning was not shown, and it covers all so far.
            self.total = self.total.max(closed.end - window.from);
            self.since = closed.end;
        } else if !closed.span.partial && self.open > 0 {
            self.open -= 1;
            self.total += (closed.end - self.since).max(0);
            self.since = self.since.max(closed.end);
        }
    }
}
