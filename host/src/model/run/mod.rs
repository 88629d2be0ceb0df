//! The model's state for the run that is under way. It hands each event to the parts of the model that the event
//! concerns. Each submodule adds the methods of `RunState` for one group of events.
//!
//! What must stay true:
//!
//! - A core's time never goes back. An event that is earlier than the core's previous one is moved up to it.
//! - After any change to what a core runs, `refresh_activity` is called, which ends the core's current segment.

mod activity;
mod census;
mod contradictions;
mod cutting;
mod ending;
mod kernel;
mod renaming;
mod scheduler;
mod switching;

use super::contexts::{ContextId, Contexts, Key};
use super::futures::Futures;
use super::gaps::Gaps;
use super::locks::deadlocks::Deadlocks;
use super::locks::inversions::Inversions;
use super::locks::nestings::Nestings;
use super::locks::spins::Spins;
use super::machine::Machine;
use super::messages::Messages;
use super::rows::{Rows, Waker};
use super::style::Style;
use super::task::Edge;
use super::view::View;
use crate::trace::catalog::{Catalog, CoreId, SiteId};
use crate::trace::event::{Event, Kind, Nanos, ObjectChange, Topics, Traits};
use crate::trace::objects::Objects;
use crate::trace::warning::{Code, Warnings};
use census::Census;
use cutting::{Losses, ReportedState};
use rustc_hash::FxHashMap;

const MAX_DEPTH: usize = 1024;
const MAX_SUSPENDED: usize = 65_536;

#[derive(Clone)]
pub(super) struct RunState {
    machine: Machine,
    pub(super) contexts: Contexts,
    futures: Futures,
    spins: Spins,
    deadlocks: Deadlocks,
    inversions: Inversions,
    nestings: Nestings,
    messages: Messages,
    /// The waker of each task whose wake-up has begun, by device and task id. Some sources name the waker in a
    /// `TaskWaking` event, ahead of the `TaskReady`, which may be on another core.
    wakings: FxHashMap<(u32, u64), Option<Waker>>,
    census: Census,
    losses: Losses,
    rows: Rows,
    pub(super) warnings: Warnings,

    pub(super) style: Style,
    /// Whether an event stated that switches take effect at once, so that `style` is no guess of the lookahead's.
    declares_style: bool,
    /// Whether to ignore the depth in entries and exits. The recorder keeps one count for each core, which is wrong
    /// once a task has been switched out with handlers or polls on its stack, or once an exit is missing.
    ignores_depth: bool,
    begin: Option<Nanos>,
    has_skew: bool,
    has_fault: bool,
}

impl RunState {
    pub(super) fn new(rows: Rows) -> Self {
        Self {
            machine: Machine::default(),
            contexts: Contexts::default(),
            futures: Futures::default(),
            spins: Spins::default(),
            deadlocks: Deadlocks::default(),
            inversions: Inversions::default(),
            nestings: Nestings::default(),
            messages: Messages::default(),
            wakings: FxHashMap::default(),
            census: Census::default(),
            losses: Losses::default(),
            rows,
            warnings: Warnings::default(),
            style: Style::NotSeen,
            declares_style: false,
            ignores_depth: false,
            begin: None,
            has_skew: false,
            has_fault: false,
        }
    }

    /// The next run begins. Only the warnings stay.
    pub(super) fn begin_anew(&mut self) {
        let (rows, warnings) = (
            Rows::new(self.rows.window, self.rows.is_detailed),
            std::mem::take(&mut self.warnings),
        );
        *self = Self { warnings, ..Self::new(rows) };
    }

    pub(super) fn view_and_rows<'a>(
        &'a mut self,
        catalog: &'a Catalog,
        objects: &'a Objects,
    ) -> (View<'a>, &'a mut Rows) {
        let Machine { cores, gaps, holders, cores_disagree, reports_blocking, .. } = &self.machine;
        let view = View {
            catalog,
            contexts: &self.contexts,
            objects,
            cores,
            gaps,
            holders,
            window: self.rows.window,
            begin: self.begin.unwrap_or(0),
            cores_disagree: *cores_disagree,
            reports_blocking: *reports_blocking,
        };
        (view, &mut self.rows)
    }

    #[inline]
    pub(super) fn gaps(&self) -> &Gaps {
        &self.machine.gaps
    }

    #[inline]
    pub(super) fn rows_are_many(&self) -> bool {
        self.rows.are_many()
    }

    /// The gaps, if they have changed since the last call.
    pub(super) fn take_changed_gaps(&mut self) -> Option<&Gaps> {
        std::mem::take(&mut self.machine.gaps.has_changed).then_some(&self.machine.gaps)
    }

    pub(super) fn introduce(&mut self, core: CoreId, traits: Traits, catalog: &Catalog) {
        self.machine.introduce(core, traits, catalog);
    }

    /// The fast path for most events: a tracepoint in a context that is known to be running. Returns false, and does
    /// nothing, for any other event.
    #[inline(always)]
    pub(super) fn follow_usual_tracepoint(
        &mut self,
        event: &Event,
        index: u32,
        topic: Topics,
        catalog: &Catalog,
    ) -> bool {
        if topic.has_any_of(Topics::TRACEPOINTS)
            && let Some(core) = self.machine.cores.get_mut(event.core)
            && let Some(id) = core.context_at_work()
            && core.latest <= Some(event.time)
        {
            core.latest = Some(event.time);
            core.events += 1;
            self.rows.add_event(event, index, topic, core, Some(&self.contexts[id]));
            self.follow_tracepoint(event, id, catalog);
            return true;
        }
        false
    }

    /// `index` is the event's place in the batch that was read, and `topic` its topic.
    #[inline(always)]
    pub(super) fn follow(
        &mut self,
        event: &mut Event,
        index: u32,
        topic: Topics,
        catalog: &Catalog,
    ) {
        if self.machine.cores.get(event.core).is_none() {
            self.machine.add_core(event.core, catalog);
        }
        let core = &mut self.machine.cores[event.core];
        // Never let a core's time go back, or some of that time would be counted twice.
        event.time = core.latest.map_or(event.time, |latest| latest.max(event.time));
        core.latest = Some(event.time);
        core.events += u64::from(topic != Topics::UNCOUNTED);
        let context = match core.context() {
            _ if topic.has_any_of(Topics::TRACEPOINTS) || matches!(event.kind, Kind::Cut(_)) => {
                self.follow_unusual_tracepoint(event, catalog)
            }
            running => self.follow_system(event, running, catalog),
        };
        let core = &self.machine.cores[event.core];
        // A warm-up's events get no rows, but uncounted ones such as console text are no part of the warm-up.
        if !core.is_warming_up || topic == Topics::UNCOUNTED {
            self.rows.add_event(event, index, topic, core, context.map(|id| &self.contexts[id]));
        }
    }

    #[inline(always)]
    fn follow_tracepoint(&mut self, event: &Event, id: ContextId, catalog: &Catalog) {
        match event.kind {
            Kind::Begin(site) => self.begin_span(id, site, event, catalog),
            Kind::End(site) => {
                self.contexts[id].end_span(site, event, &self.machine, &mut self.rows)
            }
            Kind::Counter(_) => self.note_progress(id, event.time),
            _ => {}
        }
    }

    #[inline(always)]
    fn begin_span(&mut self, id: ContextId, site: SiteId, event: &Event, catalog: &Catalog) {
        if self.contexts[id].spans.depth() >= MAX_DEPTH {
            self.warn_of_depth();
            self.contexts[id].cut_spans(event.time, &self.machine, &mut self.rows);
        }
        let start = self.machine.cores[event.core].moment();
        let sites = [site, catalog[site].whole];
        self.contexts[id].begin_span(sites, event, start, self.has_skew, &self.rows);
    }

    /// Notes that the context has recorded a counter or used a queue, which shows that it is not stuck in a loop.
    fn note_progress(&mut self, id: ContextId, time: Nanos) {
        if self.rows.window.contains(time) {
            self.contexts[id].ran_at_progress = self.contexts[id].run_time(time);
        }
    }

    fn note_time(&mut self, time: Nanos) {
        self.begin = Some(self.begin.map_or(time, |begin| begin.min(time)));
    }

    /// The slow path for a tracepoint: its core is unknown or idle, its task has blocked, or the core counts as busy
    /// only while a span is open. Returns the context that recorded the event.
    #[inline(never)]
    fn follow_unusual_tracepoint(&mut self, event: &Event, catalog: &Catalog) -> Option<ContextId> {
        let Event { core, time, .. } = *event;
        self.note_time(time);
        self.check_not_blocked(event);
        let state = &mut self.machine.cores[core];
        if state.is_thread && state.task.is_none() {
            state.task = Some(self.contexts.find(Key::Thread(core), core));
            state.runs_until_depth = Some(0);
        }
        let id = state.context()?;
        if state.is_asleep() && matches!(event.kind, Kind::Begin(_)) {
            state.runs_until_depth = Some(self.contexts[id].spans.depth());
            if !state.hides_handlers {
                self.warn_of_work_while_idle();
            }
        }
        self.refresh_activity(core, time);
        match event.kind {
            Kind::Cut(site) => {
                self.contexts[id].cut_span(site, event, &self.machine, &mut self.rows)
            }
            _ => self.follow_tracepoint(event, id, catalog),
        }
        let state = &mut self.machine.cores[core];
        if state.task == Some(id) && state.runs_until_depth >= Some(self.contexts[id].spans.depth())
        {
            state.runs_until_depth = None;
            state.task.take_if(|_| state.is_thread);
            self.refresh_activity(core, time);
        }
        Some(id)
    }

    /// Follows any event but a tracepoint. `running` is the context that ran before it. Returns the context that the
    /// event belongs to.
    #[inline(always)]
    fn follow_system(
        &mut self,
        event: &Event,
        running: Option<ContextId>,
        catalog: &Catalog,
    ) -> Option<ContextId> {
        let Event { core, time, .. } = *event;
        self.note_time(time);
        let (state, mut context) = (&mut self.machine.cores[core], running);
        state.first.get_or_insert(time);
        match (&event.kind, running) {
            (&Kind::Enter { interrupt, depth, priority }, _) => {
                let id = self.enter(Key::Interrupt(core, interrupt), depth, event);
                self.contexts[id].state.priority = priority;
                context = Some(id);
            }
            (&Kind::TaskEnter { task, depth }, _) => {
                let key = Key::task(state, task);
                context = Some(self.enter(key, depth, event));
            }
            (&Kind::Exit { depth }, _) => self.exit(event, depth),
            (&Kind::Idle(true), _) => self.begin_idling(event),
            (&Kind::Idle(false), _) => self.end_idling(event),
            (&Kind::TaskSwitch { task, is_now }, _) => self.switch_task(event, task, is_now),
            (Kind::TaskLeave, _) => self.switch_task(event, 0, false),
            (&Kind::State { task, depth, idle, phase }, _) => {
                self.learn_state(event, ReportedState { task, depth, is_idle: idle, phase })
            }
            (&Kind::Gap { cause, .. }, _) => self.begin_gap(core, time, cause),
            (Kind::StageBegin(stage), _) => state.stage = Some(stage.name),
            (Kind::StageEnd, _) => {
                state.stage = None;
                state.masking.end(core, Edge::unseen(time), &mut self.rows);
                state.forget_what_runs();
            }
            (Kind::Sample { is_in_sampler: true, .. }, Some(innermost))
                if self.contexts[innermost].is_handler() =>
            {
                context = state.context_beneath()
            }
            (&Kind::UserMode(is_user), _) => self.change_mode(event, is_user),
            (&Kind::InterruptsOff(caller), _) => self.mask_interrupts(core, caller),
            (Kind::InterruptsOn { .. }, _) => {
                state.masking.end(core, Edge::seen(time), &mut self.rows)
            }
            (Kind::Fault(_), _) => self.has_fault = true,
            (Kind::Flush, _) => state.flushed_at = Some(time),
            (Kind::Close, _) => state.closed = true,
            (&Kind::ClassSwitched { class, is_on }, _) => {
                self.switch_class(event, class, is_on, catalog)
            }
            (&Kind::TaskName { task, name, is_repeat }, _) => self.name_task(
                event,
                task,
                Some(name).filter(|&name| !catalog[name].is_empty()),
                is_repeat,
            ),
            (&Kind::InterruptName(number, name), _) => {
                _ = self.contexts.names.interrupts.insert((state.device, number), name)
            }
            (&Kind::Suspend(site, future), Some(id)) => self.suspend(id, site, future, event),
            (&Kind::Resume(site, future), Some(id)) => self.contexts[id].resume_spans(
                site,
                self.futures.resume((site, future)),
                time,
                state,
                &self.rows,
            ),
            (&Kind::OnBehalf(task), Some(id)) => self.contexts[id].state.on_behalf_of = Some(task),
            (
                Kind::Queue { .. }
                | Kind::Mutex { is_lock: true, .. }
                | Kind::Object(ObjectChange::Timeout, _)
                | Kind::Allocate { .. },
                Some(id),
            ) if let Some(task) = self.contexts[id].state.on_behalf_of.take() => {
                context = Some(self.find_task(core, task));
                self.follow_scheduler(event, context)
            }
            _ => self.follow_scheduler(event, running),
        }
        let state = &mut self.machine.cores[core];
        if state.masking.is_off() {
            state.masking.follow_idling(core, state.idle, time, &mut self.rows);
        }
        self.refresh_activity(core, time);
        context
    }

    fn suspend(&mut self, id: ContextId, site: SiteId, future: u64, event: &Event) {
        if self.futures.len() >= MAX_SUSPENDED {
            self.warn_of_depth();
            self.futures.cut(None, event.time, &self.contexts, &self.machine, &mut self.rows);
        }
        if let Some(spans) = self.contexts[id].suspend_spans(site, event, &self.rows) {
            self.futures.suspend(
                (site, future),
                (id, spans),
                event.time,
                &self.contexts,
                &self.machine,
                &mut self.rows,
            );
        }
    }

    #[cold]
    fn warn_of_depth(&mut self) {
        self.warnings.add(Code::TOO_DEEP, || {
            format!(
                "more than {MAX_DEPTH} spans were open in one context, or {MAX_SUSPENDED} suspended, and were \
                 cut off. Look for a span that never ends"
            )
        });
    }

    /// Whether `id` is on a core's stack.
    fn is_on_a_core(&self, id: ContextId) -> bool {
        self.machine.cores[self.contexts[id].core].holds(id)
    }
}
