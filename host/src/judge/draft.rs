//! Writes a budget that a good capture meets with room to spare.

use super::budget;
use super::check::{Verdict, check};
use super::kind::BudgetKind;
use super::restarts;
use crate::analysis::summary::{Distribution, Summary, Timing};
use crate::error::{Result, fail};
use crate::trace::subject::SubjectKind;
use crate::trace::units::typed;
use crate::trace::warning::Code;
use std::collections::BTreeMap;
use std::fmt::Write;

const MARGIN: f64 = 1.25;

/// The worst of each figure, by kind, name and key.
type Figures<'a> = BTreeMap<(BudgetKind, &'a str), BTreeMap<&'static str, f64>>;

/// It holds only what `check` passes on this very capture.
pub(crate) fn draft(summary: &Summary) -> Result<String> {
    if let Some(fault) = summary.runs.iter().find_map(|run| run.fault.as_ref()) {
        fail!("a draft needs a good capture, and this one has a fault: {}", fault.cause);
    }
    if let Some(deadlock) =
        summary.runs.iter().flat_map(|run| &run.findings).find(|own| own.code == "deadlock")
    {
        fail!("a draft needs a good capture, and this one has: {}", deadlock.message);
    }
    let mut figures = worst_figures(summary);
    if !figures.is_empty() {
        let judged = check(summary, budget::parse(&written(&figures, summary))?)?.budgets;
        for unmet in judged.iter().filter(|own| own.verdict != Verdict::Pass) {
            let is_unmet =
                |(kind, name): (BudgetKind, &str)| kind == unmet.kind && name == unmet.name;
            let own = figures.iter_mut().find(|(subject, _)| is_unmet(**subject));
            own.into_iter().for_each(|(_, limits)| _ = limits.remove(unmet.key.as_str()));
        }
        figures.retain(|_, limits| !limits.is_empty());
    }
    if figures.is_empty() {
        fail!(
            "the capture measures nothing that a budget could limit. Trace a span, a handler or idling"
        );
    }
    let text = written(&figures, summary);
    if text.len() as u64 > budget::MAX_BYTES {
        fail!(
            "the draft would be longer than a budget may be. Choose a part with --name or --context"
        );
    }
    Ok(text)
}

fn worst_figures(summary: &Summary) -> Figures<'_> {
    let mut figures = Figures::new();
    let mut note = |subject, key, value: f64| {
        let own = figures.entry(subject).or_default().entry(key).or_insert(value);
        *own = if key == "min_count" { own.min(value) } else { own.max(value) };
    };
    let has_load = !Code::NO_IDLE.is_among(&summary.warnings);
    for run in &summary.runs {
        // In a boot log, the short calls vary by far more than the margin.
        let least = run
            .boot
            .as_ref()
            .filter(|_| run.imported.is_some())
            .map_or(0, |boot| boot.known_ns / 100);
        let is_wanted = |own: &&Timing| {
            matches!(own.kind, SubjectKind::Span | SubjectKind::Interrupt | SubjectKind::Task)
                && own.response.as_ref().is_some_and(|response| response.max_ns >= least)
        };
        for timing in run.timing.iter().filter(is_wanted) {
            limits(timing).into_iter().for_each(|(key, value)| {
                note((timing.kind.into(), timing.name.as_str()), key, value as f64)
            });
        }
        for stage in run.stages.iter().filter(|own| own.complete && own.prompt_ns == 0) {
            note((BudgetKind::Stage, &stage.name), "max", stage.duration_ns as f64);
        }
        if let Some(boot) = &run.boot {
            ["max", "max_known"]
                .into_iter()
                .for_each(|key| note((BudgetKind::Boot, ""), key, boot.known_ns as f64));
        }
        for core in run.cores.iter().filter(|core| has_load && core.busy_ns > 0) {
            let load = core.busy_ns as f64 / (core.busy_ns + core.idle_ns) as f64;
            note((BudgetKind::Core, &core.name), "max_load", load);
        }
    }
    figures
}

fn written(figures: &Figures, summary: &Summary) -> String {
    let mut text = String::from(
        "# Drafted from a capture: its worst times and loads, a quarter more, and half of its counts.\n",
    );
    if restarts(summary) > 0 {
        let _ = writeln!(text, "\n[run]\nmax_restarts = {}", restarts(summary));
    }
    for (&(kind, name), limits) in figures {
        let is_bare = !name.is_empty()
            && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(&byte));
        let _ = match kind {
            BudgetKind::Boot => writeln!(text, "\n[boot]"),
            _ => writeln!(text, "\n[{kind}.{}]", if is_bare { name.into() } else { quoted(name) }),
        };
        for (&key, value) in limits {
            let _ = match key {
                "min_count" => writeln!(text, "{key} = {}", (value / 2.0).ceil()),
                "max_load" => {
                    writeln!(text, "{key} = \"{}%\"", (value * MARGIN * 100.0).ceil().min(100.0))
                }
                _ => writeln!(text, "{key} = \"{}\"", typed(rounded_up(value * MARGIN))),
            };
        }
    }
    text
}

fn limits(timing: &Timing) -> Vec<(&'static str, u64)> {
    let worst = |times: &Distribution| times.max_ns.max(times.unfinished_ns);
    let Some(response) = timing.response.as_ref().filter(|response| response.count > 0) else {
        return Vec::new();
    };
    let mut limits = vec![("max", worst(response)), ("min_count", response.count)];
    if response.count >= 200 {
        limits.push(("p99", response.p99_ns));
    }
    limits.extend(timing.latency.as_ref().map(|latency| ("max_latency", worst(latency))));
    let regular = timing
        .period
        .as_ref()
        .filter(|period| period.count >= 10 && period.max_ns < period.min_ns / 2 * 3);
    limits.extend(regular.map(|period| ("max_period", period.max_ns)));
    limits
}

/// To two digits.
fn rounded_up(nanos: f64) -> i64 {
    let unit = 10f64.powi(nanos.max(10.0).log10() as i32 - 1);
    ((nanos / unit).ceil() * unit) as i64
}

/// What is no letter or mark is escaped, so that no name acts on a terminal or is changed by an editor.
fn quoted(name: &str) -> String {
    let escape = |letter: char| match letter {
        '"' | '\\' => format!("\\{letter}"),
        _ if letter == ' ' || letter.is_ascii_graphic() || letter.is_alphanumeric() => {
            letter.into()
        }
        _ => format!("\\U{:08X}", u32::from(letter)),
    };
    format!("\"{}\"", name.chars().map(escape).collect::<String>())
}
