//! Adds up each run.

use super::advice::Advice;
use super::boot::Waterfall;
use super::crash::CrashWatch;
use super::flows::Flows;
use super::hardware::Hardware;
use super::statistics::Statistics;
use super::strip::Strip;
use super::summary::{Clock, ContextLoad, CoreLoad, Loss, Run, SpanStatistics, Summary};
use crate::model::contexts::ContextId;
use crate::model::observer::{Activity, ClosedRun, ClosedSpan, Observer, Segment, View};
use crate::trace::catalog::{Catalog, CoreId, NameId, SiteId, entry};
use crate::trace::event::{Event, GapCause, Kind, RunFacts};
use rustc_hash::FxHashMap;
use std::cmp::Reverse;
use std::collections::VecDeque;
use tracecore::wire::Setup;

const CONSOLE_LINES_KEPT: usize = 100;

#[derive(Default)]
pub(crate) struct Summarizer {
    runs: Vec<Run>,
    advice: Advice,
    has_gap: bool,
    tally: Tally,
}

/// The run that is under way.
#[derive(Default)]
struct Tally {
    events: u64,
    cores: Vec<CoreLoad>,
    contexts: FxHashMap<(ContextId, CoreId), (u64, Strip)>,
    /// By name id.
    spans: Vec<Option<Box<SpanTally>>>,
    crash_watch: CrashWatch,
    trigger_ns: Option<i64>,
    flows: Flows,
    waterfall: Waterfall,
    console_lines: u64,
    console: VecDeque<String>,
}

#[derive(Default)]
struct SpanTally {
    wall: Statistics,
    incomplete: u64,
    own: u64,
    net: u64,
    hardware: Hardware,
}

impl Summarizer {
    pub(crate) fn finish(&mut self, catalog: &mut Catalog) -> Summary {
        let runs = std::mem::take(&mut self.runs);
        self.advice.warn(&runs, &mut catalog.warnings);
        let inconclusive = self.has_gap || catalog.warnings.are_inconclusive();
        Summary { schema: 1, runs, warnings: catalog.warnings.to_vec(), inconclusive }
    }

    #[inline(always)]
    fn spans(&mut self, view: View, site: SiteId) -> &mut SpanTally {
        entry(&mut self.tally.spans, view.catalog[site].name.0).get_or_insert_default()
    }
}

impl Observer for Summarizer {
    #[inline(always)]
    fn event(&mut self, view: View, event: &Event, context: Option<ContextId>) {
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
                tally.flows.forget();
            }
            _ if !event.args.is_empty() => tally.flows.follow(event, view.catalog),
            _ => {}
        }
        if event.kind.is_counted() {
            tally.crash_watch.remember(event, context);
        }
    }

    fn segment(&mut self, view: View, Segment { core, activity, begin, end }: Segment) {
        let (load, length) = (entry(&mut self.tally.cores, core.0), (end - begin) as u64);
        if activity != Activity::Unknown {
            load.covers_ns = Some([load.covers_ns.map_or(begin, |[first, _]| first), end]);
        }
        match activity {
            Activity::Running(context) => {
                load.busy_ns += if view.catalog[core].is_lane { 0 } else { length };
                let (run_ns, strip) = self.tally.contexts.entry((context, core)).or_default();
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
    fn span(&mut self, view: View, closed: &ClosedSpan) {
        let tally = self.spans(view, closed.span.site);
        if closed.complete {
            tally.wall.add((closed.end - closed.begin) as u64);
            tally.own = tally.own.saturating_add(closed.span.own as u64);
            tally.net = tally.net.saturating_add(closed.net as u64);
            if !closed.readings.is_empty() {
                tally.hardware.add(closed.span.args.readings(), closed.readings);
            }
        } else {
            tally.incomplete += 1;
        }
    }

    fn orphan_end(&mut self, view: View, site: SiteId) {
        self.spans(view, site).incomplete += 1;
    }

    fn run(&mut self, view: View, closed: &ClosedRun) {
        let (mut tally, facts) = (std::mem::take(&mut self.tally), closed.facts);
        let duration_ns = (closed.end - closed.begin) as u64;
        let core_load = |&core: &CoreId| {
            let load = std::mem::take(entry(&mut tally.cores, core.0));
            let unknown_ns = duration_ns - load.busy_ns - load.idle_ns;
            CoreLoad { name: view.catalog[core].name.clone(), unknown_ns, ..load }
        };
        let run = Run {
            fault: tally.crash_watch.crash,
            found_at: facts.found_at.clone(),
            trigger_ns: tally.trigger_ns,
            start_ns: closed.begin,
            duration_ns,
            events: tally.events,
            closed: facts.closed,
            loss: Loss {
                dropped: facts.dropped,
                overwritten: facts.overwritten,
                in_transit: facts.in_transit,
                damaged_frames: facts.damaged_frames,
            },
            clock: facts.setup.filter(|_| !facts.is_merged).map(|setup| clock(&setup, facts)),
            device_uncertainty_ns: facts.device_uncertainty_ns,
            cores: facts.cores.iter().map(core_load).collect(),
            contexts: context_loads(view, tally.contexts),
            spans: span_statistics(view, tally.spans),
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

fn context_loads(
    view: View,
    tallies: FxHashMap<(ContextId, CoreId), (u64, Strip)>,
) -> Vec<ContextLoad> {
    let mut tallies: Vec<_> = tallies.into_iter().collect();
    tallies.sort_by_key(|&(key, (run_ns, _))| (Reverse(run_ns), key));
    let load = |((context, core), (run_ns, strip)): ((ContextId, CoreId), _)| ContextLoad {
        name: view.contexts.name(context, view.catalog).into(),
        kind: match (view.contexts[context].is_interrupt(), view.catalog[core].is_lane) {
            (true, _) => "interrupt",
            (_, true) => "thread",
            _ => "task",
        },
        core: view.catalog[core].name.clone(),
        run_ns: if view.catalog[core].is_lane { 0 } else { run_ns },
        wall_ns: view.catalog[core].is_lane.then_some(run_ns),
        strip,
    };
    tallies.into_iter().map(load).collect()
}

fn span_statistics(view: View, tallies: Vec<Option<Box<SpanTally>>>) -> Vec<SpanStatistics> {
    let statistics = |(name, tally): (u32, Option<Box<SpanTally>>)| {
        let SpanTally { wall, incomplete, own, net, hardware } = *tally?;
        Some(SpanStatistics {
            name: view.catalog[NameId(name)].into(),
            count: wall.count,
            incomplete,
            total_ns: wall.total,
            self_ns: own,
            net_ns: net,
            min_ns: wall.min,
            p50_ns: wall.percentile(50.0),
            p99_ns: wall.percentile(99.0),
            max_ns: wall.max,
            counters: hardware.counts(),
            ipc: hardware.instructions_per_cycle(),
        })
    };
    let mut spans: Vec<_> = (0..).zip(tallies).filter_map(statistics).collect();
    spans.sort_by(|a, b| (b.total_ns, &a.name).cmp(&(a.total_ns, &b.name)));
    spans
}
