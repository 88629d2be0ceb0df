//! A gap leaves unknown its core, and each task that may have run there. It cuts off all that they have open.

use super::contexts::{ContextId, Key};
use super::observer::{Activity, Condition, Observer};
use super::run::Model;
use super::task_state::Edge;
use crate::trace::catalog::{Catalog, CoreId};
use crate::trace::class::Class;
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
        self.cut_spins(core, time, catalog);
        if cause == GapCause::Scheduled {
            self.run.holders.forget_takers(catalog[core].device);
        }
        let state = self.run.core(core);
        state.forget_what_runs();
        state.closed = false;
        if cause.is_loss() && state.loss_since.is_none() {
            state.loss_since = Some(time);
            self.run.gap_count += 1;
        }
        let is_loss = cause.is_loss() || cause == GapCause::Unsent;
        match cause.is_end() {
            true => self.run.gaps.open_at_end(core, is_loss, time),
            false => self.run.gaps.open(core, is_loss),
        }

        let only_core = if is_loss || self.run.gaps.do_tasks_move { None } else { Some(core) };
        for id in self.run.contexts.take_active(only_core) {
            if self.may_run_in_gap(id, core, is_loss, catalog) {
                self.cut(id, time, catalog);
            } else {
                self.run.contexts.note_active(id);
            }
        }
        self.cut_suspended(only_core, time, catalog);
    }

    /// What a class that goes off has left open is never seen to end. Locks are shared, so the first
    /// core to tell of it ends the holds of all.
    pub(super) fn switch_class(
        &mut self,
        event: &Event,
        class: Class,
        is_on: bool,
        catalog: &Catalog,
    ) {
        let Event { core, time, .. } = *event;
        let is_on_device = |own: CoreId| catalog[own].device == catalog[core].device;
        match class {
            Class::Interrupts => self.run.core(core).hides_handlers = !is_on,
            _ if is_on => {}
            Class::Queues => self.run.holders.forget_takers(catalog[core].device),
            Class::Spinlocks => {
                for other in
                    (0..self.run.cores.len() as u32).map(CoreId).filter(|&own| is_on_device(own))
                {
                    self.cut_spins(other, time, catalog);
                }
            }
            Class::Locks => {
                for holder in self.run.holders.take_lockers(catalog[core].device) {
                    let Some(id) = self.run.contexts.get(holder) else { continue };
                    let is_hold = |own| matches!(own, Condition::Holds(_));
                    self.end_intervals(id, is_hold, Edge::unseen(time), catalog);
                }
            }
            Class::Scheduler | Class::Heap | Class::Samples => {}
        }
    }

    /// Call it when a task has left its core or changed its state. A gap may be under way elsewhere.
    #[inline(always)]
    pub(super) fn expose(&mut self, id: ContextId, time: Nanos, catalog: &Catalog) {
        let mut open = self.run.gaps.open.iter();
        if open.any(|gap| self.may_run_in_gap(id, gap.core, gap.is_loss, catalog)) {
            self.cut(id, time, catalog);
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
            _ if context.parked_with.is_some() => false,
            Key::Task(device, _) if context.core != core => {
                device == catalog[core].device
                    && (is_loss || self.run.gaps.do_tasks_move || !context.has_core)
                    && !self.run.is_held(id)
            }
            _ => context.core == core,
        }
    }

    /// Ends all that is open in a context, and in the handlers and polls that wait with it.
    pub(super) fn cut(&mut self, id: ContextId, time: Nanos, catalog: &Catalog) {
        for frame in self.run.contexts.unpark(id).into_iter().rev() {
            self.cut(frame.context, time, catalog);
        }
        self.cut_spans(id, time, catalog);
        self.cut_state(id, time, catalog);
        self.run.contexts.release(id);
    }

    pub(super) fn learn_state(&mut self, event: &Event, stated: Stated, catalog: &Catalog) {
        let Event { core, time, .. } = *event;
        let state = self.run.core(core);
        state.closed = false;
        // What a warm-up records only fills the caches.
        state.is_warming_up = stated.phase == Phase::WarmingUp;
        state.is_disregarded = matches!(stated.phase, Phase::WarmingUp | Phase::Unplaced);
        if stated.phase != Phase::Recording {
            state.forget_what_runs();
            self.end_gap(core, time);
            // What cannot be placed may concern any task, just as what was lost may.
            return self.run.gaps.open(core, stated.phase == Phase::Unplaced);
        }
        // A lane passes from thread to thread with no event. And where a switch was not traced,
        // the recorder is as wrong as we would be.
        if (state.task.is_some() && !catalog[core].is_lane) || state.awaits_switch {
            return;
        }
        state.handlers.clear();
        state.idle = stated.is_idle;
        self.run.core(core).task_may_be_blocked = self.run.gaps.has_had_any();
        self.end_gap(core, time);
        let task = self.find_task(core, stated.task, catalog);
        self.run.core(core).task = Some(task);
        self.note_arrival(task, core);
        self.fill_with_unknown(core, stated.depth.into());
    }

    /// Puts so many handlers or polls on the core's stack, of which nothing is known.
    pub(super) fn fill_with_unknown(&mut self, core: CoreId, count: usize) {
        for depth in 1..=count {
            let unknown = self.run.contexts.find(Key::Interrupt(core, Interrupt::Unknown), core);
            self.run.core(core).push(depth as u8, unknown);
        }
    }

    pub(super) fn end_gap(&mut self, core: CoreId, time: Nanos) {
        if let Some(since) = self.run.core(core).loss_since.take() {
            self.run.has_gap_so_far |= since <= self.window.to;
            self.run.has_gap |= since <= self.window.to && time >= self.window.from;
        }
        self.run.gaps.close(core, time);
    }
}
