//! Where events contradict each other, a hook is missing. The stretch becomes unknown, and a warning names the hook.

use super::contexts::{ContextId, Frame, Key};
use super::observer::{Activity, Observer};
use super::run::Model;
use super::task_state::Edge;
use crate::trace::catalog::Catalog;
use crate::trace::event::{Event, GapCause, Kind, Nanos};
use crate::trace::warning::Code;

/// No real stack has so many handlers.
pub(super) const MAX_NESTING: usize = 64;
/// A run may end with so many handlers inside themselves, or with two for each core.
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

fn warn(cause: &str, catalog: &mut Catalog) {
    let message = || match cause.split_once(". ").filter(|_| catalog.has_import) {
        Some((what, _)) => format!(
            "events are missing: {what}. Enlarge the recorder's buffer, and record all kinds of event"
        ),
        None => format!("a hook is missing: {cause}"),
    };
    catalog.warnings.add(Code::MISSING_HOOK, message);
}

impl<O: Observer> Model<O> {
    pub(super) fn begin_idling(&mut self, event: &Event, catalog: &mut Catalog) {
        let state = &self.run.cores[event.core.0 as usize];
        // A kernel's hook for a switch says so of its idle task, which may say it again itself.
        let follows_switch = state.switched_at_event + 1 == state.events;
        let innermost = state.handlers.last().map(|frame| &self.run.contexts[frame.context]);
        if !follows_switch && innermost.is_some_and(|own| own.is_handler()) {
            self.contradict(event, NO_EXIT, catalog);
        } else if !follows_switch
            && innermost.is_some_and(|own| own.is_task())
            && !self.run.gaps.has_had_any()
        {
            self.contradict(event, NO_POLL_END, catalog);
        } else if state.awaits_idle_end {
            self.contradict(event, NO_IDLE_END, catalog);
        } else if !follows_switch {
            self.drop_unknown_handlers(event, catalog);
        }
        let state = self.run.core(event.core);
        state.awaits_idle_end = !follows_switch && state.task.is_some();
        state.idle = true;
        state.runs_until_depth = None;
    }

    pub(super) fn end_idling(&mut self, event: &Event, catalog: &mut Catalog) {
        let state = &self.run.cores[event.core.0 as usize];
        // A switch may have ended it already, or it may have begun before the recorder did.
        let is_stray = !state.idle && state.switched_at_event == 0 && state.task.is_some();
        if is_stray && state.events > 1 && !self.run.gaps.has_had_any() {
            self.contradict(event, NO_IDLE_BEGIN, catalog);
        }
        let state = self.run.core(event.core);
        state.idle = false;
        state.awaits_idle_end = false;
        state.runs_until_depth = None;
    }

    pub(super) fn note_work_while_idle(&self, catalog: &mut Catalog) {
        catalog.warnings.add(Code::WORK_WHILE_IDLE, || {
            "spans began while a core was idle. They count as busy, and the code round them does not. \
             Put `tracecore::interrupt!` at the top of each handler, and call `idle_end` after each sleep"
                .into()
        });
    }

    pub(super) fn note_stray_exit(&mut self, event: &Event, catalog: &mut Catalog) {
        let state = &mut self.run.cores[event.core.0 as usize];
        let Some(task) = state.task else { return };
        if self.run.gaps.has_had_any() {
            // The task was inside a trap whose entry was lost, so that time was not its own.
            let since = state.since.unwrap_or(event.time);
            self.set_activity(event.core, since, Activity::Unknown, catalog);
            self.cut_spans(task, since, catalog);
            self.end_activation(task, Edge::unseen(since), catalog);
        } else if std::mem::replace(&mut state.has_had_stray_exit, true) {
            self.contradict(event, NO_ENTRY, catalog);
        }
    }

    /// `event` shows that some task runs, so it is not one that has blocked.
    pub(super) fn check_not_blocked(&mut self, event: &Event, catalog: &mut Catalog) {
        let state = &mut self.run.cores[event.core.0 as usize];
        let (Some(task), Some(since)) = (state.task, state.blocked_since) else { return };
        if !state.handlers.is_empty() || state.idle || state.hides_handlers {
            return;
        }
        if self.run.gaps.is_anywhere_since(since) {
            // Its wake-up may have been lost.
            state.blocked_since = None;
            self.cut_state(task, since, catalog);
        } else {
            self.make_unknown(event, since, NO_SWITCH, catalog);
            self.run.core(event.core).awaits_switch = true;
        }
    }

    /// `event` is a wait, which neither an idle core nor a handler can make.
    pub(super) fn check_may_block(&mut self, event: &Event, catalog: &mut Catalog) {
        let state = self.run.core(event.core);
        if state.switched_at_depth.is_some() {
            self.contradict(event, NO_EXIT, catalog);
        } else if state.idle && state.handlers.is_empty() && state.task.is_some() {
            self.make_unknown(event, Nanos::MIN, NO_WAKING, catalog);
            self.run.core(event.core).awaits_switch = true;
        }
    }

    /// `event` enters `key`. Unlike a handler, a poll cannot run inside itself.
    #[inline(always)]
    pub(super) fn check_is_not_polled(&mut self, key: Key, event: &Event, catalog: &mut Catalog) {
        let (contexts, stack) =
            (&self.run.contexts, &self.run.cores[event.core.0 as usize].handlers);
        let is_running = || stack.iter().any(|frame| contexts[frame.context].key == key);
        if matches!(key, Key::Task(..)) && is_running() && !self.run.gaps.has_had_any() {
            self.contradict(event, NO_POLL_END, catalog);
        }
    }

    /// Call it before `task` is woken.
    pub(super) fn check_id_was_free(&mut self, task: ContextId, catalog: &mut Catalog) {
        let context = &mut self.run.contexts[task];
        if std::mem::take(&mut context.was_named_while_runnable) && !self.run.gaps.has_had_any() {
            warn(NO_END, catalog);
            let last_ran = self.run.contexts[task].state.last_ran;
            self.cut(task, last_ran, catalog);
        }
    }

    /// Without exits, handlers pile up: on one stack or, if switches seem to park them, on many.
    pub(super) fn check_handlers_have_ended(&mut self, catalog: &mut Catalog) {
        let contexts = &self.run.contexts;
        let parked = (0..contexts.count()).map(|id| &contexts[ContextId(id)].parked);
        let stacks = self.run.cores.iter().map(|state| &state.handlers).chain(parked);
        let repeats = |stack: &Vec<Frame>| {
            let handlers =
                stack.iter().map(|frame| &contexts[frame.context]).filter(|own| own.is_handler());
            let mut kinds: Vec<_> = handlers.map(|own| own.own_id().ok_or(own.row)).collect();
            kinds.sort_unstable();
            kinds.windows(2).filter(|pair| pair[0] == pair[1]).count()
        };
        let repeats = stacks.map(repeats);
        let most = if self.run.declares_style { repeats.max().unwrap_or(0) } else { repeats.sum() };
        if most > MAX_REPEATS.max(2 * self.run.cores.len()) {
            warn(NO_EXIT, catalog);
        }
    }

    /// Makes the core's present stretch unknown, up to `event`.
    #[cold]
    pub(super) fn contradict(&mut self, event: &Event, cause: &str, catalog: &mut Catalog) {
        let task = self.run.core(event.core).task;
        self.make_unknown(event, Nanos::MIN, cause, catalog);
        if let Some(task) = task {
            self.end_gap(event.core, event.time);
            self.run.core(event.core).task = Some(task);
            self.run.contexts.note_active(task);
        }
    }

    /// Opens a gap at `since`, or where the core's segment begins if that is later.
    #[cold]
    fn make_unknown(&mut self, event: &Event, since: Nanos, cause: &str, catalog: &mut Catalog) {
        let Event { core, time, .. } = *event;
        warn(cause, catalog);
        let state = &self.run.cores[core.0 as usize];
        let since = state.since.map_or(time, |segment| segment.max(since).min(time));
        // The recorder goes on counting the handler whose exit is missing.
        self.run.ignores_depth |= !state.handlers.is_empty();
        self.begin_gap(core, since, GapCause::MissingHook, catalog);
        let gap = Kind::Gap { cause: GapCause::MissingHook, events: 0 };
        self.show(&Event::new(time, core, gap), None, catalog);
    }
}
