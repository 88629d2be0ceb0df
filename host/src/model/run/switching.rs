//! Follows task switches, and the entries and exits of handlers and polls. Each core has a current task, and on top
//! of it a stack of the handlers and polls that are running. A task that is switched out keeps its part of that stack
//! *parked* until it is switched in again.
//!
//! A *deferred* switch leaves the running handlers on the core, and parks only the polls beneath them. A switch that
//! takes effect *at once* parks the whole stack. With the events enter H, switch from A to B, the next exit ends H if
//! the switch is deferred. If not, H stays open until A runs again.

use super::RunState;
use super::contradictions::{MAX_NESTING, NO_EXIT};
use crate::model::contexts::{ContextId, Key};
use crate::model::style::{Lookahead, Style};
use crate::model::task::Edge;
use crate::trace::catalog::CoreId;
use crate::trace::event::{Event, Kind, Nanos};

impl RunState {
    /// Whether `event` is the first switch inside a handler that does not say when it takes effect.
    #[inline]
    pub(in crate::model) fn must_wait_for_style(&self, event: &Event) -> bool {
        let is_in_handler = || {
            let frames = self.machine.cores.get(event.core).map_or(&[][..], |state| &state.frames);
            frames.iter().any(|frame| self.contexts[frame.context].is_handler())
        };
        self.style == Style::NotSeen
            && matches!(event.kind, Kind::TaskSwitch { is_now: false, .. })
            && is_in_handler()
    }

    pub(in crate::model) fn tell_what_runs(&self, lookahead: &mut Lookahead) {
        for state in self.machine.cores.iter() {
            let task = state.task.and_then(|task| self.contexts[task].own_id());
            lookahead.begin(state.id, task.unwrap_or(0), state.frames.len());
        }
        for context in self.contexts.iter().filter(|own| !own.parked.is_empty()) {
            context
                .own_id()
                .inspect(|&task| lookahead.note_parked(context.core, task, context.parked.len()));
        }
    }

    pub(super) fn switch_task(&mut self, event: &Event, task: u64, is_now: bool) {
        let Event { core, time, .. } = *event;
        let state = &mut self.machine.cores[core];
        if state.is_disregarded {
            return;
        }
        if state.task.is_none() {
            self.end_gap(core, time);
        }
        if is_now {
            self.style = Style::AtOnce;
            self.declares_style = true;
        }
        if self.machine.first_switch.is_none() {
            self.machine.first_switch = Some(time);
            self.start_scheduler(time);
        }
        let is_now = self.style == Style::AtOnce;
        let new = self.find_task(core, task);
        self.note_arrival(new, core);
        let state = &mut self.machine.cores[core];
        let old = state.task.replace(new);
        let old_may_be_blocked = std::mem::take(&mut state.task_may_be_blocked);
        state.note_switch();
        if old == Some(new) {
            return;
        }
        let has_stacks = !state.frames.is_empty() || !self.contexts[new].parked.is_empty();
        let is_certain = !has_stacks || self.exchange_stacks(event, old, new, is_now);
        self.ignores_depth |= is_now;
        if is_certain {
            self.contexts[new].switch_to(is_now, time, &self.machine, &mut self.rows);
        }
        self.refresh_activity(core, time);
        if let Some(old) = old.filter(|_| old_may_be_blocked) {
            self.contexts[old].doubt_that_it_can_run();
        }
        match old {
            Some(old) if self.contexts[old].has_ended || !is_certain => self.cut(old, time),
            Some(old) => self.cut_if_a_gap_may_hide(old, time),
            None => {}
        }
    }

    fn start_scheduler(&mut self, time: Nanos) {
        let has_run = self.machine.reports_blocking
            || self.machine.gaps.has_had_any()
            || self.machine.cores.iter().any(|own| own.sleeps.count > 0);
        if !has_run {
            self.contexts.ids().for_each(|id| self.contexts[id].note_start_of_scheduler(time));
        }
    }

    /// Parks the frames that leave with `old`, and restores those of `new`. Returns false if it is not known which
    /// frames stay on the core.
    fn exchange_stacks(
        &mut self,
        event: &Event,
        old: Option<ContextId>,
        new: ContextId,
        is_now: bool,
    ) -> bool {
        let Event { core, time, .. } = *event;
        let (state, contexts) = (&mut self.machine.cores[core], &mut self.contexts);
        // A frame whose entry was lost may be a handler, which stays on the core, or a poll, which leaves with its
        // task.
        if state.frames.first().is_some_and(|frame| contexts[frame.context].is_unknown()) {
            let frames = std::mem::take(&mut state.frames);
            self.ignores_depth |= frames.iter().any(|frame| contexts[frame.context].is_task());
            frames.iter().rev().for_each(|frame| self.cut(frame.context, time));
            self.cut(new, time);
            self.fill_with_unknown(core, if is_now { 0 } else { frames.len() });
            return false;
        }
        let is_leaving = |id: ContextId| is_now || contexts[id].is_task();
        let count = state.frames.iter().take_while(|frame| is_leaving(frame.context)).count();
        let leaving: Vec<_> = state.frames.drain(..count).collect();
        let is_in_handler = !state.frames.is_empty();
        let returning = contexts.unpark(new);
        self.ignores_depth |= !leaving.is_empty() || !returning.is_empty();
        returning.iter().for_each(|frame| contexts[frame.context].arrive_on(core));
        state.frames.splice(..0, returning);
        state.switched_at_depth = is_in_handler.then_some(state.frames.len());
        match old {
            Some(old) => contexts.park(old, leaving),
            None => leaving.iter().for_each(|frame| self.cut(frame.context, time)),
        }
        true
    }

    /// Notes that task `id`, switched or polled, is now on `core`, and whether it has moved there from another core.
    #[inline]
    pub(super) fn note_arrival(&mut self, id: ContextId, core: CoreId) {
        let context = &mut self.contexts[id];
        if context.core != core && context.has_core {
            self.machine.gaps.note_task_moved();
            self.has_skew |= context.is_running() || self.machine.cores_disagree;
        }
        context.was_named_while_runnable = false;
        context.arrive_on(core);
    }

    /// Puts a handler or a polled task on top of what the core runs.
    #[inline]
    pub(super) fn enter(&mut self, key: Key, depth: u8, event: &Event) -> ContextId {
        let Event { core, time, .. } = *event;
        if self.machine.cores[core].frames.len() >= MAX_NESTING {
            self.contradict(event, NO_EXIT);
        }
        self.check_is_not_polled(key, event);
        // Pop the frames at this depth or deeper. Either they have ended and their exits are recorded late, or the
        // recorder's count of depth has reached its maximum.
        while self.counted_depth(core) >= Some(depth) {
            let state = &mut self.machine.cores[core];
            let was_seen = state.context().is_some_and(|id| !self.contexts[id].is_unknown());
            state.late_exits = state.late_exits.saturating_add(was_seen.into());
            self.pop(core, Edge::unseen(time));
        }
        let id = self.contexts.activate(key, core);
        if self.machine.cores[core].is_disregarded {
            return id;
        }
        if matches!(key, Key::Task(..)) {
            self.note_arrival(id, core);
        }
        self.machine.cores[core].push(depth, id);
        if self.contexts[id].is_reentry {
            self.enter_again(id, core, time);
        } else {
            self.contexts[id].enter(core, time, &self.machine, &mut self.rows);
        }
        id
    }

    /// Enters a handler that is on some stack already. Its period counts from its latest entry on any stack.
    #[cold]
    fn enter_again(&mut self, id: ContextId, core: CoreId, time: Nanos) {
        let row = self.contexts[id].row;
        self.contexts[id].state.releases = self.contexts[row].state.releases;
        self.contexts[id].enter(core, time, &self.machine, &mut self.rows);
        self.contexts[row].state.releases = self.contexts[id].state.releases;
    }

    /// Ends the innermost handler or poll. The recorder says that `depth` still run.
    #[inline]
    pub(super) fn exit(&mut self, event: &Event, depth: u8) {
        let Event { core, time, .. } = *event;
        let state = &mut self.machine.cores[core];
        if state.late_exits > 0 && state.frames.last().is_none_or(|frame| frame.depth <= depth) {
            state.late_exits -= 1;
        } else if state.frames.is_empty() {
            self.note_stray_exit(event);
        } else if self.counted_depth(core).is_none() {
            self.pop(core, Edge::seen(time));
        } else {
            while self.counted_depth(core) > Some(depth) {
                self.pop(core, Edge::seen(time));
            }
        }
    }

    /// The depth of the innermost frame, or `None` if depths cannot be trusted (see `ignores_depth`). An unknown
    /// frame always gives its depth, since the recorder's count is all that it was made from.
    #[inline]
    fn counted_depth(&self, core: CoreId) -> Option<u8> {
        let frame = self.machine.cores[core].frames.last()?;
        let is_counted = !self.ignores_depth || self.contexts[frame.context].is_unknown();
        is_counted.then_some(frame.depth)
    }

    #[inline]
    fn pop(&mut self, core: CoreId, end: Edge) {
        let Some(id) = self.machine.cores[core].pop() else { return };
        self.contexts[id].exit(end, &self.machine, &mut self.rows);
        self.contexts.release(id);
        let context = &self.contexts[id];
        if context.is_unknown() {
            self.contexts[id].cut_spans(end.time, &self.machine, &mut self.rows);
        } else if context.is_task() {
            self.cut_if_a_gap_may_hide(id, end.time);
        }
    }

    /// Pops the unknown frames from the top of the stack. They were made from the recorder's count of depth, but
    /// `event` shows that no handler is running, so that count is ignored from now on.
    pub(super) fn drop_unknown_handlers(&mut self, event: &Event) {
        let is_unknown = |run: &Self| {
            let innermost = run.machine.cores[event.core].frames.last();
            innermost.is_some_and(|frame| run.contexts[frame.context].is_unknown())
        };
        while is_unknown(self) {
            self.ignores_depth = true;
            self.pop(event.core, Edge::unseen(event.time));
        }
    }

    /// The context that blocks at the wait `event`: the innermost poll, or else the core's task. `None` if that is
    /// unknown, as when the wait shows that a hook is missing.
    pub(super) fn waiting_task(&mut self, event: &Event) -> Option<ContextId> {
        self.check_may_block(event);
        if self.style == Style::Deferred {
            self.drop_unknown_handlers(event);
        }
        self.check_not_blocked(event);
        let state = &mut self.machine.cores[event.core];
        let mut stack = state.frames.iter().rev().map(|frame| frame.context);
        let poll = stack
            .find(|&id| !self.contexts[id].is_handler() && !self.contexts[id].is_unknown())
            .filter(|_| !state.is_lane);
        if poll.is_none() && state.task.is_some() {
            state.blocked_since = Some(event.time);
        }
        poll.or(state.task)
    }
}
