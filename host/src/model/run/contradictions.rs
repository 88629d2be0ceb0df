//! Detects events that contradict each other, which means that the firmware lacks a hook. An example is: idle begins,
//! idle begins. The core's current segment then becomes a gap, and a warning names the hook.
//!
//! Some checks are skipped once the run has had a gap, since a lost event would explain the contradiction too.

use super::RunState;
use crate::model::contexts::{ContextId, Frame, Key};
use crate::model::task::Edge;
use crate::trace::event::{Event, GapCause, Kind, Nanos, Topics};
use crate::trace::warning::Code;

/// No real stack has this many handlers, so reaching it means that exits are missing.
pub(super) const MAX_NESTING: usize = 64;
/// How many handlers may be nested inside themselves at the end of a run before exits are taken to be missing. The
/// limit is two for each core if that is more.
const MAX_REPEATS: usize = 3;

pub(super) const NO_EXIT: &str = "a handler never ended. Pair each `interrupt_enter` with an \
    `interrupt_exit`, and if the kernel switches inside its trap, say so with `task_switch_now`";
const NO_SWITCH: &str = "a task that had blocked went on recording. Call `task_switch` at every \
    switch, and `task_ready` whenever a wait is over";
const NO_WAKING: &str = "a task blocked on an idle core. Call `task_switch` at every switch";
const NO_IDLE_END: &str = "idling began twice. Call `idle_end` when the core has work again";
const NO_IDLE_BEGIN: &str = "idling ended that had not begun. Call `idle_begin` before each sleep";
const NO_ENTRY: &str = "a handler ended that had not begun. Call `interrupt_enter` in each, and \
    `task_switch_now` for a switch inside a trap";
const NO_POLL_END: &str =
    "a poll never ended. Call `task_exit` after each, and `task_switch` at every switch";
const NO_END: &str = "a task began with the id of one that had not ended. Call `task_end` for each";

impl RunState {
    pub(super) fn warn_of_missing_hook(&mut self, cause: &str) {
        // Advice on our own hooks would not help with another tool's trace.
        let message = || match cause.split_once(". ").filter(|_| self.machine.may_omit_events) {
            Some((what, _)) => format!(
                "events are missing: {what}. Enlarge the recorder's buffer, and record all kinds of event"
            ),
            None => format!("a hook is missing: {cause}"),
        };
        self.warnings.add(Code::MISSING_HOOK, message);
    }

    pub(super) fn begin_idling(&mut self, event: &Event) {
        let state = &self.machine.cores[event.core];
        // A kernel's hook for a switch may report idling, and its idle task may then report it again.
        let follows_switch = state.switched_at_event + 1 == state.events;
        let innermost = state.frames.last().map(|frame| &self.contexts[frame.context]);
        if !follows_switch && innermost.is_some_and(|own| own.is_handler()) {
            self.contradict(event, NO_EXIT);
        } else if !follows_switch
            && innermost.is_some_and(|own| own.is_task())
            && !self.machine.gaps.has_had_any()
        {
            self.contradict(event, NO_POLL_END);
        } else if state.awaits_idle_end {
            self.contradict(event, NO_IDLE_END);
        } else if !follows_switch {
            self.drop_unknown_handlers(event);
        }
        let state = &mut self.machine.cores[event.core];
        state.awaits_idle_end = !follows_switch && state.task.is_some();
        state.idle = true;
        state.runs_until_depth = None;
    }

    pub(super) fn end_idling(&mut self, event: &Event) {
        let state = &self.machine.cores[event.core];
        // An end with no beginning is fine if a switch may have ended the idling, or if that began before the
        // recorder did.
        let is_stray = !state.idle && state.switched_at_event == 0 && state.task.is_some();
        if is_stray && state.events > 1 && !self.machine.gaps.has_had_any() {
            self.contradict(event, NO_IDLE_BEGIN);
        }
        let state = &mut self.machine.cores[event.core];
        state.idle = false;
        state.awaits_idle_end = false;
        state.runs_until_depth = None;
    }

    pub(super) fn warn_of_work_while_idle(&mut self) {
        self.warnings.add(Code::WORK_WHILE_IDLE, || {
            "spans began while a core was idle. They count as busy, and the code round them does not. \
             Put `tracecore::interrupt!` at the top of each handler, and call `idle_end` after each sleep"
                .into()
        });
    }

    pub(super) fn note_stray_exit(&mut self, event: &Event) {
        let state = &mut self.machine.cores[event.core];
        let Some(task) = state.task else { return };
        if self.machine.gaps.has_had_any() {
            // The task was inside a trap whose entry was lost, so that time was not its own.
            let since = state.since.unwrap_or(event.time);
            self.make_activity_unknown(event.core, since);
            self.contexts[task].cut_spans(since, &self.machine, &mut self.rows);
            self.contexts[task].end_activation(Edge::unseen(since), &self.machine, &mut self.rows);
        } else if std::mem::replace(&mut state.has_had_stray_exit, true) {
            self.contradict(event, NO_ENTRY);
        }
    }

    /// Checks that the core's task has not blocked, since `event` shows that some task is running. If it has, either
    /// a gap hides its wake-up or a switch was not recorded.
    pub(super) fn check_not_blocked(&mut self, event: &Event) {
        let state = &mut self.machine.cores[event.core];
        let (Some(task), Some(since)) = (state.task, state.blocked_since) else { return };
        if !state.frames.is_empty() || state.idle || state.hides_handlers {
            return;
        }
        if self.machine.gaps.is_anywhere_since(since) {
            // Its wake-up may have been lost.
            state.blocked_since = None;
            self.contexts[task].cut(since, false, &self.machine, &mut self.rows);
            self.nestings.forget(task);
        } else {
            self.make_unknown(event, since, NO_SWITCH);
            self.machine.cores[event.core].awaits_switch = true;
        }
    }

    /// Checks that a task is running to make the wait `event`. Neither an idle core nor a handler can block.
    pub(super) fn check_may_block(&mut self, event: &Event) {
        let state = &mut self.machine.cores[event.core];
        if state.switched_at_depth.is_some() {
            self.contradict(event, NO_EXIT);
        } else if state.idle && state.frames.is_empty() && state.task.is_some() {
            self.make_unknown(event, Nanos::MIN, NO_WAKING);
            self.machine.cores[event.core].awaits_switch = true;
        }
    }

    /// Checks that the task `key`, which `event` enters, is not being polled already. Unlike a handler, a poll cannot
    /// run inside itself.
    #[inline]
    pub(super) fn check_is_not_polled(&mut self, key: Key, event: &Event) {
        let (contexts, stack) = (&self.contexts, &self.machine.cores[event.core].frames);
        let is_running = || stack.iter().any(|frame| contexts[frame.context].key == key);
        if matches!(key, Key::Task(..)) && is_running() && !self.machine.gaps.has_had_any() {
            self.contradict(event, NO_POLL_END);
        }
    }

    /// Call this before waking `task`. A preempted task that is named and then woken is really a new task with the
    /// same id, so the end of the old task is missing, and all that it had open is cut off.
    pub(super) fn check_id_was_free(&mut self, task: ContextId) {
        let context = &mut self.contexts[task];
        if std::mem::take(&mut context.was_named_while_runnable) && !self.machine.gaps.has_had_any()
        {
            self.warn_of_missing_hook(NO_END);
            let last_ran = self.contexts[task].state.last_ran();
            self.cut(task, last_ran);
        }
    }

    /// Warns at the end of a run if exits seem to be missing. Handlers then pile up on one stack or, if the model has
    /// wrongly guessed that switches park them, across the stacks of many tasks.
    pub(super) fn check_handlers_have_ended(&mut self) {
        let contexts = &self.contexts;
        let parked = contexts.iter().map(|context| &context.parked);
        let stacks = self.machine.cores.iter().map(|state| &state.frames).chain(parked);
        let repeats = |stack: &Vec<Frame>| {
            let handlers =
                stack.iter().map(|frame| &contexts[frame.context]).filter(|own| own.is_handler());
            let mut kinds: Vec<_> = handlers.map(|own| own.own_id().ok_or(own.row)).collect();
            kinds.sort_unstable();
            kinds.windows(2).filter(|pair| pair[0] == pair[1]).count()
        };
        let repeats = stacks.map(repeats);
        let most = if self.declares_style { repeats.max().unwrap_or(0) } else { repeats.sum() };
        if most > MAX_REPEATS.max(2 * self.machine.cores.len()) {
            self.warn_of_missing_hook(NO_EXIT);
        }
    }

    /// Warns of `cause`, and turns the core's current segment into a gap that ends at `event`. The core keeps its
    /// task.
    #[cold]
    pub(super) fn contradict(&mut self, event: &Event, cause: &str) {
        let task = self.machine.cores[event.core].task;
        self.make_unknown(event, Nanos::MIN, cause);
        if let Some(task) = task {
            self.end_gap(event.core, event.time);
            self.machine.cores[event.core].task = Some(task);
            self.contexts.note_active(task);
        }
    }

    /// Opens a gap at `since`, or where the core's present row begins if that is later.
    #[cold]
    fn make_unknown(&mut self, event: &Event, since: Nanos, cause: &str) {
        let Event { core, time, .. } = *event;
        self.warn_of_missing_hook(cause);
        let state = &self.machine.cores[core];
        let since = state.since.map_or(time, |row| row.max(since).min(time));
        // The recorder goes on counting the handler whose exit is missing.
        self.ignores_depth |= !state.frames.is_empty();
        self.begin_gap(core, since, GapCause::MissingHook);
        let gap = Event::new(time, core, Kind::Gap { cause: GapCause::MissingHook, events: 0 });
        let index = self.rows.keep_event(gap.clone());
        self.rows.add_event(&gap, index, Topics::UNCOUNTED, &self.machine.cores[core], None);
    }
}
