//! Measures the time in which at least one span of a set was open. Time in which spans overlap counts only once.

use crate::model::rows::Span;
use crate::model::window::Window;
use crate::trace::event::Nanos;

#[derive(Clone, Default)]
pub(super) struct Coverage {
    open: u64,
    /// The time up to which the spans that are open have been counted in `total`.
    since: Nanos,
    pub(super) total: Nanos,
}

impl Coverage {
    #[inline]
    pub(super) fn begin(&mut self, time: Nanos) {
        if self.open == 0 {
            self.since = self.since.max(time);
        }
        self.open += 1;
    }

    #[inline]
    pub(super) fn end(&mut self, span: &Span, window: Window) {
        if span.unclipped_begin < window.from {
            // The span began before the window, so `begin` was not called for it. It covers the whole window so far.
            self.total = self.total.max(span.end - window.from);
            self.since = span.end;
        } else if !span.partial && self.open > 0 {
            self.open -= 1;
            self.total += (span.end - self.since).max(0);
            self.since = self.since.max(span.end);
        }
    }
}
