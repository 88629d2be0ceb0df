//! Begins and ends gaps. In a gap nothing is known of the core, nor of any task that may have run on it. So all that
//! they have open is *cut off*: ended at the start of the gap, and marked incomplete. No span, wait or activation may
//! be measured as complete across a gap that could hide part of it.

use super::RunState;
use crate::model::contexts::{ContextId, Key};
use crate::model::rows::Condition;
use crate::model::task::Edge;
use crate::trace::catalog::{Catalog, CoreId};
use crate::trace::class::Class;
use crate::trace::event::{Event, GapCause, Interrupt, Nanos, Phase};
use smallvec::SmallVec;

/// What a packet says that its core is running.
pub(super) struct ReportedState {
    pub(super) task: u64,
    pub(super) depth: u8,
    pub(super) is_idle: bool,
    pub(super) phase: Phase,
}

/// Where a run lacks events.
#[derive(Clone, Default)]
pub(super) struct Losses {
    /// In how many places, in the whole run.
    pub(super) count: u64,
    pub(super) is_any_in_window: bool,
    pub(super) is_any_before_window_ends: bool,
}

impl RunState {
    pub(super) fn begin_gap(&mut self, core: CoreId, time: Nanos, cause: GapCause) {
        if cause.is_end() {
            self.take_census(self.machine.cores[core].device, time);
        }
        self.wakings.clear();
        self.make_activity_unknown(core, time);
        self.spins.cut(core, time, &self.contexts, &self.machine, &mut self.rows);
        if cause == GapCause::Scheduled {
            self.machine.holders.forget_takers(self.machine.cores[core].device);
        }
        let state = &mut self.machine.cores[core];
        state.masking.end(core, Edge::unseen(time), &mut self.rows);
        state.forget_what_runs();
        state.closed = false;
        if cause.is_loss() && state.loss_since.is_none() {
            state.loss_since = Some(time);
            self.losses.count += 1;
        }
        let is_loss = cause.is_loss() || cause == GapCause::Unsent;
        match cause.is_end() {
            true => self.machine.gaps.open_at_end(core, is_loss, time),
            false => self.machine.gaps.open(core, is_loss),
        }

        let only_core = if is_loss || self.machine.gaps.do_tasks_move { None } else { Some(core) };
        for id in self.contexts.take_active(only_core) {
            if self.may_run_in_gap(id, core, is_loss) {
                self.cut(id, time);
            } else {
                self.contexts.note_active(id);
            }
        }
        self.futures.cut(only_core, time, &self.contexts, &self.machine, &mut self.rows);
    }

    /// A class of events has been switched on or off. Whatever a class leaves open as it goes off will never be seen
    /// to end, so it is cut off here. Locks are shared, so the first core to report the switch ends the holds of all
    /// cores of its device.
    pub(super) fn switch_class(
        &mut self,
        event: &Event,
        class: Class,
        is_on: bool,
        catalog: &Catalog,
    ) {
        let Event { core, time, .. } = *event;
        let device = self.machine.cores[core].device;
        match class {
            Class::Interrupts => self.machine.cores[core].hides_handlers = !is_on,
            Class::Traps => self.forget_traps(event, is_on, catalog),
            _ if is_on => {}
            Class::InterruptsOff => {
                self.machine.cores[core].masking.end(core, Edge::unseen(time), &mut self.rows)
            }
            Class::Queues => {
                self.machine.holders.forget_takers(device);
                self.messages.empty_all(device);
            }
            Class::Spinlocks => {
                for other in
                    self.machine.cores.ids().filter(|&own| self.machine.cores[own].device == device)
                {
                    self.spins.cut(other, time, &self.contexts, &self.machine, &mut self.rows);
                }
            }
            Class::Locks => {
                for holder in self.machine.holders.take_lockers(device) {
                    let Some(id) = self.contexts.get(holder) else { continue };
                    let is_hold = |own| matches!(own, Condition::Holds(_));
                    self.contexts[id].end_holds(
                        is_hold,
                        Edge::unseen(time),
                        &self.machine,
                        &mut self.rows,
                    );
                }
            }
            Class::Scheduler | Class::Heap | Class::Samples | Class::Callers | Class::Firmware => {}
        }
    }

    /// Cuts off task `id` if it may now run unseen, on a core that is in a gap. Call this whenever a task has left
    /// its core or changed its state.
    #[inline]
    pub(super) fn cut_if_a_gap_may_hide(&mut self, id: ContextId, time: Nanos) {
        let mut open = self.machine.gaps.open.iter();
        if open.any(|gap| self.may_run_in_gap(id, gap.core, gap.is_loss)) {
            self.cut(id, time);
        }
    }

    fn may_run_in_gap(&self, id: ContextId, core: CoreId, is_loss: bool) -> bool {
        let context = &self.contexts[id];
        match context.key {
            // A parked handler or poll is cut off only together with the task that it is parked with.
            _ if context.parked_with.is_some() => false,
            Key::Task(device, _) if context.core != core => {
                device == self.machine.device_of(core)
                    && (is_loss || self.machine.gaps.do_tasks_move || !context.has_core)
                    && !self.is_on_a_core(id)
            }
            _ => context.core == core,
        }
    }

    /// Ends as incomplete all that is open in a context, and in the handlers and polls that are parked with it.
    pub(super) fn cut(&mut self, id: ContextId, time: Nanos) {
        // A parked poll may have frames parked with it in turn, to any depth.
        let (mut outermost_first, mut pending) =
            (SmallVec::<[_; 4]>::new(), SmallVec::from_buf([id]));
        while let Some(next) = pending.pop() {
            outermost_first.push(next);
            pending.extend(self.contexts.unpark(next).iter().rev().map(|frame| frame.context));
        }
        for id in outermost_first.into_iter().rev() {
            self.contexts[id].cut(time, true, &self.machine, &mut self.rows);
            self.nestings.forget(id);
            self.contexts.release(id);
        }
    }

    pub(super) fn learn_state(&mut self, event: &Event, stated: ReportedState) {
        let Event { core, time, .. } = *event;
        let state = &mut self.machine.cores[core];
        state.closed = false;
        // What a warm-up records only fills the caches.
        state.is_warming_up = stated.phase == Phase::WarmingUp;
        state.is_disregarded = matches!(stated.phase, Phase::WarmingUp | Phase::Unplaced);
        if stated.phase != Phase::Recording {
            state.forget_what_runs();
            self.end_gap(core, time);
            // Events that cannot be placed in time may concern any task, so this gap counts as a loss.
            return self.machine.gaps.open(core, stated.phase == Phase::Unplaced);
        }
        // If the model knows what runs, it ignores the packet's state. A lane is the exception, since it passes from
        // thread to thread with no event. After a switch that was not traced, the packet's state is stale too.
        if (state.task.is_some() && !state.is_lane) || state.awaits_switch {
            return;
        }
        state.frames.clear();
        state.idle = stated.is_idle;
        self.machine.cores[core].task_may_be_blocked = self.machine.gaps.has_had_any();
        self.end_gap(core, time);
        let task = self.find_task(core, stated.task);
        self.machine.cores[core].task = Some(task);
        self.note_arrival(task, core);
        self.fill_with_unknown(core, stated.depth.into());
    }

    /// Pushes `count` placeholder frames, for handlers or polls whose entries were not seen.
    pub(super) fn fill_with_unknown(&mut self, core: CoreId, count: usize) {
        for depth in 1..=count {
            let unknown = self.contexts.find(Key::Interrupt(core, Interrupt::Unknown), core);
            self.machine.cores[core].push(depth as u8, unknown);
        }
    }

    pub(super) fn end_gap(&mut self, core: CoreId, time: Nanos) {
        if let Some(since) = self.machine.cores[core].loss_since.take() {
            self.losses.is_any_before_window_ends |= since <= self.rows.window.to;
            self.losses.is_any_in_window |=
                since <= self.rows.window.to && time >= self.rows.window.from;
        }
        self.machine.gaps.close(core, time);
    }
}
