//! The recent past of each task: when it ran, when others kept it off its core, and whom it waited for. `chains.rs`
//! reads this to follow a wait from task to task.

use super::history::KeptOff;
use crate::model::contexts::{ContextId, Life};
use crate::model::rows::{Condition, Either, Interval, Rows, WakeUp, Waker, interleave};
use crate::model::view::View;
use crate::trace::catalog::CoreId;
use crate::trace::event::{LATEST, Nanos, Reason};
use rustc_hash::FxHashMap;
use std::collections::VecDeque;

/// The most stretches and waits that are kept, over all tasks together. The oldest are forgotten.
const MAX_ENTRIES: usize = 1 << 18;

/// A time in which a task could run.
#[derive(Clone, Copy)]
pub(super) struct Stretch {
    pub(super) begin: Nanos,
    pub(super) end: Nanos,
    /// The preemption that kept the task from running, or `None` if the task did run.
    pub(super) kept_off: Option<KeptOff>,
}

#[derive(Clone, Copy)]
pub(super) enum WaitEnd {
    /// The wait has not ended, or it is not known who ended it.
    Unknown,
    Timeout,
    By(Waker),
    /// The wait has ended, but a gap hides when it began.
    AfterGap,
    /// A gap hides when it ended, and by whom.
    InGap,
}

#[derive(Clone, Copy)]
pub(super) struct Wait {
    pub(super) begin: Nanos,
    pub(super) end: Nanos,
    pub(super) core: CoreId,
    pub(super) awaited: Option<(Reason, u64)>,
    pub(super) ended: WaitEnd,
}

/// Each list is in the order of time. A task still runs for a moment after it has blocked, so the two may overlap.
#[derive(Default)]
pub(super) struct Timeline {
    pub(super) stretches: VecDeque<Stretch>,
    pub(super) waits: VecDeque<Wait>,
}

#[derive(Default)]
pub(super) struct Timelines {
    by_life: FxHashMap<Life, Timeline>,
    /// For each entry of any timeline, oldest first: its task, and whether it is a wait. This says what to forget
    /// next.
    ages: VecDeque<(Life, bool)>,
}

impl Timelines {
    pub(super) fn of(&self, life: Life) -> Option<&Timeline> {
        self.by_life.get(&life)
    }

    /// Adds all of a batch's stretches, before any of its instances is explained. If B wakes A, the row of B's
    /// running may come later in the batch than the row of A's instance, whose chain needs it.
    pub(super) fn add_stretches(&mut self, view: &View, rows: &Rows) {
        let runnings = rows.runnings.placed().iter().map(|(place, running)| (*place, running));
        interleave(runnings, &rows.preemptions, |row| {
            let (context, stretch) = match row {
                Either::First(own) => (
                    own.activity.context(),
                    Stretch { begin: own.begin, end: own.end, kept_off: None },
                ),
                Either::Second(own) => {
                    let kept_off = Some(KeptOff::of(own));
                    (Some(own.context), Stretch { begin: own.begin, end: own.end, kept_off })
                }
            };
            if let Some(timeline) = context.and_then(|own| self.with_room(view, own, false)) {
                timeline.stretches.push_back(stretch);
            }
        });
    }

    pub(super) fn add_block(&mut self, view: &View, interval: &Interval) {
        let Interval { context, core, condition, begin, end, ends_in_gap, .. } = *interval;
        if let Condition::Blocked(reason, object) = condition
            && let Some(timeline) = self.with_room(view, context, true)
        {
            let awaited = Some((reason, object));
            let ended = if ends_in_gap { WaitEnd::InGap } else { WaitEnd::Unknown };
            timeline.waits.push_back(Wait { begin, end, core, awaited, ended });
        }
    }

    pub(super) fn add_wake_up(&mut self, view: &View, wake_up: &WakeUp) {
        let WakeUp { task, core, waker, awaited, waited_since, time: end, .. } = *wake_up;
        let ended = match (awaited, waited_since) {
            (Some((Reason::Delay, _)), _) => WaitEnd::Timeout,
            (_, None) => WaitEnd::AfterGap,
            _ => waker.map_or(WaitEnd::Unknown, WaitEnd::By),
        };
        if awaited.is_some() {
            self.set_wait_end(view, wake_up, ended);
        } else if let Some(timeline) = self.with_room(view, task, true) {
            let begin = waited_since.unwrap_or(-LATEST);
            timeline.waits.push_back(Wait { begin, end, core, awaited, ended });
        }
    }

    /// Notes what ended the wait that `wake_up` belongs to. That wait must be the latest in the task's timeline.
    pub(super) fn set_wait_end(&mut self, view: &View, wake_up: &WakeUp, ended: WaitEnd) {
        let timeline = self.by_life.get_mut(&view.contexts[wake_up.task].life);
        let latest = timeline.and_then(|timeline| timeline.waits.back_mut());
        if let Some(wait) = latest.filter(|wait| wait.end == wake_up.time) {
            wait.ended = ended;
        }
    }

    /// Makes room for one entry in the timeline of `context`, and returns the timeline. The caller must add that
    /// entry, or `ages` gets out of step. `None` for an interrupt or a lane, through which no chain is followed.
    fn with_room(
        &mut self,
        view: &View,
        context: ContextId,
        is_wait: bool,
    ) -> Option<&mut Timeline> {
        let context = &view.contexts[context];
        if context.is_started_by_interrupt() || view.catalog[context.core].is_lane {
            return None;
        }
        if self.ages.len() == MAX_ENTRIES {
            self.forget_oldest();
        }
        self.ages.push_back((context.life, is_wait));
        Some(self.by_life.entry(context.life).or_default())
    }

    fn forget_oldest(&mut self) {
        let Some((life, is_wait)) = self.ages.pop_front() else { return };
        let Some(Timeline { stretches, waits }) = self.by_life.get_mut(&life) else { return };
        if is_wait {
            drop_first(waits)
        } else {
            drop_first(stretches)
        }
        if stretches.is_empty() && waits.is_empty() {
            self.by_life.remove(&life);
        }
    }
}

/// Drops the oldest entry, and shrinks the list if it is mostly empty. Otherwise each task that was once busy would
/// keep that memory, and `MAX_ENTRIES` would bound nothing.
fn drop_first<T>(entries: &mut VecDeque<T>) {
    entries.pop_front();
    if entries.capacity() > 4 * entries.len() + 16 {
        entries.shrink_to(2 * entries.len());
    }
}
