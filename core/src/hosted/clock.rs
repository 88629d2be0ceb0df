//! The clock that the survey chose.

use super::survey;
use crate::clock::{Clock, ClockSpec, Rate};
use std::format;
use std::string::String;
use std::sync::OnceLock;

struct Choice {
    name: &'static str,
    read: fn() -> u64,
    hz: u64,
}

static CHOICE: OnceLock<Choice> = OnceLock::new();

/// Chooses the clock, and returns the reason: why the better ones were passed over, or why this is fit.
pub(super) fn choose() -> String {
    let mut reason = None;
    for candidate in survey::candidates() {
        if let (Some(read), Some(hz)) = (candidate.read, candidate.hz) {
            CHOICE.get_or_init(|| Choice { name: candidate.name, read, hz });
            return reason.unwrap_or(candidate.reason);
        }
        reason.get_or_insert(format!("not {}: {}", candidate.name, candidate.reason));
    }
    String::new()
}

pub(super) struct Chosen;

impl Clock for Chosen {
    #[inline(always)]
    fn spec(&self) -> ClockSpec {
        // The name and the rate come separately, so that this folds away on the short path.
        ClockSpec::new("", Rate::UNKNOWN)
    }

    #[inline(always)]
    fn read(&self) -> u64 {
        CHOICE.get().map_or(0, |choice| (choice.read)())
    }
}

/// The name and the rate of the choice.
pub(super) fn spec() -> ClockSpec {
    CHOICE.get().map_or(Chosen.spec(), |choice| ClockSpec::new(choice.name, Rate::hz(choice.hz)))
}
