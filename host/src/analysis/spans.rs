//! The statistics and the timing of the spans of each name.

use super::contract::Analysis;
use super::coverage::Coverage;
use super::hardware::Hardware;
use super::summary::{Run, SpanStatistics, Timing};
use super::timing::TimingTally;
use crate::model::contexts::ContextId;
use crate::model::rows::{Either, EventRow, Moment, Period, Rows, Span, interleave};
use crate::model::view::{ClosedRun, View};
use crate::trace::args::Args;
use crate::trace::catalog::{NameId, SiteId, entry};
use crate::trace::event::{Event, Kind, Nanos, Topics};
use crate::trace::subject::SubjectKind;

#[derive(Clone, Default)]
pub(super) struct Spans {
    /// By name id.
    tallies: Vec<Option<Box<SpanTally>>>,
    names: usize,
    covered: Coverage,
}

#[derive(Clone, Default)]
struct SpanTally {
    timing: TimingTally,
    latest_beginning: Option<Beginning>,
    is_on_several_cores: bool,
    incomplete: u64,
    /// How many events were recorded inside the complete instances, for the estimate of what recording cost.
    events: u64,
    hardware: Hardware,
    is_trap: bool,
}

#[derive(Clone, Copy)]
struct Beginning {
    time: Nanos,
    moment: Moment,
    context: Option<ContextId>,
}

impl Spans {
    #[inline(always)]
    fn of(&mut self, view: &View, site: SiteId) -> &mut SpanTally {
        entry(&mut self.tallies, view.catalog[site].name.0).get_or_insert_with(|| {
            self.names += 1;
            Box::new(SpanTally {
                is_trap: view.catalog[site].role.is_trap(),
                ..SpanTally::default()
            })
        })
    }

    #[inline(always)]
    fn begin(&mut self, view: &View, row: EventRow) {
        let Event { kind: Kind::Begin(site), time, core, .. } = *row.event else { return };
        self.covered.begin(time);
        let tally = self.of(view, site);
        tally.timing.has_begun_in_sleep |= row.seen.is_in_sleep;
        let own = Beginning { time, moment: row.moment(), context: row.seen.context };
        let Some(earlier) = tally.latest_beginning.replace(own) else { return };
        tally.is_on_several_cores |= earlier.moment.core != core;
        let may_lack_one = view.gaps.is_anywhere_since(earlier.time)
            && (tally.is_on_several_cores || view.gaps.hides_task_since(core, earlier.time));
        if view.cores_disagree && tally.is_on_several_cores {
            tally.timing.has_period_across_cores = true;
        } else if !may_lack_one {
            let spans_sleep = row.has_slept_since(earlier.moment);
            tally.timing.add_period(Period { length: time - earlier.time, spans_sleep });
        }
    }

    #[inline(always)]
    fn end(&mut self, view: &View, rows: &Rows, span: &Span) {
        self.covered.end(span, view.window);
        let tally = self.of(view, span.site);
        if !span.complete {
            tally.timing.add_unfinished(span.end - span.begin, span.net, span.spans_sleep);
            tally.incomplete += 1;
            return;
        }
        tally.timing.add(span.end - span.begin, span.net, span.own, span.spans_sleep);
        tally.events += span.events;
        let [before, after] = rows.args(span).each_ref().map(Args::readings);
        // Each core has its own hardware counters, so two readings can be compared only if one core made both.
        if !after.is_empty() && span.ended_on == Some(span.start.core) {
            tally.hardware.add(before, after);
        }
    }
}

impl Analysis for Spans {
    fn take(&mut self, view: &View, rows: &Rows) {
        interleave(
            rows.placed_events_of(Topics::BEGINNING),
            &rows.spans,
            #[inline(always)]
            |row| match row {
                Either::First(beginning) => self.begin(view, beginning),
                Either::Second(span) => self.end(view, rows, span),
            },
        );
    }

    fn finish(self: Box<Self>, view: &View, closed: &ClosedRun, run: &mut Run) {
        run.covered_ns = self.covered.total as u64;
        let figures = |(name, tally): (u32, Option<Box<SpanTally>>)| {
            let SpanTally {
                timing,
                latest_beginning,
                is_on_several_cores,
                incomplete,
                events,
                hardware,
                is_trap,
            } = *tally?;
            let text = view.catalog[NameId(name)].into();
            let mut timing = Timing {
                events,
                last_context: latest_beginning.and_then(|own| Some(own.context?.0)),
                ..timing.timing(name, text, SubjectKind::Span, closed)
            };
            let is_hidden =
                |own: &Beginning| is_on_several_cores && view.gaps.is_anywhere_since(own.time);
            let silence = latest_beginning
                .filter(|own| !is_hidden(own))
                .map_or(0, |own| view.silence_since(own.time, own.moment.core));
            timing.unfinished_period_ns = timing.unfinished_period_ns.max(silence as u64);
            let incomplete = incomplete + timing.unmeasured_instances;
            let response = timing.response.as_ref();
            let wall = response.map(|own| own.statistics.moments).unwrap_or_default();
            let figures = response.map(|own| (own.p50_ns, own.p99_ns, own.unfinished_ns));
            let (p50_ns, p99_ns, longest_incomplete_ns) = figures.unwrap_or_default();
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
                is_trap,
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
