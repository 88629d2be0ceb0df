//! Notes that tracehost adds to a capture while it reads a target's memory, such as that each read halts the core.
//!
//! Each remark is a line of text among the frames, so that decoding a saved capture gives the same result as decoding
//! it live. Saved captures hold these lines, so `parse` must go on accepting their wording.

use super::awaits::Parked;
use super::event::Nanos;
use std::fmt;

const HALTED: &str = "tracehost: the core is halted for each read";
/// The text before, between and after the two numbers of `Remark::Watched`.
const WATCHED: [&str; 3] = ["tracehost: records came for ", " us, and then none for ", " us"];
/// The start of a `Remark::Parked` line. The task follows as JSON.
const PARKED: &str = "tracehost: parked ";

pub(crate) enum Remark {
    Halted,
    /// Where one async task is parked at the end of the capture. Only this result is saved, and not the memory that
    /// it was read from, which may hold secrets.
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

/// Writes the remark as one line, with its newline.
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
