//! Feeds each batch of rows to every analysis, and collects their results into one `Run` for each boot.

use super::activations::Activations;
use super::advice::Advice;
use super::at_end::AtEnd;
use super::awakenings::Awakenings;
use super::boot::Waterfall;
use super::buses::Buses;
use super::console::Console;
use super::contract::Analysis;
use super::counters::Counters;
use super::crash::CrashWatch;
use super::findings::{self, Inversions, LockOrder, MissedCycles, Stalls, Storms};
use super::firmware::Firmware;
use super::flows::Flows;
use super::heap::HeapWatch;
use super::interrupts_off::Maskings;
use super::loads::Loads;
use super::locks::Locks;
use super::overhead::Costs;
use super::profile::Profile;
use super::queues::Queues;
use super::spans::Spans;
use super::stacks::Stacks;
use super::summary::{Clock, Loss, Run, Summary};
use super::traps::Traps;
use super::wakers::Wakers;
use super::wording;
use crate::error::Result;
use crate::model::rows::Rows;
use crate::model::view::{ClosedRun, View};
use crate::trace::catalog::Catalog;
use crate::trace::limits::Limit;

/// The analyses of one run. They finish in the order of these lists, and later ones read what earlier ones have
/// filled in: `Buses` reads the cores' loads, and `Stalls` reads the timings, the locks and the queues.
struct Analyses {
    filtered: Vec<Box<dyn Analysis>>,
    /// These get the rows before the user's filter removes any. If the heap analysis did not see the task that frees
    /// a block, for example, it would report a leak.
    unfiltered: Vec<Box<dyn Analysis>>,
}

impl Default for Analyses {
    fn default() -> Self {
        Self {
            filtered: vec![
                Box::<Loads>::default(),
                Box::<Awakenings>::default(),
                Box::<Activations>::default(),
                Box::<Spans>::default(),
                Box::<Traps>::default(),
                Box::<Maskings>::default(),
                Box::<Firmware>::default(),
                Box::<Buses>::default(),
                Box::<Flows>::default(),
                Box::<Waterfall>::default(),
                Box::<CrashWatch>::default(),
                Box::<Counters>::default(),
                Box::<Profile>::default(),
                Box::<Console>::default(),
            ],
            unfiltered: vec![
                Box::<Locks>::default(),
                Box::<Queues>::default(),
                Box::<Wakers>::default(),
                Box::<AtEnd>::default(),
                Box::<HeapWatch>::default(),
                Box::<Stacks>::default(),
                Box::<Stalls>::default(),
                Box::<MissedCycles>::default(),
                Box::<Inversions>::default(),
                Box::<LockOrder>::default(),
                Box::<Storms>::default(),
            ],
        }
    }
}

#[derive(Default)]
pub(crate) struct Summarizer {
    pub(crate) runs: Vec<Run>,
    analyses: Analyses,
    /// The cost of recording. It gets unfiltered rows, since an event that is filtered out cost the target just as
    /// much.
    pub(crate) costs: Costs,
    advice: Advice,
    has_gap: bool,
    /// The most summary rows that any finished run had.
    most_rows: usize,
}

impl Summarizer {
    pub(crate) fn check_limits(&self) -> Result<()> {
        Limit::RUNS.check(self.runs.len())?;
        Limit::ROWS.check(self.most_rows.max(self.rows()))
    }

    /// How many summary rows the current run has so far.
    pub(crate) fn rows(&self) -> usize {
        self.analyses.filtered.iter().chain(&self.analyses.unfiltered).map(|own| own.rows()).sum()
    }

    /// A copy of the current run's analyses, which can be finished to show the run so far.
    pub(crate) fn fork(&self) -> Self {
        let [filtered, unfiltered] = [&self.analyses.filtered, &self.analyses.unfiltered]
            .map(|all| all.iter().map(|own| own.fork()).collect());
        Self { analyses: Analyses { filtered, unfiltered }, ..Self::default() }
    }

    pub(crate) fn take_unfiltered(&mut self, view: &View, rows: &Rows) {
        self.costs.take(view, rows);
        self.analyses.unfiltered.iter_mut().for_each(|analysis| analysis.take(view, rows));
    }

    pub(crate) fn take_filtered(&mut self, view: &View, rows: &Rows) {
        self.analyses.filtered.iter_mut().for_each(|analysis| analysis.take(view, rows));
    }

    pub(crate) fn end_run(&mut self, view: &View, closed: &ClosedRun) -> &mut Run {
        self.most_rows = self.most_rows.max(self.rows());
        let Analyses { filtered, unfiltered } = std::mem::take(&mut self.analyses);
        let mut run = from_facts(closed);
        run.has_run_time_spans = view.catalog.remarks.has_run_time_sites;
        filtered.into_iter().chain(unfiltered).for_each(|own| own.finish(view, closed, &mut run));
        findings::conclude(view, closed, &mut run);
        self.costs.finish_run(closed, &mut run);
        self.has_gap |= closed.has_gap;
        self.advice.note(view, closed, &run);
        self.runs.push_mut(run)
    }

    pub(crate) fn finish(&mut self, catalog: &mut Catalog) -> Summary {
        let runs = std::mem::take(&mut self.runs);
        self.advice.warn(&runs, &mut catalog.warnings);
        let mut warnings = catalog.warnings.to_vec();
        if runs.iter().any(|run| run.is_c) {
            warnings
                .iter_mut()
                .for_each(|warning| warning.message = wording::for_c(&warning.message));
        }
        Summary {
            schema: 1,
            runs,
            warnings,
            inconclusive: self.has_gap || catalog.warnings.are_inconclusive(),
            declared: Vec::new(),
        }
    }
}

/// The figures that need no analysis.
fn from_facts(&ClosedRun { facts, begin, end, unseen_ns, gap_count, .. }: &ClosedRun) -> Run {
    Run {
        found_at: facts.found_at.clone(),
        start_ns: begin,
        duration_ns: (end - begin) as u64,
        classes_off: facts.classes_off.iter().collect(),
        imported: facts.imported,
        origin_ns: facts.origin_ns,
        identity: facts.identity,
        is_c: facts.is_c,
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
            gaps: gap_count,
        },
        clock: facts.counter.clone().map(|counter| Clock {
            name: counter.name,
            hz: counter.hz,
            period: counter.period,
            reason: counter.reason,
            reading_ns: counter.reading.map(|reading| reading.nanos),
            uncertainty_ns: facts.uncertainty_ns,
            sleep_uncertainty_ns: facts.sleep_uncertainty_ns,
        }),
        device_uncertainty_ns: facts.device_uncertainty_ns,
        ..Run::default()
    }
}
