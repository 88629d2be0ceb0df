//! Follows one core's events, to find the places where a counter that stops in sleep may have missed time.
//!
//! Such a place is a *pause*: a sleep, or a gap in the trace, which may hide sleeps. The state here must match the
//! recorder's own idea of what the core runs, since that decides when the recorder takes a clock pair.

use crate::trace::event::{Event, GapCause, Kind, Nanos, Phase};

#[derive(Clone, Copy)]
pub(super) struct Pause {
    /// The index, among the aligner's held events, of the first event after the pause.
    pub(super) position: usize,
    pub(super) is_gap: bool,
    task: u64,
    phase: Phase,
}

impl Pause {
    /// The two events that make this sleep a gap, for when its length cannot be known.
    pub(super) fn as_gap(self, before: &Event, end: Nanos) -> [Event; 2] {
        let gap = Kind::Gap { cause: GapCause::Unmeasured, events: 0 };
        let state = Kind::State { task: self.task, depth: 0, idle: true, phase: self.phase };
        [Event::new(before.time, before.core, gap), Event::new(end, before.core, state)]
    }
}

#[derive(Default)]
pub(super) struct Pauses {
    /// The pauses since the latest clock pair, in order.
    pub(super) since_pair: Vec<Pause>,
    /// Whether the core has slept inside the poll of an async task. The recorder takes no pair when it wakes from
    /// such a sleep, so the sleep's length is unknown.
    pub(super) has_hidden_sleep: bool,
    task: u64,
    depth: u8,
    phase: Phase,
    is_idle: bool,
    is_in_gap: bool,
    is_in_poll: bool,
}

impl Pauses {
    pub(super) fn is_pausing(&self) -> bool {
        self.is_in_gap || self.is_asleep()
    }

    pub(super) fn is_asleep(&self) -> bool {
        !self.is_in_gap && self.is_idle && self.depth == 0
    }

    /// Takes the core's next event. `position` is the index that the event after it will have among the held events.
    pub(super) fn follow(&mut self, kind: &Kind, position: usize) {
        let (was_pausing, was_in_gap) = (self.is_pausing(), self.is_in_gap);
        self.follow_context(kind);
        if !self.is_pausing() {
            return;
        }
        // A checkpoint may show the core as idle just before the record that makes it so. The pause that the
        // checkpoint began is then moved to after that record, where the sleep really begins.
        let begins_anew = matches!(kind, Kind::Idle(true) | Kind::Exit { .. } | Kind::Gap { .. });
        if !was_pausing || (was_in_gap && !self.is_in_gap) {
            self.since_pair.push(self.pause_at(position));
        } else if begins_anew && !was_in_gap {
            self.since_pair.pop();
            self.since_pair.push(self.pause_at(position));
        }
    }

    /// Forgets the pauses so far, since a pair has measured them. If the core is still pausing, a new pause begins at
    /// `position`: after a pair that an idle hook takes, the core sleeps on with no event to say so.
    pub(super) fn begin_again(&mut self, position: usize) {
        self.since_pair.clear();
        if self.is_pausing() {
            self.since_pair.push(self.pause_at(position));
        }
    }

    /// The pauses since the latest pair, but for one that is still going on.
    pub(super) fn that_have_ended(&self) -> &[Pause] {
        let count = self.since_pair.len().saturating_sub(self.is_pausing().into());
        &self.since_pair[..count]
    }

    /// Call it when the held events have been released without a pair. The time that the ended pauses hid has not
    /// been accounted for, so a pause before the next event takes their place.
    pub(super) fn forget_positions(&mut self) {
        let has_any_ended = !self.that_have_ended().is_empty();
        self.begin_again(0);
        if has_any_ended && self.since_pair.is_empty() {
            self.since_pair.push(Pause { is_gap: true, ..self.pause_at(0) });
        }
    }

    fn pause_at(&self, position: usize) -> Pause {
        Pause { position, is_gap: self.is_in_gap, task: self.task, phase: self.phase }
    }

    fn follow_context(&mut self, kind: &Kind) {
        match *kind {
            Kind::Idle(idle) => self.is_idle = idle,
            Kind::State { task, depth, idle, phase } => {
                self.task = task;
                self.depth = depth;
                self.is_idle = idle;
                self.phase = phase;
                self.is_in_gap = phase == Phase::Paused;
            }
            Kind::TaskSwitch { task, is_now } => {
                self.task = task;
                self.is_idle = false;
                self.is_in_gap = false;
                if is_now {
                    self.depth = 0;
                }
            }
            Kind::Enter { depth, .. } | Kind::TaskEnter { depth, .. } | Kind::Exit { depth } => {
                self.depth = depth
            }
            Kind::Gap { .. } | Kind::StageEnd => {
                self.is_in_gap = true;
                self.is_in_poll = false;
            }
            Kind::StageBegin(_) => self.is_in_gap = false,
            _ => {}
        }
        self.is_in_poll =
            matches!(kind, Kind::TaskEnter { .. }) || (self.is_in_poll && self.depth > 0);
        self.has_hidden_sleep |= self.is_in_poll && matches!(kind, Kind::Idle(true));
    }
}
