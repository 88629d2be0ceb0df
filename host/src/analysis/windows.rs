//! Cuts a run into windows of equal length, and gives the load and the span statistics of each. These windows are not
//! `view.window`, which is the part of the run between `--from` and `--to`.
//!
//! Windows are emitted in order, each once every core is past its end, and are never changed afterwards.

use super::measures::Measure;
use super::statistics::Statistics;
use super::steadiness::Steadiness;
use super::summary::{WindowCore, WindowFigures, WindowMeasure, WindowSpan, Windows};
use crate::model::cores::CoreState;
use crate::model::rows::{Activity, EventRow, Row, Rows, Running, Seen, Span};
use crate::model::view::{ClosedRun, View};
use crate::trace::catalog::{CoreId, NameId, entry};
use crate::trace::event::Nanos;
use std::collections::{BTreeMap, VecDeque};

pub(crate) const MAX_WINDOWS: i64 = 1_000_000;
/// The most windows that are kept open for a core that has fallen silent. Older ones are emitted, with that core's
/// time as unknown.
const MAX_OPEN: usize = 4096;
/// The summary lists windows until they have this many rows in all.
const MAX_LISTED_ROWS: usize = 50_000;

pub(crate) type Emit<'a> = &'a mut dyn FnMut(&WindowFigures);

#[derive(Default)]
struct Open {
    /// Busy and idle, by core id.
    loads: Vec<[u64; 2]>,
    spans: BTreeMap<NameId, Statistics>,
    measures: BTreeMap<(&'static str, String), WindowMeasure>,
}

#[derive(Default)]
struct CoreTime {
    /// The time of the core's first event or segment.
    first: Option<Nanos>,
    /// The core's segments from this batch that have not yet been added to the windows.
    runnings: VecDeque<Running>,
}

impl CoreTime {
    fn hear(&mut self, time: Nanos) {
        self.first = Some(self.first.map_or(time, |first| first.min(time)));
    }
}

#[derive(Default)]
pub(crate) struct Windower {
    length: Nanos,
    /// Where the run begins.
    begin: Option<Nanos>,
    /// The number of the first open window.
    first: i64,
    open: VecDeque<Open>,
    /// By core id.
    cores: Vec<CoreTime>,
    /// Whether someone waits to see each window as it ends.
    is_live: bool,
    listed_rows: usize,
    steadiness: Steadiness,
    result: Windows,
    pub(crate) has_too_many: bool,
}

impl Windower {
    pub(crate) fn new(length: Nanos, is_live: bool) -> Self {
        Self { length, is_live, ..Self::default() }
    }

    pub(crate) fn take(&mut self, view: &View, rows: &Rows, emit: Emit) {
        // Queue all of the batch's segments first. Adding a span may emit earlier windows, and their loads need
        // segments that come later in the batch than that span.
        for running in rows.runnings.iter().filter(|own| own.activity != Activity::Unknown) {
            self.start(view);
            let core = entry(&mut self.cores, running.core.0);
            core.hear(running.begin);
            core.runnings.push_back(*running);
        }
        for row in rows.in_order() {
            match row {
                Row::Event(EventRow { event, seen: Seen { context, .. } }) => {
                    self.start(view);
                    entry(&mut self.cores, event.core.0).hear(event.time);
                    if let Some(measure) = Measure::of_event(view, event, *context) {
                        self.add_measure(view, event.time, measure, emit);
                    }
                }
                Row::Span(span) => self.add_span(view, span, emit),
                Row::Interval(interval)
                    if let Some(measure) = Measure::of_interval(view, interval) =>
                {
                    self.add_measure(view, interval.end, measure, emit)
                }
                _ => {}
            }
        }
        let ends = self.cores.iter().filter_map(|core| Some(core.runnings.back()?.end));
        if let Some(end) = ends.max() {
            self.close_before(view, self.number(view, end) - MAX_OPEN as i64, Nanos::MAX, emit);
            self.add_runnings(view, end);
        }
        if let Some(latest) = rows.events().next_back() {
            // Subtract 1 so that a window is not emitted at the very time of its end, when more spans may still end
            // in it.
            let number = self.number(view, self.settled_until(view, latest.event.time) - 1);
            self.close_before(view, number, Nanos::MAX, emit);
        }
    }

    /// Up to when the load of every core is final. A segment that is under way may yet turn out to be unknown, if the
    /// model finds that a hook is missing. So this waits for the segment's row, except in a live capture.
    fn settled_until(&self, view: &View, now: Nanos) -> Nanos {
        let known = self.heard(view).filter(|state| state.activity != Activity::Unknown);
        let ends = known.filter_map(|state| match self.is_live {
            true => state.since.map(|_| lasts_until(view, state, now)),
            false => state.since,
        });
        ends.fold(now, Nanos::min)
    }

    /// The cores that the filter keeps, and that have had an event.
    fn heard<'a>(&self, view: &View<'a>) -> impl Iterator<Item = &'a CoreState> {
        let cores = view.cores.iter().zip(&self.cores);
        cores.filter(|(_, own)| own.first.is_some()).map(|(state, _)| state)
    }

    /// Adds the queued segments to the windows, up to `until`.
    fn add_runnings(&mut self, view: &View, until: Nanos) {
        for core in 0..self.cores.len() {
            while let Some(running) = self.cores[core].runnings.pop_front() {
                self.add_load(view, Running { end: running.end.min(until), ..running });
                if running.end > until {
                    let rest = Running { begin: running.begin.max(until), ..running };
                    self.cores[core].runnings.push_front(rest);
                    break;
                }
            }
        }
    }

    /// Adds each core's current segment to the window that is about to be emitted, since a segment gets its row only
    /// when it ends.
    fn add_unfinished_stretches(&mut self, view: &View, window_end: Nanos) {
        let stretch = |state: &CoreState| {
            let end = lasts_until(view, state, window_end).min(window_end);
            let (core, activity) = (state.id, state.activity);
            Some(Running { core, activity, begin: state.since?, end, idler: None, is_user: false })
        };
        for running in self.heard(view).filter_map(stretch).collect::<Vec<_>>() {
            self.add_load(view, running);
        }
    }

    fn add_load(&mut self, view: &View, Running { core, activity, begin, end, .. }: Running) {
        let mut time = begin.max(self.start_of(view, self.first)).max(self.begin.unwrap_or(0));
        while time < end && activity != Activity::Unknown && !view.catalog[core].is_lane {
            let number = self.number(view, time);
            let until = end.min(self.start_of(view, number + 1));
            let Some(window) = self.open_window(number) else { return };
            entry(&mut window.loads, core.0)[usize::from(activity == Activity::Idle)] +=
                (until - time) as u64;
            time = until;
        }
    }

    /// A span counts in the window that has its last nanosecond.
    fn add_span(&mut self, view: &View, closed: &Span, emit: Emit) {
        let number = self.number(view, closed.end - 1).max(self.first);
        if let Some(window) = self.window(view, number, emit).filter(|_| closed.complete) {
            let statistics = window.spans.entry(view.catalog[closed.site].name).or_default();
            statistics.add((closed.end - closed.begin) as u64);
        }
    }

    fn add_measure(
        &mut self,
        view: &View,
        time: Nanos,
        Measure { kind, name, value }: Measure,
        emit: Emit,
    ) {
        self.start(view);
        let number = self.number(view, time).max(self.first);
        let Some(window) = self.window(view, number, emit) else { return };
        let first =
            WindowMeasure { kind, name: name.clone(), count: 0, sum: 0.0, min: value, max: value };
        let own = window.measures.entry((kind, name)).or_insert(first);
        own.count += 1;
        own.sum += value;
        own.min = own.min.min(value);
        own.max = own.max.max(value);
    }

    pub(crate) fn finish_run(&mut self, view: &View, run: &ClosedRun, emit: Emit) -> Windows {
        self.start(view);
        let last = self.number(view, (run.end - 1).max(run.begin));
        self.close_before(view, last + 1, run.end, emit);
        let next = Self { has_too_many: self.has_too_many, ..Self::new(self.length, self.is_live) };
        let Self { result, steadiness, length, .. } = std::mem::replace(self, next);
        Windows { length_ns: length as u64, steady_from_ns: steadiness.steady_from(), ..result }
    }

    fn start(&mut self, view: &View) {
        if self.begin.is_none() {
            let time = view.window.clip(view.begin);
            self.first = self.number(view, time);
            self.begin = Some(time);
        }
    }

    /// Windows are counted from `--from`, or else from the run's start.
    fn number(&self, view: &View, time: Nanos) -> i64 {
        (time - view.window.from.max(0)).div_euclid(self.length)
    }

    fn start_of(&self, view: &View, number: i64) -> Nanos {
        number.saturating_mul(self.length).saturating_add(view.window.from.max(0))
    }

    /// The open window with this number, after emitting any that are `MAX_OPEN` older. `None` past `MAX_WINDOWS`.
    fn window(&mut self, view: &View, number: i64, emit: Emit) -> Option<&mut Open> {
        self.close_before(view, number - MAX_OPEN as i64, Nanos::MAX, emit);
        self.open_window(number)
    }

    fn open_window(&mut self, number: i64) -> Option<&mut Open> {
        let index = usize::try_from(number - self.first).ok().filter(|_| !self.is_full())?;
        if index >= self.open.len() {
            self.open.resize_with(index + 1, Open::default);
        }
        self.open.get_mut(index)
    }

    fn is_full(&self) -> bool {
        self.result.count >= MAX_WINDOWS as u64
    }

    fn close_before(&mut self, view: &View, number: i64, end: Nanos, emit: Emit) {
        while self.first < number && !self.is_full() {
            let window_end = self.start_of(view, self.first + 1);
            self.add_runnings(view, window_end);
            self.add_unfinished_stretches(view, window_end);
            let open = self.open.pop_front().unwrap_or_default();
            let start_ns = self.start_of(view, self.first).max(self.begin.unwrap_or(0));
            let duration_ns = (window_end.min(end) - start_ns).max(0) as u64;
            self.first += 1;
            let figures = self.figures(view, open, start_ns, duration_ns);
            emit(&figures);
            self.add(figures);
        }
        self.has_too_many |= self.first < number;
    }

    fn figures(&self, view: &View, open: Open, start_ns: Nanos, duration_ns: u64) -> WindowFigures {
        let core = |id: CoreId| {
            let [busy_ns, idle_ns] = open.loads.get(id.0 as usize).copied().unwrap_or_default();
            let unknown_ns = duration_ns.saturating_sub(busy_ns + idle_ns);
            WindowCore { name: view.catalog[id].name.clone(), busy_ns, idle_ns, unknown_ns }
        };
        let end = start_ns.saturating_add_unsigned(duration_ns);
        let shown = (0..).map(CoreId).zip(&self.cores).filter(|&(id, core)| {
            core.first.is_some_and(|first| first <= end) && !view.catalog[id].is_lane
        });
        let cores = shown.map(|(id, _)| core(id)).collect();
        let span = |(name, wall): (NameId, Statistics)| WindowSpan {
            name: view.catalog[name].into(),
            count: wall.moments.count,
            total_ns: wall.moments.total,
            min_ns: wall.moments.min,
            p50_ns: wall.percentile(50.0),
            p99_ns: wall.percentile(99.0),
            max_ns: wall.moments.max,
        };
        WindowFigures {
            start_ns,
            duration_ns,
            cores,
            spans: open.spans.into_iter().map(span).collect(),
            measures: open.measures.into_values().collect(),
        }
    }

    fn add(&mut self, figures: WindowFigures) {
        // The first and the last window may be short, and a short one could be the busiest by chance.
        let is_whole =
            |window: &WindowFigures| window.duration_ns as f64 >= self.length as f64 * 0.99;
        let rank = |window: &WindowFigures| {
            (is_whole(window), window.load().unwrap_or(window.span_time() as f64))
        };
        if self.result.busiest.as_ref().is_none_or(|busiest| rank(&figures) > rank(busiest)) {
            self.result.busiest = Some(figures.clone());
        }
        if is_whole(&figures) {
            self.steadiness.add(&figures);
        }
        self.result.count += 1;
        self.listed_rows += 1 + figures.cores.len() + figures.spans.len() + figures.measures.len();
        if self.listed_rows <= MAX_LISTED_ROWS {
            self.result.list.push(figures);
        }
    }
}

/// Up to when the segment that is under way on a core is known to last.
fn lasts_until(view: &View, state: &CoreState, now: Nanos) -> Nanos {
    // A closed core did nothing more up to `now`, unless that is by a counter which disagrees with its own.
    let is_closed = state.closed && !view.cores_disagree;
    view.window.clip(state.latest.filter(|_| !is_closed).unwrap_or(now))
}

impl WindowFigures {
    /// The busy share of all its cores' time.
    pub(crate) fn load(&self) -> Option<f64> {
        let busy: f64 = self.cores.iter().map(|core| core.busy_ns as f64).sum();
        let whole = self.cores.len() as f64 * self.duration_ns as f64;
        (whole > 0.0).then(|| busy / whole)
    }

    pub(crate) fn span_count(&self) -> u64 {
        self.spans.iter().map(|span| span.count).sum()
    }

    pub(crate) fn span_time(&self) -> u64 {
        self.spans.iter().map(|span| span.total_ns).fold(0, u64::saturating_add)
    }
}
