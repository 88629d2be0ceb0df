//! The statistics and the timing of the spans of each name.

use super::contract::Analysis;
use super::coverage::Coverage;
use super::hardware::Hardware;
use super::summary::{Run, SpanStatistics, Timing};
use super::timing::TimingTally;
use crate::model::contexts::ContextId;
use crate::model::observer::{ClosedRun, ClosedSpan, Moment, Observer, Period, View};
use crate::trace::catalog::{NameId, SiteId, entry};
use crate::trace::event::{Event, Kind, Nanos};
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
    /// Those inside its complete instances.
    events: u64,
    hardware: Hardware,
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
            Box::default()
        })
    }
}

impl Observer for Spans {
    #[inline(always)]
    fn event(&mut self, view: &View, event: &Event, context: Option<ContextId>) {
        let Kind::Begin(site) = event.kind else { return };
        self.covered.begin(event.time);
        let tally = self.of(view, site);
        tally.timing.has_begun_in_sleep |= view.cores[event.core.0 as usize].records_while_idle();
        let own = Beginning { time: event.time, moment: view.moment(event.core), context };
        let Some(Beginning { time, moment, .. }) = tally.latest_beginning.replace(own) else {
            return;
        };
        tally.is_on_several_cores |= moment.core != event.core;
        let may_lack_one = view.gaps.is_anywhere_since(time)
            && (tally.is_on_several_cores || view.gaps.hides_task_since(moment.core, time));
        if view.cores_disagree && tally.is_on_several_cores {
            tally.timing.has_period_across_cores = true;
        } else if !may_lack_one {
            let spans_sleep = view.has_slept_since(moment, event.core);
            tally.timing.add_period(Period { length: event.time - time, spans_sleep });
        }
    }

    #[inline(always)]
    fn span(&mut self, view: &View, closed: &ClosedSpan) {
        self.covered.end(closed, view.window);
        let tally = self.of(view, closed.span.site);
        if !closed.complete {
            tally.timing.add_unfinished(closed.end - closed.begin, closed.net, closed.spans_sleep);
            tally.incomplete += 1;
            return;
        }
        tally.timing.add(closed.end - closed.begin, closed.net, closed.own, closed.spans_sleep);
        tally.events += closed.events;
        if !closed.readings.is_empty() {
            tally.hardware.add(closed.span.args.readings(), closed.readings);
        }
    }
}

impl Analysis for Spans {
    fn finish(self, view: &View, closed: &ClosedRun, run: &mut Run) {
        run.covered_ns = self.covered.total as u64;
        let figures = |(name, tally): (u32, Option<Box<SpanTally>>)| {
            let SpanTally {
                timing,
                latest_beginning,
                is_on_several_cores,
                incomplete,
                events,
                hardware,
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
