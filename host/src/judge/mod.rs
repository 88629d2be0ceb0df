//! Verdicts on summaries: against a budget, or against each other.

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

/// Whether a time that was measured may itself be wrong, and so proves nothing.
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

/// By how much another run's load may differ by chance, given the loads of this one's tenths in millionths.
fn load_noise(tenths: &Moments) -> f64 {
    /// Student's t for ten values, at the confidence that three standard errors have for many.
    const STANDARD_ERRORS: f64 = 4.1;
    match tenths.count {
        0 | 1 => 0.0,
        _ => STANDARD_ERRORS * (2.0 * tenths.variance_of_mean()).sqrt() / 1e6,
    }
}

fn all_findings(summary: &Summary) -> impl Iterator<Item = &Finding> {
    summary.runs.iter().flat_map(|run| &run.findings)
}

/// What keeps a run of the capture from showing findings of this code.
fn blind_spot<'a>(summary: &'a Summary, code: &str) -> Option<&'a str> {
    let mut all = summary.runs.iter().flat_map(|run| &run.blind_spots);
    all.find(|own| own.code == code).map(|own| own.reason.as_str())
}
