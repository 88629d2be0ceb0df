//! A task owns its stack of handlers and polls, and a core points at a task.
//!
//! A *deferred* switch leaves the running handlers with the core, and takes along only the polls
//! beneath them. A switch that takes effect *at once* parks the whole stack with the task that leaves.

use super::contexts::{ContextId, Key};
use super::contradictions::{MAX_NESTING, NO_EXIT};
use super::observer::Observer;
use super::run::Model;
use super::style::Style;
use super::task_state::Edge;
use crate::trace::catalog::{Catalog, CoreId};
use crate::trace::event::Event;
use crate::trace::subject::SubjectKind;

impl<O: Observer> Model<O> {
    pub(super) fn switch_task(
        &mut self,
        event: &Event,
        task: u64,
        is_now: bool,
        catalog: &mut Catalog,
    ) {
        let Event { core, time, .. } = *event;
        let state = self.run.core(core);
        if state.is_disregarded {
            return;
        }
        if state.task.is_none() {
            self.end_gap(core, time);
        }
        if is_now {
            self.run.style = Style::AtOnce;
            self.run.declares_style = true;
        }
        if self.run.first_switch.is_none() {
            self.run.first_switch = Some(time);
            self.start_scheduler(time);
        }
        let is_now = self.run.style == Style::AtOnce;
        let new = self.find_task(core, task, catalog);
        self.note_arrival(new, core);
        let state = self.run.core(core);
        let old = state.task.replace(new);
        let old_may_be_blocked = std::mem::take(&mut state.task_may_be_blocked);
        state.note_switch();
        if old == Some(new) {
            return;
        }
        let has_stacks = !state.handlers.is_empty() || !self.run.contexts[new].parked.is_empty();
        let is_certain = !has_stacks || self.exchange_stacks(event, old, new, is_now, catalog);
        self.run.ignores_depth |= is_now;
        if is_certain {
            self.switch_to(new, is_now, time, catalog);
        }
        self.refresh_activity(core, time, catalog);
        if let Some(old) = old.filter(|_| old_may_be_blocked) {
            let state = &mut self.run.contexts[old].state;
            state.runnable_since = state.ready_since();
        }
        match old {
            Some(old) if self.run.contexts[old].has_ended || !is_certain => {
                self.cut(old, time, catalog)
            }
            Some(old) => self.expose(old, time, catalog),
            None => {}
        }
    }

    /// Returns false if it is not known what stays on the core.
    fn exchange_stacks(
        &mut self,
        event: &Event,
        old: Option<ContextId>,
        new: ContextId,
        is_now: bool,
        catalog: &Catalog,
    ) -> bool {
        let Event { core, time, .. } = *event;
        let (state, contexts) = (&mut self.run.cores[core.0 as usize], &mut self.run.contexts);
        // What began unseen may be a handler, which stays, or a poll, which leaves.
        if state.handlers.first().is_some_and(|frame| contexts[frame.context].is_unknown()) {
            let frames = std::mem::take(&mut state.handlers);
            self.run.ignores_depth |= frames.iter().any(|frame| contexts[frame.context].is_task());
            frames.iter().rev().for_each(|frame| self.cut(frame.context, time, catalog));
            self.cut(new, time, catalog);
            self.fill_with_unknown(core, if is_now { 0 } else { frames.len() });
            return false;
        }
        let is_leaving = |id: ContextId| is_now || contexts[id].is_task();
        let count = state.handlers.iter().take_while(|frame| is_leaving(frame.context)).count();
        let leaving: Vec<_> = state.handlers.drain(..count).collect();
        let is_in_handler = !state.handlers.is_empty();
        let returning = contexts.unpark(new);
        self.run.ignores_depth |= !leaving.is_empty() || !returning.is_empty();
        returning.iter().for_each(|frame| contexts[frame.context].arrive_on(core));
        state.handlers.splice(..0, returning);
        state.switched_at_depth = is_in_handler.then_some(state.handlers.len());
        match old {
            Some(old) => contexts.park(old, leaving),
            None => leaving.iter().for_each(|frame| self.cut(frame.context, time, catalog)),
        }
        true
    }

    /// A task, switched or polled, is on the stack of `core`.
    #[inline(always)]
    pub(super) fn note_arrival(&mut self, id: ContextId, core: CoreId) {
        let context = &mut self.run.contexts[id];
        if context.core != core && context.has_core {
            self.run.gaps.do_tasks_move = true;
            self.run.has_skew |= context.is_running() || self.run.cores_disagree;
        }
        context.was_named_while_runnable = false;
        context.arrive_on(core);
    }

    /// Puts a handler or a polled task on top of what the core runs.
    #[inline(always)]
    pub(super) fn enter(
        &mut self,
        key: Key,
        depth: u8,
        event: &Event,
        catalog: &mut Catalog,
    ) -> ContextId {
        let Event { core, time, .. } = *event;
        if self.run.core(core).handlers.len() >= MAX_NESTING {
            self.contradict(event, NO_EXIT, catalog);
        }
        self.check_is_not_polled(key, event, catalog);
        // The recorder says that these have ended, or that it cannot count higher.
        while self.counted_depth(core) >= Some(depth) {
            let state = &mut self.run.cores[core.0 as usize];
            let was_seen = state.context().is_some_and(|id| !self.run.contexts[id].is_unknown());
            state.late_exits = state.late_exits.saturating_add(was_seen.into());
            self.pop(core, Edge::unseen(time), catalog);
        }
        let id = self.run.contexts.activate(key, core);
        if self.run.core(core).is_disregarded {
            return id;
        }
        if matches!(key, Key::Task(..)) {
            self.note_arrival(id, core);
        }
        self.run.core(core).push(depth, id);
        self.run.contexts[id].state.is_nested = true;
        self.run.contexts[id].state.has_returned = false;
        self.start(id, core, time, catalog);
        id
    }

    /// Ends the innermost handler or poll. The recorder says that `depth` still run.
    #[inline(always)]
    pub(super) fn exit(&mut self, event: &Event, depth: u8, catalog: &mut Catalog) {
        let Event { core, time, .. } = *event;
        let state = self.run.core(core);
        if state.late_exits > 0 && state.handlers.last().is_none_or(|frame| frame.depth <= depth) {
            state.late_exits -= 1;
        } else if state.handlers.is_empty() {
            self.note_stray_exit(event, catalog);
        } else if self.counted_depth(core).is_none() {
            self.pop(core, Edge::seen(time), catalog);
        } else {
            while self.counted_depth(core) > Some(depth) {
                self.pop(core, Edge::seen(time), catalog);
            }
        }
    }

    /// The depth of the innermost frame, if that can be compared with the recorder's count.
    /// An unknown frame is nothing but that count.
    #[inline(always)]
    fn counted_depth(&self, core: CoreId) -> Option<u8> {
        let frame = self.run.cores[core.0 as usize].handlers.last()?;
        let is_counted = !self.run.ignores_depth || self.run.contexts[frame.context].is_unknown();
        is_counted.then_some(frame.depth)
    }

    #[inline(always)]
    fn pop(&mut self, core: CoreId, end: Edge, catalog: &Catalog) {
        let Some(id) = self.run.core(core).pop() else { return };
        if !self.run.contexts[id].state.is_in_cycle() {
            self.end_activation(id, end, catalog);
        }
        self.run.contexts.release(id);
        let context = &mut self.run.contexts[id];
        if context.state.waiting.is_none() {
            context.state.runnable_since = None;
        }
        if context.is_unknown() {
            self.cut_spans(id, end.time, catalog);
        } else if context.is_task() {
            self.expose(id, end.time, catalog);
        }
    }

    /// `event` shows that no handler is running, though the recorder's count of them said so.
    pub(super) fn drop_unknown_handlers(&mut self, event: &Event, catalog: &Catalog) {
        let is_unknown = |model: &Self| {
            let innermost = model.run.cores[event.core.0 as usize].handlers.last();
            innermost.is_some_and(|frame| model.run.contexts[frame.context].is_unknown())
        };
        while is_unknown(self) {
            self.run.ignores_depth = true;
            self.pop(event.core, Edge::unseen(event.time), catalog);
        }
    }

    /// The task that blocks, and so leaves its core, unless the wait shows that a hook is missing.
    pub(super) fn waiting_task(
        &mut self,
        event: &Event,
        catalog: &mut Catalog,
    ) -> Option<ContextId> {
        self.check_may_block(event, catalog);
        if self.run.style == Style::Deferred {
            self.drop_unknown_handlers(event, catalog);
        }
        self.check_not_blocked(event, catalog);
        let state = &mut self.run.cores[event.core.0 as usize];
        let mut stack = state.handlers.iter().rev().map(|frame| frame.context);
        let poll = stack.find(|&id| self.run.contexts[id].kind(catalog) == SubjectKind::Task);
        if poll.is_none() && state.task.is_some() {
            state.blocked_since = Some(event.time);
        }
        poll.or(state.task)
    }

    /// The context that holds a mutex which `running` takes. A trap may be its task's own.
    pub(super) fn holder(&mut self, running: ContextId, core: CoreId) -> ContextId {
        let context = &self.run.contexts[running];
        let is_trap =
            self.run.style == Style::AtOnce && (context.is_handler() || context.is_unknown());
        self.run.core(core).task.filter(|_| is_trap).unwrap_or(running)
    }
}
