//! What each task did of late: when it ran, when others kept it off its core, and whom it waited for.

use super::history::KeptOff;
use crate::model::contexts::{ContextId, Life};
use crate::model::rows::{Condition, Either, Interval, Rows, WakeUp, Waker, interleave};
use crate::model::view::View;
use crate::trace::catalog::CoreId;
use crate::trace::event::{LATEST, Nanos, Reason};
use rustc_hash::FxHashMap;
use std::collections::VecDeque;

/// Over all tasks, of stretches and of waits. What is older is forgotten.
const MAX_ENTRIES: usize = 1 << 18;

/// A time in which a task could run.
#[derive(Clone, Copy)]
pub(super) struct Stretch {
    pub(super) begin: Nanos,
    pub(super) end: Nanos,
    /// `None` if it did run.
    pub(super) kept_off: Option<KeptOff>,
}

#[derive(Clone, Copy)]
pub(super) enum WaitEnd {
    /// It has not ended, or it is not known by whom.
    Unknown,
    Timeout,
    By(Waker),
    /// It has ended, but a gap hides when it began.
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
    /// Whose each entry is, and whether it is a wait. The oldest comes first.
    ages: VecDeque<(Life, bool)>,
}

impl Timelines {
    pub(super) fn of(&self, life: Life) -> Option<&Timeline> {
        self.by_life.get(&life)
    }

    /// Takes a whole batch's at once: a waker's row may come after that of the instance which it ended a wait of.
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

    /// Says what ended the wait that `wake_up` belongs to, which is here already.
    pub(super) fn set_wait_end(&mut self, view: &View, wake_up: &WakeUp, ended: WaitEnd) {
        let timeline = self.by_life.get_mut(&view.contexts[wake_up.task].life);
        let latest = timeline.and_then(|timeline| timeline.waits.back_mut());
        if let Some(wait) = latest.filter(|wait| wait.end == wake_up.time) {
            wait.ended = ended;
        }
    }

    /// The timeline of `context`, which must then get one more entry. `None` for what no chain goes through.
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

/// A task that was once busy must not keep the memory for that.
fn drop_first<T>(entries: &mut VecDeque<T>) {
    entries.pop_front();
    if entries.capacity() > 4 * entries.len() + 16 {
        entries.shrink_to(2 * entries.len());
    }
}
