//! The results of `check` and `diff`, for a terminal, a pull request or a CI server.

use super::columns;
use crate::judge::check::{Check, Judged, Verdict};
use crate::judge::diff::{Basis, Change, Diff, Item, Side};
use crate::judge::figures::Unit;
use crate::judge::kind::BudgetKind;
use crate::trace::text::{printable, shortened};
use crate::trace::units::{counted, duration, grouped};
use serde::Serialize;
use std::fmt::Write;

const NAME_WIDTH: usize = 48;
const DOUBTS_SHOWN: usize = 5;
const CAUSES_NAMED: usize = 3;
/// A comparison shows every item that is slower, and at most this many rows of each other kind of change.
const ROWS_BESIDE_CAUSES: usize = 5;

/// The first columns have words, and are aligned left.
const LEFT_COLUMNS: usize = 3;

/// A table between a headline and notes.
pub(crate) struct Report {
    headline: String,
    header: &'static [&'static str],
    rows: Vec<Vec<String>>,
    notes: Vec<String>,
}

impl Report {
    pub(crate) fn of_check(check: &Check) -> Self {
        let count =
            |verdict| check.budgets.iter().filter(|budget| budget.verdict == verdict).count();
        let all = counted(check.budgets.len() as u64, "budget");
        let headline = match check.verdict {
            Verdict::Pass => format!("PASS: {all} met"),
            Verdict::Fail => format!("FAIL: {} of {all} broken", count(Verdict::Fail)),
            Verdict::Inconclusive => {
                "INCONCLUSIVE: no budget is shown to be broken, but the capture cannot prove a pass"
                    .into()
            }
        };
        let row = |budget: &Judged| {
            let verdict = ["pass", "inconclusive", "FAIL"][budget.verdict as usize];
            let verdict = if budget.note.is_empty() {
                verdict.into()
            } else {
                format!("{verdict}: {}", budget.note)
            };
            let [limit, measured] = figures(budget);
            vec![
                verdict,
                subject(budget.kind, &budget.name),
                printable(&budget.key).into(),
                limit,
                measured,
            ]
        };
        let mut notes: Vec<String> =
            check.notes.iter().map(|note| printable(note).into()).collect();
        let is_explainable = |budget: &&Judged| {
            budget.verdict == Verdict::Fail
                && budget.unit == Unit::Time
                && !matches!(
                    budget.kind,
                    BudgetKind::Flow | BudgetKind::Boot | BudgetKind::InterruptsOff
                )
        };
        notes.extend(check.budgets.iter().find(is_explainable).map(|budget| {
            format!(
                "To see where the time went, decode the capture with --explain {:?}.",
                shortened(&budget.name, NAME_WIDTH)
            )
        }));
        let rows = check.budgets.iter().map(row).collect();
        Self {
            headline,
            header: &["Verdict", "Subject", "Budget", "Limit", "Measured"],
            rows,
            notes,
        }
    }

    /// The report of a comparison. Without `all_rows`, it lists every slower item but only a few others, and counts
    /// the rest.
    pub(crate) fn of_diff(diff: &Diff, all_rows: bool) -> Self {
        let threshold = format!("{}%", (diff.threshold * 1e8).round() / 1e6);
        let headline = match (&diff.new_fault, diff.regression) {
            (Some(_), _) => "REGRESSION: the new capture has a fault".into(),
            _ if let Some(finding) = diff.new_findings.first() => {
                format!("REGRESSION: {}", shortened(finding, 200))
            }
            (_, true) if let Some(change) = boot_change(diff) => format!("REGRESSION: {change}"),
            (_, true) if let Some(causes) = causes(diff) => format!("REGRESSION: {causes}"),
            (_, true) => format!("REGRESSION: a load is higher by more than {threshold}"),
            _ if diff.doubts.is_empty() => format!("No regression past {threshold}"),
            _ => "INCONCLUSIVE: no regression shows, but one may be hidden".into(),
        };
        let word = |change| {
            ["SLOWER", "faster", "added", "removed", "follows", "uncertain", "same"]
                [change as usize]
                .to_owned()
        };
        let row = |item: &Item| {
            let pair = |cell: &dyn Fn(&Side) -> String| {
                [&item.old, &item.new].map(|side| side.as_ref().map_or("-".into(), cell))
            };
            let means = pair(&|side| match side.count {
                0 => "not ended".into(),
                _ => duration(side.mean(item.basis)),
            });
            let figure = match item.basis {
                Basis::SelfTime => "mean self time",
                Basis::WallTime => "mean wall time",
            };
            let ratio = item.ratio.map_or("-".into(), |ratio| format!("{:+.1}%", ratio * 100.0));
            let rates = pair(&|side| format!("{:.1}", side.per_second)).join(" > ");
            let names = [word(item.change), subject(item.kind, &item.name), figure.into()];
            names.into_iter().chain(means).chain([ratio, rates]).collect()
        };
        let room = |change| match change {
            _ if all_rows => usize::MAX,
            Change::Slower => usize::MAX,
            Change::Same => 0,
            _ => ROWS_BESIDE_CAUSES,
        };
        let of_a_change = diff.items.chunk_by(|a, b| a.change == b.change);
        let mut rows: Vec<_> = of_a_change
            .flat_map(|items| items.iter().take(room(items[0].change)))
            .map(row)
            .collect();
        let unchanged =
            diff.items.iter().filter(|item| item.change == Change::Same && !all_rows).count();
        let mut hidden = diff.items.len() - rows.len() - unchanged;
        rows.extend(diff.cores.iter().map(|core| {
            let [old, new] = [core.old, core.new].map(|load| load.map_or("-".into(), share));
            let points = core
                .old
                .zip(core.new)
                .map_or("-".into(), |(old, new)| format!("{:+.2} points", (new - old) * 100.0));
            vec![
                word(core.change),
                shortened(&core.name, NAME_WIDTH),
                "load".into(),
                old,
                new,
                points,
                String::new(),
            ]
        }));
        for mut others in resource_and_profile_rows(diff) {
            hidden += others.len().saturating_sub(room(Change::Follows));
            others.truncate(room(Change::Follows));
            rows.extend(others);
        }
        let mut notes = vec![match &diff.boot {
            Some(_) => format!(
                "A change counts if it is over {threshold} of the old time, and a fifth of that of the whole boot."
            ),
            None => format!(
                "A change counts if it is over {threshold} of the old time, its noise and one tick."
            ),
        }];
        notes.extend(diff.boot.iter().map(|boot| {
            format!(
                "What is known of the boot took {}, and now takes {}.",
                duration(boot.old_ns),
                duration(boot.new_ns)
            )
        }));
        let [old, new] = diff.captures;
        if old + new > 2 {
            notes.push(format!("It must also stand out from the spread between the {old} old captures and the {new} new."));
        }
        notes.extend((hidden > 0).then(|| {
            format!(
                "Smaller changes that are no cause: {}, which --all shows.",
                grouped(hidden as u64)
            )
        }));
        notes.extend(
            (unchanged > 0)
                .then(|| format!("Unchanged: {}, which --all shows.", grouped(unchanged as u64))),
        );
        notes.extend(
            diff.doubts.iter().take(DOUBTS_SHOWN).map(|doubt| format!("In doubt: {doubt}.")),
        );
        notes.extend(
            (diff.new_findings.iter().chain(&diff.new_suspicions))
                .take(DOUBTS_SHOWN)
                .map(|finding| format!("New: {finding}.")),
        );
        notes
            .extend(diff.new_fault.iter().map(|fault| format!("New fault: {}.", printable(fault))));
        Self {
            headline,
            header: &["Verdict", "Subject", "Figure", "Old", "New", "Change", "A second"],
            rows,
            notes,
        }
    }

    pub(crate) fn text(&self) -> String {
        let table = columns::render(LEFT_COLUMNS, self.header, self.rows.iter().cloned());
        format!(
            "{table}\n\n{}{}\n",
            self.notes.iter().map(|note| format!("{note}\n")).collect::<String>(),
            self.headline
        )
    }

    pub(crate) fn markdown(&self) -> String {
        let line = |cells: Vec<String>| format!("| {} |\n", cells.join(" | "));
        let mut text = format!("**{}**\n\n", escaped(&self.headline, "&<>|`*_[]\\~@#$"));
        text += &line(self.header.iter().map(|&title| title.into()).collect());
        text += &line(
            (0..self.header.len())
                .map(|index| if index < LEFT_COLUMNS { "---" } else { "---:" }.into())
                .collect(),
        );
        text.extend(
            self.rows
                .iter()
                .map(|row| line(row.iter().map(|cell| escaped(cell, "&<>|`*_[]\\~@#$")).collect())),
        );
        text.extend(
            self.notes.iter().map(|note| format!("\n{}\n", escaped(note, "&<>|`*_[]\\~@#$"))),
        );
        text
    }
}

/// The rows for changed figures of resources, and those for changed shares of a profile. Neither affects the verdict.
fn resource_and_profile_rows(diff: &Diff) -> [Vec<Vec<String>>; 2] {
    let figures = diff.figures.iter().map(|own| {
        let [old, new] = [own.old, own.new].map(writer(own.unit));
        let word = if own.new > own.old { "higher" } else { "lower" };
        let change = if own.old > 0.0 {
            format!("{:+.1}%", (own.new / own.old - 1.0) * 100.0)
        } else {
            "-".into()
        };
        vec![
            word.into(),
            subject(own.kind, &own.name),
            own.key.replace('_', " "),
            old,
            new,
            change,
            String::new(),
        ]
    });
    let shares = diff.profile.iter().map(|own| {
        let word = match (own.is_noise, own.new > own.old) {
            (true, _) => "noise",
            (_, true) => "hotter",
            (_, false) => "cooler",
        };
        let points = format!("{:+.2} points", (own.new - own.old) * 100.0);
        vec![
            word.into(),
            format!("function {}", shortened(&own.name, NAME_WIDTH)),
            "share of samples".into(),
            share(own.old),
            share(own.new),
            points,
            String::new(),
        ]
    });
    [figures.collect(), shares.collect()]
}

/// Names the first few items that are slower. `None` if no item is, as when only a core's load has risen.
fn causes(diff: &Diff) -> Option<String> {
    let slower = diff.items.iter().take_while(|item| item.change == Change::Slower);
    let cause = |item: &Item| {
        let by = item.ratio.map_or(String::new(), |ratio| format!(" by {:.1}%", ratio * 100.0));
        format!("{} is slower{by}", subject(item.kind, &item.name))
    };
    let mut causes: Vec<_> = slower.clone().take(CAUSES_NAMED).map(cause).collect();
    let rest = slower.count() - causes.len();
    causes.extend((rest > 0).then(|| format!("{} more are too", grouped(rest as u64))));
    (!causes.is_empty()).then(|| causes.join("; "))
}

fn writer(unit: Unit) -> fn(f64) -> String {
    match unit {
        Unit::Count => |count| grouped(count as u64),
        Unit::Share => share,
        Unit::Value => |value| value.to_string(),
        Unit::Time => |nanos| duration(nanos as u64),
    }
}

/// Says how much slower the boot is, and which item has grown most.
fn boot_change(diff: &Diff) -> Option<String> {
    let boot = diff.boot.as_ref().filter(|boot| !boot.may_be_noise)?;
    let slower = diff.items.iter().filter(|item| item.change == Change::Slower);
    let worst = slower.max_by_key(|item| item.increase_ns())?;
    let more = duration(worst.increase_ns().max(0) as u64);
    let place = format!("{more} more in {}", subject(worst.kind, &worst.name));
    Some(match boot.new_ns.checked_sub(boot.old_ns).filter(|&gain| gain > 0) {
        Some(gain) => format!("the boot is {} slower, with {place}", duration(gain)),
        None => format!("the boot is no slower up to init, but takes {place}"),
    })
}

pub(crate) fn json(result: &impl Serialize) -> String {
    serde_json::to_string_pretty(result).unwrap_or_default() + "\n"
}

/// The result as JUnit XML. An inconclusive budget is written as an `<error>`, so that no CI server counts it as
/// passed.
pub(crate) fn junit(check: &Check) -> String {
    let xml = |text: &str| {
        escaped(&printable(text), "&<>\"'").replace(['\u{FFFE}', '\u{FFFF}'], "\u{FFFD}")
    };
    let case = |class: &str, name: &str, verdict, message: &str| {
        let inside = match verdict {
            Verdict::Pass => String::new(),
            Verdict::Fail => format!("<failure message=\"{}\"/>", xml(message)),
            Verdict::Inconclusive => {
                format!("<error type=\"inconclusive\" message=\"{}\"/>", xml(message))
            }
        };
        (
            verdict,
            format!(
                "    <testcase classname=\"{}\" name=\"{}\">{inside}</testcase>\n",
                xml(class),
                xml(name)
            ),
        )
    };
    let judged = |budget: &Judged| {
        let [limit, measured] = figures(budget);
        let message = format!("measured {measured}, limit {limit}. {}", budget.note);
        case(
            &format!("{}.{}", budget.kind, budget.name),
            &budget.key,
            budget.verdict,
            message.trim_end(),
        )
    };
    let mut cases: Vec<_> = check.budgets.iter().map(judged).collect();
    if cases.iter().all(|(verdict, _)| *verdict < check.verdict) {
        cases.push(case("capture", "whole", check.verdict, "the capture is in doubt"));
    }
    let count = |wanted| cases.iter().filter(|(verdict, _)| *verdict == wanted).count();
    let mut text = String::from("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n");
    let (tests, failures, errors) =
        (cases.len(), count(Verdict::Fail), count(Verdict::Inconclusive));
    let _ = writeln!(
        text,
        "  <testsuite name=\"tracehost check\" tests=\"{tests}\" failures=\"{failures}\" errors=\"{errors}\">"
    );
    text.extend(cases.iter().map(|(_, case)| case.as_str()));
    text + "  </testsuite>\n</testsuites>\n"
}

/// Replaces each character of `marks` in `text` with a numeric character reference, which both XML and Markdown read.
fn escaped(text: &str, marks: &str) -> String {
    text.chars()
        .map(|letter| {
            if marks.contains(letter) { format!("&#{};", u32::from(letter)) } else { letter.into() }
        })
        .collect()
}

fn subject(kind: BudgetKind, name: &str) -> String {
    match kind {
        BudgetKind::Core => shortened(name, NAME_WIDTH),
        _ if kind.has_names() => format!("{kind} {}", shortened(name, NAME_WIDTH)),
        _ => kind.to_string(),
    }
}

fn share(share: f64) -> String {
    format!("{:.2}%", share * 100.0)
}

/// Formats the limit and the measured value. Two different times that would round alike are given in nanoseconds.
fn figures(budget: &Judged) -> [String; 2] {
    let both = |write: fn(f64) -> String| {
        [budget.limit, budget.measured].map(|figure| figure.map_or("-".into(), write))
    };
    match both(writer(budget.unit)) {
        [limit, measured]
            if budget.unit == Unit::Time
                && limit == measured
                && budget.limit != budget.measured =>
        {
            both(|nanos| format!("{} ns", grouped(nanos as u64)))
        }
        rounded => rounded,
    }
}
