//! Adds up all runs of all captures on one side of a comparison, old or new. `diff` reads only these totals.

use super::figures::{self, Figure};
use super::kind::BudgetKind;
use super::spread::Spread;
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
    /// The lower and the upper quartile of the wall time. Over the runs that have enough instances, it keeps the
    /// lowest lower quartile and the highest upper one.
    pub(super) quartiles: Option<[u64; 2]>,
    /// The most that an incomplete instance is known to have taken.
    pub(super) unfinished: u64,
    pub(super) unmeasured: u64,
    /// The possible error of a wall time that includes a sleep.
    pub(super) uncertainty_ns: u64,
    /// Whether it is a stage that is timed by the arrival of a log's lines.
    pub(super) is_approximate: bool,
}

/// All spans, tasks or interrupts of one name.
#[derive(Default)]
pub(super) struct Subject {
    pub(super) all: Times,
    /// The id of its first task.
    first_task: Option<u64>,
    /// The times of each task by id, if several tasks have this name. With only one, it stays empty, and `all`
    /// serves.
    pub(super) tasks: BTreeMap<u64, Box<Times>>,
    /// Only if the comparison has more than one capture on some side.
    pub(super) by_capture: Option<Box<ByCapture>>,
}

/// A subject's figures in each capture.
#[derive(Clone, Default)]
pub(super) struct ByCapture {
    pub(super) wall_mean: Spread,
    pub(super) own_mean: Spread,
    pub(super) wall_max: Spread,
    pub(super) own_max: Spread,
    /// As in [`Times`].
    pub(super) unfinished: Spread,
}

impl ByCapture {
    fn add(&mut self, times: &Times) {
        self.unfinished.add(times.unfinished as f64);
        if times.wall.count > 0 {
            self.wall_mean.add(times.wall.mean());
            self.own_mean.add(times.own.mean());
            self.wall_max.add(times.wall.max as f64);
            self.own_max.add(times.own.max as f64);
        }
    }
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
    /// By core, the busy time and the known time, in nanoseconds.
    pub(super) loads: BTreeMap<String, (f64, f64)>,
    /// By core, the load in each tenth of a run, as `CoreLoad::loads_by_tenth` gives it.
    pub(super) partial_loads: BTreeMap<String, Moments>,
    /// By core, the load in each capture. This and the next two fields are filled only by `add_capture`.
    pub(super) loads_by_capture: BTreeMap<String, Spread>,
    pub(super) figures_by_capture: BTreeMap<(BudgetKind, String, &'static str), Spread>,
    pub(super) captures: usize,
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
    /// All findings except faults.
    pub(super) findings: Vec<Finding>,
    /// The worst of all runs, by kind, name and key.
    pub(super) figures: BTreeMap<(BudgetKind, String, &'static str), f64>,
    /// By function, the samples that fell in the function itself and not in its callees.
    pub(super) samples: BTreeMap<String, u64>,
    pub(super) restarts: u64,
    /// The classes of event that were off in any run.
    pub(super) classes_off: Vec<Class>,
    pub(super) has_doubtful_clock: bool,
    pub(super) is_inconclusive: bool,
    pub(crate) warnings: Vec<Warning>,
    /// For each run, the hash of its build's tracepoints.
    pub(crate) identities: Vec<Option<u32>>,
}

impl Times {
    fn add(&mut self, timing: &Timing) {
        if let Some(response) = &timing.response {
            self.wall.absorb(&response.statistics.moments);
            self.unfinished = self.unfinished.max(response.unfinished_ns);
            if response.count >= FEWEST_FOR_QUARTILES {
                self.widen_quartiles(
                    [25.0, 75.0].map(|percent| response.statistics.percentile(percent)),
                );
            }
        }
        self.net.absorb(&timing.net);
        self.own.absorb(&timing.own);
        self.uncertainty_ns = self.uncertainty_ns.max(timing.uncertainty_ns);
        self.unmeasured += timing.unmeasured_instances;
    }

    fn absorb(&mut self, other: &Self) {
        self.wall.absorb(&other.wall);
        self.net.absorb(&other.net);
        self.own.absorb(&other.own);
        other.quartiles.inspect(|&own| self.widen_quartiles(own));
        self.unfinished = self.unfinished.max(other.unfinished);
        self.unmeasured += other.unmeasured;
        self.uncertainty_ns = self.uncertainty_ns.max(other.uncertainty_ns);
        self.is_approximate |= other.is_approximate;
    }

    fn widen_quartiles(&mut self, own: [u64; 2]) {
        let [lower, upper] = self.quartiles.unwrap_or(own);
        self.quartiles = Some([lower.min(own[0]), upper.max(own[1])]);
    }

    fn add_stage(&mut self, stage: &Stage) {
        let without_prompt = stage.duration_ns - stage.prompt_ns;
        self.is_approximate |= stage.certainty == Certainty::About;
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
                totals.note_figure((kind, name.into(), key), value);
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

    /// Adds one of several captures. Task ids differ between boots, so tasks of one name are kept only as a sum.
    pub(crate) fn add_capture(&mut self, capture: Self) {
        self.captures += 1;
        for (key, own) in capture.subjects {
            let subject = self.subjects.entry(key).or_default();
            subject.all.absorb(&own.all);
            subject.by_capture.get_or_insert_default().add(&own.all);
        }
        for (core, (busy, known)) in capture.loads {
            self.loads_by_capture.entry(core.clone()).or_default().add(busy / known);
            let sum = self.loads.entry(core).or_default();
            *sum = (sum.0 + busy, sum.1 + known);
        }
        for (key, value) in capture.figures {
            self.figures_by_capture.entry(key.clone()).or_default().add(value);
            self.note_figure(key, value);
        }
        for (function, samples) in capture.samples {
            *self.samples.entry(function).or_default() += samples;
        }
        self.boots.absorb(&capture.boots);
        self.user_spaces.absorb(&capture.user_spaces);
        self.unended_boots += capture.unended_boots;
        self.stage_uncertainty_ns = self.stage_uncertainty_ns.max(capture.stage_uncertainty_ns);
        self.seconds += capture.seconds;
        self.tick_ns = self.tick_ns.max(capture.tick_ns);
        self.faults.extend(capture.faults);
        self.findings.extend(capture.findings);
        self.restarts += capture.restarts;
        self.classes_off.extend(capture.classes_off);
        self.has_doubtful_clock |= capture.has_doubtful_clock;
        self.is_inconclusive |= capture.is_inconclusive;
        self.identities.extend(capture.identities);
        for warning in capture.warnings {
            match self.warnings.iter_mut().find(|known| known.code == warning.code) {
                Some(known) => known.count += warning.count,
                None => self.warnings.push(warning),
            }
        }
    }

    fn note_figure(&mut self, subject: (BudgetKind, String, &'static str), value: f64) {
        let is_minimum = figures::is_minimum(subject.2);
        let worst = self.figures.entry(subject).or_insert(value);
        *worst = if is_minimum { worst.min(value) } else { worst.max(value) };
    }
}
