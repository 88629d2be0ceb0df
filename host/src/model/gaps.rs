//! What a gap on one core leaves unknown: that core, and each task that may have run there.
//!
//! After a loss, that is any task that no other core was running. A schedule pauses a core on
//! purpose and for long, so it touches other cores' tasks only where tasks are known to move.

use super::Model;
use super::contexts::{ContextId, Key};
use super::observer::{Activity, Observer};
use crate::trace::catalog::{Catalog, CoreId};
use crate::trace::event::{Event, GapCause, Interrupt, Nanos, Phase};

/// What a packet says that its core is running.
pub(super) struct Stated {
    pub(super) task: u64,
    pub(super) depth: u8,
    pub(super) is_idle: bool,
    pub(super) phase: Phase,
}

impl<O: Observer> Model<O> {
    pub(super) fn begin_gap(
        &mut self,
        core: CoreId,
        time: Nanos,
        cause: GapCause,
        catalog: &Catalog,
    ) {
        self.set_activity(core, time, Activity::Unknown, catalog);
        let state = &mut self.run.cores[core.0 as usize];
        state.forget_what_runs();
        state.closed = false;
        state.gaps += 1;
        if cause.is_loss() {
            state.gap_since.get_or_insert(time);
        }
        self.run.gaps.open(core, cause);

        // Only those that have done something since a gap last touched them have anything to lose.
        let mut active = std::mem::take(&mut self.run.contexts.active);
        active.sort_unstable();
        for id in active {
            self.run.contexts[id].is_listed_as_active = false;
            if self.may_run_in_gap(id, core, cause.is_loss(), catalog) {
                self.cut(id, time, catalog);
            } else {
                self.run.contexts.note_active(id);
            }
        }
        let touches_all = cause.is_loss() || self.run.gaps.do_tasks_move;
        self.cut_suspended((!touches_all).then_some(core), time, catalog);
    }

    /// Call it when a task has left its core or changed its state. A gap may be under way elsewhere.
    #[inline]
    pub(super) fn expose(&mut self, id: ContextId, time: Nanos, catalog: &Catalog) {
        let mut open = self.run.gaps.open.iter();
        if open.any(|gap| self.may_run_in_gap(id, gap.core, gap.is_loss, catalog)) {
            self.cut(id, time, catalog);
        } else {
            self.run.contexts.note_active(id);
        }
    }

    fn may_run_in_gap(
        &self,
        id: ContextId,
        core: CoreId,
        is_loss: bool,
        catalog: &Catalog,
    ) -> bool {
        let context = &self.run.contexts[id];
        match context.key {
            // It goes with the task in whose stack it is.
            _ if context.is_parked => false,
            Key::Task(device, _) if context.core != core => {
                device == catalog[core].device
                    && (is_loss || self.run.gaps.do_tasks_move)
                    && !self.run.cores[context.core.0 as usize].holds(id)
            }
            _ => context.core == core,
        }
    }

    /// Ends all that is open in a context, and in the handlers and polls that wait with it.
    pub(super) fn cut(&mut self, id: ContextId, time: Nanos, catalog: &Catalog) {
        for frame in std::mem::take(&mut self.run.contexts[id].parked).into_iter().rev() {
            self.run.contexts[frame.context].is_parked = false;
            self.cut(frame.context, time, catalog);
        }
        self.cut_spans(id, time, catalog);
        self.cut_life(id, time, catalog);
        self.run.contexts.release(id);
    }

    pub(super) fn learn_state(&mut self, event: &Event, stated: Stated, catalog: &Catalog) {
        let Event { core, time, .. } = *event;
        let state = &mut self.run.cores[core.0 as usize];
        state.closed = false;
        state.is_warming_up = stated.phase == Phase::WarmingUp;
        if stated.phase == Phase::Paused {
            state.task = None;
        }
        // A lane passes from thread to thread with no event. And where a switch was not traced,
        // the recorder is as wrong as we would be.
        if (state.task.is_some() && !catalog[core].is_lane) || state.awaits_switch {
            return;
        }
        state.handlers.clear();
        if stated.phase == Phase::Paused {
            self.end_loss(core, time);
            return self.run.gaps.pause(core);
        }
        self.end_gap(core, time);
        let run = &mut self.run;
        let state = &mut run.cores[core.0 as usize];
        let task = run.contexts.find(Key::task(core, stated.task, catalog), core);
        (state.task, state.idle) = (Some(task), stated.is_idle);
        if stated.depth > 0 && !run.switching.ignores_depth {
            let unknown = run.contexts.find(Key::Interrupt(core, Interrupt::Unknown), core);
            (1..=stated.depth).for_each(|depth| state.push(depth, unknown));
        }
    }

    pub(super) fn end_gap(&mut self, core: CoreId, time: Nanos) {
        self.end_loss(core, time);
        self.run.gaps.close(core);
    }

    fn end_loss(&mut self, core: CoreId, time: Nanos) {
        if let Some(since) = self.run.cores[core.0 as usize].gap_since.take() {
            self.run.has_gap |= since <= self.window.to && time >= self.window.from;
        }
    }
}
