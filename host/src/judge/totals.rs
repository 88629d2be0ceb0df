//! One capture with its runs added up: all that a comparison needs of it.

use super::figures::{self, Figure};
use super::kind::BudgetKind;
use super::{has_doubtful_clock, restarts};
use crate::analysis::statistics::Moments;
use crate::analysis::summary::{Certainty, Finding, Stage, Summary, Timing};
use crate::trace::class::Class;
use crate::trace::subject::SubjectKind;
use crate::trace::warning::{Code, Warning};
use std::collections::BTreeMap;

const FEWEST_FOR_QUARTILES: u64 = 30;

#[derive(Clone, Copy, Default)]
pub(super) struct Times {
    pub(super) wall: Moments,
    pub(super) net: Moments,
    pub(super) own: Moments,
    /// The lower and the upper quartile of the wall time, the widest of the runs that have enough instances.
    pub(super) quartiles: Option<[u64; 2]>,
    /// The most that an incomplete instance is known to have taken.
    pub(super) unfinished: u64,
    pub(super) unmeasured: u64,
    /// How far a sleep may put a wall time off.
    pub(super) uncertainty_ns: u64,
    /// Whether it is a stage that rests on when lines arrived.
    pub(super) is_about: bool,
}

/// All spans, tasks or interrupts of one name.
#[derive(Default)]
pub(super) struct Subject {
    pub(super) all: Times,
    /// The id of its first task.
    first_task: Option<u64>,
    /// By id, if there are several. Most names have one task, and then `all` is that.
    pub(super) tasks: BTreeMap<u64, Box<Times>>,
}

impl Subject {
    fn add(&mut self, timing: &Timing) {
        if let (SubjectKind::Task, Some(id)) = (timing.kind, timing.id) {
            let first = *self.first_task.get_or_insert(id);
            if id != first && self.tasks.is_empty() {
                self.tasks.insert(first, Box::new(self.all));
            }
            if !self.tasks.is_empty() {
                self.tasks.entry(id).or_default().add(timing);
            }
        }
        self.all.add(timing);
    }
}

#[derive(Default)]
pub(crate) struct Totals {
    /// By kind and name.
    pub(super) subjects: BTreeMap<(BudgetKind, String), Box<Subject>>,
    /// Busy and known.
    pub(super) loads: BTreeMap<String, (f64, f64)>,
    /// By core, as `CoreLoad::loads_by_tenth` gives them.
    pub(super) partial_loads: BTreeMap<String, Moments>,
    /// The known time of each boot.
    pub(super) boots: Moments,
    /// The time of each stage after init.
    pub(super) user_spaces: Moments,
    /// How many boots did not come to their end.
    pub(super) unended_boots: u64,
    pub(super) stage_uncertainty_ns: u64,
    pub(super) seconds: f64,
    pub(super) tick_ns: f64,
    pub(super) faults: Vec<String>,
    /// But for faults.
    pub(super) findings: Vec<Finding>,
    /// The worst of all runs, by kind, name and key.
    pub(super) figures: BTreeMap<(BudgetKind, String, &'static str), f64>,
    /// Each function's own.
    pub(super) samples: BTreeMap<String, u64>,
    pub(super) restarts: u64,
    /// The classes of event that were off in any run.
    pub(super) classes_off: Vec<Class>,
    pub(super) has_doubtful_clock: bool,
    pub(super) is_inconclusive: bool,
    pub(crate) warnings: Vec<Warning>,
    /// Each run's build.
    pub(crate) identities: Vec<Option<u32>>,
}

impl Times {
    fn add(&mut self, timing: &Timing) {
        if let Some(response) = &timing.response {
            self.wall.absorb(&response.statistics.moments);
            self.unfinished = self.unfinished.max(response.unfinished_ns);
            if response.count >= FEWEST_FOR_QUARTILES {
                let own = [25.0, 75.0].map(|percent| response.statistics.percentile(percent));
                let [lower, upper] = self.quartiles.unwrap_or(own);
                self.quartiles = Some([lower.min(own[0]), upper.max(own[1])]);
            }
        }
        self.net.absorb(&timing.net);
        self.own.absorb(&timing.own);
        self.uncertainty_ns = self.uncertainty_ns.max(timing.uncertainty_ns);
        self.unmeasured += timing.unmeasured_instances;
    }

    fn add_stage(&mut self, stage: &Stage) {
        let without_prompt = stage.duration_ns - stage.prompt_ns;
        self.is_about |= stage.certainty == Certainty::About;
        if stage.complete {
            self.wall.add(without_prompt);
            self.net.add(without_prompt);
            self.own.add(stage.self_ns.min(without_prompt));
        } else if stage.certainty == Certainty::AtLeast {
            self.unfinished = self.unfinished.max(without_prompt);
        }
    }
}

impl Totals {
    pub(crate) fn of(summary: &Summary) -> Self {
        let mut totals = Self {
            restarts: restarts(summary),
            has_doubtful_clock: has_doubtful_clock(summary),
            is_inconclusive: summary.inconclusive,
            warnings: summary.warnings.clone(),
            ..Self::default()
        };
        let has_load = !Code::STOPS_IN_SLEEP.is_among(&summary.warnings);
        for run in &summary.runs {
            let known = run.cores.iter().map(|core| core.busy_ns + core.idle_ns).max();
            let known = known.filter(|_| run.cores.iter().any(|core| core.busy_ns > 0));
            totals.seconds += known.unwrap_or(run.duration_ns) as f64 / 1e9;
            totals.tick_ns =
                totals.tick_ns.max(run.clock.as_ref().map_or(0.0, |clock| 1e9 / clock.hz));
            totals.faults.extend(run.fault.as_ref().map(|fault| fault.cause.clone()));
            totals.findings.extend(run.findings.iter().filter(|own| own.code != "fault").cloned());
            for Figure { kind, name, key, value, .. } in figures::of(run) {
                let worst = totals.figures.entry((kind, name.into(), key)).or_insert(value);
                *worst = if figures::is_minimum(key) { worst.min(value) } else { worst.max(value) };
            }
            for function in run.profile.iter().filter(|own| own.self_samples > 0) {
                *totals.samples.entry(function.name.clone()).or_default() += function.self_samples;
            }
            totals.identities.push(run.identity);
            totals.classes_off.extend(&run.classes_off);
            for timing in &run.timing {
                totals
                    .subjects
                    .entry((timing.kind.into(), timing.name.clone()))
                    .or_default()
                    .add(timing);
            }
            for stage in run.stages.iter().filter(|stage| !stage.is_prompt) {
                totals
                    .subjects
                    .entry((BudgetKind::Stage, stage.name.clone()))
                    .or_default()
                    .all
                    .add_stage(stage);
            }
            for stage in run.stages.iter().filter(|stage| stage.is_after_init) {
                totals.user_spaces.add(stage.duration_ns);
            }
            if let Some(boot) = &run.boot {
                totals.boots.add(boot.known_ns);
                totals.unended_boots += u64::from(!boot.has_ended);
                totals.stage_uncertainty_ns = totals.stage_uncertainty_ns.max(boot.uncertainty_ns);
            }
            for core in run.cores.iter().filter(|core| has_load && core.busy_ns > 0) {
                let (busy, known) = totals.loads.entry(core.name.clone()).or_default();
                totals
                    .partial_loads
                    .entry(core.name.clone())
                    .or_default()
                    .absorb(&core.loads_by_tenth());
                *busy += core.busy_ns as f64;
                *known += (core.busy_ns + core.idle_ns) as f64;
            }
        }
        totals
    }
}
