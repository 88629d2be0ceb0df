//! One boot's lines, and which of them are its landmarks.

use super::calls;
use super::line::{Line, pattern};
use super::report::Report;
use crate::trace::event::Nanos;
use regex::Regex;
use rustc_hash::FxHashSet;
use std::sync::LazyLock;

/// Two cores' messages are never further out of order than this.
const DISORDER: Nanos = 1_000_000_000;
/// So many lines with printk's times are Linux's, even with no landmark among them.
const ENOUGH_STAMPED: usize = 20;
/// After init or a panic, only so many more lines are kept, beside initcalls and a dump.
const MAX_AFTERWARDS: usize = 20_000;
const MAX_MARKS: usize = 1000;

/// In the order in which they run.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub(super) enum Program {
    Tpl,
    Spl,
    OpenSbi,
    UBoot,
    Linux,
}

impl Program {
    const ALL: [Self; 5] = [Self::Tpl, Self::Spl, Self::OpenSbi, Self::UBoot, Self::Linux];

    pub(super) fn name(self) -> &'static str {
        ["TPL", "SPL", "OpenSBI", "U-Boot", "Linux"][self as usize]
    }

    fn of_banner(text: &str) -> Option<Self> {
        static BANNER: LazyLock<Regex> = LazyLock::new(|| {
            pattern(
                r"(U-Boot TPL 20)|(U-Boot SPL 20)|(^\W*OpenSBI v?\d)|(^\W*U-Boot 20\d\d\.\d\d)|(^\W*Linux version \d)",
            )
        });
        let found = BANNER.captures(text)?;
        Self::ALL.into_iter().find(|&program| found.get(program as usize + 1).is_some())
    }
}

/// Each `usize` is a place in `lines`.
#[derive(Default)]
pub(super) struct Boot {
    pub(super) lines: Vec<Line>,
    /// Each with its first line.
    pub(super) programs: Vec<(Program, usize)>,
    pub(super) report: Option<Report>,
    pub(super) countdown: Option<usize>,
    /// The first and the last line with U-Boot's prompt.
    pub(super) prompts: Option<[usize; 2]>,
    pub(super) leaves_loader: Option<usize>,
    init: Option<usize>,
    /// Kernels before 4.19 say nothing of init, which follows this.
    frees_memory: Option<usize>,
    pub(super) panic: Option<usize>,
    /// The lines of ftrace's buffer.
    pub(super) dump: Vec<String>,
    pub(super) has_calls: bool,
    /// Whether a native trace began during it.
    pub(super) is_traced: bool,

    has_linux_banner: bool,
    is_in_report: bool,
    /// How many of the dump's two rules are yet to come.
    rules_to_come: u8,
    stamped: usize,
    latest_printk: Nanos,
    /// Once Linux's banner has come again: all that it printed before, and the repeats so far.
    printed: FxHashSet<(Nanos, String)>,
    repeats: Vec<Line>,
}

impl Boot {
    pub(super) fn start_of(&self, wanted: Program) -> Option<usize> {
        self.programs.iter().find(|(program, _)| *program == wanted).map(|(_, line)| *line)
    }

    /// The line at which Linux starts init.
    pub(super) fn hand_over(&self) -> Option<usize> {
        self.init.or(self.frees_memory.filter(|_| self.panic.is_none()))
    }

    /// The programs before Linux.
    pub(super) fn loaders(&self) -> Vec<&'static str> {
        let loaders = self.programs.iter().filter(|(program, _)| *program != Program::Linux);
        loaders.map(|(program, _)| program.name()).collect()
    }

    fn running(&self) -> Option<Program> {
        self.programs.last().map(|(program, _)| *program)
    }

    /// Whether Linux is known to run, and some text does not just look like its messages.
    pub(super) fn has_linux(&self) -> bool {
        let landmarks = [self.leaves_loader, self.init, self.panic];
        self.running() == Some(Program::Linux)
            && (self.has_linux_banner
                || self.has_calls
                || !self.dump.is_empty()
                || landmarks.iter().any(Option::is_some)
                || (self.stamped >= ENOUGH_STAMPED && !self.is_traced))
    }

    pub(super) fn has_printk_times(&self) -> bool {
        self.has_linux() && self.stamped > 0
    }

    pub(super) fn is_real(&self) -> bool {
        !self.loaders().is_empty() || self.has_linux() || self.report.is_some()
    }

    pub(super) fn has_times(&self) -> bool {
        let has_arrivals = self.lines.iter().any(|line| line.arrival.is_some());
        self.has_own_times() || (self.is_real() && has_arrivals)
    }

    pub(super) fn has_own_times(&self) -> bool {
        let has_marks = self.report.as_ref().is_some_and(|report| !report.marks.is_empty());
        has_marks || self.has_printk_times() || self.has_calls
    }

    /// The next boot, if `line` is not of this one.
    pub(super) fn next_boot_at(&mut self, line: &Line) -> Option<Self> {
        let is_new = match (self.banner(line), line.printk) {
            // `dmesg` on the console prints it again.
            (Some(Program::Linux), Some(_)) => false,
            (Some(program), _) => self.running() >= Some(program),
            (None, Some(time)) if !self.repeats.is_empty() => {
                time < self.latest_printk && !self.is_repeat(line)
            }
            (None, Some(time)) => time < self.latest_printk - DISORDER,
            (None, None) => false,
        };
        is_new.then(|| {
            let mut next = Self::default();
            let is_cut_off = self.banner(line).is_some();
            for line in std::mem::take(&mut self.repeats).into_iter().filter(|_| !is_cut_off) {
                next.add(line, true);
            }
            next
        })
    }

    /// A command, such as `version`, may print a banner too.
    fn banner(&self, line: &Line) -> Option<Program> {
        let is_answer =
            self.lines.last().is_some_and(|last| last.text.trim_end().ends_with("version"));
        Program::of_banner(&line.text).filter(|_| !is_answer)
    }

    fn is_repeat(&self, line: &Line) -> bool {
        line.printk.is_some_and(|time| self.printed.contains(&(time, line.text.clone())))
    }

    /// Returns whether the line is the boot's alone to show.
    pub(super) fn add(&mut self, mut line: Line, may_claim: bool) -> bool {
        let banner = self.banner(&line);
        if banner == Some(Program::Linux) && self.has_linux() && self.has_linux_banner {
            let stamped = self.lines.iter().filter_map(|own| Some((own.printk?, own.text.clone())));
            self.printed = if self.repeats.is_empty() {
                stamped.collect()
            } else {
                std::mem::take(&mut self.printed)
            };
            self.repeats = vec![line];
            return may_claim;
        } else if !self.repeats.is_empty() && self.is_repeat(&line) {
            if self.repeats.len() <= self.printed.len() {
                self.repeats.push(line);
            }
            return may_claim;
        } else if line.printk > Some(self.latest_printk) {
            self.repeats.clear();
        }
        if self.read_dump(&line) {
            return may_claim;
        }
        let is_call = calls::is_call(&line.text);
        let mut end = self.init.or(self.panic).or(self.frees_memory);
        if end.is_none() && self.is_traced && !self.has_linux() {
            end = Some(0);
        }
        self.latest_printk = self.latest_printk.max(line.printk.unwrap_or(0));
        self.has_calls |= is_call;
        self.has_linux_banner |= banner == Some(Program::Linux);
        let is_landmark = self.note_landmarks(&line, banner, is_call);
        if !is_landmark
            && !is_call
            && end.is_some_and(|end| self.lines.len() - end > MAX_AFTERWARDS)
        {
            return false;
        }
        self.stamped += usize::from(line.printk.is_some());
        line.is_claimed = may_claim && self.has_printk_times();
        self.lines.push_mut(line).is_claimed
    }

    /// Returns whether `line` is in ftrace's dump.
    fn read_dump(&mut self, line: &Line) -> bool {
        if line.text.starts_with("Dumping ftrace buffer") {
            self.rules_to_come = 2;
        } else if line.text.starts_with("-----") || line.text.contains("(ftrace buffer empty)") {
            self.rules_to_come =
                if line.text.starts_with('-') { self.rules_to_come.saturating_sub(1) } else { 0 };
        } else if self.rules_to_come > 0 {
            self.dump.push(line.text.clone());
            return true;
        }
        false
    }

    /// Returns whether `line`, which is about to be added, is one.
    fn note_landmarks(&mut self, line: &Line, banner: Option<Program>, is_call: bool) -> bool {
        static PROMPT: LazyLock<Regex> =
            LazyLock::new(|| pattern(r"^(?:=>|[A-Za-z][-+ 0-9A-Za-z_]{0,24} ?(?:#|=>|>))(?: |$)"));
        let (text, place) = (&*line.text, self.lines.len());
        let program = banner.or((line.printk.is_some() || is_call).then_some(Program::Linux));
        let begins = program.filter(|&program| self.running() < Some(program));
        self.programs.extend(begins.map(|program| (program, place)));
        if let Some(report) = Report::begin(text, place) {
            self.report = Some(report);
            self.is_in_report = true;
        } else if let Some(report) = self.report.as_mut().filter(|_| self.is_in_report) {
            self.is_in_report = report.marks.len() < MAX_MARKS && report.read(text);
        }
        let landmark = match self.running() {
            _ if self.is_in_report => return true,
            Some(Program::Linux)
                if text.starts_with("Run ") && text.contains(" as init process") =>
            {
                &mut self.init
            }
            Some(Program::Linux) if text.starts_with("Freeing unused kernel") => {
                &mut self.frees_memory
            }
            Some(Program::Linux) if text.contains("Kernel panic - ") => &mut self.panic,
            Some(Program::Linux) => return begins.is_some(),
            _ if text.starts_with("Starting kernel") => &mut self.leaves_loader,
            _ if text.contains("to stop autoboot") => &mut self.countdown,
            Some(Program::UBoot) if self.leaves_loader.is_none() && PROMPT.is_match(text) => {
                self.prompts.get_or_insert([place; 2])[1] = place;
                return true;
            }
            _ => return begins.is_some(),
        };
        *landmark.get_or_insert(place) == place
    }
}
