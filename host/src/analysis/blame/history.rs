//! The recent segments of each core: which context ran, and when. With them, a preemption can be explained later,
//! once its instance has turned out to be among the longest.

use crate::model::contexts::ContextId;
use crate::model::rows::{Activity, Preemption, Running};
use crate::model::view::View;
use crate::trace::catalog::{CoreId, entry};
use crate::trace::event::Nanos;
use std::collections::VecDeque;

/// The most segments that are kept, over all cores. The time of an older preemption still counts, but has no name.
const MAX_SEGMENTS: usize = 1 << 18;

#[derive(Clone, Copy)]
struct Ran {
    context: ContextId,
    begin: Nanos,
    end: Nanos,
}

/// What matters of a [`Preemption`] once its batch is gone.
#[derive(Clone, Copy)]
pub(super) struct KeptOff {
    pub(super) context: ContextId,
    core: CoreId,
    has_moved: bool,
    pub(super) was_ready: bool,
    pub(super) begin: Nanos,
    pub(super) end: Nanos,
}

impl KeptOff {
    pub(super) fn of(preemption: &Preemption) -> Self {
        let Preemption { context, core, has_moved, was_ready, begin, end, .. } = *preemption;
        Self { context, core, has_moved, was_ready, begin, end }
    }

    pub(super) fn within(self, begin: Nanos, end: Nanos) -> Self {
        Self { begin: self.begin.max(begin), end: self.end.min(end), ..self }
    }
}

#[derive(Default)]
pub(super) struct History {
    /// By core id.
    cores: Vec<VecDeque<Ran>>,
}

impl History {
    pub(super) fn add(
        &mut self,
        view: &View,
        &Running { core, activity, begin, end, .. }: &Running,
    ) {
        let Activity::Running(context) = activity else { return };
        let room = MAX_SEGMENTS / view.cores.len();
        let segments = entry(&mut self.cores, core.0);
        segments.drain(..segments.len().saturating_sub(room));
        segments.push_back(Ran { context, begin, end });
    }

    /// Calls `blame` with each other context that ran during `wait`, and with its time, until `blame` returns false.
    /// If the task moved between cores, any core of the device could have run it, so the time is shared out among
    /// them all.
    pub(super) fn explain(
        &self,
        view: &View,
        wait: &KeptOff,
        mut blame: impl FnMut(ContextId, Nanos) -> bool,
    ) {
        let device = view.catalog[wait.core].device;
        let cores: Vec<_> = if wait.has_moved {
            let all = (0..view.cores.len() as u32).map(CoreId);
            let is_cpu = |core: CoreId| !view.catalog[core].is_lane;
            all.filter(|&core| view.catalog[core].device == device && is_cpu(core)).collect()
        } else {
            vec![wait.core]
        };
        // Blame nothing after the last work on the core that the task finally got. That core was free from then on,
        // so no other core's work held the task up.
        let Some(last) = self.within(view, wait.core, wait).next_back() else { return };
        let end = last.end.min(wait.end);
        for &core in &cores {
            for ran in self.within(view, core, wait) {
                let overlap = ran.end.min(end) - ran.begin.max(wait.begin);
                // A handler can preempt another activation of itself.
                let is_other =
                    ran.context != wait.context || view.contexts[ran.context].is_handler();
                if is_other && overlap > 0 && !blame(ran.context, overlap / cores.len() as Nanos) {
                    return;
                }
            }
        }
    }

    /// What `core` ran during `wait`, including the segment that is still under way and so has no row yet.
    fn within(
        &self,
        view: &View,
        core: CoreId,
        wait: &KeptOff,
    ) -> impl DoubleEndedIterator<Item = Ran> {
        let past = self.cores.get(core.0 as usize).map(|past| {
            let first = past.partition_point(|ran| ran.end <= wait.begin);
            past.range(first..past.partition_point(|ran| ran.begin < wait.end).max(first))
        });
        let state = &view.cores[core];
        let present = state.activity.context().zip(state.since).map(|(context, begin)| Ran {
            context: view.contexts[context].row,
            begin,
            end: view.window.clip(wait.end),
        });
        past.into_iter().flatten().copied().chain(present.filter(|ran| ran.begin < wait.end))
    }
}
