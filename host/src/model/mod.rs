//! Follows the events of a run, and says what each core was doing and how long each span took.
//!
//! Each core starts unknown, and is unknown again in a gap. A span that a gap touches is incomplete.

pub(crate) mod contexts;
pub(crate) mod cores;
pub(crate) mod describe;
pub(crate) mod filter;
mod gaps;
mod life;
mod matching;
mod naming;
pub(crate) mod observer;
mod run;
pub(crate) mod spans;
mod switching;
mod tasks;

use crate::trace::catalog::{Catalog, CoreId, entry};
use crate::trace::event::{Event, Kind, Nanos};
use crate::trace::facts::RunFacts;
use contexts::{ContextId, Key};
use gaps::Stated;
use observer::{Activity, ClosedRun, Observer, Segment, View, Window};
use run::{RunState, Style};
use spans::OpenSpan;
use tracecore_wire::metadata::Setup;

pub(crate) struct Model<O> {
    pub(crate) observer: O,
    window: Window,
    run: RunState,
    /// Of the runs that are over.
    most_contexts: u32,
}

impl RunState {
    #[inline(always)]
    fn view<'a>(&'a self, catalog: &'a Catalog, window: Window) -> View<'a> {
        View {
            catalog,
            contexts: &self.contexts,
            cores: &self.cores,
            window,
            gaps: &self.gaps,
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
        let switching = &self.run.switching;
        if switching.style == Style::NotSeen
            && (!switching.held.is_empty() || matches!(event.kind, Kind::TaskSwitch { .. }))
            && self.hold_until_style_shows(event, catalog)
        {
            return;
        }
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
        if state.blocked_since.is_some()
            && matches!(event.kind, Kind::Begin(_) | Kind::Instant(_) | Kind::Counter(_))
        {
            self.check_not_blocked(event, catalog);
        }
        match (&event.kind, self.run.cores[event.core.0 as usize].context()) {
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
            (&Kind::Exit { depth }, _) => self.exit(event, depth, catalog),
            (&Kind::Idle(true), _) => self.begin_idling(event, catalog),
            (&Kind::Idle(false), _) => (state.idle, state.awaits_idle_end) = (false, false),
            (&Kind::TaskSwitch { task, is_now }, _) => {
                self.switch_task(event, task, is_now, catalog)
            }
            (&Kind::State { task, depth, idle, phase }, _) => {
                self.learn_state(event, Stated { task, depth, is_idle: idle, phase }, catalog)
            }
            (&Kind::Gap { cause, .. }, _) => self.begin_gap(core, time, cause, catalog),
            (Kind::StageEnd, _) => state.forget_what_runs(),
            (Kind::Close, _) => state.closed = true,
            (&Kind::TaskName { task, name, is_repeat }, _) => {
                self.name_task(event, task, name, is_repeat, catalog)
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
        self.refresh_activity(core, time, catalog);
    }

    #[inline(always)]
    fn show(&mut self, event: &Event, context: Option<ContextId>, catalog: &Catalog) {
        if self.window.contains(event.time) {
            let context = context.map(|id| self.run.contexts[id].row);
            self.observer.event(&self.run.view(catalog, self.window), event, context);
        }
    }

    /// Ends the core's segment if it has turned to something else.
    #[inline(always)]
    fn refresh_activity(&mut self, core: CoreId, time: Nanos, catalog: &Catalog) {
        let activity = match self.run.cores[core.0 as usize].present_activity() {
            Activity::Running(context) if self.run.contexts.is_vacant_lane(context, catalog) => {
                Activity::Unknown
            }
            activity => activity,
        };
        self.set_activity(core, time, activity, catalog);
    }

    /// Ends the core's segment if `activity` is a new one.
    #[inline(always)]
    fn set_activity(&mut self, core: CoreId, time: Nanos, activity: Activity, catalog: &Catalog) {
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
            self.run.contexts.note_active(context);
        }
        self.hand_over(ended.context(), activity.context(), time, catalog);
    }

    #[inline(always)]
    fn close_segment(&mut self, core: CoreId, time: Nanos, catalog: &Catalog) {
        let (state, end) = (&mut self.run.cores[core.0 as usize], self.window.clip(time));
        let begin =
            state.since.replace(end).unwrap_or(self.window.clip(self.run.begin.unwrap_or(time)));
        if begin < end {
            let activity = match state.activity {
                Activity::Running(id) => Activity::Running(self.run.contexts[id].row),
                other => other,
            };
            let segment = Segment { core, activity, begin, end };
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
            self.set_activity(core, known_until, Activity::Unknown, catalog);
            self.close_segment(core, end, catalog);
        }
        for id in (0..self.run.contexts.count()).map(ContextId) {
            let known_until =
                self.run.cores[self.run.contexts[id].core.0 as usize].latest.unwrap_or(end);
            self.cut_spans(id, known_until, catalog);
            self.cut_life(id, known_until, catalog);
        }
        self.cut_suspended(None, end, catalog);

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
