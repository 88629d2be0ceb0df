//! What a source that reads the target's memory says of its own reading.
//!
//! Each remark is a line of text in the capture, so that a saved capture gives what a live one did.

use super::awaits::Parked;
use super::event::Nanos;
use std::fmt;

const HALTED: &str = "tracehost: the core is halted for each read";
/// The text before, between and after the two numbers of a watch.
const WATCHED: [&str; 3] = ["tracehost: records came for ", " us, and then none for ", " us"];
/// JSON follows it.
const PARKED: &str = "tracehost: parked ";

pub(crate) enum Remark {
    Halted,
    /// The capture ends, and the target's memory tells this of one of its tasks. The memory itself
    /// is not kept, since it may hold secrets.
    Parked(Box<Parked>),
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
        } else if let Some(json) = line.strip_prefix(PARKED) {
            return serde_json::from_str(json).ok().map(Self::Parked);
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
}

/// With its line's end.
impl fmt::Display for Remark {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let [before, between, after] = WATCHED;
        match self {
            Self::Halted => writeln!(formatter, "{HALTED}"),
            Self::Parked(task) => {
                writeln!(formatter, "{PARKED}{}", serde_json::to_string(task).or(Err(fmt::Error))?)
            }
            Self::Watched { heard_for, silent_for } => {
                let (heard, silent) = (heard_for / 1000, silent_for / 1000);
                writeln!(formatter, "{before}{heard}{between}{silent}{after}")
            }
        }
    }
}
