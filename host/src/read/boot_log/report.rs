//! U-Boot's bootstage report.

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
    /// Where the counter starts again, its zero is put at the mark before.
    pub(super) time: Nanos,
    pub(super) follows_restart: bool,
}

#[derive(Default)]
pub(super) struct Report {
    /// Its heading's place among the boot's lines.
    pub(super) line: usize,
    /// In the order of their times.
    pub(super) marks: Vec<Mark>,
    pub(super) accumulated: Vec<Accumulated>,
    is_accumulating: bool,
    /// The latest zero of the counter.
    origin: Nanos,
}

pub(super) fn is_row(text: &str) -> bool {
    text.starts_with(' ') && text.len() < 64 && ROW.is_match(text)
}

impl Report {
    /// `None` unless `text`, which is the boot's line of this number, is a report's heading.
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
            // After a restart, the report itself counts the time elapsed from zero.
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

    /// The latest mark of this name.
    pub(super) fn find(&self, name: &str) -> Option<usize> {
        self.marks.iter().rposition(|mark| mark.name.eq_ignore_ascii_case(name))
    }
}
