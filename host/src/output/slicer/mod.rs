//! Turns the model's rows into tracks and slices, and hands them to the `Timeline` of one output format.
//!
//! What must stay true, because timeline viewers rely on it:
//!
//! - Slices on one track nest. A span that may overlap others without nesting therefore goes on an extra track.
//! - Of two spans that begin at the same time, the parent is written first, since viewers sort by time alone. The model
//!   reports a span when it ends, so the child arrives first, and is *held* until its parent has been written.

mod report;

use super::timeline::{Arrow, Category, Moment, Origin, Slice, Timeline, Track, TrackKind};
use super::{Output, Sink};
use crate::analysis::summary::Summary;
use crate::model::contexts::ContextId;
use crate::model::describe::{describe, interval_name};
use crate::model::rows::{Activity, Condition, Interval, Masked, Row, Rows, Running, Span, WakeUp};
use crate::model::view::{ClosedRun, View};
use crate::trace::args::Args;
use crate::trace::catalog::{CoreId, FrameId, NameId, entry};
use crate::trace::event::{CycleEdge, Event, Kind, Nanos, NewStage, ObjectChange, Reason};
use rustc_hash::FxHashMap;
use std::borrow::Cow;
use std::cmp::Reverse;
use std::collections::BTreeMap;

/// The most slices that one context holds back. If the target's clock has stopped, every span begins at the same time
/// as its parent, and without a limit they would all pile up in memory.
const MAX_HELD: usize = 4096;
/// The high bits of the id of every wake-up arrow. Arrows and the firmware's own flows share one space of ids, and a
/// clash would join unrelated slices. The firmware is unlikely to use these bits.
const ARROW_IDS: u64 = 0xA77E << 48;
/// Runs follow each other on one axis, this far apart.
const BETWEEN_RUNS: Nanos = 1_000_000;

/// A span's slice that is held back, because it begins at the same time as a parent that has not ended yet.
struct Held {
    track: Track,
    category: Category,
    name: String,
    begin: Nanos,
    end: Nanos,
    args: Args,
    origin: Origin,
}

#[derive(Default)]
struct ContextTracks {
    main: Option<Track>,
    held: Vec<Held>,
    /// When the last slice on each extra track ends.
    extra_ends: Vec<Nanos>,
}

pub(super) struct Slicer<T> {
    timeline: T,
    run: u32,
    /// What is added to the current run's times to put it after the earlier runs.
    offset: Nanos,
    track_count: u32,
    arrows: u64,
    tracks: FxHashMap<(CoreId, TrackKind), (Track, String)>,
    contexts: Vec<ContextTracks>,
    /// The home core of each device. See `home`.
    homes: FxHashMap<u32, CoreId>,
    /// The boot stage that each core is in, and since when.
    stages: BTreeMap<CoreId, (NameId, Nanos)>,
    report: report::State,
}

impl<T: Timeline> Slicer<T> {
    pub(super) fn new(timeline: T) -> Self {
        Self {
            timeline,
            run: 0,
            offset: 0,
            track_count: 0,
            arrows: 0,
            tracks: FxHashMap::default(),
            contexts: Vec::new(),
            homes: FxHashMap::default(),
            stages: BTreeMap::new(),
            report: report::State::default(),
        }
    }

    /// Converts a time in the current run to a time on the axis that all runs share.
    fn place(&self, time: Nanos) -> Nanos {
        time.saturating_add(self.offset).max(0)
    }

    fn track(&mut self, view: &View, core: CoreId, kind: TrackKind) -> Track {
        if let Some((track, _)) = self.tracks.get(&(core, kind)) {
            return *track;
        }
        let group = (kind != TrackKind::Group).then(|| self.track(view, core, TrackKind::Group).id);
        self.track_count += 1;
        let since = self.place(view.window.clip(view.begin));
        let track = Track {
            id: self.track_count,
            group: group.unwrap_or(self.track_count),
            kind,
            device: view.catalog[core].device,
            is_of_a_lane: view.catalog[core].is_lane,
            is_of_a_task: kind.context().is_some_and(|context| view.contexts[context].is_task()),
            since,
        };
        let name = self.track_name(view, core, kind);
        self.timeline.track(track, &name);
        self.tracks.insert((core, kind), (track, name));
        track
    }

    fn track_name(
        &self,
        view @ &View { catalog, contexts, .. }: &View,
        core: CoreId,
        kind: TrackKind,
    ) -> String {
        match kind {
            TrackKind::Group if self.run == 0 => catalog[core].name.clone(),
            TrackKind::Group => format!("{}, run {}", catalog[core].name, self.run),
            TrackKind::Activity if T::IS_REPORT && catalog[core].is_lane => "events".into(),
            TrackKind::Activity => "running".into(),
            TrackKind::UserMode => "user mode".into(),
            TrackKind::Masked => "interrupts off".into(),
            TrackKind::Stages => "boot stage".into(),
            TrackKind::Spans(context, 0) => contexts.label(context, catalog).into(),
            TrackKind::Spans(context, extra) => {
                format!("{} +{extra}", contexts.label(context, catalog))
            }
            TrackKind::Waits(context) => format!("{} waits", contexts.label(context, catalog)),
            TrackKind::Inheritance(context) => {
                format!("{} priority", contexts.label(context, catalog))
            }
            TrackKind::Samples(context) => format!("{} samples", contexts.label(context, catalog)),
            TrackKind::Lock(lock) => view.object(core, lock, "mutex").into(),
            TrackKind::Counter(name) => catalog[name].into(),
            TrackKind::Queue(queue) => view.object(core, queue, "queue").into(),
        }
    }

    /// The *home* core of the device that `core` belongs to, which is the first core asked about. The tracks of locks,
    /// queues, waits and samples are listed under it. Otherwise each would be split over the cores that used it.
    fn home(&mut self, view: &View, core: CoreId) -> CoreId {
        *self.homes.entry(view.catalog[core].device).or_insert(core)
    }

    /// The main track of a context's spans. It is created under `core` on first use, and a task keeps it when it moves
    /// to another core.
    fn main_track(&mut self, view: &View, core: CoreId, context: ContextId) -> Track {
        if let Some(track) = entry(&mut self.contexts, context.0).main {
            return track;
        }
        let track = self.track(view, core, TrackKind::Spans(context, 0));
        *self.contexts[context.0 as usize].main.insert(track)
    }

    fn extra_track(
        &mut self,
        view: &View,
        core: CoreId,
        context: ContextId,
        begin: Nanos,
        end: Nanos,
    ) -> Track {
        let ends = &mut entry(&mut self.contexts, context.0).extra_ends;
        let free =
            ends.iter().position(|&busy_until| busy_until <= begin).unwrap_or(ends.len()) as u32;
        *entry(ends, free) = end;
        self.track(view, core, TrackKind::Spans(context, free + 1))
    }

    fn write(&mut self, view: &View, slice: Slice) {
        self.timeline.begin(view, slice);
        if slice.begin < slice.end {
            self.timeline.end(slice.track, slice.end);
        }
    }

    fn sample(
        &mut self,
        view: &View,
        &Event { core, time, .. }: &Event,
        frame: FrameId,
        context: Option<ContextId>,
    ) {
        let Some(context) = context else { return };
        let home = self.home(view, core);
        let (track, time) = (self.track(view, home, TrackKind::Samples(context)), self.place(time));
        let function = view.catalog.function_name(frame);
        let origin = Origin { frame: Some(frame), ..Origin::default() };
        self.write(
            view,
            Slice { origin, ..Slice::plain(track, Category::Sample, function, time, time) },
        );
    }

    fn end_stage(&mut self, view: &View, core: CoreId, time: Nanos) {
        let Some((name, begin)) = self.stages.remove(&core) else { return };
        let (track, name) = (self.track(view, core, TrackKind::Stages), &view.catalog[name]);
        let (begin, end) = (self.place(begin), self.place(time.max(begin)));
        self.write(view, Slice::plain(track, Category::Activity, name, begin, end));
    }

    /// Writes the beginnings of the context's held slices, each parent before its children. `open_since` is when the
    /// context's innermost open span began, if it has one. Slices that begin no later than that stay held.
    fn release(&mut self, view: &View, context: usize, open_since: Option<Nanos>) {
        let mut ready: Vec<_> = self.contexts[context]
            .held
            .extract_if(.., |held| Some(held.begin) > open_since)
            .collect();
        ready.reverse();
        ready.sort_by_key(|held| (held.begin, Reverse(held.end)));
        for Held { track, category, name, begin, end, args, origin } in ready {
            self.timeline.begin(
                view,
                Slice { track, category, name: &name, begin, end, args: &args, origin },
            );
        }
    }

    fn event(&mut self, view: &View, event: &Event, context: Option<ContextId>) {
        if T::IS_REPORT {
            self.follow_semaphores(view, event, context);
        }
        let name: Cow<str> = match &event.kind {
            Kind::Instant(site) | Kind::Counter(site) => view.catalog.site_name(*site).into(),
            Kind::Fault(fault) => format!("FAULT: {}", fault.cause).into(),
            Kind::Trigger => "trigger".into(),
            Kind::Object(ObjectChange::FailedSend | ObjectChange::Timeout, _)
            | Kind::Allocate { address: 0, .. }
            | Kind::Cycle(CycleEdge::Missed(_)) => {
                let Some((kind, name)) = describe(view, event, context) else { return };
                self.timeline.moment(
                    Moment::Mishap,
                    self.place(event.time),
                    self.place(event.time),
                );
                format!("{}: {name}", kind.replace('_', " ")).into()
            }
            &Kind::Sample { frame, .. } => return self.sample(view, event, frame, context),
            Kind::Console { line, .. } | Kind::Log(line) => line.as_str().into(),
            Kind::StageBegin(stage) => {
                let NewStage { name, lead, .. } = **stage;
                let begin = view.window.clip(event.time.saturating_sub_unsigned(lead.unwrap_or(0)));
                self.end_stage(view, event.core, begin);
                self.stages.insert(event.core, (name, begin));
                return;
            }
            &Kind::Queue { queue, level: Some(level), .. } => {
                let core = self.home(view, event.core);
                let name = view.object(core, queue, "queue");
                let track = self.track(view, core, TrackKind::Queue(queue));
                return self.timeline.counter(track, &name, self.place(event.time), &level.into());
            }
            Kind::StageEnd => return self.end_stage(view, event.core, event.time),
            _ => return,
        };
        let time = self.place(event.time);
        match event.kind {
            Kind::Fault(_) => self.timeline.moment(Moment::Fault, time, time),
            Kind::Trigger => self.timeline.moment(Moment::Trigger, time, time),
            Kind::Instant(site) => {
                self.timeline.moment(Moment::Instant(view.catalog[site].name), time, time)
            }
            _ => {}
        }
        if let Kind::Counter(site) = &event.kind
            && let Some(number) = plotted(&event.args)
        {
            let track = self.track(view, event.core, TrackKind::Counter(view.catalog[*site].name));
            return self.timeline.counter(track, &name, time, &number);
        }
        let track = match context {
            Some(context) => self.main_track(view, event.core, context),
            None => self.track(view, event.core, TrackKind::Activity),
        };
        self.write(
            view,
            Slice {
                track,
                category: match event.kind {
                    Kind::Console { is_timed: false, .. } if T::IS_REPORT => Category::Untimed,
                    _ => Category::Instant,
                },
                name: &name,
                begin: time,
                end: time,
                args: &event.args,
                origin: Origin { site: event.kind.site(), ..Origin::default() },
            },
        );
    }

    fn running(&mut self, view: &View, running: &Running) {
        let name = match running.activity {
            // A lane is not a CPU. Its slices would only name the thread, which the lane's other tracks already do.
            _ if view.catalog[running.core].is_lane => return,
            Activity::Running(context) => view.label(context),
            Activity::Idle => return,
            Activity::Unknown => "unknown".into(),
        };
        let track = self.track(view, running.core, TrackKind::Activity);
        let (begin, end) = (self.place(running.begin), self.place(running.end));
        let runner = running.activity.context().filter(|_| T::IS_REPORT);
        if runner.is_some_and(|context| view.contexts[context].is_task()) {
            self.report.note_turn(running);
        }
        let origin = Origin {
            runner: runner.map(|context| self.main_track(view, running.core, context)),
            ..Origin::default()
        };
        self.write(
            view,
            Slice { origin, ..Slice::plain(track, Category::Activity, &name, begin, end) },
        );
        if running.is_user {
            let track = self.track(view, running.core, TrackKind::UserMode);
            self.write(view, Slice::plain(track, Category::State, &name, begin, end));
        }
    }

    fn masked(&mut self, view: &View, &Masked { core, caller, begin, end, .. }: &Masked) {
        let (track, name) =
            (self.track(view, core, TrackKind::Masked), view.catalog.function_name(caller));
        self.write(
            view,
            Slice::plain(track, Category::State, name, self.place(begin), self.place(end)),
        );
    }

    fn span(&mut self, view: &View, rows: &Rows, span: &Span) {
        let (enclosing, [before, after]) = (rows.open_spans(span.setting), rows.args(span));
        let (begin, end, context) = (self.place(span.begin), self.place(span.end), span.context);
        let name = view.catalog.site_name(span.site);
        let (category, name) = match span.complete {
            true => (Category::Span, Cow::from(name)),
            false => (Category::Incomplete, format!("{name} (incomplete)").into()),
        };
        let track = if span.floats {
            self.extra_track(view, span.last_core, context, begin, end)
        } else {
            self.main_track(view, span.last_core, context)
        };
        let args = match after.is_empty() {
            true => Cow::Borrowed(before),
            false => Cow::Owned(before.joined(after)),
        };
        let origin = Origin {
            site: Some(span.site),
            times: Some((span.net, span.own)),
            is_inner: !enclosing.is_empty() && !span.floats,
            ..Origin::default()
        };
        if span.complete {
            self.timeline.instance(Moment::Span(view.catalog[span.site].name), context, begin, end);
        }
        let slice = Slice { track, category, name: &name, begin, end, args: &args, origin };

        let open_since = enclosing
            .iter()
            .rfind(|outer| !outer.floats)
            .map(|outer| self.place(view.window.clip(outer.begin)));
        let held = &mut self.contexts[context.0 as usize].held;
        if open_since == Some(begin) && !span.floats && held.len() < MAX_HELD {
            held.push(Held {
                track,
                category,
                name: name.to_string(),
                begin,
                end,
                args: args.into_owned(),
                origin,
            });
            if begin < end {
                self.timeline.end(track, end);
            }
        } else {
            let any_held = !held.is_empty();
            self.write(view, slice);
            if any_held {
                self.release(view, context.0 as usize, open_since);
            }
        }
    }

    /// Writes the two ends of a wake-up's arrow: one on the waker's track, and one where the woken task began to run.
    fn arrow(&mut self, view: &View, wake_up: &WakeUp) {
        let Some((waker, started)) = wake_up.waker.zip(wake_up.started) else { return };
        self.arrows += 1;
        let (id, [from, to]) =
            (ARROW_IDS | self.arrows, [waker.context, wake_up.task].map(|own| view.label(own)));
        let ends = [
            (waker.core, waker.context, waker.time, format!("wakes {to}"), Arrow::Start(id)),
            (
                wake_up.core,
                wake_up.task,
                started.max(waker.time),
                format!("woken by {from}"),
                Arrow::End(id),
            ),
        ];
        for (core, context, time, name, arrow) in ends {
            let (track, time) = (self.main_track(view, core, context), self.place(time));
            let origin = Origin { arrow: Some(arrow), ..Origin::default() };
            self.write(
                view,
                Slice { origin, ..Slice::plain(track, Category::WakeUp, &name, time, time) },
            );
        }
    }

    fn interval(&mut self, view: &View, interval: &Interval) {
        let kind = match interval.condition {
            _ if interval.begin == interval.end => return,
            Condition::Ready | Condition::Blocked(..) | Condition::SpinsFor(_) => {
                TrackKind::Waits(interval.context)
            }
            Condition::Inherits(_) => TrackKind::Inheritance(interval.context),
            Condition::Holds(lock) | Condition::HoldsSpinlock(lock) => TrackKind::Lock(lock),
        };
        let core = self.home(view, interval.core);
        let (track, name) = (self.track(view, core, kind), &interval_name(view, interval));
        let (begin, end) = (self.place(interval.begin), self.place(interval.end));
        let mut origin = Origin::default();
        match interval.condition {
            Condition::Blocked(Reason::Receive | Reason::Send | Reason::Mutex, object)
            | Condition::SpinsFor(object) => origin.awaited = Some(object),
            // An event may share its address with a lock, as when a kernel sleeps on a structure that begins with its
            // lock. Such a wait is not for the lock, so it is linked to no object.
            Condition::Blocked(..) => origin.awaited = Some(0),
            Condition::Holds(_) | Condition::HoldsSpinlock(_) if T::IS_REPORT => {
                origin.peer = Some(self.main_track(view, interval.core, interval.context))
            }
            _ => {}
        }
        self.write(
            view,
            Slice { origin, ..Slice::plain(track, Category::State, name, begin, end) },
        );
    }
}

impl<T: Timeline> Output for Slicer<T> {
    fn explains_all(&self) -> bool {
        T::IS_REPORT
    }

    fn take(&mut self, view: &View, rows: &Rows) {
        for row in rows.in_order() {
            match row {
                Row::Event(row) => self.event(view, row.event, row.seen.context),
                Row::Running(running) => self.running(view, running),
                Row::Span(span) => self.span(view, rows, span),
                Row::Interval(interval) => self.interval(view, interval),
                Row::Masked(masked) if masked.begin < masked.end => self.masked(view, masked),
                Row::Activation(own) if own.complete => self.timeline.instance(
                    Moment::Activation(own.context),
                    own.context,
                    self.place(own.release),
                    self.place(own.end),
                ),
                Row::WakeUp(own) if T::IS_REPORT => self.wake_up(view, own),
                Row::WakeUp(own) => self.arrow(view, own),
                Row::Preemption(own) if T::IS_REPORT => self.preemption(view, own),
                _ => {}
            }
        }
    }

    fn end_run(&mut self, view: &View, run: &ClosedRun) {
        (0..self.contexts.len()).for_each(|context| self.release(view, context, None));
        self.settle_semaphores(view, run.end);
        self.contexts.clear();
        run.facts.cores.iter().for_each(|&core| self.end_stage(view, core, run.end));
        let mut tracks: Vec<_> = self.tracks.drain().collect();
        tracks.sort_by_key(|(_, (track, _))| track.id);
        for ((core, kind), (track, early_name)) in tracks {
            let name = self.track_name(view, core, kind);
            if name != early_name {
                self.timeline.track(track, &name);
            }
        }
        self.timeline.end_run(self.offset);
        self.offset = self.place(run.end).saturating_add(BETWEEN_RUNS);
        self.run += 1;
    }

    fn sink(&mut self) -> Option<&mut Sink> {
        Some(self.timeline.sink())
    }

    fn finish(&mut self, summary: &Summary) {
        self.timeline.finish(summary);
    }
}

/// The value to plot for a counter's event, if the event has exactly one argument and that is a number or a boolean.
fn plotted(args: &Args) -> Option<serde_json::Number> {
    let mut values = args.values();
    let (Some((_, value)), None) = (values.next(), values.next()) else { return None };
    value.as_number().cloned().or(value.as_bool().map(|truth| u8::from(truth).into()))
}
