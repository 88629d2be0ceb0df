//! Whether one core has its interrupts off. That belongs to the core, and so goes on through a switch of tasks.
//!
//! Idling is left out. A core sleeps with interrupts masked so as not to miss one, and any that comes ends the sleep.

use super::rows::{Masked, Rows};
use super::task::Edge;
use crate::trace::catalog::{CoreId, FrameId};
use crate::trace::event::Nanos;

#[derive(Clone, Copy, Default)]
pub(super) struct Masking {
    /// The code that turned interrupts off. `None` unless they are known to be off.
    caller: Option<FrameId>,
    /// When the masked interval under way began. `None` while interrupts are on, and while the core idles.
    since: Option<Nanos>,
}

impl Masking {
    #[inline]
    pub(super) fn is_off(&self) -> bool {
        self.caller.is_some()
    }

    /// Notes that `caller` has turned interrupts off, and drops any interval under way. The new interval begins at
    /// the next call of [`follow_idling`](Self::follow_idling) that finds the core awake.
    pub(super) fn begin(&mut self, caller: FrameId) {
        *self = Self { caller: Some(caller), since: None };
    }

    pub(super) fn follow_idling(
        &mut self,
        core: CoreId,
        is_idle: bool,
        time: Nanos,
        rows: &mut Rows,
    ) {
        if is_idle {
            self.report(core, Edge::seen(time), rows);
        } else {
            self.since.get_or_insert(time);
        }
    }

    pub(super) fn end(&mut self, core: CoreId, end: Edge, rows: &mut Rows) {
        self.report(core, end, rows);
        self.caller = None;
    }

    fn report(&mut self, core: CoreId, edge: Edge, rows: &mut Rows) {
        let Some((caller, since)) = self.caller.zip(self.since.take()) else { return };
        if let Some((begin, end, is_whole)) = rows.window.cut(since, edge.time.max(since)) {
            let place = rows.next_place();
            rows.masked.push(
                place,
                Masked { core, caller, begin, end, complete: edge.was_seen && is_whole },
            );
        }
    }
}
