//! Hands each event to the part of the model that it concerns.

use super::contexts::{ContextId, Key};
use super::cutting::Stated;
use super::observer::Observer;
use super::run::{Model, RunState};
use super::style::Style;
use crate::trace::catalog::{Catalog, CoreId, entry};
use crate::trace::event::{Event, Kind, Traits};

impl<O: Observer> Model<O> {
    #[inline(always)]
    pub(crate) fn follow(&mut self, event: &mut Event, catalog: &mut Catalog) {
        if self.run.style == Style::NotSeen && self.must_wait_for_style(event) {
            return self.wait_for_style(event, catalog);
        }
        match event.kind {
            Kind::RunEnd(ref facts) => return self.end_run(facts, catalog),
            Kind::Introduction(traits) => return self.introduce(event, traits),
            Kind::TimerCallback { timer, is_begin } => {
                event.kind = self.timer_edge(event.core, timer, is_begin, catalog)
            }
            _ => {}
        }
        let state = entry(&mut self.run.cores, event.core.0);
        // Whatever the input, no stretch of a core's time may be counted twice.
        event.time = state.latest.map_or(event.time, |latest| latest.max(event.time));
        state.latest = Some(event.time);
        state.events += u64::from(event.kind.is_counted());
        let is_usual =
            state.blocked_since.is_none() && !state.idle && state.runs_until_depth.is_none();
        match (&event.kind, state.context()) {
            (Kind::Begin(_) | Kind::End(_) | Kind::Instant(_) | Kind::Counter(_), Some(id))
                if is_usual =>
            {
                self.follow_tracepoint(event, id, catalog)
            }
            (
                Kind::Begin(_) | Kind::End(_) | Kind::Instant(_) | Kind::Counter(_) | Kind::Cut(_),
                _,
            ) => self.follow_unusual_tracepoint(event, catalog),
            (_, context) => self.follow_system(event, context, catalog),
        }
    }

    #[inline(always)]
    fn must_wait_for_style(&self, event: &Event) -> bool {
        let is_in_handler = || {
            let frames = self.run.cores.get(event.core.0 as usize).map(|state| &state.handlers);
            frames.into_iter().flatten().any(|frame| self.run.contexts[frame.context].is_handler())
        };
        !self.run.lookahead.held.is_empty()
            || (matches!(event.kind, Kind::TaskSwitch { is_now: false, .. }) && is_in_handler())
    }

    #[cold]
    fn wait_for_style(&mut self, event: &Event, catalog: &mut Catalog) {
        let RunState { cores, contexts, lookahead, .. } = &mut self.run;
        if lookahead.held.is_empty() {
            for (core, state) in (0..).map(CoreId).zip(cores) {
                let task = state.task.and_then(|task| contexts[task].own_id());
                lookahead.begin(core, task.unwrap_or(0), state.handlers.len());
            }
            for context in (0..contexts.count()).map(|id| &contexts[ContextId(id)]) {
                if let Some(task) = context.own_id().filter(|_| !context.parked.is_empty()) {
                    lookahead.note_parked(context.core, task, context.parked.len());
                }
            }
        }
        self.run.style = lookahead.hold(event);
        if self.run.style != Style::NotSeen {
            let held = std::mem::take(&mut self.run.lookahead).held;
            held.into_iter().for_each(|mut event| self.follow(&mut event, catalog));
        }
    }

    fn introduce(&mut self, event: &Event, traits: Traits) {
        self.run.cores_disagree |= traits.is_unaligned;
        if traits.began_earlier {
            self.run.gaps.open(event.core, true);
        }
    }

    #[inline(always)]
    fn follow_tracepoint(&mut self, event: &mut Event, id: ContextId, catalog: &mut Catalog) {
        if let (Some(_), &Kind::Begin(site)) = (&self.group_by, &event.kind) {
            return self.begin_grouped_span(id, site, event, catalog);
        }
        self.show(event, Some(id), catalog);
        match event.kind {
            Kind::Begin(site) => self.begin_span(id, site, event, catalog),
            Kind::End(site) => self.end_span(id, site, event, catalog),
            _ => {}
        }
    }

    /// The core is not known to be at work, or it is only because of a span.
    fn follow_unusual_tracepoint(&mut self, event: &mut Event, catalog: &mut Catalog) {
        let Event { core, time, .. } = *event;
        self.run.begin = Some(self.run.begin.map_or(time, |begin| begin.min(time)));
        self.check_not_blocked(event, catalog);
        let is_thread = catalog[core].thread.is_some();
        let RunState { cores, contexts, .. } = &mut self.run;
        let state = &mut cores[core.0 as usize];
        if is_thread && state.task.is_none() {
            state.task = Some(contexts.find(Key::Thread(core), core));
            state.runs_until_depth = Some(0);
        }
        let Some(id) = state.context() else {
            if !state.is_warming_up {
                self.show(event, None, catalog);
            }
            return;
        };
        if state.is_asleep() && matches!(event.kind, Kind::Begin(_)) {
            state.runs_until_depth = Some(contexts[id].open_spans().len());
            if !state.hides_handlers {
                self.note_work_while_idle(catalog);
            }
        }
        self.refresh_activity(core, time, catalog);
        match event.kind {
            Kind::Cut(site) => self.cut_span(id, site, event, catalog),
            _ => self.follow_tracepoint(event, id, catalog),
        }
        let depth = self.run.contexts[id].open_spans().len();
        let state = self.run.core(core);
        if state.task == Some(id) && state.runs_until_depth >= Some(depth) {
            state.runs_until_depth = None;
            if is_thread {
                state.task = None;
            }
            self.refresh_activity(core, time, catalog);
        }
    }

    /// `before` is the context that was running.
    fn follow_system(&mut self, event: &Event, before: Option<ContextId>, catalog: &mut Catalog) {
        let Event { core, time, .. } = *event;
        let RunState { cores, contexts, begin, .. } = &mut self.run;
        let state = &mut cores[core.0 as usize];
        *begin = Some(begin.map_or(time, |begin| begin.min(time)));
        state.first.get_or_insert(time);
        let mut context = before;
        match (&event.kind, before) {
            (&Kind::Enter { interrupt, depth, priority }, _) => {
                let id = self.enter(Key::Interrupt(core, interrupt), depth, event, catalog);
                self.run.contexts[id].state.priority = priority;
                context = Some(id);
            }
            (&Kind::TaskEnter { task, depth }, _) => {
                context = Some(self.enter(Key::task(core, task, catalog), depth, event, catalog));
            }
            (&Kind::Exit { depth }, _) => self.exit(event, depth, catalog),
            (&Kind::Idle(true), _) => self.begin_idling(event, catalog),
            (&Kind::Idle(false), _) => self.end_idling(event, catalog),
            (&Kind::TaskSwitch { task, is_now }, _) => {
                self.switch_task(event, task, is_now, catalog)
            }
            (Kind::TaskLeave, _) => self.switch_task(event, 0, false, catalog),
            (&Kind::State { task, depth, idle, phase }, _) => {
                self.learn_state(event, Stated { task, depth, is_idle: idle, phase }, catalog)
            }
            (&Kind::Gap { cause, .. }, _) => self.begin_gap(core, time, cause, catalog),
            (&Kind::StageBegin { name, .. }, _) => state.stage = Some(name),
            (Kind::StageEnd, _) => {
                state.stage = None;
                state.forget_what_runs();
            }
            (Kind::Sample { is_in_sampler: true, .. }, Some(innermost))
                if contexts[innermost].is_handler() =>
            {
                context = state.context_beneath()
            }
            (Kind::Fault(_), _) => self.run.has_fault = true,
            (Kind::Flush, _) => state.flushed_at = Some(time),
            (&Kind::ClassSwitched { class, is_on }, _) => {
                self.switch_class(event, class, is_on, catalog)
            }
            (Kind::Close, _) => state.closed = true,
            (&Kind::TaskName { task, name, is_repeat }, _) => {
                self.name_task(event, task, name, is_repeat, catalog)
            }
            (&Kind::InterruptName(number, name), _) => {
                _ = contexts.names.interrupts.insert((catalog[core].device, number), name)
            }
            (&Kind::ObjectName { object, name, is_repeat }, _) => {
                self.name_object(core, object, name, is_repeat, catalog)
            }
            (&Kind::ObjectIs(object, kind), _) => {
                contexts.names.objects.entry((catalog[core].device, object)).or_default().kind =
                    Some(kind)
            }
            (Kind::TaskMayBlock, _) => {
                state.task_may_be_blocked = true;
                state.task.inspect(|&task| contexts[task].state.may_have_blocked = true);
            }
            (&Kind::TaskWasWoken(task), _) => {
                let id = self.find_task(core, task, catalog);
                self.end_untold_wait(id, time, catalog);
            }
            (&Kind::Suspend(site, id), Some(context)) => {
                self.suspend(context, site, id, time, catalog)
            }
            (&Kind::Resume(site, id), Some(context)) => self.resume(context, site, id, event),
            (_, Some(running)) => self.follow_scheduler(event, running, catalog),
            _ => {}
        }
        // Text that shared the link is no part of a warm-up.
        if !self.run.core(core).is_warming_up || !event.kind.is_counted() {
            self.show(event, context, catalog);
        }
        if let Kind::Object(change, object) = event.kind {
            self.replace_object(core, object, change, catalog);
        }
        self.refresh_activity(core, time, catalog);
    }
}
