//! The rules that name what is wrong. `docs/findings.md` states each.
//!
//! A finding is *certain* only if the trace proves a fault. Anything else is a *suspicion*, which
//! says what was seen and what would make it harmless.

mod blind_spots;
mod classes_off;
mod cycles;
mod deadlocks;
mod inversions;
mod lock_order;
mod stalls;
mod storms;
mod tabled;
mod waits;

pub(super) use cycles::MissedCycles;
pub(super) use inversions::Inversions;
pub(super) use lock_order::LockOrder;
pub(super) use stalls::Stalls;
pub(super) use storms::Storms;
pub(super) use tabled::conclude;

use super::summary::{FINDING_CODES, Finding, Run};
use crate::model::LONG;
use crate::trace::event::Nanos;
use crate::trace::text::shortened;
use crate::trace::units::{grouped, signed_duration};
use std::cmp::Reverse;

/// To be a finding, a wait, a run or a silence must last this many times as long as the longest before it.
const TIMES_LONGER: Nanos = 10;
/// It takes this many instances to show what is usual.
const FEWEST_INSTANCES: u64 = 10;
/// More findings of one kind than this are one line.
const MOST_LIKE_FINDINGS: usize = 2;
/// That line names at most this many of the other findings.
const NAMES_SHOWN: usize = 5;

/// Whether `length` is out of all proportion to the longest of its kind before it.
fn is_far_longer(length: Nanos, usual: Nanos) -> bool {
    length >= LONG && length >= usual.saturating_mul(TIMES_LONGER)
}

/// A finding that is being put into words.
pub(super) struct Found {
    code: &'static str,
    subjects: Vec<String>,
    others: Vec<String>,
    /// When it happened, or began.
    time: Nanos,
    from: Nanos,
    to: Nanos,
    details: String,
    /// `None` if the trace proves a fault.
    harmless_if: Option<&'static str>,
    /// Whether lost events or the clock may have made it up.
    may_be_invented: bool,
}

impl Found {
    /// A certain finding about `subject`, which lasted from the first of `times` to the second.
    pub(super) fn new(
        code: &'static str,
        subject: impl Into<String>,
        [from, to]: [Nanos; 2],
        details: String,
    ) -> Self {
        let subjects = vec![subject.into()];
        Self {
            code,
            subjects,
            others: Vec::new(),
            time: from,
            from,
            to,
            details,
            harmless_if: None,
            may_be_invented: false,
        }
    }

    /// Turns the finding into a suspicion, which is harmless if `condition` holds.
    pub(super) fn harmless_if(self, condition: &'static str) -> Self {
        Self { harmless_if: Some(condition), ..self }
    }

    /// If `applies`, turns the finding into a suspicion that lost events or the clock may have made up. A budget does
    /// not fail for such a finding.
    fn unreliable_if(self, applies: bool, condition: &'static str) -> Self {
        if applies { Self { may_be_invented: true, ..self.harmless_if(condition) } } else { self }
    }

    pub(super) fn add_to(self, run: &mut Run) {
        let (time, details) = (signed_duration(self.time), shortened(&self.details, 1800));
        let message = match self.harmless_if {
            None => format!("{} at {time}: {details}", self.code.replace('_', " ").to_uppercase()),
            Some(condition) => {
                format!(
                    "Worth a look ({}) at {time}: {details}. Harmless if {condition}",
                    self.code
                )
            }
        };
        run.findings.push(self.worded(&message));
    }

    fn worded(self, message: &str) -> Finding {
        let margin = ((self.to - self.from) / 10).max(100_000);
        // To whole microseconds, which are short to type.
        let (from_ns, to_ns) =
            ((self.from - margin).max(0) / 1000 * 1000, (self.to + margin) / 1000 * 1000);
        Finding {
            code: self.code,
            message: shortened(message, 2000),
            subjects: self.subjects,
            others: self.others,
            ts_ns: self.time,
            from_ns,
            to_ns,
            certain: self.harmless_if.is_none(),
            may_be_invented: self.may_be_invented,
        }
    }
}

/// Sorts the findings, the certain ones first, and merges many findings of one kind into one line.
fn put_in_order(findings: &mut Vec<Finding>) {
    let kind = |own: &Finding| {
        let rank = FINDING_CODES.iter().position(|code| *code == own.code);
        (!own.certain, rank, own.may_be_invented)
    };
    findings.sort_by_key(|own| (kind(own), own.from_ns));
    let mut lines = Vec::new();
    for like in findings.chunk_by_mut(|a, b| kind(a) == kind(b)) {
        if like.len() <= MOST_LIKE_FINDINGS {
            lines.extend_from_slice(like);
        } else {
            // The one that lasted longest speaks for the rest.
            like.sort_by_key(|own| Reverse(own.to_ns - own.from_ns));
            lines.push(as_one_line(&like[0], &like[1..]));
        }
    }
    *findings = lines;
}

fn as_one_line(first: &Finding, others: &[Finding]) -> Finding {
    let name = |own: &Finding| shortened(&own.subjects.join(" and "), 48);
    let names: Vec<_> = others.iter().take(NAMES_SHOWN).map(name).collect();
    let rest = if others.len() > NAMES_SHOWN { ", …" } else { "" };
    let count = grouped(others.len() as u64);
    let mut line = first.clone();
    line.message += &format!(". The same goes for {count} more: {}{rest}", names.join(", "));
    line.subjects.extend(others.iter().flat_map(|own| own.subjects.iter().cloned()));
    line
}
