//! Parses one line of a console. It strips the timestamps and prefixes that a terminal, a logger, a loader or printk
//! put before the text, and keeps each time by the clock that it comes from.

use super::programs::Program;
use crate::read::lines::undecorated;
use crate::trace::event::Nanos;
use crate::trace::units::parse_decimal;
use regex::{Captures, Regex};
use std::sync::LazyLock;

const SECOND: Nanos = 1_000_000_000;
const DAY: Nanos = 24 * 3600 * SECOND;
/// How late a line may reach the host. A USB adapter holds bytes for up to 16 ms, and a line at 115,200 baud takes 7
/// ms to send.
const LINK_DELAY: Nanos = 25_000_000;

pub(super) fn pattern(text: &str) -> Regex {
    Regex::new(&text.replace(r"\d", "[0-9]")).expect("each is a literal, and the tests use it")
}

/// A time of day: first in brackets, as minicom, Tera Term, tio and `dmesg -T` write it, and then bare, as `ts`,
/// syslog and others do.
static TIME_OF_DAY: LazyLock<[Regex; 2]> = LazyLock::new(|| {
    let time = r"(\d{1,2}):(\d\d):(\d\d)(?:[.,:](\d{1,9}))?";
    let date = r"(?:[A-Z][a-z]{2} +\d\d? |\d{4}-\d\d-\d\d[T ])?";
    [
        pattern(&format!(r"^\[[^\]]{{0,24}}?{time}[^\]]{{0,16}}\] ?")),
        pattern(&format!(r"^{date}{time}(?:Z|[+-]\d\d:?\d\d)?(?: ->|:)?(?: |$)")),
    ]
});
/// A terminal's count of seconds, such as `[12.345678]`. grabserial adds the time since the line before.
static SECONDS: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"^\[( *\d{1,10}\.\d+)(?: +(\d{1,9}\.\d+))?\] ?"));
/// Seconds, as SpacemiT's, Tegra's, Allwinner's and Microchip's loaders print them; milliseconds, as Allwinner's
/// first stage and LK do; or microseconds, as Qualcomm's does.
static LOADER_TIME: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"^(?:\[( *\d{1,4}\.\d{3}|\d{1,4}\.\d{6})\] ?|\[(\d{1,6})\] ?|B - +(\d{1,10}) - )")
});
/// printk's stamp, such as `[    1.234567]`. Amlogic's kernels add the CPU after an `@`, and `dmesg -d` adds the time
/// since the line before.
static PRINTK: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"^(?:<\d+>|[a-z]+ *:[a-z]+ *: )?\[ *(\d{1,9}\.\d{6})(?:@\d+| *<[ .0-9]+>)?\]")
});
/// The id of the task that printed the line, as CONFIG_PRINTK_CALLER, Samsung's kernels or MediaTek's write it.
static CALLER: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"^(?: ?\[ *(?:T(\d+)|C\d+)\]|[ I]{1,2}\[\d+:.{1,20}?: *(\d+)\]|[ -]{1,2}\(\d+\)\[(\d+):[^\]]{1,20}\])",
    )
});
/// `dmesg -H` prints the time since the line before, but only the date where a new minute begins.
static RELATIVE: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"^\[(?: *\+(\d{1,6}\.\d{6})|[^ \]0-9]{2,5} ?\d\d? \d\d:\d\d)\] ?"));
static DEV_KMSG: LazyLock<Regex> = LazyLock::new(|| pattern(r"^\d+,\d+,(\d{1,15}),-[^;]*;"));
static JOURNAL: LazyLock<Regex> = LazyLock::new(|| pattern(r"^[!-~]+ kernel: "));
/// A printk stamp in the middle of a line, where another core's message broke in.
static INTRUDER: LazyLock<Regex> = LazyLock::new(|| pattern(r"\[[ 0-9]{4}\d\.\d{6}\]"));
/// The seconds since 1970, as `ts %.s` writes them.
static EPOCH: LazyLock<Regex> = LazyLock::new(|| pattern(r"^(\d{10}\.\d{1,9}) "));

#[derive(Clone, Default)]
pub(super) struct Line {
    pub(super) text: String,
    /// When the host got it.
    pub(super) arrival: Option<Arrival>,
    /// By a loader's own counter.
    pub(super) loader_time: Option<Nanos>,
    pub(super) printk: Option<Nanos>,
    pub(super) origin: Origin,
    /// The task that printed it.
    pub(super) caller: Option<u32>,
    /// Whether only the boot's events show this line, so that a native trace on the same console leaves it out.
    pub(super) is_claimed: bool,
}

/// Where a line's `printk` time comes from.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum Origin {
    #[default]
    Console,
    /// The output of a command such as `dmesg`. Its place among the console's other lines is not known.
    Listing,
    /// The sum of the steps that `dmesg -H` prints.
    Steps,
    /// As `Steps`, but a step was not printed, so the true time is later than the sum.
    SomeSteps,
}

impl Line {
    /// Makes the line's `loader_time` its time of arrival, unless it has one. Call it once such stamps have turned up
    /// on Linux's lines too, which shows that a terminal added them.
    pub(super) fn take_loader_time_as_arrival(&mut self) {
        let arrival = |time| Arrival { time, began: time, uncertainty: LINK_DELAY };
        self.arrival = self.arrival.or(self.loader_time.take().map(arrival));
    }
}

#[derive(Clone, Copy)]
pub(super) struct Arrival {
    pub(super) time: Nanos,
    /// When the line's first byte arrived, as nearly as is known.
    pub(super) began: Nanos,
    pub(super) uncertainty: Nanos,
}

/// What earlier lines have shown about the timestamps of this log.
#[derive(Default)]
pub(super) struct Stamps {
    /// The terminal's latest time, and the offset that keeps its times rising after midnight or a restart of its
    /// count.
    latest: Option<Nanos>,
    offset: Nanos,
    /// Whether the terminal adds stamps that look just like printk's. The first banner with such a stamp decides:
    /// only Linux stamps its own banner, so a stamp on a loader's banner must be the terminal's.
    imitates_printk: Option<bool>,
    /// Whether a loader has been seen that stamps its lines in whole milliseconds, as in `[123]`. Until then such a
    /// prefix is no time, since other programs put all sorts of numbers in brackets.
    has_milliseconds: bool,
    /// For `dmesg -H`: the sum of its steps so far, and whether one was left out.
    steps: Option<(Nanos, Origin)>,
}

impl Stamps {
    /// Parses `raw`. It gives several lines if another core's message broke into the middle of it. `received` is when
    /// the first byte of `raw` reached the host, and when the last did.
    pub(super) fn split(&mut self, raw: &str, received: Option<(Nanos, Nanos)>) -> Vec<Line> {
        let text = undecorated(raw);
        let (stamped, mut rest) = self.take_terminals(text.trim_start_matches('\0'));
        let arrival = received
            .map(|(began, time)| Arrival { time, began, uncertainty: LINK_DELAY })
            .or(stamped);
        let mut lines = Vec::new();
        loop {
            let mut line = Line { arrival, ..Line::default() };
            rest = self.take_loaders(rest, &mut line);
            rest = take_printks(rest, &mut line);
            if line.printk.is_none() {
                rest = self.take_step(rest, &mut line);
            }
            // The journal stamps early messages with the time at which it read them, which is not when they were
            // printed.
            if let Some(journal) = JOURNAL.find(rest) {
                line.arrival = None;
                rest = take_printks(&rest[journal.end()..], &mut line);
            }
            let end = INTRUDER.find_iter(rest).map(|own| own.start()).find(|&start| start > 0);
            // A line that another core broke into goes on later. Its trailing space is kept, since that may separate
            // two words when the halves are joined.
            line.text = end.map_or(rest.trim_end(), |end| &rest[..end]).into();
            lines.push(line);
            let Some(end) = end else { return lines };
            rest = &rest[end..];
        }
    }

    fn take_loaders<'a>(&mut self, text: &'a str, line: &mut Line) -> &'a str {
        let Some(found) = LOADER_TIME.captures(text) else { return text };
        let rest = &text[found[0].len()..];
        self.has_milliseconds |= rest.starts_with("HELLO! ") || rest.starts_with("welcome to lk");
        if found.get(2).is_some() && !self.has_milliseconds {
            return text;
        }
        let whole = found.get(1).map_or(0, |own| seconds(own.as_str()));
        line.loader_time = Some(whole + number(&found, 2) * 1_000_000 + number(&found, 3) * 1000);
        rest
    }

    fn take_step<'a>(&mut self, text: &'a str, line: &mut Line) -> &'a str {
        let Some(found) = RELATIVE.captures(text) else { return text };
        let rest = &text[found[0].len()..];
        let is_first_message =
            ["Linux version ", "Booting Linux "].iter().any(|own| rest.starts_with(own));
        let (time, origin) = *self.steps.insert(match (self.steps, found.get(1)) {
            (Some((sum, origin)), Some(step)) => {
                ((sum + seconds(step.as_str())).min(1 << 60), origin)
            }
            _ if is_first_message => (0, Origin::Steps),
            (earlier, _) => (earlier.map_or(0, |(sum, _)| sum), Origin::SomeSteps),
        });
        line.printk = Some(time);
        line.origin = origin;
        rest
    }

    fn take_terminals<'a>(&mut self, text: &'a str) -> (Option<Arrival>, &'a str) {
        // Terminals stamp a line as it begins. `ts` and loggers do so when it has ended, and it may have begun right after the one before.
        let before = self.latest;
        let at_line_end = |own: Arrival| Arrival { began: before.unwrap_or(own.time), ..own };
        if let Some(found) = EPOCH.captures(text) {
            return (
                Some(at_line_end(self.arrive(seconds(&found[1]), 0, 0))),
                &text[found[0].len()..],
            );
        } else if let Some(found) = TIME_OF_DAY.iter().find_map(|pattern| pattern.captures(text)) {
            let fraction = found.get(4).map_or("", |digits| digits.as_str());
            let whole = (number(&found, 1) * 60 + number(&found, 2)) * 60 + number(&found, 3);
            let step = SECOND / 10i64.pow(fraction.len() as u32);
            let time = whole * SECOND + number(&found, 4) * step;
            let has_passed_midnight = |latest: &Nanos| latest - (time + self.offset) > DAY / 2;
            self.offset += self.latest.filter(has_passed_midnight).map_or(0, |_| DAY);
            let arrival = self.arrive(time, 0, step);
            let is_terminals = text.starts_with('[') || found[0].contains("->");
            let arrival = if is_terminals { arrival } else { at_line_end(arrival) };
            return (Some(arrival), &text[found[0].len()..]);
        }
        let Some(found) = SECONDS.captures(text) else { return (None, text) };
        let (stamp, rest) = (&found[1], &text[found[0].len()..]);
        let digits = stamp.rsplit('.').next().map_or(0, str::len);
        let is_padded = digits == 6 && (stamp.starts_with(' ') || stamp.len() >= 12);
        if is_padded && self.imitates_printk.is_none() {
            self.imitates_printk =
                Program::of_banner(rest).map(|program| program != Program::Linux);
        }
        let is_printks = is_padded && self.imitates_printk != Some(true) && !PRINTK.is_match(rest);
        if found.get(2).is_none() && (is_printks || LOADER_TIME.is_match(text)) {
            return (None, text);
        }
        let delta = found.get(2).map_or(0, |own| seconds(own.as_str()));
        let step = SECOND / 10i64.pow(digits.min(9) as u32);
        (Some(self.arrive(seconds(stamp), delta, step)), rest)
    }

    /// Turns a terminal's `stamp`, whose resolution is `step`, into a time of arrival that never goes back. If the
    /// terminal has begun to count from zero again, the line is put `delta` after the line before.
    fn arrive(&mut self, stamp: Nanos, delta: Nanos, step: Nanos) -> Arrival {
        if let Some(latest) = self.latest.filter(|latest| stamp + self.offset < *latest) {
            self.offset = (latest + delta).min(1 << 61) - stamp;
        }
        let time = *self.latest.insert((stamp + self.offset).min(1 << 61));
        Arrival {
            time,
            began: time,
            uncertainty: LINK_DELAY + if step > LINK_DELAY / 10 { step } else { 0 },
        }
    }
}

fn take_printks<'a>(text: &'a str, line: &mut Line) -> &'a str {
    if let Some(found) = PRINTK.captures(text) {
        line.printk = Some(seconds(&found[1]));
        let mut rest = &text[found[0].len()..];
        if let Some(caller) = CALLER.captures(rest) {
            line.caller = caller.iter().skip(1).flatten().find_map(|id| id.as_str().parse().ok());
            rest = &rest[caller[0].len()..];
        }
        rest.strip_prefix(' ').unwrap_or(rest)
    } else if let Some(found) = DEV_KMSG.captures(text) {
        line.printk = Some(number(&found, 1) * 1000);
        &text[found[0].len()..]
    } else {
        text
    }
}

/// The number in this capture group, or 0 if the group is missing.
pub(super) fn number(found: &Captures, group: usize) -> i64 {
    found.get(group).and_then(|digits| digits.as_str().parse().ok()).unwrap_or(0)
}

fn seconds(text: &str) -> Nanos {
    parse_decimal(text.trim(), 9).map_or(0, |nanos| nanos.min(1 << 61) as Nanos)
}
