//! Judges a summary by a budget. What was seen can prove a violation; only a whole capture proves a pass.

use super::budget::{Measure, Rule};
use super::evidence::{Index, Reading, readings};
use super::figures::{self, Unit};
use super::kind::BudgetKind;
use super::{has_doubtful_clock, restarts};
use crate::analysis::summary::{Finding, Summary};
use crate::error::{Result, fail};
use crate::trace::text::suggestion;
use crate::trace::warning::{Code, Warning};
use rustc_hash::FxHashSet;
use serde::Serialize;

const FINDINGS_SHOWN: usize = 10;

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
    pub(crate) kind: BudgetKind,
    pub(crate) name: String,
    pub(crate) key: String,
    pub(crate) unit: Unit,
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
        Some(number) if number.fract() == 0.0 && number >= 0.0 => {
            serializer.serialize_u64(number as u64)
        }
        other => other.serialize(serializer),
    }
}

pub(crate) fn check(summary: &Summary, mut rules: Vec<Rule>) -> Result<Check> {
    for rule in rules
        .iter_mut()
        .filter(|rule| rule.kind == BudgetKind::Core && rule.name.parse::<u32>().is_ok())
    {
        rule.name.insert_str(0, "core ");
    }
    let runs = Index::of(summary);
    let is_unseen =
        |rule: &&Rule| !rule.kind.is_always_there() && !runs.iter().any(|run| run.has(rule));
    rules.iter().filter(is_unseen).try_for_each(|rule| refuse_unknown_name(summary, rule))?;

    let optional = rules.iter().filter(|rule| rule.key == "min_count" && rule.limit == 0.0);
    let optional: FxHashSet<_> = optional.map(|rule| (rule.kind, &rule.name)).collect();
    let judge = |rule| judge(summary, &runs, rule, optional.contains(&(rule.kind, &rule.name)));
    let mut budgets: Vec<_> = rules.iter().map(judge).collect();
    // Unless the budget says otherwise, there may be none of these.
    for (key, measure) in [("max_faults", Measure::Faults), ("max_restarts", Measure::Restarts)] {
        let none = Rule {
            kind: BudgetKind::Run,
            name: String::new(),
            key: key.into(),
            measure,
            limit: 0.0,
            is_minimum: false,
        };
        let judged = self::judge(summary, &[], &none, false);
        if judged.verdict == Verdict::Fail && rules.iter().all(|rule| rule.measure != measure) {
            budgets.push(judged);
        }
    }

    let no_deadlock = self::judge(summary, &[], &Rule::forbidding("deadlock"), false);
    let is_judged = budgets
        .iter()
        .any(|own| (own.kind, own.name.as_str()) == (BudgetKind::Finding, "deadlock"));
    if no_deadlock.measured > Some(0.0) && !is_judged {
        budgets.push(no_deadlock);
    }

    let is_forbidden = |finding: &&Finding| {
        budgets.iter().any(|own| own.kind == BudgetKind::Finding && own.name == finding.code)
    };
    let findings = summary.runs.iter().flat_map(|run| &run.findings).filter(is_forbidden);
    let mut notes: Vec<_> =
        findings.take(FINDINGS_SHOWN).map(|finding| finding.message.clone()).collect();
    if summary.runs.iter().any(|run| !run.closed) {
        notes.push("A run was not closed, so it is judged up to its last packet.".into());
    }
    let is_open = |own: &Judged| {
        own.kind == BudgetKind::Boot && own.key == "max" && own.verdict == Verdict::Inconclusive
    };
    if budgets.iter().any(is_open) {
        notes.push(
            "A boot with a prompt or a gap of unknown length has no whole time. `tracehost record` \
             measures such gaps, and max_known leaves them out."
                .into(),
        );
    }
    let fault = summary.runs.iter().find_map(|run| run.fault.as_ref());
    notes.extend(fault.map(|fault| {
        format!("A run has a fault: {}. Decode the capture to see where.", fault.cause)
    }));
    let least = if summary.inconclusive { Verdict::Inconclusive } else { Verdict::Pass };
    let verdict = budgets.iter().map(|budget| budget.verdict).fold(least, Verdict::max);
    Ok(Check { schema: 1, verdict, budgets, notes, warnings: summary.warnings.clone() })
}

/// `is_optional` if its subject need not have run.
fn judge<'a>(summary: &Summary, runs: &[Index<'a>], rule: &'a Rule, is_optional: bool) -> Judged {
    let faults = || summary.runs.iter().filter(|run| run.fault.is_some()).count() as u64;
    let readings = match rule.measure {
        Measure::Faults => vec![Reading::certain(faults())],
        Measure::Restarts => vec![Reading::certain(restarts(summary))],
        Measure::Findings => vec![findings(summary, &rule.name)],
        _ => readings(runs, rule),
    };
    let unit = rule.measure.unit();
    let breaks = |value: f64| if rule.is_minimum { value < rule.limit } else { value > rule.limit };
    let is_proven = readings.iter().any(|reading| breaks(reading.proven));
    let is_bounded = readings.iter().all(|own| own.at_worst.is_some_and(|worst| !breaks(worst)));
    let has_run = rule.kind.is_always_there() || runs.iter().any(|run| run.has(rule));
    let warns = |code: Code| code.is_among(&summary.warnings);
    let (verdict, note) = match rule.measure {
        Measure::Count if rule.is_minimum && !is_proven => (Verdict::Pass, ""),
        Measure::Count if rule.is_minimum && summary.inconclusive => {
            (Verdict::Inconclusive, "the rest may be lost")
        }
        _ if matches!(unit, Unit::Count | Unit::Value) && is_proven => (Verdict::Fail, ""),
        Measure::Findings if !is_bounded => {
            (Verdict::Inconclusive, "it is possible, and not proven")
        }
        _ if unit != Unit::Count && has_doubtful_clock(summary) => {
            (Verdict::Inconclusive, "the clock is in doubt")
        }
        // A wrap that was missed makes a time too short, and never too long.
        _ if warns(Code::WRAPS_UNSEEN)
            && (!is_proven
                || rule.is_minimum
                || matches!(rule.measure, Measure::Load | Measure::Jitter)) =>
        {
            (Verdict::Inconclusive, "the clock may have wrapped unseen")
        }
        Measure::Load if warns(Code::STOPS_IN_SLEEP) => {
            (Verdict::Inconclusive, "the clock stops in sleep")
        }
        _ if is_proven => (Verdict::Fail, ""),
        _ if !has_run && is_optional && !summary.inconclusive => (Verdict::Pass, "it never ran"),
        Measure::Count if !has_run && rule.limit == 0.0 && !summary.inconclusive => {
            (Verdict::Pass, "")
        }
        _ if !has_run => (Verdict::Inconclusive, "it never ran, and min_count is not 0"),
        _ if summary.inconclusive => (Verdict::Inconclusive, "the capture is in doubt"),
        Measure::Load if readings.is_empty() || warns(Code::WORK_WHILE_IDLE) => {
            (Verdict::Inconclusive, "the load is not known")
        }
        _ if readings.iter().any(|own| own.at_worst.is_some_and(breaks)) => {
            (Verdict::Inconclusive, "the capture is not exact enough to tell")
        }
        _ if readings.iter().all(|own| own.is_only_a_bound) || !is_bounded => {
            (Verdict::Inconclusive, "the capture does not measure it")
        }
        _ => (Verdict::Pass, ""),
    };
    let measured = readings.iter().map(|own| own.seen).reduce(if rule.is_minimum {
        f64::min
    } else {
        f64::max
    });
    let Rule { kind, name, key, limit, .. } = rule.clone();
    Judged { kind, name, key, unit, limit: Some(limit), measured, verdict, note }
}

fn findings(summary: &Summary, code: &str) -> Reading {
    let all = || summary.runs.iter().flat_map(|run| &run.findings).filter(|own| own.code == code);
    // But for these two, a finding rests on times.
    let is_trusted = ["fault", "deadlock"].contains(&code) || !has_doubtful_clock(summary);
    let (proven, seen) =
        (all().filter(|own| own.certain && is_trusted).count() as f64, all().count() as f64);
    Reading::between(proven, seen, seen)
}

fn refuse_unknown_name(summary: &Summary, rule: &Rule) -> Result<()> {
    let mut known: Vec<(BudgetKind, &str)> =
        summary.declared.iter().map(|(kind, name)| ((*kind).into(), name.as_str())).collect();
    for run in &summary.runs {
        known.extend(run.timing.iter().map(|own| (own.kind.into(), own.name.as_str())));
        known.extend(run.contexts.iter().map(|own| (own.kind.into(), own.name.as_str())));
        known.extend(run.cores.iter().map(|own| (BudgetKind::Core, own.name.as_str())));
        known.extend(run.stages.iter().map(|own| (BudgetKind::Stage, own.name.as_str())));
        known.extend(run.buses.iter().map(|own| (BudgetKind::Bus, own.name.as_str())));
        known.extend(figures::of(run).iter().map(|own| (own.kind, own.name)));
        known.extend(run.flows.iter().map(|own| (BudgetKind::Flow, own.name.as_str())));
    }
    let Rule { kind, name, .. } = rule;
    // A window or a filter may have left out what only the capture could name.
    let is_left_out =
        [Code::EMPTY_WINDOW, Code::NO_MATCH].iter().any(|code| code.is_among(&summary.warnings));
    if known.contains(&(*kind, name)) || is_left_out {
        return Ok(());
    }
    if *kind == BudgetKind::Boot {
        fail!("the capture has no boot stage, so [boot] limits nothing. Take that table out");
    }
    if *kind == BudgetKind::Heap {
        fail!("the capture has no allocation, so [heap] limits nothing. Take that table out");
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
