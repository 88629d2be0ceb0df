//! The clock of a hosted program: the first usable counter that `survey` lists. It is chosen once, as tracing
//! starts.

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

/// Chooses the clock, and returns a reason for the host to show: why the best counter was passed over, or, if that
/// one was chosen, why it is fit.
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

/// Reads the chosen counter. It reads 0 until `choose` has run.
pub(super) struct Chosen;

impl Clock for Chosen {
    #[inline(always)]
    fn spec(&self) -> ClockSpec {
        // Every event calls this, and needs only the width and the direction. Leaving out the name and the rate
        // makes it a constant, which costs nothing. The free function `spec` below has the whole description.
        ClockSpec::new("", Rate::UNKNOWN)
    }

    #[inline(always)]
    fn read(&self) -> u64 {
        CHOICE.get().map_or(0, |choice| (choice.read)())
    }
}

/// The description of the chosen counter, with its name and its rate.
pub(super) fn spec() -> ClockSpec {
    CHOICE.get().map_or(Chosen.spec(), |choice| ClockSpec::new(choice.name, Rate::hz(choice.hz)))
}
