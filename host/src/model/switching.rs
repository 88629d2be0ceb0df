//! A task owns its stack of handlers and polls, and a core points at a task.
//!
//! A *deferred* switch leaves the running handlers with the core, and takes along only the polls
//! beneath them. A switch that takes effect *at once* parks the whole stack with the task that
//! leaves. Where events contradict each other a hook is missing, and the stretch becomes unknown.

use super::Model;
use super::contexts::{ContextId, Key};
use super::observer::{Activity, Observer};
use super::run::Style;
use crate::trace::catalog::{Catalog, CoreId};
use crate::trace::event::{Event, GapCause, Kind, Nanos};
use crate::trace::warning::Code;

/// So many events may wait for the first switch in a handler to show its style.
const MAX_HELD: usize = 4096;
/// No real stack is as deep.
const MAX_NESTING: usize = 64;

const NO_EXIT: &str = "a handler went to sleep. Pair each `interrupt_enter` with an `interrupt_exit`, \
                       and if the kernel switches inside its trap, say so with `task_switch_now`";
const NO_SWITCH: &str = "a task that had blocked went on recording. Call `task_switch` at every switch, \
                         and `task_ready` whenever a wait is over";
const NO_IDLE_END: &str = "idling began twice. Call `idle_end` when the core has work again";
const NO_ENTRY: &str = "a handler ended that had not begun. Call `interrupt_enter` in each, and \
                        `task_switch_now` for a switch inside a trap";

impl<O: Observer> Model<O> {
    /// A kernel may switch at once and not say so. So its first switch inside a handler waits, with
    /// all that follows, until that handler ends or the new task is seen to run on its own.
    ///
    /// Returns whether it has taken `event`.
    #[cold]
    pub(super) fn hold_until_style_shows(&mut self, event: &Event, catalog: &mut Catalog) -> bool {
        let held = &mut self.run.switching.held;
        if held.is_empty() {
            let state = self.run.cores.get(event.core.0 as usize);
            let is_handler =
                |id: ContextId| matches!(self.run.contexts[id].key, Key::Interrupt(..));
            if !matches!(event.kind, Kind::TaskSwitch { is_now: false, .. })
                || !state
                    .is_some_and(|state| state.handlers.iter().any(|own| is_handler(own.context)))
            {
                return false;
            }
        }
        held.push(event.clone());
        let nested = &mut self.run.switching.nested_while_held;
        let style = match event.kind {
            _ if held.len() == 1 => return true,
            Kind::RunEnd(_) => Style::Deferred,
            _ if held.len() > MAX_HELD => Style::Deferred,
            _ if event.core != held[0].core => return true,
            Kind::Enter { .. } | Kind::TaskEnter { .. } => {
                *nested += 1;
                return true;
            }
            Kind::Exit { .. } if *nested > 0 => {
                *nested -= 1;
                return true;
            }
            Kind::Exit { .. } | Kind::Gap { .. } => Style::Deferred,
            Kind::TaskSwitch { .. } if *nested > 0 => Style::AtOnce,
            Kind::TaskWait(..) => Style::AtOnce,
            _ => return true,
        };
        self.run.switching.style = style;
        for mut event in std::mem::take(&mut self.run.switching.held) {
            self.follow(&mut event, catalog);
        }
        true
    }

    pub(super) fn switch_task(
        &mut self,
        event: &Event,
        task: u64,
        is_now: bool,
        catalog: &mut Catalog,
    ) {
        let Event { core, time, .. } = *event;
        let state = &self.run.cores[core.0 as usize];
        if state.switched_at_depth.is_some_and(|depth| state.handlers.len() > depth) {
            self.contradict(event, None, NO_EXIT, catalog);
        }
        if self.run.cores[core.0 as usize].task.is_none() {
            self.end_gap(core, time);
        }
        let is_now = is_now || self.run.switching.style == Style::AtOnce;
        let new = self.find_task(core, task, catalog);
        let run = &mut self.run;
        let last_core = run.contexts[new].core;
        if last_core != core && run.contexts[new].has_run {
            run.gaps.do_tasks_move = true;
            run.has_skew |= run.contexts[new].is_running();
        }
        let state = &mut run.cores[core.0 as usize];
        let old = state.task.replace(new);
        state.note_switch();
        if old == Some(new) {
            return;
        }

        let is_poll = |id: ContextId| matches!(run.contexts[id].key, Key::Task(..));
        let polls = state.handlers.iter().take_while(|frame| is_poll(frame.context)).count();
        let leaving: Vec<_> =
            state.handlers.drain(..if is_now { state.handlers.len() } else { polls }).collect();
        let is_in_handler = !state.handlers.is_empty();
        let returning = std::mem::take(&mut run.contexts[new].parked);
        // The recorder counts for a core, so its depths are wrong once a stack has left one.
        run.switching.ignores_depth |= is_now || !leaving.is_empty() || !returning.is_empty();
        returning.iter().for_each(|frame| run.contexts[frame.context].is_parked = false);
        state.handlers.splice(..0, returning);
        state.switched_at_depth = is_in_handler.then_some(state.handlers.len());
        run.contexts[new].arrive_on(core);
        if let Some(old) = old {
            leaving.iter().for_each(|frame| run.contexts[frame.context].is_parked = true);
            run.contexts[old].parked = leaving;
        }

        self.switch_to(new, is_now, time, catalog);
        self.refresh_activity(core, time, catalog);
        match old {
            Some(old) if self.run.contexts[old].has_ended => self.cut(old, time, catalog),
            Some(old) => self.expose(old, time, catalog),
            None => {}
        }
    }

    /// Puts a handler or a polled task on top of what the core runs.
    #[inline(always)]
    pub(super) fn enter(
        &mut self,
        key: Key,
        depth: u8,
        event: &Event,
        catalog: &Catalog,
    ) -> ContextId {
        let Event { core, time, .. } = *event;
        while self.run.cores[core.0 as usize].handlers.last().is_some_and(|top| {
            let is_too_deep = self.run.cores[core.0 as usize].handlers.len() >= MAX_NESTING;
            is_too_deep || (top.depth >= depth && !self.run.switching.ignores_depth)
        }) {
            self.pop(core, time, false, catalog);
        }
        let id = self.run.contexts.activate(key, core);
        let state = &mut self.run.cores[core.0 as usize];
        state.push(depth, id);
        self.run.contexts[id].life.is_nested = true;
        if !state.is_warming_up {
            self.start(id, time, catalog);
        }
        id
    }

    /// Ends the innermost handler or poll. The recorder says that `depth` still run.
    #[inline(always)]
    pub(super) fn exit(&mut self, event: &Event, depth: u8, catalog: &mut Catalog) {
        let Event { core, time, .. } = *event;
        let state = &self.run.cores[core.0 as usize];
        if !self.run.switching.ignores_depth {
            while self.run.cores[core.0 as usize]
                .handlers
                .last()
                .is_some_and(|top| top.depth > depth)
            {
                self.pop(core, time, true, catalog);
            }
        } else if !state.handlers.is_empty() {
            self.pop(core, time, true, catalog);
        } else if self.run.gaps.count > 0 {
            // The task was inside a trap whose entry was lost, so that time was not its own.
            let since = state.since.unwrap_or(time);
            self.set_activity(core, since, Activity::Unknown, catalog);
        } else if self.run.switching.style == Style::AtOnce && state.task.is_some() {
            self.contradict(event, None, NO_ENTRY, catalog);
        }
    }

    /// `was_seen` is false if its exit is missing.
    #[inline(always)]
    fn pop(&mut self, core: CoreId, time: Nanos, was_seen: bool, catalog: &Catalog) {
        let Some(id) = self.run.cores[core.0 as usize].pop() else { return };
        self.end_job(id, (time, was_seen), catalog);
        self.run.contexts.release(id);
        let life = &mut self.run.contexts[id].life;
        if !life.is_waiting() {
            life.runnable_since = None;
        }
    }

    pub(super) fn begin_idling(&mut self, event: &Event, catalog: &mut Catalog) {
        let state = &self.run.cores[event.core.0 as usize];
        // A kernel's hook for a switch says so of its idle task, which may say it again itself.
        let follows_switch = state.switched_at_event + 1 == state.events;
        let innermost = state.handlers.last().map(|frame| &self.run.contexts[frame.context]);
        if !follows_switch && innermost.is_some_and(|own| own.kind(catalog) == "interrupt") {
            self.contradict(event, None, NO_EXIT, catalog);
        } else if state.awaits_idle_end {
            self.contradict(event, None, NO_IDLE_END, catalog);
        }
        let state = &mut self.run.cores[event.core.0 as usize];
        state.awaits_idle_end = !follows_switch && state.task.is_some();
        state.idle = true;
    }

    /// The task that blocks, and so leaves its core, unless the wait shows that a hook is missing.
    pub(super) fn waiting_task(
        &mut self,
        event: &Event,
        catalog: &mut Catalog,
    ) -> Option<ContextId> {
        if self.run.cores[event.core.0 as usize].switched_at_depth.is_some() {
            self.contradict(event, None, NO_EXIT, catalog);
        }
        self.check_not_blocked(event, catalog);
        let state = &mut self.run.cores[event.core.0 as usize];
        let mut stack = state.handlers.iter().rev().map(|frame| frame.context);
        let poll = stack.find(|&id| self.run.contexts[id].kind(catalog) == "task");
        if poll.is_none() && state.task.is_some() {
            state.blocked_since = Some(event.time);
        }
        poll.or(state.task)
    }

    /// `event` shows that some task runs, so it is not one that has blocked.
    #[inline(always)]
    pub(super) fn check_not_blocked(&mut self, event: &Event, catalog: &mut Catalog) {
        let state = &self.run.cores[event.core.0 as usize];
        if state.blocked_since.is_some() && state.handlers.is_empty() && !state.idle {
            self.contradict(event, state.blocked_since, NO_SWITCH, catalog);
        }
    }

    /// Makes the core's present stretch unknown. With `task_unknown_since`, that lasts to the next switch.
    #[cold]
    fn contradict(
        &mut self,
        event: &Event,
        task_unknown_since: Option<Nanos>,
        cause: &str,
        catalog: &mut Catalog,
    ) {
        let Event { core, time, .. } = *event;
        catalog.warnings.add(Code::MISSING_HOOK, || format!("a hook is missing: {cause}"));
        let state = &self.run.cores[core.0 as usize];
        let (task, was_in_handler) = (state.task, !state.handlers.is_empty());
        let since = task_unknown_since.max(state.since).unwrap_or(time).min(time);
        self.begin_gap(core, since, GapCause::MissingHook, catalog);
        self.show(
            &Event::new(time, core, Kind::Gap { cause: GapCause::MissingHook, events: 0 }),
            None,
            catalog,
        );
        // The recorder goes on counting the handler whose exit is missing.
        self.run.switching.ignores_depth |= was_in_handler;
        if task_unknown_since.is_some() {
            self.run.cores[core.0 as usize].awaits_switch = true;
        } else if let Some(task) = task {
            self.end_gap(core, time);
            self.run.cores[core.0 as usize].task = Some(task);
            self.run.contexts.note_active(task);
        }
    }
}
