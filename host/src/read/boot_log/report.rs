//! Parses U-Boot's bootstage report: a table of *marks*, each a named moment of the boot, and then of accumulated
//! times.

use super::line::pattern;
use crate::trace::event::Nanos;
use crate::trace::facts::Accumulated;
use regex::Regex;
use std::sync::LazyLock;

static ROW: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"^\s*(\d[,0-9]{0,14})(?:\s+(-?\d[,0-9]{0,26}))?\s+([A-Za-z_][ -~]*?)\s*$")
});

pub(super) struct Mark {
    pub(super) name: String,
    /// The time since the counter's first zero. Where the counter starts again, its new zero is put at the mark
    /// before.
    pub(super) time: Nanos,
    pub(super) follows_restart: bool,
}

#[derive(Default)]
pub(super) struct Report {
    /// The index of the report's heading among the boot's lines.
    pub(super) line: usize,
    /// In the order of their times.
    pub(super) marks: Vec<Mark>,
    pub(super) accumulated: Vec<Accumulated>,
    is_accumulating: bool,
    /// The time at which the counter last started from zero.
    origin: Nanos,
}

pub(super) fn is_row(text: &str) -> bool {
    text.starts_with(' ') && text.len() < 64 && ROW.is_match(text)
}

impl Report {
    /// Begins a report if `text` is a report's heading. `line` is the index of `text` among the boot's lines.
    pub(super) fn begin(text: &str, line: usize) -> Option<Self> {
        text.contains("Timer summary in microseconds").then(|| Self { line, ..Self::default() })
    }

    /// Returns false if `text` is no part of the report.
    pub(super) fn read(&mut self, text: &str) -> bool {
        self.is_accumulating |= text.contains("Accumulated time");
        let Some(row) = ROW.captures(text) else {
            return text.trim().is_empty()
                || text.contains("Elapsed")
                || text.contains("Accumulated");
        };
        let nanos = row[1].replace(',', "").parse::<Nanos>().unwrap_or(0).min(1 << 40) * 1000;
        let name = row[3].to_owned();
        match row.get(2) {
            None if self.is_accumulating => {
                self.accumulated.push(Accumulated { name, duration_ns: nanos as u64 })
            }
            // A row is `Mark Elapsed Stage`. After a restart of the counter, U-Boot counts `Elapsed` from zero, so
            // the two numbers are equal.
            Some(elapsed) => self.add(name, nanos, elapsed.as_str() == &row[1]),
            None => return false,
        }
        true
    }

    fn add(&mut self, name: String, count: Nanos, counts_from_zero: bool) {
        let latest = self.marks.last().map_or(0, |mark| mark.time);
        let follows_restart = counts_from_zero && self.origin + count < latest;
        if follows_restart {
            self.origin = latest.min(1 << 59);
        }
        let time = self.origin + count;
        let place = self.marks.partition_point(|mark| mark.time <= time);
        self.marks.insert(place, Mark { name, time, follows_restart });
    }

    /// The index of the latest mark of this name.
    pub(super) fn find(&self, name: &str) -> Option<usize> {
        self.marks.iter().rposition(|mark| mark.name.eq_ignore_ascii_case(name))
    }
}
