//! Adds up each run.

use super::advice::Advice;
use super::boot::Waterfall;
use super::buses::Bus;
use super::coverage::Coverage;
use super::crash::CrashWatch;
use super::flows::{self, Flows};
use super::hardware::Hardware;
use super::overhead::Probes;
use super::strip::Strip;
use super::summary::{
    Clock, ContextLoad, CoreLoad, Loss, Overhead, Run, SpanStatistics, Summary, Timing,
};
use super::timing::Rhythm;
use crate::error::Result;
use crate::model::contexts::ContextId;
use crate::model::observer::{
    Activity, ClosedRun, ClosedSpan, Condition, Job, Observer, Segment, Spell, View,
};
use crate::trace::catalog::{Catalog, CoreId, NameId, SiteId, entry};
use crate::trace::event::{Event, GapCause, Kind, Reason};
use crate::trace::facts::RunFacts;
use crate::trace::limits::Limit;
use crate::trace::units::grouped;
use crate::trace::warning::Code;
use std::cmp::Reverse;
use std::collections::{BTreeMap, VecDeque};
use tracecore_wire::SiteText;
use tracecore_wire::metadata::Setup;

const CONSOLE_LINES_KEPT: usize = 100;

#[derive(Default)]
pub(crate) struct Summarizer {
    pub(crate) runs: Vec<Run>,
    /// Replaces what the probes measure.
    pub(crate) event_cost: Option<f64>,
    probes: Probes,
    /// Those that a filter leaves out too, since they cost the same.
    all_events: u64,
    advice: Advice,
    has_gap: bool,
    has_too_many_flows: bool,
    /// Of the runs that are over.
    most_rows: usize,
    tally: Tally,
}

/// The run that is under way.
#[derive(Default)]
struct Tally {
    /// One for each span name, and for each context on each core.
    rows: usize,
    events: u64,
    cores: Vec<CoreLoad>,
    /// By context id.
    contexts: Vec<RunTimes>,
    /// By name id.
    spans: Vec<Option<Box<SpanTally>>>,
    /// By context id.
    rhythms: Vec<Rhythm>,
    covered: Coverage,
    buses: BTreeMap<NameId, Bus>,
    crash_watch: CrashWatch,
    trigger_ns: Option<i64>,
    flows: Flows,
    waterfall: Waterfall,
    console_lines: u64,
    console: VecDeque<String>,
}

/// How long and when a context ran, in the order of the cores.
type RunTimes = Vec<(CoreId, u64, Strip)>;

#[derive(Default)]
struct SpanTally {
    rhythm: Rhythm,
    incomplete: u64,
    longest_incomplete: u64,
    /// Those inside its complete instances.
    events: u64,
    hardware: Hardware,
}

impl Summarizer {
    pub(crate) fn finish(&mut self, catalog: &mut Catalog) -> Summary {
        let runs = std::mem::take(&mut self.runs);
        self.advice.warn(&runs, &mut catalog.warnings);
        if self.has_too_many_flows {
            catalog.warnings.add(Code::TOO_MANY_FLOWS, || {
                format!(
                    "more than {} flows were open at once, and the older half was given up. End each flow that starts",
                    grouped(flows::MAX_OPEN as u64)
                )
            });
        }
        let inconclusive = self.has_gap || catalog.warnings.are_inconclusive();
        Summary {
            schema: 1,
            runs,
            warnings: catalog.warnings.to_vec(),
            inconclusive,
            declared: Vec::new(),
        }
    }

    pub(crate) fn check_limits(&self) -> Result<()> {
        Limit::RUNS.check(self.runs.len())?;
        Limit::ROWS.check(self.most_rows.max(self.tally.rows))
    }

    /// Sees each event, whatever the filter.
    #[inline(always)]
    pub(crate) fn count(&mut self, view: &View, event: &Event) {
        self.all_events += u64::from(event.kind.is_counted());
        if matches!(event.kind, Kind::Instant(site) if view.catalog[site].kind == SiteText::PROBE) {
            self.probes.add(event.core, view.cores[event.core.0 as usize].events, event.time);
        }
    }

    #[inline(always)]
    fn spans(&mut self, view: &View, site: SiteId) -> &mut SpanTally {
        entry(&mut self.tally.spans, view.catalog[site].name.0).get_or_insert_with(|| {
            self.tally.rows += 1;
            Box::default()
        })
    }
}

impl Observer for Summarizer {
    #[inline(always)]
    fn event(&mut self, view: &View, event: &Event, context: Option<ContextId>) {
        if let Kind::Begin(site) = event.kind {
            self.spans(view, site).rhythm.release(event.time, view.gap_mark(event.core));
            self.tally.covered.begin(event.time);
            if view.catalog[site].kind == SiteText::BUS {
                self.tally.buses.entry(view.catalog[site].name).or_default().busy.begin(event.time);
            }
        }
        let tally = &mut self.tally;
        tally.events += u64::from(event.kind.is_counted());
        match &event.kind {
            Kind::Fault(fault) => tally.crash_watch.fault(view, event, fault, context),
            Kind::Trigger => _ = tally.trigger_ns.get_or_insert(event.time),
            Kind::Console(line) => {
                tally.console_lines += 1;
                tally.console.push_back(line.to_string());
                if tally.console.len() > CONSOLE_LINES_KEPT {
                    tally.console.pop_front();
                }
            }
            Kind::StageBegin { .. } | Kind::StageEnd => {
                tally.waterfall.follow(event, view.window, view.catalog)
            }
            Kind::Gap { cause, .. } if *cause != GapCause::Ended => {
                tally.waterfall.follow(event, view.window, view.catalog);
                tally.flows.note_gap(event.core, *cause);
            }
            _ if !event.args.is_empty() => tally.flows.follow(event, view.catalog),
            _ => {}
        }
        if event.kind.is_counted() {
            tally.crash_watch.remember(event, context);
        }
    }

    #[inline(always)]
    fn segment(&mut self, view: &View, Segment { core, activity, begin, end }: Segment) {
        let (load, length) = (entry(&mut self.tally.cores, core.0), (end - begin) as u64);
        if activity != Activity::Unknown {
            load.covers_ns = Some([load.covers_ns.map_or(begin, |[first, _]| first), end]);
        }
        match activity {
            Activity::Running(context) => {
                load.busy_ns += if view.catalog[core].is_lane { 0 } else { length };
                let times = entry(&mut self.tally.contexts, context.0);
                let place =
                    times.binary_search_by_key(&core, |own| own.0).unwrap_or_else(|place| {
                        self.tally.rows += 1;
                        times.reserve_exact(1);
                        times.insert(place, (core, 0, Strip::default()));
                        place
                    });
                let (_, run_ns, strip) = &mut times[place];
                *run_ns += length;
                strip.add(begin, end);
            }
            Activity::Idle => {
                load.idle_ns += length;
                load.idle_strip.add(begin, end);
            }
            Activity::Unknown => load.unknown_strip.add(begin, end),
        }
    }

    #[inline(always)]
    fn span(&mut self, view: &View, closed: &ClosedSpan) {
        let tally = self.spans(view, closed.span.site);
        if closed.complete {
            tally.rhythm.finish(closed.end - closed.begin, closed.net, closed.own);
            tally.events += closed.events;
            if !closed.readings.is_empty() {
                tally.hardware.add(closed.span.args.readings(), closed.readings);
            }
        } else {
            tally.incomplete += 1;
            tally.longest_incomplete =
                tally.longest_incomplete.max((closed.end - closed.begin) as u64);
            tally.rhythm.response.add_unfinished((closed.end - closed.begin) as u64);
        }
        self.tally.covered.end(closed, view.window);
        let site = &view.catalog[closed.span.site];
        if site.kind == SiteText::BUS {
            self.tally.buses.entry(site.name).or_default().add(closed, view.window);
        }
    }

    #[inline(always)]
    fn job(&mut self, view: &View, job: Job) {
        let rhythm = entry(&mut self.tally.rhythms, job.context.0);
        // A task's first activation is its start-up, which is at no particular time.
        let is_start_up = view.contexts[job.context].kind(view.catalog) == "task"
            && !std::mem::replace(&mut rhythm.has_started, true);
        if job.release > view.window.from && !is_start_up {
            rhythm.release(job.release, view.gap_mark_of(job.context));
        }
        match job.complete {
            true => rhythm.finish(job.end - job.release, job.net, job.own),
            false => rhythm.response.add_unfinished((job.end - job.release) as u64),
        }
    }

    fn spell(&mut self, _: &View, spell: Spell) {
        let (rhythm, length) =
            (entry(&mut self.tally.rhythms, spell.context.0), (spell.end - spell.begin) as u64);
        match (spell.condition, spell.complete) {
            (Condition::Ready, true) => rhythm.latency.add(length),
            (Condition::Ready, false) => rhythm.latency.add_unfinished(length),
            (Condition::Blocked(Reason::Mutex, _), true) => rhythm.mutex_wait.add(length),
            _ => {}
        }
    }

    fn run(&mut self, view: &View, closed: &ClosedRun) {
        let (mut tally, facts) = (std::mem::take(&mut self.tally), closed.facts);
        self.most_rows = self.most_rows.max(tally.rows);
        let duration_ns = (closed.end - closed.begin) as u64;
        let core_load = |&core: &CoreId| {
            let load = std::mem::take(entry(&mut tally.cores, core.0));
            let unknown_ns = duration_ns - load.busy_ns - load.idle_ns;
            CoreLoad { name: view.catalog[core].name.clone(), unknown_ns, ..load }
        };
        let cores: Vec<_> = facts.cores.iter().map(core_load).collect();
        let least_unknown =
            cores.iter().map(|core| core.unknown_ns).min().filter(|_| !facts.has(Setup::HOSTED));
        let known_ns = duration_ns - least_unknown.unwrap_or(0);
        let mut buses: Vec<_> = tally
            .buses
            .into_iter()
            .map(|(name, bus)| bus.load(&view.catalog[name], known_ns))
            .collect();
        buses.sort_by(|a, b| a.name.cmp(&b.name));
        let cost = self.event_cost.or(std::mem::take(&mut self.probes).cost());
        let (spans, span_timing): (_, Vec<_>) =
            span_statistics(view, tally.spans, cost).into_iter().unzip();
        let core_time = if facts.has(Setup::HOSTED) {
            known_ns
        } else {
            cores.iter().map(|core| core.busy_ns + core.idle_ns).fold(0, u64::saturating_add)
        };
        let all_events = std::mem::take(&mut self.all_events) as f64;
        let overhead = |event_ns| Overhead {
            event_ns,
            share: (all_events * event_ns / core_time.max(1) as f64).min(1.0),
        };
        self.has_too_many_flows |= tally.flows.has_overflowed;
        let run = Run {
            fault: tally.crash_watch.crash,
            found_at: facts.found_at.clone(),
            trigger_ns: tally.trigger_ns,
            start_ns: closed.begin,
            imported: facts.imported,
            origin_ns: facts.origin_ns,
            covered_ns: tally.covered.total as u64,
            overhead: cost.map(overhead),
            windows: None,
            identity: facts.setup.map(|setup| setup.identity),
            duration_ns,
            events: tally.events,
            closed: facts.closed,
            loss: Loss {
                dropped: facts.dropped.saturating_add(facts.abandoned),
                abandoned: facts.abandoned,
                ringless: facts.ringless.events,
                overwritten: facts.overwritten,
                in_transit: facts.in_transit,
                damaged_frames: facts.damaged_frames,
            },
            clock: facts.setup.filter(|_| !facts.is_merged).map(|setup| clock(&setup, facts)),
            device_uncertainty_ns: facts.device_uncertainty_ns,
            cores,
            contexts: context_loads(view, tally.contexts),
            spans,
            timing: context_timing(view, tally.rhythms).into_iter().chain(span_timing).collect(),
            buses,
            flows: tally.flows.finish(view.catalog),
            stages: tally.waterfall.finish(closed.end),
            console_lines: tally.console_lines,
            console: tally.console.into(),
        };
        self.has_gap |= closed.has_gap;
        self.advice.note(closed, &run);
        self.runs.push(run);
    }
}

fn clock(setup: &Setup, facts: &RunFacts) -> Clock {
    Clock {
        name: String::from_utf8_lossy(&setup.clock).trim_end_matches('\0').into(),
        hz: setup.rate_ticks as f64 / f64::from(setup.rate_seconds),
        period: Some(setup.period).filter(|&period| period > 1),
        reason: facts.clock_reason.clone(),
        uncertainty_ns: facts.uncertainty_ns,
    }
}

fn context_loads(view: &View, tallies: Vec<RunTimes>) -> Vec<ContextLoad> {
    let mut tallies: Vec<_> = (0..)
        .zip(tallies)
        .flat_map(|(id, times)| times.into_iter().map(move |time| (ContextId(id), time)))
        .collect();
    tallies.sort_by_key(|&(_, (_, run_ns, _))| Reverse(run_ns));
    let load = |(context, (core, run_ns, strip)): (ContextId, (CoreId, _, _))| ContextLoad {
        name: view.contexts.name(context, view.catalog).into(),
        kind: view.contexts[context].kind(view.catalog),
        priority: view.contexts[context].life.priority,
        core: view.catalog[core].name.clone(),
        run_ns: if view.catalog[core].is_lane { 0 } else { run_ns },
        wall_ns: view.catalog[core].is_lane.then_some(run_ns),
        own_id: view.contexts[context].own_id(),
        id: context.0,
        strip,
    };
    tallies.into_iter().map(load).collect()
}

fn context_timing(view: &View, rhythms: Vec<Rhythm>) -> Vec<Timing> {
    let timing = |(id, rhythm): (ContextId, Rhythm)| {
        let context = &view.contexts[id];
        Timing {
            core: Some(view.catalog[context.core].name.clone()),
            priority: context.life.priority,
            ..rhythm.timing(
                id.0,
                view.contexts.name(id, view.catalog).into(),
                context.kind(view.catalog),
            )
        }
    };
    let all = (0..).map(ContextId).zip(rhythms).map(timing);
    let mut timing: Vec<_> =
        all.filter(|own| own.response.is_some() || own.latency.is_some()).collect();
    timing.sort_by_key(|own| Reverse(own.net.total));
    timing
}

fn span_statistics(
    view: &View,
    tallies: Vec<Option<Box<SpanTally>>>,
    cost: Option<f64>,
) -> Vec<(SpanStatistics, Timing)> {
    let statistics = |(name, tally): (u32, Option<Box<SpanTally>>)| {
        let SpanTally { rhythm, incomplete, longest_incomplete, events, hardware } = *tally?;
        let wall = rhythm.response.moments;
        let span = SpanStatistics {
            name: view.catalog[NameId(name)].into(),
            count: wall.count,
            incomplete,
            longest_incomplete_ns: longest_incomplete,
            total_ns: wall.total,
            self_ns: rhythm.own.total,
            net_ns: rhythm.execution.total,
            min_ns: wall.min,
            p50_ns: rhythm.response.percentile(50.0),
            p99_ns: rhythm.response.percentile(99.0),
            max_ns: wall.max,
            overhead_ns: cost.map(|cost| ((events as f64 * cost).round() as u64).min(wall.total)),
            counters: hardware.counts(),
            ipc: hardware.instructions_per_cycle(),
        };
        let timing = rhythm.timing(name, span.name.clone(), "span");
        // A span that begins at the very end of the window is not in it.
        (span.count + span.incomplete > 0).then_some((span, timing))
    };
    let mut spans: Vec<_> = (0..).zip(tallies).filter_map(statistics).collect();
    spans.sort_by(|(a, _), (b, _)| (b.total_ns, &a.name).cmp(&(a.total_ns, &b.name)));
    spans
}
