//! The rules that name what is wrong. `docs/findings.md` states each.
//!
//! A false alarm costs more than a miss, so each rule asks for proof, and for a wide margin.

mod cycles;
mod inversions;
mod stalls;
mod tabled;

pub(super) use cycles::MissedCycles;
pub(super) use inversions::Inversions;
pub(super) use stalls::Stalls;
pub(super) use tabled::FromTables;

use super::summary::{Finding, Run};
use crate::trace::event::Nanos;
use crate::trace::text::shortened;
use crate::trace::units::signed_duration;

/// A finding that is being put into words.
pub(super) struct Found {
    code: &'static str,
    /// When it happened, or began.
    time: Nanos,
    from: Nanos,
    to: Nanos,
    details: String,
    is_certain: bool,
}

impl Found {
    pub(super) fn new(code: &'static str, from: Nanos, to: Nanos, details: String) -> Self {
        Self { code, time: from, from, to, details, is_certain: true }
    }

    pub(super) fn add_to(self, run: &mut Run) {
        let title = self.code.replace('_', " ").to_uppercase();
        let doubt = if self.is_certain { "" } else { ", possibly," };
        let message = format!("{title}{doubt} at {}: {}", signed_duration(self.time), self.details);
        run.findings.push(self.worded(&message));
    }

    fn worded(&self, message: &str) -> Finding {
        let margin = ((self.to - self.from) / 10).max(100_000);
        // To whole microseconds, which are short to type.
        let (from_ns, to_ns) =
            ((self.from - margin).max(0) / 1000 * 1000, (self.to + margin) / 1000 * 1000);
        Finding {
            code: self.code,
            message: shortened(message, 2000),
            from_ns,
            to_ns,
            certain: self.is_certain,
        }
    }
}
