//! The packets that close one core's run: its backlog, its setup and names, and its final counts.

use super::frame::Frame;
use super::packet::{self, Built, Urgency};
use crate::bind::calls;
use crate::ring::Ring;
use tracecore_wire::metadata::{self, Close};
use tracecore_wire::ring::Position;

#[derive(Clone, Copy, PartialEq)]
enum Step {
    Backlog,
    /// A checkpoint with the time of closing has been recorded, and is being sent. It was recorded only after the
    /// backlog had gone out, since a full ring would have had no room for it.
    TimeOfClosing,
    Setup,
    NamesAndCounts,
    Done,
}

pub(super) struct Closing {
    /// [`Urgency::Flush`] or [`Urgency::Salvage`].
    urgency: Urgency,
    step: Step,
    /// Where the head stood when this step began. The step ends there, so that busy writers cannot prolong it for
    /// ever.
    end: Option<Position>,
    next_name: usize,
}

impl Closing {
    #[inline(always)]
    pub(super) fn new(urgency: Urgency) -> Self {
        Self { urgency, step: Step::Backlog, end: None, next_name: 0 }
    }

    /// Puts the next packet of `ring` in `frame`. False when there is none.
    #[inline(never)]
    pub(super) fn refill(&mut self, frame: &mut Frame, ring: Ring) -> bool {
        while matches!(self.step, Step::Backlog | Step::TimeOfClosing) {
            let end = *self.end.get_or_insert(ring.head());
            if is_unsent(end, ring) && packet::build(frame, ring, self.urgency) != Built::Nothing {
                return true;
            }
            let is_own = calls::current_ring().is_some_and(|own| own.is(ring));
            if self.step == Step::Backlog && self.urgency == Urgency::Flush && is_own {
                calls::mark_time();
                (self.step, self.end) = (Step::TimeOfClosing, None);
            } else {
                self.step = Step::Setup;
            }
        }
        if self.step == Step::Done {
            return false;
        }
        frame.begin(ring);
        if core::mem::replace(&mut self.step, Step::NamesAndCounts) == Step::Setup {
            packet::describe(frame, ring);
        }
        self.next_name = packet::repeat_names(frame, ring, self.next_name);
        if self.next_name == ring.name_count() && self.add_counts(frame, ring) {
            self.step = Step::Done;
        }
        frame.seal(ring);
        true
    }

    /// Adds the final counts. Returns false if they did not all fit, and the next packet then has all of them
    /// again.
    #[inline(always)]
    fn add_counts(&self, frame: &mut Frame, ring: Ring) -> bool {
        let close = Close { overwritten: frame.overwritten, stalled_slots: 0 };
        let may_have_gone_on = self.urgency == Urgency::Salvage && !ring.was_told_to_freeze();
        frame.add_metadata(metadata::DROPPED, &ring.dropped().to_le_bytes())
            && (!may_have_gone_on || frame.add_metadata(metadata::NOT_FROZEN, &[]))
            && frame.add_metadata(metadata::CLOSE, bytemuck::bytes_of(&close))
    }
}

/// Whether the tail has yet to come to `position`.
#[inline(always)]
fn is_unsent(position: Position, ring: Ring) -> bool {
    match position.pages_after(ring.tail()) {
        0 => position.room() < ring.tail().room(),
        pages => pages < ring.pages(),
    }
}
