//! Writes a budget that a good capture meets with room to spare.

use super::budget;
use super::check::{Verdict, check};
use super::kind::BudgetKind;
use super::{FEW, all_findings, blind_spot, has_doubtful_clock, load_noise, restarts};
use crate::analysis::summary::{Distribution, Finding, Summary, Timing};
use crate::error::{Result, fail};
use crate::trace::subject::SubjectKind;
use crate::trace::units::typed;
use crate::trace::warning::Code;
use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;

const MARGIN: f64 = 1.25;
/// With fewer wake-ups than this, the worst latency so far says little of the next run's.
const SELDOM: u64 = 50;

/// The limits before they are rounded, by kind, name and key.
type Figures<'a> = BTreeMap<(BudgetKind, &'a str), BTreeMap<&'static str, f64>>;

/// Returns the text of a budget. A limit that `check` would not pass on this same capture is left out.
pub(crate) fn draft(summary: &Summary) -> Result<String> {
    if let Some(fault) = summary.runs.iter().find_map(|run| run.fault.as_ref()) {
        fail!("a draft needs a good capture, and this one has a fault: {}", fault.cause);
    }
    let is_fatal =
        |own: &&Finding| own.certain && ["deadlock", "out_of_memory"].contains(&own.code);
    if let Some(finding) = all_findings(summary).find(is_fatal) {
        fail!("a draft needs a good capture, and this one has: {}", finding.message);
    }
    let mut figures = limits_of_all(summary);
    if !figures.is_empty() {
        let judged = check(summary, budget::parse(&written(&figures, summary))?)?.budgets;
        let unmet = judged.iter().filter(|own| own.verdict != Verdict::Pass);
        let unmet: BTreeSet<_> = unmet.map(|own| (own.kind, &*own.name, &*own.key)).collect();
        for (&(kind, name), limits) in &mut figures {
            limits.retain(|key, _| !unmet.contains(&(kind, name, *key)));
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

fn limits_of_all(summary: &Summary) -> Figures<'_> {
    let mut figures = Figures::new();
    let mut note = |subject, key, value: f64| {
        let own = figures.entry(subject).or_default().entry(key).or_insert(value);
        *own = if key == "min_count" { own.min(value) } else { own.max(value) };
    };
    let has_load = !Code::NO_IDLE.is_among(&summary.warnings);
    for run in &summary.runs {
        // In a boot log, short calls vary by far more than `MARGIN`. So those under 1% of the boot get no limit.
        let least = run
            .boot
            .as_ref()
            .filter(|_| run.imported.is_some())
            .map_or(0, |boot| boot.known_ns / 100);
        let is_wanted = |own: &&Timing| {
            matches!(own.kind, SubjectKind::Span | SubjectKind::Interrupt | SubjectKind::Task)
                && !own.has_untold_instances
                && own.response.as_ref().is_some_and(|response| response.max_ns >= least)
        };
        let handlers = run.timing.iter().filter(|own| own.kind == SubjectKind::Interrupt);
        let longest_handler = handlers.map(|own| own.net.max).max().unwrap_or(0);
        // With no priorities, as under an executor, any task may have to wait for all of another's turn.
        let unranked = run
            .contexts
            .iter()
            .filter(|own| own.kind == SubjectKind::Task && own.priority.is_none());
        let unranked: BTreeSet<_> = unranked.map(|own| own.index).collect();
        let is_unranked =
            |own: &Timing| own.kind == SubjectKind::Task && unranked.contains(&own.index);
        let turns = run.timing.iter().filter(|own| is_unranked(own));
        let longest_turn = turns.map(|own| own.net.max).max().unwrap_or(0);
        let tasks =
            run.timing.iter().filter(|own| own.kind == SubjectKind::Task && own.period.is_some());
        let longest_of_any_task = tasks.map(|own| own.net.max).max().unwrap_or(0);
        for timing in run.timing.iter().filter(is_wanted) {
            let hindrance = longest_handler
                + match timing.latency.as_ref() {
                    _ if is_unranked(timing) => longest_turn,
                    // The task has sometimes waited for more than a handler, so another task outranks it. It has run
                    // too seldom to have met the worst such wait, so allow for the longest activation of any periodic
                    // task.
                    Some(own)
                        if own.count < SELDOM && own.max_ns > own.p50_ns + longest_handler =>
                    {
                        longest_of_any_task
                    }
                    _ => 0,
                };
            // A boot happens once and in one order, so its parts need no room for chance.
            let limits = if least > 0 { limits_in_boot(timing) } else { limits(timing, hindrance) };
            limits.into_iter().for_each(|(key, value)| {
                note((timing.kind.into(), timing.name.as_str()), key, value)
            });
        }
        for stage in run.stages.iter().filter(|own| own.complete && own.prompt_ns == 0) {
            note((BudgetKind::Stage, &stage.name), "max", stage.duration_ns as f64 * MARGIN);
        }
        if let Some(boot) = run.boot.as_ref().filter(|boot| !boot.is_end_untimed) {
            ["max", "max_known"]
                .into_iter()
                .for_each(|key| note((BudgetKind::Boot, ""), key, boot.known_ns as f64 * MARGIN));
        }
        for core in run.cores.iter().filter(|core| has_load && core.busy_ns > 0) {
            let load = core.busy_ns as f64 / (core.busy_ns + core.idle_ns) as f64;
            let noise = load_noise(&core.loads_by_tenth());
            note((BudgetKind::Core, &core.name), "max_load", load * MARGIN + noise);
        }
    }
    figures
}

fn written(figures: &Figures, summary: &Summary) -> String {
    let mut text = String::from(
        "# Drafted from a capture, with room for what another good run may bring.\n# Tighten each limit to what the product needs.\n",
    );
    text += "# It limits no lock, queue, counter, stack or heap size.\n";
    let seen: BTreeSet<_> = all_findings(summary).map(|own| own.code).collect();
    for code in &seen {
        let _ = writeln!(text, "# Check that the capture is good: it has the finding {code}.");
    }
    let is_shown_absent = |code: &&str| !seen.contains(code) && blind_spot(summary, code).is_none();
    let forbidden: Vec<_> =
        ["out_of_memory", "missed_cycle"].into_iter().filter(is_shown_absent).collect();
    if !forbidden.is_empty() && !has_doubtful_clock(summary) {
        let _ = writeln!(text, "\n[findings]\nforbid = {forbidden:?}");
    }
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
                    writeln!(text, "{key} = \"{}%\"", (value * 100.0).ceil().min(100.0))
                }
                _ => writeln!(text, "{key} = \"{}\"", typed(rounded_up(*value))),
            };
        }
    }
    text
}

fn limits_in_boot(timing: &Timing) -> Vec<(&'static str, f64)> {
    let response = timing.response.iter().filter(|response| response.count > 0);
    response
        .flat_map(|own| [("max", worst(own) * MARGIN), ("min_count", own.count as f64)])
        .collect()
}

/// The limits for one span, task or interrupt. `hindrance` is how long something else may hold up any one instance.
///
/// The limit on the median is tight, and is what catches a slowdown. The worst case depends on what happens to
/// coincide, so its limit gets much more room.
fn limits(timing: &Timing, hindrance: u64) -> Vec<(&'static str, f64)> {
    let Some(response) = timing.response.as_ref().filter(|response| response.count > 0) else {
        return Vec::new();
    };
    let with_room = |times: &Distribution| {
        let tail = worst(times) - times.p50_ns as f64;
        2.0 * (worst(times) + tail + hindrance as f64)
    };
    let mut limits = vec![("max", with_room(response)), ("min_count", response.count as f64)];
    if response.count >= FEW {
        limits.push(("p50", response.statistics.percentile(90.0) as f64 * MARGIN));
    }
    let latency = timing.latency.as_ref().filter(|latency| latency.count >= FEW);
    limits.extend(latency.map(|latency| ("max_latency", with_room(latency))));
    let regular = timing
        .period
        .as_ref()
        .filter(|period| period.count >= FEW && period.max_ns < period.min_ns / 2 * 3);
    limits.extend(regular.map(|period| ("max_period", period.max_ns as f64 * MARGIN)));
    limits
}

fn worst(times: &Distribution) -> f64 {
    times.max_ns.max(times.unfinished_ns) as f64
}

/// Rounds up to two significant digits.
fn rounded_up(nanos: f64) -> i64 {
    let unit = 10f64.powi(nanos.max(10.0).log10() as i32 - 1);
    ((nanos / unit).ceil() * unit) as i64
}

/// `name` as a quoted TOML key. All but letters, digits, spaces and ASCII punctuation is escaped, so that no name can
/// control a terminal or be changed by an editor.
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
