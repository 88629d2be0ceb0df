//! Judges a summary by a budget, with a verdict of pass, inconclusive or fail for each rule.
//!
//! What was recorded can prove a violation even if other events were lost. A pass needs a capture that is not in
//! doubt, since a lost event might have been the violation.

use super::budget::{Measure, Rule};
use super::evidence::{Index, Reading, readings};
use super::figures::{self, Unit};
use super::kind::BudgetKind;
use super::{all_findings, blind_spot, classes, has_doubtful_clock, restarts};
use crate::analysis::summary::{Finding, Summary};
use crate::error::{Result, fail};
use crate::trace::text::{matches, shortened, suggestion, without_id};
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
    // The release e33b441 called Embassy's `main` task `main task`. Keep budgets with that name working.
    let declares = |name| summary.declared.iter().any(|(_, own)| own == name);
    for rule in rules.iter_mut().filter(|rule| rule.kind == BudgetKind::Task) {
        if rule.name == "main task" && declares("main") && !declares("main task") {
            rule.name = "main".into();
        }
    }
    let runs = Index::of(summary);
    let is_unseen =
        |rule: &Rule| !rule.kind.is_always_there() && !runs.iter().any(|run| run.has(rule));
    let mut notes = Vec::new();
    for rule in &rules {
        if let Some(class) = classes::lacked_by(rule, summary) {
            notes.push(format!("The firmware had the class `{}` switched off.", class.name()));
        } else if is_unseen(rule) {
            notes.extend(note_on_unseen_name(summary, rule)?);
        }
    }
    notes.dedup();

    let optional = rules.iter().filter(|rule| rule.key == "min_count" && rule.limit == 0.0);
    let optional: FxHashSet<_> = optional.map(|rule| (rule.kind, &rule.name)).collect();
    let judge = |rule| judge(summary, &runs, rule, optional.contains(&(rule.kind, &rule.name)));
    let mut budgets: Vec<_> = rules.iter().map(judge).collect();
    // Unless the budget sets its own limit, any fault or restart fails it.
    for (key, measure) in [("max_faults", Measure::Faults), ("max_restarts", Measure::Restarts)] {
        let none = Rule {
            kind: BudgetKind::Run,
            name: String::new(),
            key: key.into(),
            measure,
            limit: 0.0,
            is_minimum: false,
            allowed: Vec::new(),
        };
        let judged = self::judge(summary, &[], &none, false);
        if judged.verdict == Verdict::Fail && rules.iter().all(|rule| rule.measure != measure) {
            budgets.push(judged);
        }
    }

    let mut forbidding: Vec<_> =
        rules.iter().filter(|rule| rule.kind == BudgetKind::Finding).collect();
    // A deadlock that is certain fails every budget, and one that is suspected only those that forbid it.
    let no_deadlock = Rule { allowed: vec!["*".into()], ..Rule::forbidding("deadlock") };
    if all_findings(summary).any(|own| breaks_rule(own, &no_deadlock))
        && forbidding.iter().all(|rule| rule.name != "deadlock")
    {
        budgets.push(self::judge(summary, &[], &no_deadlock, false));
        forbidding.push(&no_deadlock);
    }
    let forbidden =
        all_findings(summary).filter(|own| forbidding.iter().any(|rule| breaks_rule(own, rule)));
    notes.extend(forbidden.take(FINDINGS_SHOWN).map(|finding| describe(finding, &forbidding)));
    for rule in
        forbidding.iter().filter(|rule| !all_findings(summary).any(|own| breaks_rule(own, rule)))
    {
        let lack = blind_spot(summary, &rule.name);
        notes.extend(lack.map(|lack| format!("It cannot show {}: {lack}.", rule.name)));
    }
    if summary.runs.iter().any(|run| !run.closed) {
        notes.push("A run was not closed, so it is judged up to its last packet.".into());
    }
    let is_open = |own: &Judged| {
        own.kind == BudgetKind::Boot && own.key == "max" && own.verdict == Verdict::Inconclusive
    };
    let is_cut_short = summary.runs.iter().flat_map(|run| &run.boot).any(|boot| !boot.has_ended);
    if budgets.iter().any(is_open) && is_cut_short {
        notes.push("The capture ends before the boot does, so the boot has no whole time.".into());
    } else if budgets.iter().any(is_open) {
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

/// Judges one rule. `is_optional` says that the rule's subject has `min_count = 0`, and so need not have run. The
/// first arm of the `match` that applies gives the verdict, so the order of the arms matters.
fn judge<'a>(summary: &Summary, runs: &[Index<'a>], rule: &'a Rule, is_optional: bool) -> Judged {
    let faults = || summary.runs.iter().filter(|run| run.fault.is_some()).count() as u64;
    let readings = match rule.measure {
        Measure::Faults => vec![Reading::certain(faults())],
        Measure::Restarts => vec![Reading::certain(restarts(summary))],
        Measure::Findings => vec![findings(summary, rule)],
        _ => readings(runs, rule),
    };
    let unit = rule.measure.unit();
    let breaks = |value: f64| if rule.is_minimum { value < rule.limit } else { value > rule.limit };
    let is_proven = readings.iter().any(|reading| breaks(reading.proven));
    let is_bounded = readings.iter().all(|own| own.at_worst.is_some_and(|worst| !breaks(worst)));
    let has_run = rule.kind.is_always_there() || runs.iter().any(|run| run.has(rule));
    let warns = |code: Code| code.is_among(&summary.warnings);
    let (verdict, note) = match rule.measure {
        // Events that are left out make a count too low, and never too high.
        _ if unit == Unit::Count && !rule.is_minimum && is_proven => (Verdict::Fail, ""),
        _ if classes::lacked_by(rule, summary).is_some() => {
            (Verdict::Inconclusive, "it needs events that were switched off")
        }
        Measure::Count if rule.is_minimum && !is_proven => (Verdict::Pass, ""),
        Measure::Count if rule.is_minimum && summary.inconclusive => {
            (Verdict::Inconclusive, "the rest may be lost")
        }
        Measure::WakeUps if has_doubtful_clock(summary) || warns(Code::WRAPS_UNSEEN) => {
            (Verdict::Inconclusive, "the clock is in doubt")
        }
        _ if matches!(unit, Unit::Count | Unit::Value) && is_proven => (Verdict::Fail, ""),
        Measure::Findings if !is_bounded => {
            (Verdict::Inconclusive, "it is possible, and not proven")
        }
        Measure::Findings if blind_spot(summary, &rule.name).is_some() => {
            (Verdict::Inconclusive, "the capture cannot show it")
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

fn is_allowed(subject: &str, rule: &Rule) -> bool {
    rule.allowed
        .iter()
        .any(|pattern| matches(pattern, subject) || matches(pattern, without_id(subject)))
}

/// Whether `finding` violates `rule`. An `allow` entry excuses only a suspected finding, never a certain one.
fn breaks_rule(finding: &Finding, rule: &Rule) -> bool {
    let is_intended = !finding.certain && finding.subjects.iter().all(|own| is_allowed(own, rule));
    finding.code == rule.name && !is_intended
}

/// The finding's message. For a suspected finding, it adds the `allow` entry that would accept it.
fn describe(finding: &Finding, rules: &[&Rule]) -> String {
    let is_open = |subject: &&String| {
        !rules.iter().any(|rule| rule.name == finding.code && is_allowed(subject, rule))
    };
    let entry =
        |subject: &String| format!("{:?}", format!("{}:{}", finding.code, shortened(subject, 64)));
    let entries: Vec<_> =
        finding.subjects.iter().filter(is_open).take(FINDINGS_SHOWN).map(entry).collect();
    match finding.certain {
        true => finding.message.clone(),
        false => format!("{}. If so, write allow = [{}].", finding.message, entries.join(", ")),
    }
}

fn findings(summary: &Summary, rule: &Rule) -> Reading {
    let all = || all_findings(summary).filter(|own| breaks_rule(own, rule));
    let rests_on_times =
        !["fault", "deadlock", "out_of_memory", "lock_order", "queue_overflow", "stack_low"]
            .contains(&rule.name.as_str());
    let is_trusted = !(rests_on_times && has_doubtful_clock(summary));
    let (proven, seen) = (
        all().filter(|own| !own.may_be_invented && is_trusted).count() as f64,
        all().count() as f64,
    );
    Reading::between(proven, seen, seen)
}

/// Handles a rule whose subject is not in the capture. Fails if the name must be a mistake in the budget. If the
/// firmware gives such names only at run time, it may have hung before this one, so that gives only a note.
fn note_on_unseen_name(summary: &Summary, rule: &Rule) -> Result<Option<String>> {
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
    // `--from`, `--to` or a filter may have left the subject out, so its absence is no sign of a mistake.
    let is_left_out =
        [Code::EMPTY_WINDOW, Code::NO_MATCH].iter().any(|code| code.is_among(&summary.warnings));
    if known.contains(&(*kind, name)) || is_left_out {
        return Ok(None);
    }
    if *kind == BudgetKind::Boot {
        fail!("the capture has no boot stage, so [boot] limits nothing. Take that table out");
    }
    if *kind == BudgetKind::Heap {
        fail!("the capture has no allocation, so [heap] limits nothing. Take that table out");
    }
    let namesake = known.iter().find(|(_, own)| own == name);
    let lacks_names = Code::NO_NAMES.is_among(&summary.warnings);
    let advice = match namesake {
        _ if lacks_names => " The capture has no names: pass --elf.".into(),
        Some((other, _)) => format!(" It is a {other}: write [{other}.NAME]."),
        None if known.iter().any(|(own, _)| own == kind) => {
            suggestion(name, known.iter().filter(|(own, _)| own == kind).map(|(_, name)| *name))
        }
        None => format!(" The capture has no {kind} at all."),
    };
    let has_run_time_spans = || summary.runs.iter().any(|run| run.has_run_time_spans);
    let is_named_at_run_time =
        kind.is_named_at_run_time() || (*kind == BudgetKind::Span && has_run_time_spans());
    // A span, task or interrupt that has a namesake of another kind was probably put in the wrong table. That does
    // not hold for other kinds: a task's name is also that of its stack, and may be that of its lock.
    let is_of_another_kind = namesake.is_some()
        && matches!(kind, BudgetKind::Span | BudgetKind::Task | BudgetKind::Interrupt);
    if is_named_at_run_time && !is_of_another_kind && !lacks_names {
        let (name, advice) = (shortened(name, 64), if namesake.is_some() { "" } else { &advice });
        return Ok(Some(format!(
            "No {kind} `{name}` ran: the firmware may have hung before it.{advice}"
        )));
    }
    fail!("the firmware has no {kind} `{name}`.{advice}")
}
