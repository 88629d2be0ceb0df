//! Follows the events of a run, and says what each core was doing and how long each span took.
//!
//! Each core starts unknown, and is unknown again in a gap. A span that a gap touches is incomplete.

pub(crate) mod contexts;
pub(crate) mod cores;
pub(crate) mod describe;
pub(crate) mod filter;
mod matching;
pub(crate) mod observer;
pub(crate) mod spans;
mod tasks;

use crate::trace::catalog::{Catalog, CoreId, SiteId, entry};
use crate::trace::event::{Event, GapCause, Interrupt, Kind, Nanos, Phase};
use crate::trace::facts::RunFacts;
use contexts::{ContextId, Contexts, Key};
use cores::CoreState;
use observer::{Activity, ClosedRun, Observer, Segment, View, Window};
use rustc_hash::FxHashMap;
use spans::OpenSpan;
use tracecore_wire::metadata::Setup;

pub(crate) struct Model<O> {
    pub(crate) observer: O,
    window: Window,
    run: RunState,
    /// Of the runs that are over.
    most_contexts: u32,
}

#[derive(Default)]
struct RunState {
    cores: Vec<CoreState>,
    contexts: Contexts,
    /// Futures that have yielded, each with the spans that were open inside it, innermost first.
    suspended: FxHashMap<(SiteId, u64), (ContextId, Vec<OpenSpan>)>,
    begin: Option<Nanos>,
    has_gap: bool,
    has_skew: bool,
    /// Whether the scheduler tells when a task blocks.
    reports_blocking: bool,
    /// Each core has its own counter, and nothing aligns them.
    cores_disagree: bool,
}

impl RunState {
    #[inline(always)]
    fn view<'a>(&'a self, catalog: &'a Catalog, window: Window) -> View<'a> {
        View {
            catalog,
            contexts: &self.contexts,
            cores: &self.cores,
            window,
            begin: self.begin.unwrap_or(0),
        }
    }
}

impl<O: Observer> Model<O> {
    pub(crate) fn new(observer: O, window: Window) -> Self {
        Self { observer, window, run: RunState::default(), most_contexts: 0 }
    }

    /// In any one run so far.
    pub(crate) fn most_contexts(&self) -> usize {
        self.most_contexts.max(self.run.contexts.count()) as usize
    }

    #[inline(always)]
    pub(crate) fn follow(&mut self, event: &mut Event, catalog: &mut Catalog) {
        match &event.kind {
            Kind::RunEnd(facts) => return self.end_run(facts, catalog),
            Kind::Setup(setup) => {
                self.run.cores_disagree |=
                    setup.flags & (Setup::PER_CORE | Setup::PAIRED) == Setup::PER_CORE;
                return;
            }
            _ => {}
        }
        let state = entry(&mut self.run.cores, event.core.0);
        // Whatever the input, no stretch of a core's time may be counted twice.
        event.time =
            *state.latest.insert(state.latest.map_or(event.time, |own| own.max(event.time)));
        state.events += u64::from(event.kind.is_counted());
        let place = (event.core, state.events);
        match (&event.kind, state.context()) {
            (&Kind::Begin(site), Some(context)) => {
                self.show(event, Some(context), catalog);
                let args = std::mem::take(&mut event.args);
                self.begin_span(context, OpenSpan::new(site, args, event.time, place), catalog);
            }
            (&Kind::End(site), Some(context)) => {
                self.show(event, Some(context), catalog);
                self.end_span(context, site, event, catalog);
            }
            (_, context) => self.follow_uncommon(event, context, catalog),
        }
    }

    fn follow_uncommon(&mut self, event: &Event, before: Option<ContextId>, catalog: &mut Catalog) {
        let Event { core, time, .. } = *event;
        let RunState { cores, contexts, begin, .. } = &mut self.run;
        let state = &mut cores[core.0 as usize];
        *begin = Some(begin.map_or(time, |begin| begin.min(time)));
        let mut context = before;
        match (&event.kind, before) {
            (&Kind::Enter { interrupt, depth, priority }, _) => {
                let id = self.enter(Key::Interrupt(core, interrupt), depth, event, catalog);
                (context, self.run.contexts[id].life.priority) = (Some(id), priority);
            }
            (&Kind::TaskEnter { task, depth }, _) => {
                context = Some(self.enter(Key::task(core, task, catalog), depth, event, catalog));
            }
            (&Kind::Exit { depth }, _) => self.unwind_to(core, depth, (time, true), catalog),
            (&Kind::Idle(idle), _) => state.idle = idle,
            (&Kind::TaskSwitch(task), _) => {
                let task = contexts.find(Key::task(core, task, catalog), core);
                let is_other = state.task.replace(task) != Some(task);
                state.idle = false;
                self.run.has_skew |= contexts[task].is_running() && contexts[task].core != core;
                if is_other {
                    self.switch_to(task, time, catalog);
                }
            }
            (&Kind::State { task, depth, idle, phase }, _) => {
                self.learn_state(event, (task, depth, idle, phase), catalog)
            }
            (&Kind::Gap { cause, .. }, _) => self.begin_gap(core, time, cause, catalog),
            (Kind::StageEnd, _) => (state.task, state.handlers) = (None, Vec::new()),
            (Kind::Close, _) => state.closed = true,
            (&Kind::TaskName(task, name), _) => {
                _ = contexts.task_names.insert((catalog[core].device, task), name)
            }
            (&Kind::InterruptName(number, name), _) => {
                _ = contexts.interrupt_names.insert((catalog[core].device, number), name)
            }
            (&Kind::ObjectName(object, name), _) => {
                _ = contexts.object_names.insert((catalog[core].device, object), name)
            }
            (&Kind::Suspend(site, id), Some(context)) => {
                self.suspend(context, site, id, time, catalog)
            }
            (&Kind::Resume(site, id), Some(context)) => self.resume(context, site, id, event),
            (_, Some(running)) => self.follow_scheduler(event, running, catalog),
            _ => {}
        }
        // Text that shared the link is no part of a warm-up.
        if !self.run.cores[core.0 as usize].is_warming_up || !event.kind.is_counted() {
            self.show(event, context, catalog);
        }
        let activity = match self.run.cores[core.0 as usize].present_activity() {
            Activity::Running(context) if self.run.contexts.is_vacant_lane(context, catalog) => {
                Activity::Unknown
            }
            activity => activity,
        };
        self.switch(core, time, activity, catalog);
    }

    #[inline(always)]
    fn show(&mut self, event: &Event, context: Option<ContextId>, catalog: &Catalog) {
        if self.window.contains(event.time) {
            self.observer.event(&self.run.view(catalog, self.window), event, context);
        }
    }

    fn learn_state(
        &mut self,
        &Event { core, time, .. }: &Event,
        (task, depth, idle, phase): (u64, u8, bool, Phase),
        catalog: &Catalog,
    ) {
        let RunState { cores, contexts, has_gap, .. } = &mut self.run;
        let state = &mut cores[core.0 as usize];
        state.closed = false;
        state.is_warming_up = phase == Phase::WarmingUp;
        if phase == Phase::Paused {
            state.task = None;
        }
        // A lane passes from thread to thread with no event.
        if state.task.is_some() && !catalog[core].is_lane {
            return;
        }
        *has_gap |= state
            .gap_since
            .take()
            .is_some_and(|since| since <= self.window.to && time >= self.window.from);
        state.handlers.clear();
        if phase == Phase::Paused {
            return;
        }
        (state.task, state.idle) =
            (Some(contexts.find(Key::task(core, task, catalog), core)), idle);
        if depth > 0 {
            let unknown = contexts.find(Key::Interrupt(core, Interrupt::Unknown), core);
            state.handlers.extend((1..=depth).map(|depth| (depth, unknown)));
        }
    }

    fn begin_gap(&mut self, core: CoreId, time: Nanos, cause: GapCause, catalog: &Catalog) {
        self.switch(core, time, Activity::Unknown, catalog);
        let state = &mut self.run.cores[core.0 as usize];
        (state.task, state.closed) = (None, false);
        state.gap_since = state.gap_since.or(cause.is_loss().then_some(time));
        state.handlers.clear();
        // Any task that no other core is running may have run in the gap.
        for id in (0..self.run.contexts.count()).map(ContextId) {
            let context = &self.run.contexts[id];
            if context.core == core
                || (matches!(context.key, Key::Task(device, _) if device == catalog[core].device)
                    && !context.is_running())
            {
                self.cut_spans(id, time, catalog);
                self.cut_life(id, time, catalog);
            }
        }
        self.cut_suspended(time, catalog);
    }

    /// Ends the core's segment if `activity` is a new one.
    #[inline(always)]
    fn switch(&mut self, core: CoreId, time: Nanos, activity: Activity, catalog: &Catalog) {
        if entry(&mut self.run.cores, core.0).activity == activity {
            return;
        }
        self.close_segment(core, time, catalog);
        let ended = std::mem::replace(&mut self.run.cores[core.0 as usize].activity, activity);
        if let Activity::Running(context) = ended {
            self.run.contexts[context].pause(core, self.window.clip(time));
        }
        if let Activity::Running(context) = activity {
            self.run.contexts[context].resume(core, self.window.clip(time));
        }
        self.hand_over(ended.context(), activity.context(), time, catalog);
    }

    #[inline(always)]
    fn close_segment(&mut self, core: CoreId, time: Nanos, catalog: &Catalog) {
        let (state, end) = (&mut self.run.cores[core.0 as usize], self.window.clip(time));
        let begin =
            state.since.replace(end).unwrap_or(self.window.clip(self.run.begin.unwrap_or(time)));
        let segment = Segment { core, activity: state.activity, begin, end };
        if begin < end {
            self.observer.segment(&self.run.view(catalog, self.window), segment);
        }
    }

    fn end_run(&mut self, facts: &RunFacts, catalog: &Catalog) {
        let begin = self.run.begin.unwrap_or(0);
        let end = self.run.cores.iter().filter_map(|state| state.latest).max().unwrap_or(begin);
        for &core in &facts.cores {
            let state = entry(&mut self.run.cores, core.0);
            self.run.has_gap |= state.gap_since.is_some_and(|since| since <= self.window.to);
            // Only a closing packet says that nothing happened after a core's last event.
            let known_until = if state.closed { end } else { state.latest.unwrap_or(begin) };
            state.latest = Some(known_until);
            self.switch(core, known_until, Activity::Unknown, catalog);
            self.close_segment(core, end, catalog);
        }
        for id in (0..self.run.contexts.count()).map(ContextId) {
            let known_until =
                self.run.cores[self.run.contexts[id].core.0 as usize].latest.unwrap_or(end);
            self.cut_spans(id, known_until, catalog);
            self.cut_life(id, known_until, catalog);
        }
        self.cut_suspended(end, catalog);

        let run = std::mem::take(&mut self.run);
        self.most_contexts = self.most_contexts.max(run.contexts.count());
        let has_gap = run.has_gap
            || ((facts.before_capture > 0 || facts.overwritten > 0) && self.window.from < begin);
        let closed = ClosedRun {
            facts,
            begin: self.window.clip(begin),
            end: self.window.clip(end),
            has_gap,
            has_skew: run.has_skew,
            clock_is_stuck: begin == end && facts.events > 1,
        };
        self.observer.run(&run.view(catalog, self.window), &closed);
    }
}
