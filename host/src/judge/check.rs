//! Judges a summary by a budget. What was seen can prove a violation; only a whole capture proves a pass.

use super::budget::{Measure, Rule};
use super::has_doubtful_clock;
use crate::analysis::summary::{Distribution, Run, Summary, Timing};
use crate::error::{Result, fail};
use crate::trace::text::suggestion;
use crate::trace::warning::{Code, Warning};
use serde::Serialize;

/// From the best to the worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Verdict {
    Pass,
    Inconclusive,
    Fail,
}

#[derive(Serialize)]
pub(crate) struct Check {
    schema: u32,
    pub(crate) verdict: Verdict,
    pub(crate) budgets: Vec<Judged>,
    pub(crate) notes: Vec<String>,
    pub(crate) warnings: Vec<Warning>,
}

#[derive(Serialize)]
pub(crate) struct Judged {
    pub(crate) kind: &'static str,
    pub(crate) name: String,
    pub(crate) key: String,
    /// `ns`, `count` or `share`.
    pub(crate) unit: &'static str,
    #[serde(serialize_with = "whole_if_it_is")]
    pub(crate) limit: Option<f64>,
    /// The worst over all runs. `None` if there was nothing to measure.
    #[serde(serialize_with = "whole_if_it_is")]
    pub(crate) measured: Option<f64>,
    pub(crate) verdict: Verdict,
    pub(crate) note: &'static str,
}

fn whole_if_it_is<S: serde::Serializer>(
    number: &Option<f64>,
    serializer: S,
) -> std::result::Result<S::Ok, S::Error> {
    match *number {
        Some(number) if number.fract() == 0.0 => serializer.serialize_u64(number as u64),
        other => other.serialize(serializer),
    }
}

/// A figure, and the one that holds whatever the missing events were.
#[derive(Clone, Copy)]
struct Reading {
    seen: f64,
    proven: f64,
}

impl Reading {
    fn certain(value: u64) -> Self {
        Self { seen: value as f64, proven: value as f64 }
    }
}

pub(crate) fn check(summary: &Summary, rules: Vec<Rule>) -> Result<Check> {
    let budgets = rules.into_iter().map(|rule| judge(summary, rule)).collect::<Result<Vec<_>>>()?;
    let least = if summary.inconclusive { Verdict::Inconclusive } else { Verdict::Pass };
    let mut notes = Vec::new();
    if summary.runs.iter().any(|run| !run.closed) {
        notes.push("A run was not closed, so it is judged up to its last packet.".into());
    }
    let faults = summary.runs.iter().filter_map(|run| run.fault.as_ref());
    notes.extend(
        faults
            .take(1)
            .map(|fault| format!("A run has a fault, which no budget covers: {}.", fault.cause)),
    );
    let verdict = budgets.iter().map(|budget| budget.verdict).fold(least, Verdict::max);
    Ok(Check { schema: 1, verdict, budgets, notes, warnings: summary.warnings.clone() })
}

fn judge(summary: &Summary, mut rule: Rule) -> Result<Judged> {
    if rule.kind == "core" && rule.name.parse::<u32>().is_ok() {
        rule.name.insert_str(0, "core ");
    }
    refuse_unknown_name(summary, &rule)?;
    let readings: Vec<_> =
        summary.runs.iter().flat_map(|run| read(run, &rule, summary.inconclusive)).collect();
    let worst = |figure: fn(&Reading) -> f64| {
        let figures = readings.iter().map(figure);
        match rule.measure {
            Measure::Count => Some(figures.fold(0.0, |sum, count| sum + count)),
            _ => figures.reduce(if rule.is_minimum { f64::min } else { f64::max }),
        }
    };
    let breaks = |value: Option<f64>| {
        value.is_some_and(
            |value| if rule.is_minimum { value < rule.limit } else { value > rule.limit },
        )
    };
    let (seen, proven) = (worst(|reading| reading.seen), worst(|reading| reading.proven));
    let has_run = summary.runs.iter().any(|run| timings(run, &rule).next().is_some());
    let (verdict, note) = match rule.measure {
        Measure::Count if rule.is_minimum && !breaks(seen) => (Verdict::Pass, ""),
        Measure::Count if rule.is_minimum && summary.inconclusive => {
            (Verdict::Inconclusive, "the rest may be lost")
        }
        Measure::Count if breaks(seen) => (Verdict::Fail, ""),
        _ if rule.measure != Measure::Count && has_doubtful_clock(summary) => {
            (Verdict::Inconclusive, "the clock is in doubt")
        }
        Measure::Load if Code::STOPS_IN_SLEEP.is_among(&summary.warnings) => {
            (Verdict::Inconclusive, "the clock stops in sleep")
        }
        _ if breaks(proven) => (Verdict::Fail, ""),
        _ if summary.inconclusive => (Verdict::Inconclusive, "events are missing"),
        _ if seen.is_some() => (Verdict::Pass, ""),
        Measure::Load => (Verdict::Inconclusive, "the load is not known"),
        _ if has_run => (Verdict::Inconclusive, "the capture does not measure it"),
        _ => (Verdict::Pass, "it never ran"),
    };
    let unit = match rule.measure {
        Measure::Count => "count",
        Measure::Load => "share",
        _ => "ns",
    };
    let Rule { kind, name, key, limit, .. } = rule;
    Ok(Judged { kind, name, key, unit, limit: Some(limit), measured: seen, verdict, note })
}

fn refuse_unknown_name(summary: &Summary, rule: &Rule) -> Result<()> {
    let mut known: Vec<(&str, &str)> =
        summary.declared.iter().map(|(kind, name)| (*kind, name.as_str())).collect();
    for run in &summary.runs {
        known.extend(run.timing.iter().map(|own| (own.kind, own.name.as_str())));
        known.extend(run.contexts.iter().map(|own| (own.kind, own.name.as_str())));
        known.extend(run.cores.iter().map(|own| ("core", own.name.as_str())));
        known.extend(run.buses.iter().map(|own| ("bus", own.name.as_str())));
        known.extend(run.flows.iter().map(|own| ("flow", own.name.as_str())));
    }
    let Rule { kind, name, .. } = rule;
    if known.contains(&(kind, name)) {
        return Ok(());
    }
    let advice = match known.iter().find(|(_, own)| own == name) {
        _ if Code::NO_NAMES.is_among(&summary.warnings) => {
            " The capture has no names: pass --elf.".into()
        }
        Some((other, _)) => format!(" It is a {other}: write [{other}.NAME]."),
        None if known.iter().any(|(own, _)| own == kind) => {
            suggestion(name, known.iter().filter(|(own, _)| own == kind).map(|(_, name)| *name))
        }
        None => format!(" The capture has no {kind} at all."),
    };
    fail!("the firmware has no {kind} `{name}`.{advice}")
}

fn timings<'a>(run: &'a Run, rule: &'a Rule) -> impl Iterator<Item = &'a Timing> {
    run.timing.iter().filter(|own| own.kind == rule.kind && own.name == rule.name)
}

fn read(run: &Run, rule: &Rule, has_loss: bool) -> Vec<Reading> {
    let lost = [run.loss.dropped, run.loss.ringless, run.loss.overwritten, run.loss.in_transit]
        .into_iter()
        .fold(0, u64::saturating_add);
    // With damage that was not counted, any number may be missing.
    let missing = if has_loss && lost == 0 {
        u64::MAX
    } else if has_loss {
        lost
    } else {
        0
    };
    let share = |busy: u64, core: &str| {
        let known =
            run.cores.iter().find(|own| own.name == core).map(|own| own.busy_ns + own.idle_ns)?;
        let seen = busy as f64 / known as f64;
        let is_lane =
            run.contexts.iter().any(|context| context.core == core && context.wall_ns.is_some());
        (known > 0 && !is_lane).then_some(Reading {
            seen,
            proven: if has_loss { busy as f64 / run.duration_ns as f64 } else { seen },
        })
    };
    let flows = run.flows.iter().filter(|flow| flow.name == rule.name);
    match (rule.kind, rule.measure) {
        ("core", _) => run
            .cores
            .iter()
            .filter(|core| core.name == rule.name)
            .filter_map(|core| share(core.busy_ns, &core.name))
            .collect(),
        ("bus", _) => {
            let proven = |busy: u64, seen| {
                if has_loss { busy as f64 / run.duration_ns as f64 } else { seen }
            };
            let buses = run.buses.iter().filter(|bus| bus.name == rule.name);
            buses
                .map(|bus| Reading {
                    seen: bus.utilisation,
                    proven: proven(bus.busy_ns, bus.utilisation),
                })
                .collect()
        }
        ("flow", Measure::Count) => flows.map(|flow| Reading::certain(flow.count)).collect(),
        ("flow", _) => flows.map(|flow| Reading::certain(flow.max_ns)).collect(),
        (_, Measure::Load) => {
            let own =
                run.contexts.iter().filter(|own| own.kind == rule.kind && own.name == rule.name);
            let sum = |a: Reading, b: Reading| Reading {
                seen: a.seen + b.seen,
                proven: a.proven + b.proven,
            };
            vec![own.filter_map(|own| share(own.run_ns, &own.core)).fold(Reading::certain(0), sum)]
        }
        _ => timings(run, rule).filter_map(|timing| read_timing(timing, rule, missing)).collect(),
    }
}

fn read_timing(timing: &Timing, rule: &Rule, missing: u64) -> Option<Reading> {
    let percentile = |times: &Distribution, percent: f64| match percent {
        100.0 => Some(Reading::certain(times.max_ns.max(times.unfinished_ns))),
        _ => (times.count > 0).then(|| Reading {
            seen: times.statistics.percentile(percent) as f64,
            proven: times.statistics.percentile_with(percent, missing) as f64,
        }),
    };
    let period = timing.period.as_ref();
    match rule.measure {
        Measure::Response(percent) => percentile(timing.response.as_ref()?, percent),
        Measure::Latency(percent) => percentile(timing.latency.as_ref()?, percent),
        Measure::Execution => timing.execution.as_ref().map(|times| Reading::certain(times.max_ns)),
        Measure::Count => timing.response.as_ref().map(|times| Reading::certain(times.count)),
        Measure::Period => period
            .map(|own| Reading::certain(if rule.is_minimum { own.min_ns } else { own.max_ns })),
        Measure::Jitter => timing.jitter_ns.map(Reading::certain),
        Measure::Load => None,
    }
}
