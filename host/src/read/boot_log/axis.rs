//! Puts a boot's clocks on one time axis: the loader's counter, Linux's, the host's, and a native trace's.
//!
//! A line's *delay* is the time at which it reached the host, less the time that the target stamped on it. No line
//! arrives before it is printed, so the least delay of any line is the best estimate of the offset between the two
//! clocks. Two of the target's clocks are *joined* when both offsets are known. Without times of arrival, each clock
//! is taken to begin where the clock before it ends, after a gap of unknown length.

use super::boot::Boot;
use super::line::Line;
use super::programs::Program;
use super::report::Mark;
use crate::trace::event::Nanos;
use crate::trace::units::duration;

/// Where a run of tracecore's own packets, which shares the console with the text, lies on the axis.
#[derive(Clone, Copy, Default)]
pub(super) struct Trace {
    /// What is added to the run's own times to put them on the axis.
    pub(super) shift: Nanos,
    /// The time since the reset at the axis's zero.
    pub(super) since_reset: Nanos,
    /// Whether the run's clock cannot be related to the text's. The run is then put after all of the text's times,
    /// with a gap of unknown length between.
    pub(super) is_later: bool,
    /// The time on the axis of the run's last event.
    pub(super) last: Nanos,
}

impl Trace {
    /// Places a run that begins after the lines of `boot` so far, and `counter_origin` after its counter's zero.
    pub(super) fn after(boot: &Boot, counter_origin: Nanos) -> Self {
        if !boot.has_own_times() {
            return Self { since_reset: counter_origin, ..Self::default() };
        }
        let axis = Axis::new(boot, None);
        let shares_counter = counter_origin == 0 || counter_origin >= axis.loader_end;
        if shares_counter && !boot.has_linux() && !axis.has_restart() {
            return Self { shift: counter_origin, ..Self::default() };
        }
        let times = boot.lines.iter().filter_map(|line| axis.time_of(line));
        Self { shift: times.fold(axis.loader_end, Nanos::max), is_later: true, ..Self::default() }
    }
}

pub(super) struct Axis {
    pub(super) marks: Vec<Mark>,
    /// The time on the axis of each line that a loader stamped, indexed like the boot's lines. It is empty unless
    /// `Boot::has_loader_times` holds.
    loader_times: Vec<Option<Nanos>>,
    /// The indices of the lines at which a loader's counter starts again.
    pub(super) loader_restarts: Vec<usize>,
    pub(super) trace: Option<Trace>,
    /// The latest time that is known before Linux.
    pub(super) loader_end: Nanos,
    /// The host's time at the axis's zero.
    arrival_origin: Option<Nanos>,
    /// The time on the axis at which printk's clock read 0.
    pub(super) linux_origin: Nanos,
    /// Whether the time from `loader_end` to `linux_origin` has been measured.
    pub(super) is_linux_joined: bool,
    /// How far off a time may be that was taken from a line's arrival.
    pub(super) uncertainty: Nanos,
}

impl Axis {
    pub(super) fn new(boot: &Boot, trace: Option<Trace>) -> Self {
        let since_reset = trace.map_or(0, |trace| trace.since_reset);
        let placed =
            |mark: &Mark| Mark { name: mark.name.clone(), time: mark.time - since_reset, ..*mark };
        let marks: Vec<_> =
            boot.report.iter().flat_map(|report| &report.marks).map(placed).collect();
        let traced_until = trace.filter(|trace| !trace.is_later).map(|trace| trace.last);
        let arrivals = || boot.lines.iter().filter_map(|line| line.arrival);
        let (loader_times, loader_restarts) = loader_times(boot, since_reset);
        let printed_until = loader_times.iter().copied().max().flatten();
        let mut axis = Self {
            loader_end: marks
                .last()
                .map(|mark| mark.time)
                .max(traced_until)
                .max(printed_until)
                .unwrap_or(0),
            marks,
            loader_times,
            loader_restarts,
            trace,
            arrival_origin: None,
            linux_origin: 0,
            is_linux_joined: false,
            uncertainty: arrivals().map(|own| own.uncertainty).max().unwrap_or(0),
        };
        // Before its clock starts, Linux stamps every line with 0.
        let delay = |line: &Line| Some(line.arrival?.time - line.printk.filter(|&time| time > 0)?);
        let linux_arrival = boot.lines.iter().filter_map(delay).min().filter(|_| boot.has_linux());
        let has_loader = !boot.loaders().is_empty();
        axis.arrival_origin = match (axis.marks.is_empty(), traced_until) {
            (false, _) => axis.least_delay_of_marks(boot),
            (true, _) if printed_until.is_some() => axis.least_delay_of_loaders(boot),
            (true, Some(_)) => None,
            (true, None) => {
                linux_arrival.filter(|_| !has_loader).or(arrivals().next().map(|own| own.time))
            }
        };
        let linux = boot.start_of(Program::Linux).filter(|_| boot.has_linux());
        let by_banner =
            || Some(boot.lines[linux?].arrival?.time).filter(|_| !boot.has_printk_times());
        let joined = linux_arrival.or_else(by_banner).zip(axis.arrival_origin);
        axis.is_linux_joined = joined.is_some();
        axis.linux_origin = joined.map_or(0, |(linux, origin)| linux - origin).max(axis.loader_end);
        axis
    }

    /// The host's time at the axis's zero, estimated from three lines that U-Boot prints soon after a known mark: its
    /// banner, its countdown and the report's heading. Marks before the counter's last restart are not used.
    fn least_delay_of_marks(&self, boot: &Boot) -> Option<Nanos> {
        let report = boot.report.as_ref()?;
        let pairs = [
            (report.find("board_init_f"), boot.start_of(Program::UBoot)),
            (report.find("main_loop"), boot.countdown),
            (self.marks.len().checked_sub(1), Some(report.line)),
        ];
        let restart = self.marks.iter().rposition(|mark| mark.follows_restart).unwrap_or(0);
        let delay = |(mark, line): (Option<usize>, Option<usize>)| {
            let mark = &self.marks[mark.filter(|&mark| mark >= restart)?];
            Some(boot.lines[line?].arrival?.time - mark.time)
        };
        pairs.into_iter().filter_map(delay).min()
    }

    fn least_delay_of_loaders(&self, boot: &Boot) -> Option<Nanos> {
        let restart = self.loader_restarts.last().copied().unwrap_or(0);
        let timed = boot.lines.iter().zip(&self.loader_times).skip(restart);
        timed.filter_map(|(line, time)| Some(line.arrival?.time - (*time)?)).min()
    }

    pub(super) fn has_restart(&self) -> bool {
        self.marks.iter().any(|mark| mark.follows_restart) || !self.loader_restarts.is_empty()
    }

    /// The time on the axis of the line with this index, if a loader stamped that line.
    pub(super) fn loader_time(&self, place: usize) -> Option<Nanos> {
        *self.loader_times.get(place)?
    }

    /// When the first byte of `line` arrived.
    pub(super) fn beginning_of(&self, line: &Line) -> Option<Nanos> {
        Some((line.arrival?.began - self.arrival_origin?).clamp(0, 1 << 61))
    }

    pub(super) fn arrival_of(&self, line: &Line) -> Option<Nanos> {
        Some((line.arrival?.time - self.arrival_origin?).clamp(0, 1 << 61))
    }

    pub(super) fn time_of(&self, line: &Line) -> Option<Nanos> {
        let by_printk = line.printk.map(|time| (self.linux_origin + time).min(1 << 61));
        by_printk.or_else(|| self.arrival_of(line))
    }

    /// How the clocks were joined, in sentences.
    pub(super) fn describe(&self, boot: &Boot) -> Vec<String> {
        let within = duration(self.uncertainty as u64);
        let is_traced = self.trace.is_some_and(|trace| !trace.is_later);
        let has_loader = !boot.loaders().is_empty();
        let mut notes = vec![match (!self.marks.is_empty(), is_traced) {
            (true, true) => {
                "U-Boot's marks and the trace are taken to count from the same reset.".into()
            }
            (true, false) => {
                "Times count from the zero of U-Boot's counter, which is usually the reset.".into()
            }
            (false, true) => "Times are the trace's.".into(),
            _ if boot.has_loader_times() => {
                "Times count from the zero of the loaders' own counter, which is usually the reset."
                    .into()
            }
            _ if self.arrival_origin.is_some() && (has_loader || !boot.has_printk_times()) => {
                format!(
                    "Times count from the first banner, by when each line arrived, to within {within}."
                )
            }
            _ => "Times count from the start of Linux's clock.".into(),
        }];
        notes.extend(self.marks.iter().filter(|mark| mark.follows_restart).map(|mark| {
            format!("The counter starts again before {}, after a gap of unknown length.", mark.name)
        }));
        if !self.loader_restarts.is_empty() {
            notes.push("A loader's counter starts again, after a gap of unknown length.".into());
        }
        if boot.has_linux() && (has_loader || is_traced || !self.marks.is_empty()) {
            notes.push(match self.is_linux_joined {
                true => format!("Linux is joined by when its lines arrived, to within {within}."),
                false => {
                    "Linux's clock starts at 0 again, after a gap of unknown length. A capture by \
                          `tracehost record` measures that gap."
                        .into()
                }
            });
        }
        if self.trace.is_some_and(|trace| trace.is_later) {
            notes.push(
                "The trace has a clock of its own, and follows after a gap of unknown length."
                    .into(),
            );
        }
        notes
    }
}

/// The time on the axis of each line that a loader stamped, and the indices of the lines at which the counter starts
/// again. The new zero is put at the latest time before it: the stamps 5, 9, 1, 2 become 5, 9, 10, 11.
fn loader_times(boot: &Boot, since_reset: Nanos) -> (Vec<Option<Nanos>>, Vec<usize>) {
    let (mut times, mut restarts) = (Vec::new(), Vec::new());
    let lines = boot.lines.iter().enumerate().filter(|_| boot.has_loader_times());
    let stamps: Vec<_> =
        lines.filter_map(|(place, line)| Some((place, line.loader_time?))).collect();
    let (mut zero, mut latest) = (-since_reset, 0);
    for (index, &(place, stamp)) in stamps.iter().enumerate() {
        // A single stamp that is out of order, as 70 is in 5, 70, 9, is damaged or is no time at all.
        let next = stamps.get(index + 1).map(|(_, next)| *next);
        let is_damaged = match next {
            Some(next) => next >= latest && !(latest..=next).contains(&stamp),
            None => stamp < latest,
        };
        if is_damaged {
            continue;
        } else if stamp < latest {
            zero = (zero + latest).min(1 << 59);
            restarts.push(place);
        }
        latest = stamp;
        times.resize(place, None);
        times.push(Some(zero + stamp));
    }
    (times, restarts)
}
