//! What each core ran of late, so that a wait can be explained once it turns out to matter.

use crate::model::contexts::ContextId;
use crate::model::rows::{Activity, Preemption, Running};
use crate::model::view::View;
use crate::trace::catalog::{CoreId, entry};
use crate::trace::event::Nanos;
use std::collections::VecDeque;

/// Over all cores. Of a wait that is older, the time is there but has no name.
const MAX_SEGMENTS: usize = 1 << 18;

#[derive(Clone, Copy)]
struct Ran {
    context: ContextId,
    begin: Nanos,
    end: Nanos,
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

    /// Calls `blame` with each stretch that another context ran in `wait`, until that returns false.
    pub(super) fn explain(
        &self,
        view: &View,
        wait: &Preemption,
        mut blame: impl FnMut(ContextId, Nanos) -> bool,
    ) {
        let device = view.catalog[wait.core].device;
        let cores: Vec<_> = if wait.has_moved {
            let all = (0..view.cores.len() as u32).map(CoreId);
            all.filter(|&core| view.catalog[core].device == device).collect()
        } else {
            vec![wait.core]
        };
        for &core in &cores {
            let (empty, state) = (VecDeque::new(), &view.cores[core]);
            let past = self.cores.get(core.0 as usize).unwrap_or(&empty);
            let first = past.partition_point(|ran| ran.end <= wait.begin);
            let present = state.activity.context().zip(state.since);
            let present = present.map(|(context, begin)| Ran {
                context: view.contexts[context].row,
                begin,
                end: view.window.clip(wait.end),
            });
            for ran in
                past.range(first..).copied().chain(present).take_while(|ran| ran.begin < wait.end)
            {
                let overlap = ran.end.min(wait.end) - ran.begin.max(wait.begin);
                // A handler can preempt another activation of itself.
                let is_other =
                    ran.context != wait.context || view.contexts[ran.context].is_handler();
                if is_other && overlap > 0 && !blame(ran.context, overlap / cores.len() as Nanos) {
                    return;
                }
            }
        }
    }
}
