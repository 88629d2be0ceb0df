//! The statistics and the timing of the spans of each name.

use super::contract::Analysis;
use super::coverage::Coverage;
use super::hardware::Hardware;
use super::summary::{Run, SpanStatistics, Timing};
use super::timing::TimingTally;
use crate::model::contexts::ContextId;
use crate::model::observer::{ClosedRun, ClosedSpan, Observer, View};
use crate::trace::catalog::{CoreId, NameId, SiteId, entry};
use crate::trace::event::{Event, Kind, Nanos};

#[derive(Default)]
pub(super) struct Spans {
    /// By name id.
    tallies: Vec<Option<Box<SpanTally>>>,
    names: usize,
    covered: Coverage,
}

#[derive(Default)]
struct SpanTally {
    timing: TimingTally,
    latest_beginning: Option<(Nanos, CoreId)>,
    is_on_several_cores: bool,
    incomplete: u64,
    /// Those inside its complete instances.
    events: u64,
    hardware: Hardware,
}

impl Spans {
    #[inline(always)]
    fn of(&mut self, view: &View, site: SiteId) -> &mut SpanTally {
        entry(&mut self.tallies, view.catalog[site].name.0).get_or_insert_with(|| {
            self.names += 1;
            Box::default()
        })
    }
}

impl Observer for Spans {
    #[inline(always)]
    fn event(&mut self, view: &View, event: &Event, _: Option<ContextId>) {
        let Kind::Begin(site) = event.kind else { return };
        self.covered.begin(event.time);
        let tally = self.of(view, site);
        let Some((earlier, core)) = tally.latest_beginning.replace((event.time, event.core)) else {
            return;
        };
        tally.is_on_several_cores |= core != event.core;
        let may_lack_one = view.gaps.is_anywhere_since(earlier)
            && (tally.is_on_several_cores || view.gaps.hides_task_since(core, earlier));
        if !may_lack_one {
            tally.timing.period.add((event.time - earlier).max(0) as u64);
        }
    }

    #[inline(always)]
    fn span(&mut self, view: &View, closed: &ClosedSpan) {
        self.covered.end(closed, view.window);
        let tally = self.of(view, closed.span.site);
        tally.timing.add(closed.end - closed.begin, closed.net, closed.own, closed.complete);
        if !closed.complete {
            tally.incomplete += 1;
            return;
        }
        tally.events += closed.events;
        if !closed.readings.is_empty() {
            tally.hardware.add(closed.span.args.readings(), closed.readings);
        }
    }
}

impl Analysis for Spans {
    fn finish(self, view: &View, _: &ClosedRun, run: &mut Run) {
        run.covered_ns = self.covered.total as u64;
        let figures = |(name, tally): (u32, Option<Box<SpanTally>>)| {
            let SpanTally { timing, incomplete, events, hardware, .. } = *tally?;
            let (wall, longest_incomplete_ns) =
                (timing.response.moments, timing.response.unfinished);
            let timing =
                Timing { events, ..timing.timing(name, view.catalog[NameId(name)].into(), "span") };
            let percentiles = timing.response.as_ref().map(|own| (own.p50_ns, own.p99_ns));
            let (p50_ns, p99_ns) = percentiles.unwrap_or_default();
            let span = SpanStatistics {
                name: timing.name.clone(),
                count: wall.count,
                incomplete,
                longest_incomplete_ns,
                total_ns: wall.total,
                self_ns: timing.own.total,
                net_ns: timing.net.total,
                min_ns: wall.min,
                p50_ns,
                p99_ns,
                max_ns: wall.max,
                overhead_ns: None,
                counters: hardware.counts(),
                ipc: hardware.instructions_per_cycle(),
            };
            // A span that begins at the very end of the window is not in it.
            (span.count + span.incomplete > 0).then_some((span, timing))
        };
        let mut rows: Vec<_> = (0..).zip(self.tallies).filter_map(figures).collect();
        rows.sort_by(|(a, _), (b, _)| (b.total_ns, &a.name).cmp(&(a.total_ns, &b.name)));
        for (span, timing) in rows {
            run.spans.push(span);
            run.timing.push(timing);
        }
    }

    fn rows(&self) -> usize {
        self.names
    }
}
