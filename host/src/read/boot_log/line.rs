//! Takes off a line what a terminal, a logger or printk put before it.

use crate::read::lines::undecorated;
use crate::trace::event::Nanos;
use crate::trace::units::parse_decimal;
use regex::{Captures, Regex};
use std::sync::LazyLock;

const SECOND: Nanos = 1_000_000_000;
const DAY: Nanos = 24 * 3600 * SECOND;
/// A USB adapter holds bytes for up to 16 ms, and a line at 115,200 baud takes 7 to send.
const LINK_DELAY: Nanos = 25_000_000;

pub(super) fn pattern(text: &str) -> Regex {
    Regex::new(&text.replace(r"\d", "[0-9]")).expect("each is a literal, and the tests use it")
}

/// As minicom, Tera Term, tio and `dmesg -T` write it; then as `ts`, syslog and others do.
static TIME_OF_DAY: LazyLock<[Regex; 2]> = LazyLock::new(|| {
    let time = r"(\d{1,2}):(\d\d):(\d\d)(?:[.,:](\d{1,9}))?";
    let date = r"(?:[A-Z][a-z]{2} +\d\d? |\d{4}-\d\d-\d\d[T ])?";
    [
        pattern(&format!(r"^\[[^\]]{{0,24}}?{time}[^\]]{{0,16}}\] ?")),
        pattern(&format!(r"^{date}{time}(?:Z|[+-]\d\d:?\d\d)?(?: ->|:)?(?: |$)")),
    ]
});
/// grabserial adds the time since the line before.
static SECONDS: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"^\[( *\d{1,10}\.\d+)(?: +(\d{1,9}\.\d+))?\] ?"));
static PRINTK: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"^(?:<\d+>|[a-z]+ *:[a-z]+ *: )?\[ *(\d{1,9}\.\d{6})(?: *<[ .0-9]+>)?\](?:\[ *([TC])(\d+)\])? ?",
    )
});
static DEV_KMSG: LazyLock<Regex> = LazyLock::new(|| pattern(r"^\d+,\d+,(\d{1,15}),-[^;]*;"));
static JOURNAL: LazyLock<Regex> = LazyLock::new(|| pattern(r"^[!-~]+ kernel: "));
static INTRUDER: LazyLock<Regex> = LazyLock::new(|| pattern(r"\[[ 0-9]{4}\d\.\d{6}\]"));
static LOADER: LazyLock<Regex> = LazyLock::new(|| pattern(r"^(?:U-Boot|OpenSBI) "));

#[derive(Clone, Default)]
pub(super) struct Line {
    pub(super) text: String,
    /// When the host got it.
    pub(super) arrival: Option<Arrival>,
    pub(super) printk: Option<Nanos>,
    /// The task that printed it.
    pub(super) caller: Option<u32>,
    /// Whether it is shown only by the boot, and not also beside a native trace.
    pub(super) is_claimed: bool,
}

#[derive(Clone, Copy)]
pub(super) struct Arrival {
    pub(super) time: Nanos,
    pub(super) uncertainty: Nanos,
}

#[derive(Default)]
pub(super) struct Stamps {
    /// The terminal's latest, and what is added to its times since they went back.
    latest: Option<Nanos>,
    offset: Nanos,
    /// Whether the terminal's stamps look like printk's.
    imitates_printk: bool,
}

impl Stamps {
    /// There is more than one line if another core's message broke in.
    pub(super) fn split(&mut self, raw: &str, received: Option<Nanos>) -> Vec<Line> {
        let text = undecorated(raw);
        let (stamped, mut rest) = self.take_terminals(text.trim_start_matches('\0'));
        let arrival = received.map(|time| Arrival { time, uncertainty: LINK_DELAY }).or(stamped);
        let mut lines = Vec::new();
        loop {
            let mut line = Line { arrival, ..Line::default() };
            rest = take_printks(rest, &mut line);
            // The journal stamps early messages with the time at which it read them.
            if let Some(journal) = JOURNAL.find(rest) {
                line.arrival = None;
                rest = take_printks(&rest[journal.end()..], &mut line);
            }
            let end = INTRUDER.find_iter(rest).map(|own| own.start()).find(|&start| start > 0);
            line.text = rest[..end.unwrap_or(rest.len())].into();
            lines.push(line);
            let Some(end) = end else { return lines };
            rest = &rest[end..];
        }
    }

    fn take_terminals<'a>(&mut self, text: &'a str) -> (Option<Arrival>, &'a str) {
        if let Some(found) = TIME_OF_DAY.iter().find_map(|pattern| pattern.captures(text)) {
            let fraction = found.get(4).map_or("", |digits| digits.as_str());
            let whole = (number(&found, 1) * 60 + number(&found, 2)) * 60 + number(&found, 3);
            let step = SECOND / 10i64.pow(fraction.len() as u32);
            let time = whole * SECOND + number(&found, 4) * step;
            let has_passed_midnight = |latest: &Nanos| latest - (time + self.offset) > DAY / 2;
            self.offset += self.latest.filter(has_passed_midnight).map_or(0, |_| DAY);
            return (Some(self.arrive(time, 0, step)), &text[found[0].len()..]);
        }
        let Some(found) = SECONDS.captures(text) else { return (None, text) };
        let (stamp, rest) = (&found[1], &text[found[0].len()..]);
        let digits = stamp.rsplit('.').next().map_or(0, str::len);
        let is_padded = digits == 6 && (stamp.starts_with(' ') || stamp.len() >= 12);
        self.imitates_printk |= is_padded && LOADER.is_match(rest);
        if is_padded && found.get(2).is_none() && !self.imitates_printk && !PRINTK.is_match(rest) {
            return (None, text);
        }
        let delta = found.get(2).map_or(0, |own| seconds(own.as_str()));
        let step = SECOND / 10i64.pow(digits.min(9) as u32);
        (Some(self.arrive(seconds(stamp), delta, step)), rest)
    }

    /// A terminal may count from zero again at some line. `delta` is then the time since the one before.
    fn arrive(&mut self, stamp: Nanos, delta: Nanos, step: Nanos) -> Arrival {
        if let Some(latest) = self.latest.filter(|latest| stamp + self.offset < *latest) {
            self.offset = (latest + delta).min(1 << 61) - stamp;
        }
        let time = *self.latest.insert((stamp + self.offset).min(1 << 61));
        Arrival { time, uncertainty: LINK_DELAY + if step > LINK_DELAY / 10 { step } else { 0 } }
    }
}

fn take_printks<'a>(text: &'a str, line: &mut Line) -> &'a str {
    if let Some(found) = PRINTK.captures(text) {
        line.printk = Some(seconds(&found[1]));
        let is_task = found.get(2).is_some_and(|kind| kind.as_str() == "T");
        line.caller = is_task.then(|| found[3].parse().ok()).flatten();
        &text[found[0].len()..]
    } else if let Some(found) = DEV_KMSG.captures(text) {
        line.printk = Some(number(&found, 1) * 1000);
        &text[found[0].len()..]
    } else {
        text
    }
}

/// 0 if the group is missing.
pub(super) fn number(found: &Captures, group: usize) -> i64 {
    found.get(group).and_then(|digits| digits.as_str().parse().ok()).unwrap_or(0)
}

fn seconds(text: &str) -> Nanos {
    parse_decimal(text.trim(), 9).map_or(0, |nanos| nanos.min(1 << 61) as Nanos)
}
