//! Adds up each run, by every analysis.

use super::activations::Activations;
use super::advice::Advice;
use super::boot::Waterfall;
use super::buses::Buses;
use super::console::Console;
use super::contract::{Analysis, analyses};
use super::crash::CrashWatch;
use super::flows::Flows;
use super::loads::Loads;
use super::overhead::Costs;
use super::spans::Spans;
use super::summary::{Clock, Loss, Run, Summary};
use crate::error::Result;
use crate::model::contexts::ContextId;
use crate::model::observer::{
    Activation, ClosedRun, ClosedSpan, Interval, Observer, Segment, View,
};
use crate::trace::catalog::Catalog;
use crate::trace::event::Event;
use crate::trace::limits::Limit;

analyses!(Analyses {
    loads: Loads,
    activations: Activations,
    spans: Spans,
    buses: Buses,
    flows: Flows,
    boot: Waterfall,
    crash: CrashWatch,
    console: Console,
});

#[derive(Default)]
pub(crate) struct Summarizer {
    pub(crate) runs: Vec<Run>,
    /// Of the run that is under way.
    pub(crate) analyses: Analyses,
    /// It must see what a filter leaves out, since that costs the same.
    pub(crate) costs: Costs,
    advice: Advice,
    has_gap: bool,
    /// Of the runs that are over.
    most_rows: usize,
}

impl Summarizer {
    pub(crate) fn check_limits(&self) -> Result<()> {
        Limit::RUNS.check(self.runs.len())?;
        Limit::ROWS.check(self.most_rows.max(self.analyses.rows()))
    }

    pub(crate) fn end_run(&mut self, view: &View, closed: &ClosedRun) -> &mut Run {
        let analyses = std::mem::take(&mut self.analyses);
        self.most_rows = self.most_rows.max(analyses.rows());
        let mut run = from_facts(closed);
        analyses.finish(view, closed, &mut run);
        self.costs.finish_run(closed, &mut run);
        self.has_gap |= closed.has_gap;
        self.advice.note(view, closed, &run);
        self.runs.push_mut(run)
    }

    pub(crate) fn finish(&mut self, catalog: &mut Catalog) -> Summary {
        let runs = std::mem::take(&mut self.runs);
        self.advice.warn(&runs, &mut catalog.warnings);
        Summary {
            schema: 1,
            runs,
            warnings: catalog.warnings.to_vec(),
            inconclusive: self.has_gap || catalog.warnings.are_inconclusive(),
            declared: Vec::new(),
        }
    }
}

/// The figures that need no analysis.
fn from_facts(&ClosedRun { facts, begin, end, unseen_ns, .. }: &ClosedRun) -> Run {
    Run {
        found_at: facts.found_at.clone(),
        start_ns: begin,
        duration_ns: (end - begin) as u64,
        imported: facts.imported,
        origin_ns: facts.origin_ns,
        identity: facts.identity,
        restarts: facts.restarts,
        unseen_ns,
        closed: facts.closed,
        loss: Loss {
            dropped: facts.dropped.saturating_add(facts.abandoned),
            abandoned: facts.abandoned,
            ringless: facts.ringless,
            overwritten: facts.overwritten,
            in_transit: facts.in_transit,
            damaged_frames: facts.damaged_frames,
        },
        clock: facts.counter.clone().map(|counter| Clock {
            name: counter.name,
            hz: counter.hz,
            period: counter.period,
            reason: counter.reason,
            uncertainty_ns: facts.uncertainty_ns,
        }),
        device_uncertainty_ns: facts.device_uncertainty_ns,
        ..Run::default()
    }
}
