//! Finds what a summary says of the figure that a rule limits: one `Reading` for each task, core or run that has it.
//!
//! Lost events and a coarse clock make a figure uncertain, so a reading is a range. `check` fails a rule only on
//! `proven`, the best that the truth can be, and passes it only on `at_worst`.

use super::budget::{Measure, Rule};
use super::figures::{self, Figure, Unit};
use super::kind::BudgetKind;
use crate::analysis::summary::{
    Boot, Certainty, Clock, ContextLoad, CoreLoad, Distribution, FirmwareTrap, FlowStatistics, Run,
    Stage, Summary, Timing,
};
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;

#[derive(Clone, Copy)]
pub(super) struct Reading {
    pub(super) seen: f64,
    /// The true figure is at least this bad, whatever happened in the parts that were not recorded.
    pub(super) proven: f64,
    /// If no event is missing, the true figure is no worse than this. `None` if nothing bounds it.
    pub(super) at_worst: Option<f64>,
    /// Whether the figure comes only from an unfinished instance. It can then prove a violation, but not a pass.
    pub(super) is_only_a_bound: bool,
}

impl Reading {
    pub(super) fn certain(value: u64) -> Self {
        Self::between(value as f64, value as f64, value as f64)
    }

    pub(super) fn between(proven: f64, seen: f64, at_worst: f64) -> Self {
        Self { seen, proven, at_worst: Some(at_worst), is_only_a_bound: false }
    }

    /// Widens the range by `uncertainty` on both sides. For a rule with a minimum, where less is worse, `uncertainty`
    /// must be negative.
    fn within(self, uncertainty: f64) -> Self {
        let at_worst = self.at_worst.map(|worst| worst + uncertainty);
        Self { proven: self.proven - uncertainty, at_worst, ..self }
    }

    /// Removes the bound `at_worst` if any instances were `unmeasured`, since one of them may have been the worst.
    fn without(self, unmeasured: u64) -> Self {
        Self { at_worst: self.at_worst.filter(|_| unmeasured == 0), ..self }
    }

    /// Allows for an unfinished instance that was seen to take `bound`, and may have gone on for `unseen` more. If
    /// `unseen` is `None`, nothing bounds the worst case.
    fn or_longer(self, bound: u64, unseen: Option<u64>) -> Self {
        let worst = self.at_worst.zip(unseen).map(|(worst, unseen)| match unseen {
            0 => worst,
            _ => worst.max((bound + unseen) as f64),
        });
        Self { at_worst: worst, ..self }
    }
}

/// A run's rows, by kind and name.
pub(super) struct Index<'a> {
    run: &'a Run,
    timings: FxHashMap<(BudgetKind, &'a str), Vec<&'a Timing>>,
    loads: FxHashMap<(BudgetKind, &'a str), Vec<&'a ContextLoad>>,
    figures: FxHashMap<(BudgetKind, &'a str), Vec<Figure<'a>>>,
    /// For each core, the time in which it is known to have been busy or idle.
    known: FxHashMap<&'a str, u64>,
    /// An upper bound on the number of instances that the run has lost. It is 0 if the summary is not in doubt.
    missing: u64,
}

impl<'a> Index<'a> {
    pub(super) fn of(summary: &'a Summary) -> Vec<Self> {
        summary.runs.iter().map(|run| Self::new(run, summary.inconclusive)).collect()
    }

    fn new(run: &'a Run, is_in_doubt: bool) -> Self {
        let lost = [run.loss.dropped, run.loss.ringless, run.loss.overwritten, run.loss.in_transit];
        let missing = match lost.into_iter().fold(0, u64::saturating_add) {
            _ if !is_in_doubt => 0,
            // With damage that was not counted, any number may be missing.
            0 => u64::MAX,
            lost => lost,
        };
        let known = run
            .cores
            .iter()
            .map(|core| (core.name.as_str(), core.busy_ns + core.idle_ns))
            .collect();
        let mut index = Self {
            run,
            timings: FxHashMap::default(),
            loads: FxHashMap::default(),
            figures: FxHashMap::default(),
            known,
            missing,
        };
        for own in &run.timing {
            index.timings.entry((own.kind.into(), &own.name)).or_default().push(own);
        }
        for own in &run.contexts {
            index.loads.entry((own.kind.into(), &own.name)).or_default().push(own);
        }
        for own in figures::of(run) {
            index.figures.entry((own.kind, own.name)).or_default().push(own);
        }
        index
    }

    fn timings(&self, rule: &'a Rule) -> &[&'a Timing] {
        self.timings.get(&(rule.kind, &rule.name)).map_or(&[], Vec::as_slice)
    }

    fn loads(&self, rule: &'a Rule) -> &[&'a ContextLoad] {
        self.loads.get(&(rule.kind, &rule.name)).map_or(&[], Vec::as_slice)
    }

    fn flows(&self, rule: &Rule) -> impl Iterator<Item = &FlowStatistics> {
        self.run.flows.iter().filter(|flow| rule.kind == BudgetKind::Flow && flow.name == rule.name)
    }

    fn stages(&self, rule: &Rule) -> impl Iterator<Item = &Stage> {
        self.run.stages.iter().filter(|stage| stage.name == rule.name)
    }

    /// The reading for a boot or a stage that took `nanos`, of which `prompt_ns` may have been a wait for a person.
    fn of_boot(&self, nanos: u64, prompt_ns: u64, certainty: Certainty) -> Reading {
        let (least, seen) = ((nanos - prompt_ns) as f64, nanos as f64);
        let off = self.run.boot.as_ref().map_or(0.0, |boot| boot.uncertainty_ns as f64);
        match certainty {
            Certainty::Exact => Reading::between(least, seen, seen),
            Certainty::About => Reading::between(least - off, seen, seen + off),
            Certainty::AtMost => Reading::between(0.0, seen, seen),
            Certainty::AtLeast => {
                Reading { at_worst: None, ..Reading::between(least - off, seen, seen) }
            }
        }
    }

    /// Whether the rule's subject did anything.
    pub(super) fn has(&self, rule: &'a Rule) -> bool {
        match rule.kind {
            BudgetKind::Lock
            | BudgetKind::Queue
            | BudgetKind::Counter
            | BudgetKind::Stack
            | BudgetKind::InterruptsOff
            | BudgetKind::Heap => self.figures.contains_key(&(rule.kind, rule.name.as_str())),
            BudgetKind::Core => self.known.contains_key(rule.name.as_str()),
            BudgetKind::Bus => self.run.buses.iter().any(|bus| bus.name == rule.name),
            BudgetKind::Stage => self.stages(rule).next().is_some(),
            BudgetKind::Boot => self.run.boot.is_some(),
            BudgetKind::Flow => self.flows(rule).next().is_some(),
            BudgetKind::Firmware => self.firmware(rule).is_some(),
            _ => !self.timings(rule).is_empty() || !self.loads(rule).is_empty(),
        }
    }

    fn firmware(&self, rule: &Rule) -> Option<&'a FirmwareTrap> {
        self.run.firmware.iter().find(|own| own.name == rule.name)
    }

    /// The reading for a load, where `seen` is `busy` as a share of the known time. If events are missing, the rest
    /// of the run may have been idle, so only `busy` as a share of the whole run is proven.
    fn share(&self, busy: u64, seen: f64) -> Reading {
        let proven =
            if self.missing > 0 { busy as f64 / self.run.duration_ns as f64 } else { seen };
        Reading::between(proven, seen, seen)
    }

    /// The reading for `busy` as a share of a core's time. `busy` is the sum of `stretches` intervals, and a coarse
    /// clock may have put each of them off by a tick.
    fn share_of_core(&self, busy: u64, stretches: u64, core: &str) -> Option<Reading> {
        let known = *self.known.get(core).filter(|&&known| known > 0)?;
        let (reading, unseen) = (self.share(busy, busy as f64 / known as f64), self.run.unseen_ns);
        let share = |busy: u64| busy as f64 / (known + unseen) as f64;
        let coarseness = self.run.clock.as_ref().map_or(0.0, Clock::coarseness_ns);
        let (proven, at_worst) = (reading.proven.min(share(busy)), Some(share(busy + unseen)));
        Some(
            Reading { proven, at_worst, ..reading }
                .within(coarseness * stretches as f64 / known as f64),
        )
    }

    /// The load of each task with the rule's name, summed over all cores. Handlers of one name count together.
    fn context_loads(&self, rule: &'a Rule) -> Vec<Reading> {
        let mut sums = BTreeMap::new();
        let counts: FxHashMap<_, _> =
            self.timings(rule).iter().map(|own| (own.index, own.net.count)).collect();
        for load in self.loads(rule) {
            let activations = counts.get(&load.index).copied().unwrap_or(0);
            let Some(own) = self.share_of_core(load.run_ns, activations, &load.core) else {
                continue;
            };
            let sum = sums
                .entry(load.id.filter(|_| rule.kind == BudgetKind::Task))
                .or_insert(Reading::certain(0));
            sum.seen += own.seen;
            sum.proven += own.proven;
            sum.at_worst = sum.at_worst.zip(own.at_worst).map(|(sum, own)| sum + own);
        }
        sums.into_values().collect()
    }

    /// Wake-ups in a second: those of the rule's core, or those that the rule's handler caused. `None` unless sleeps
    /// are measured.
    fn wake_ups(&self, rule: &Rule) -> Option<Reading> {
        let (count, known) = if rule.kind == BudgetKind::Core {
            let core = self.run.cores.iter().find(|core| core.name == rule.name)?;
            (core.wake_ups?, core.busy_ns + core.idle_ns)
        } else {
            self.run.cores.iter().find_map(|core| core.wake_ups)?;
            let cause = self.run.wake_ups.iter().find(|cause| cause.name == rule.name);
            (cause.map_or(0, |cause| cause.count), self.run.known_ns())
        };
        let rate = |nanos: u64| (count as f64 * 1e12 / nanos as f64).round() / 1e3;
        let proven = if self.missing > 0 { rate(self.run.duration_ns) } else { rate(known) };
        Some(Reading::between(proven, rate(known), rate(known)))
    }

    /// The possible error of the rule's figure, from the clock's resolution and from `across_sleep_ns`, the error of
    /// one time that includes a sleep. It is negative for a minimum, as `Reading::within` needs.
    fn uncertainty(&self, rule: &Rule, across_sleep_ns: u64) -> f64 {
        let coarseness = self.run.clock.as_ref().map_or(0.0, Clock::coarseness_ns);
        let of_one_time = coarseness + across_sleep_ns as f64;
        match rule.measure {
            _ if rule.measure.unit() != Unit::Time => 0.0,
            Measure::Jitter => 2.0 * of_one_time,
            _ if rule.is_minimum => -of_one_time,
            _ => of_one_time,
        }
    }

    fn read(&self, rule: &'a Rule) -> Vec<Reading> {
        match (rule.kind, rule.measure) {
            (_, Measure::Figure(_)) => {
                let all = self.figures.get(&(rule.kind, rule.name.as_str())).into_iter().flatten();
                all.filter(|own| own.key == rule.key)
                    .map(|own| {
                        let reading = Reading::between(own.value, own.value, own.value);
                        reading.within(self.uncertainty(rule, own.uncertainty_ns))
                    })
                    .collect()
            }
            (_, Measure::WakeUps) => self.wake_ups(rule).into_iter().collect(),
            (BudgetKind::Core, _) => {
                let is_lane = |core: &str| {
                    self.run.contexts.iter().any(|own| own.core == core && own.wall_ns.is_some())
                };
                let cores = self
                    .run
                    .cores
                    .iter()
                    .filter(|core| core.name == rule.name && !is_lane(&core.name));
                let read = |core: &CoreLoad| {
                    self.share_of_core(core.busy_ns, core.idle_stretches, &core.name)
                };
                cores.filter_map(read).collect()
            }
            (BudgetKind::Bus, _) => {
                let buses = self.run.buses.iter().filter(|bus| bus.name == rule.name);
                buses.map(|bus| self.share(bus.busy_ns, bus.utilisation)).collect()
            }
            (BudgetKind::Stage, _) => {
                let read =
                    |own: &Stage| self.of_boot(own.duration_ns, own.prompt_ns, own.certainty);
                self.stages(rule).map(read).collect()
            }
            (BudgetKind::Boot, measure) => {
                let read = |boot: &Boot| match measure == Measure::Known
                    && boot.has_ended
                    && !boot.is_end_untimed
                {
                    true => self.of_boot(boot.known_ns, 0, Certainty::About),
                    false => self.of_boot(boot.known_ns, 0, boot.certainty),
                };
                self.run.boot.iter().map(read).collect()
            }
            (BudgetKind::Flow, _) => {
                let coarseness = self.uncertainty(rule, 0);
                self.flows(rule).map(|flow| flow_latency(flow).within(coarseness)).collect()
            }
            // Firmware's load is a share of all the cores' time together, as in the summary's table of firmware.
            (BudgetKind::Firmware, Measure::Load) => {
                let (known, cores) = (self.run.known_ns() as f64, self.run.cores.len() as u64);
                let read = |own: &FirmwareTrap| {
                    self.share(own.total_ns / cores, own.total_ns as f64 / known)
                };
                self.firmware(rule).filter(|_| known > 0.0).map(read).into_iter().collect()
            }
            (_, Measure::Load) => self.context_loads(rule),
            _ => self
                .timings(rule)
                .iter()
                .filter_map(|own| {
                    let across_sleep = match rule.measure {
                        Measure::Response(_) => own.uncertainty_ns,
                        Measure::Period | Measure::Jitter => own.period_uncertainty_ns,
                        _ => 0,
                    };
                    let reading = read_timing(own, rule, self.missing)?
                        .without(own.has_untold_instances.into());
                    Some(reading.within(self.uncertainty(rule, across_sleep)))
                })
                .collect(),
        }
    }
}

pub(super) fn readings<'a>(runs: &[Index<'a>], rule: &'a Rule) -> Vec<Reading> {
    if rule.measure != Measure::Count {
        return runs.iter().flat_map(|run| run.read(rule)).collect();
    }
    // A count is summed over all runs, and is separate for each task with the rule's name.
    let mut counts = BTreeMap::<_, u64>::new();
    for run in runs {
        for timing in run.timings(rule) {
            let count =
                timing.response.as_ref().map_or(0, |own| own.count) + timing.unmeasured_instances;
            *counts.entry(timing.id.filter(|_| rule.kind == BudgetKind::Task)).or_default() +=
                count;
        }
        // Emulated reads are only counted, and have no timing.
        let counted = run
            .firmware(rule)
            .filter(|own| rule.kind == BudgetKind::Firmware && own.max_ns.is_none());
        counted.inspect(|own| *counts.entry(None).or_default() += own.count);
        run.flows(rule)
            .for_each(|flow| *counts.entry(None).or_default() += flow.count + flow.unmeasured);
    }
    if counts.is_empty() {
        vec![Reading::certain(0)]
    } else {
        counts.into_values().map(Reading::certain).collect()
    }
}

fn flow_latency(flow: &FlowStatistics) -> Reading {
    let (longest, uncertainty) =
        (flow.max_ns.max(flow.unanswered_ns) as f64, flow.uncertainty_ns as f64);
    let reading = Reading::between(longest - uncertainty, longest, longest + uncertainty);
    reading.without(flow.unmeasured + u64::from(flow.is_unbounded))
}

fn read_timing(timing: &Timing, rule: &Rule, missing: u64) -> Option<Reading> {
    let period = timing.period.as_ref();
    let reading = match rule.measure {
        Measure::Response(percent) => {
            // A task that is ready and never runs has not responded either.
            let waiting = timing.latency.as_ref().map_or(0, |own| own.unfinished_ns);
            let unfinished = timing.response.as_ref().map_or(0, |own| own.unfinished_ns);
            percentile(timing.response.as_ref(), waiting, percent, missing)?
                .or_longer(unfinished, timing.unseen_ns)
        }
        Measure::Latency(percent) => {
            return percentile(timing.latency.as_ref(), 0, percent, missing);
        }
        Measure::Execution => {
            let longest = timing.execution.as_ref().map(|own| own.max_ns);
            let bound = timing.unfinished_execution_ns;
            // Nothing runs in sleep, so a counter that stops there misses none of this.
            let reading = at_least(longest, bound, timing.unmeasured_instances > 0)?;
            return Some(reading.or_longer(bound, timing.unseen_ns.or(Some(0))));
        }
        Measure::Period if rule.is_minimum => Reading::certain(period?.min_ns),
        Measure::Period => {
            at_least(period.map(|own| own.max_ns), timing.unfinished_period_ns, false)?
                .or_longer(timing.unfinished_period_ns, timing.unseen_period_ns)
        }
        Measure::Jitter => {
            let unfinished = timing.unfinished_period_ns.saturating_sub(period?.min_ns);
            Reading::certain(unfinished.max(period?.max_ns - period?.min_ns))
                .or_longer(unfinished, timing.unseen_period_ns)
        }
        _ => return None,
    };
    let is_period = matches!(rule.measure, Measure::Period | Measure::Jitter);
    Some(reading.without(if is_period {
        timing.unmeasured_periods
    } else {
        timing.unmeasured_instances
    }))
}

/// The reading for the greater of `longest`, among the finished instances, and `bound`, which an unfinished one took
/// at least. If none has finished, the reading cannot prove a pass, unless `is_exact` says that `bound` is a full
/// measurement.
fn at_least(longest: Option<u64>, bound: u64, is_exact: bool) -> Option<Reading> {
    if longest.is_none() && bound == 0 {
        return None;
    }
    let reading = Reading::certain(longest.unwrap_or(0).max(bound));
    Some(Reading { is_only_a_bound: longest.is_none() && !is_exact, ..reading })
}

fn percentile(
    times: Option<&Distribution>,
    bound: u64,
    percent: f64,
    missing: u64,
) -> Option<Reading> {
    let bound = bound.max(times.map_or(0, |own| own.unfinished_ns));
    let Some(times) = times.filter(|own| own.count > 0) else {
        return at_least(None, bound, false);
    };
    let mut all = times.statistics.clone();
    if bound > all.percentile(percent) {
        all.add(bound);
    }
    let seen = all.percentile(percent) as f64;
    let proven = if percent == 100.0 { seen } else { all.percentile_with(percent, missing) as f64 };
    Some(Reading::between(proven, seen, seen))
}
