//! Judges summaries: `check` holds one to a budget, `diff` compares two builds, and `draft` writes a budget.
//!
//! Missing evidence must never give a pass. Where lost events or a doubtful clock could hide a violation or a
//! regression, the verdict is inconclusive.

pub(crate) mod budget;
pub(crate) mod check;
mod classes;
pub(crate) mod diff;
pub(crate) mod draft;
mod evidence;
pub(crate) mod figures;
pub(crate) mod kind;
mod profiles;
mod spread;
mod totals;

use crate::analysis::statistics::Moments;
use crate::analysis::summary::{Finding, Summary};
use crate::trace::warning::Code;

/// Fewer instances than this do not show how much their times vary.
const FEW: u64 = 10;

/// Whether the measured times may themselves be wrong. They then prove neither a pass nor a violation.
fn has_doubtful_clock(summary: &Summary) -> bool {
    let codes = [
        Code::CLOCK_BACKWARDS,
        Code::CLOCK_RATE,
        Code::CLOCK_SKEW,
        Code::CLOCK_STOPPED,
        Code::CLOCK_STUCK,
        Code::HALTED,
    ];
    codes.iter().any(|code| code.is_among(&summary.warnings))
}

fn restarts(summary: &Summary) -> u64 {
    summary.runs.iter().map(|run| 1 + run.restarts).sum::<u64>().saturating_sub(1)
}

/// By how much another run's load may differ from this run's by chance, as a share of 1. `tenths` holds the load in
/// each tenth of this run, in millionths.
fn load_noise(tenths: &Moments) -> f64 {
    /// The value of Student's t for ten samples that gives the same confidence as three standard errors do for many.
    const STANDARD_ERRORS: f64 = 4.1;
    match tenths.count {
        0 | 1 => 0.0,
        _ => STANDARD_ERRORS * (2.0 * tenths.variance_of_mean()).sqrt() / 1e6,
    }
}

fn all_findings(summary: &Summary) -> impl Iterator<Item = &Finding> {
    summary.runs.iter().flat_map(|run| &run.findings)
}

/// Why some run of the capture could not have shown a finding with this code, if there is such a run.
fn blind_spot<'a>(summary: &'a Summary, code: &str) -> Option<&'a str> {
    let mut all = summary.runs.iter().flat_map(|run| &run.blind_spots);
    all.find(|own| own.code == code).map(|own| own.reason.as_str())
}
