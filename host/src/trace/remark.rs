//! What a source that reads the target's memory says of its own reading.
//!
//! Each remark is a line of text in the capture, so that a saved capture gives what a live one did.

use super::event::Nanos;
use super::facts::Watch;
use std::fmt;

const HALTED: &str = "tracehost: the core is halted for each read";
/// The text before, between and after the two numbers of a watch.
const WATCHED: [&str; 3] = ["tracehost: records came for ", " us, and then none for ", " us"];

#[derive(Clone, Copy)]
pub(crate) enum Remark {
    Halted,
    /// The capture ends. The host has read the rings for `heard_for`, from the first record to
    /// the last, and then found them empty for `silent_for`.
    Watched {
        heard_for: Nanos,
        silent_for: Nanos,
    },
}

impl Remark {
    pub(crate) fn parse(line: &str) -> Option<Self> {
        if line == HALTED {
            return Some(Self::Halted);
        }
        let [before, between, after] = WATCHED;
        let (heard, silent) =
            line.strip_prefix(before)?.strip_suffix(after)?.split_once(between)?;
        let nanos = |micros: &str| {
            let micros = micros.parse::<u64>().ok()?;
            Some(super::event::limited(i128::from(micros) * 1000))
        };
        Some(Self::Watched { heard_for: nanos(heard)?, silent_for: nanos(silent)? })
    }

    pub(crate) fn as_watch(self) -> Option<Watch> {
        let Self::Watched { heard_for, silent_for } = self else { return None };
        Some(Watch { heard_for: Some(heard_for), silent_for, reads_rings: true })
    }
}

/// With its line's end.
impl fmt::Display for Remark {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let [before, between, after] = WATCHED;
        match self {
            Self::Halted => writeln!(formatter, "{HALTED}"),
            Self::Watched { heard_for, silent_for } => {
                let (heard, silent) = (heard_for / 1000, silent_for / 1000);
                writeln!(formatter, "{before}{heard}{between}{silent}{after}")
            }
        }
    }
}
