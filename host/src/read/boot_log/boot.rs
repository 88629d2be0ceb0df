//! Collects one boot's lines, and notes which are *landmarks*: the lines at which a stage begins or ends, such as a
//! banner, `Starting kernel`, the start of init, a login prompt or a panic.

use super::line::{Line, pattern};
use super::programs::Program;
use super::report::Report;
use super::user_space::{self, Startup};
use super::{calls, faults};
use crate::trace::event::Nanos;
use regex::Regex;
use std::sync::LazyLock;

/// So many lines with printk's times are Linux's, even with no landmark among them.
const ENOUGH_STAMPED: usize = 20;
/// After init or a panic, only this many more ordinary lines are kept, which bounds the memory for a long log.
/// Landmarks, initcalls, the lines of a fault and ftrace's dump are still kept.
const MAX_AFTERWARDS: usize = 20_000;
/// Hardly any kernel has started init by this time, so a log whose first stamp is earlier shows Linux booting.
const EARLY: Nanos = 1_000_000_000;
/// The same limit for a log that also shows user space. If such a log begins later than this, its prompt or its
/// service may be one that a person asked for long after the boot.
const EARLY_IN_USER_SPACE: Nanos = 60_000_000_000;
const MAX_MARKS: usize = 1000;

pub(super) fn leaves_loader(text: &str) -> bool {
    text.starts_with("Starting kernel ...") || text.trim_end() == "Starting kernel"
}

/// The lines of one boot. Every `usize` that names a landmark is an index into `lines`.
#[derive(Default)]
pub(super) struct Boot {
    pub(super) lines: Vec<Line>,
    /// The programs that have run, in order, each with its first line.
    pub(super) programs: Vec<(Program, usize)>,
    pub(super) report: Option<Report>,
    pub(super) countdown: Option<usize>,
    /// The first and the last line with U-Boot's prompt.
    pub(super) prompts: Option<[usize; 2]>,
    pub(super) leaves_loader: Option<usize>,
    init: Option<usize>,
    /// The line `Freeing unused kernel memory`. Kernels before 4.19 print nothing when they start init, and do so
    /// right after this line.
    frees_memory: Option<usize>,
    /// The first line that shows user space, and the first prompt there.
    pub(super) user_space: Option<usize>,
    pub(super) login: Option<usize>,
    pub(super) startup: Option<Startup>,
    /// The first line of the first fault. It may be the panic.
    pub(super) fault: Option<usize>,
    pub(super) panic: Option<usize>,
    /// The lines of ftrace's buffer.
    pub(super) dump: Vec<String>,
    pub(super) has_calls: bool,
    /// Whether a native trace began during this boot.
    pub(super) is_traced: bool,
    pub(super) has_linux_banner: bool,

    is_in_report: bool,
    /// ftrace's dump lies between two lines of dashes. This counts how many of those are yet to come.
    rules_to_come: u8,
    /// How many lines have a printk time.
    stamped: usize,
    /// How many lines have a loader's own time.
    timed_by_loader: usize,
    /// Whether the stamps that looked like a loader's have turned out to be a terminal's.
    has_terminal_stamps: bool,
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

    /// Whether Linux is known to be running. A few stamps like printk's are no proof, since other firmware prints
    /// such stamps too.
    pub(super) fn has_linux(&self) -> bool {
        let landmarks = [self.leaves_loader, self.init, self.user_space, self.fault];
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

    /// Whether a loader stamps its lines. It takes two stamps, since a single number in brackets may be anything.
    pub(super) fn has_loader_times(&self) -> bool {
        self.timed_by_loader >= 2
            && self.programs.iter().any(|(program, _)| *program != Program::Linux)
    }

    /// Whether the lines hold any evidence of a boot, and are not just text that looked like one.
    pub(super) fn is_real(&self) -> bool {
        !self.loaders().is_empty()
            || self.has_linux()
            || self.report.is_some()
            || self.fault.or(self.user_space).is_some()
    }

    /// Whether the boot has any times to show, or a fault, which is worth reporting even with no time.
    pub(super) fn is_worth_a_run(&self) -> bool {
        let has_arrivals = self.lines.iter().any(|line| line.arrival.is_some());
        self.has_own_times() || self.fault.is_some() || (self.is_real() && has_arrivals)
    }

    pub(super) fn has_own_times(&self) -> bool {
        let has_marks = self.report.as_ref().is_some_and(|report| !report.marks.is_empty());
        has_marks || self.has_loader_times() || self.has_printk_times() || self.has_calls
    }

    /// Whether a kernel has printed anything, or a program of user space has.
    pub(super) fn has_left_loaders(&self) -> bool {
        self.has_linux() || self.user_space.is_some()
    }

    /// Whether the lines cover Linux's start-up. It is false for an excerpt from the middle of a log, which may be
    /// from before init or from any time after it.
    pub(super) fn shows_linux_booting(&self) -> bool {
        let first_time = self.lines.iter().find_map(|line| line.printk);
        self.has_linux_banner
            || self.has_calls
            || self.hand_over().or(self.leaves_loader).is_some()
            || first_time
                < Some(if self.user_space.is_some() { EARLY_IN_USER_SPACE } else { EARLY })
    }

    pub(super) fn has_reached_init(&self) -> bool {
        self.hand_over().or(self.user_space).is_some()
    }

    pub(super) fn is_in_dump(&self) -> bool {
        self.rules_to_come > 0
    }

    pub(super) fn is_in_report(&self) -> bool {
        self.is_in_report
    }

    /// Whether `line` has the text of this boot's line about starting init, but another time. A kernel starts init
    /// only once, so `line` then belongs to another boot.
    pub(super) fn hands_over_at_other_time(&self, line: &Line) -> bool {
        let mut own =
            [self.init, self.frees_memory].into_iter().flatten().map(|place| &self.lines[place]);
        own.any(|own| {
            own.text == line.text && own.printk.is_some_and(|time| Some(time) != line.printk)
        })
    }

    /// The same boot with the `listed` lines, which only a command such as `dmesg` has shown, inserted among its own.
    /// Each goes in as early as its time allows.
    pub(super) fn merged_with(self, mut listed: Vec<Line>) -> Self {
        let kernel_from =
            [self.start_of(Program::Linux), self.user_space].into_iter().flatten().min();
        listed.sort_by_key(|line| line.printk);
        let mut listed = listed.into_iter().peekable();
        let mut next_times = vec![Nanos::MAX; self.lines.len() + 1];
        for (place, line) in self.lines.iter().enumerate().rev() {
            next_times[place] = line.printk.unwrap_or(next_times[place + 1]);
        }
        let mut merged = Self { is_traced: self.is_traced, ..Self::default() };
        for (place, line) in self.lines.into_iter().enumerate() {
            let is_due =
                |own: &Line| kernel_from <= Some(place) && own.printk < Some(next_times[place]);
            while let Some(earlier) = listed.next_if(is_due) {
                let banner = Program::of_banner(&earlier.text);
                merged.add(earlier, banner);
            }
            let banner = self.programs.iter().find(|(_, first)| *first == place);
            merged.add(line, banner.map(|(program, _)| *program));
        }
        Self { dump: self.dump, ..merged }
    }

    /// Adds `line`. `banner` is the program whose banner it is, if any. Returns whether the boot will show the line,
    /// so that a native trace need not.
    pub(super) fn add(&mut self, mut line: Line, banner: Option<Program>) -> bool {
        if self.read_dump(&line) {
            return line.is_claimed;
        }
        self.check_loader_time(&mut line, banner);
        let is_call = calls::is_call(&line.text);
        let mut end = self.init.or(self.panic).or(self.frees_memory).or(self.user_space);
        if end.is_none() && self.is_traced && !self.has_linux() {
            end = Some(0);
        }
        self.has_calls |= is_call;
        self.has_linux_banner |= banner == Some(Program::Linux);
        let is_landmark =
            self.note_landmarks(&line, banner, is_call) | self.note_fault_or_user_space(&line.text);
        let tells_of_fault = [self.fault, self.panic]
            .into_iter()
            .flatten()
            .any(|first| self.lines.len() - first < faults::MAX_LINES);
        if !is_landmark
            && !is_call
            && !tells_of_fault
            && end.is_some_and(|end| self.lines.len() - end > MAX_AFTERWARDS)
        {
            return false;
        }
        self.stamped += usize::from(line.printk.is_some());
        line.is_claimed &= self.has_printk_times();
        self.lines.push_mut(line).is_claimed
    }

    /// Decides whether a stamp such as `[  1.234]` is really a loader's. If one appears on a line of Linux, a
    /// terminal has added them all, and they become times of arrival. Once the loaders have ended, any such stamp is
    /// dropped.
    fn check_loader_time(&mut self, line: &mut Line, banner: Option<Program>) {
        let is_of_linux = line.printk.is_some() || banner == Some(Program::Linux);
        if line.loader_time.is_some() && is_of_linux && !self.has_terminal_stamps {
            self.has_terminal_stamps = true;
            self.timed_by_loader = 0;
            self.lines.iter_mut().for_each(Line::take_loader_time_as_arrival);
        }
        if self.has_terminal_stamps {
            line.take_loader_time_as_arrival();
        }
        line.loader_time = line.loader_time.filter(|_| !self.has_left_loaders());
        self.timed_by_loader += usize::from(line.loader_time.is_some());
    }

    /// `text` is about to be added. Returns whether it begins a fault, or is a landmark of user space.
    fn note_fault_or_user_space(&mut self, text: &str) -> bool {
        let place = self.lines.len();
        // Firmware that records a trace reports its own faults in it, and its console may print anything.
        if self.is_traced && !self.has_linux() {
            return false;
        } else if self.fault.is_none() && faults::begins_one(text) {
            self.fault = Some(place);
            return true;
        }
        let may_have_kernel =
            self.leaves_loader.is_some() || self.running() != Some(Program::UBoot);
        if self.user_space.is_none() && may_have_kernel && user_space::is_sign(text) {
            self.user_space = Some(place);
        }
        if self.user_space.is_some() {
            self.startup = self.startup.or_else(|| Startup::parse(text));
            self.login = self.login.or_else(|| user_space::is_prompt(text).then_some(place));
        }
        [self.user_space, self.login].contains(&Some(place))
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

    /// `line` is about to be added. Returns whether it is a landmark of a loader or of Linux.
    fn note_landmarks(&mut self, line: &Line, banner: Option<Program>, is_call: bool) -> bool {
        static PROMPT: LazyLock<Regex> =
            LazyLock::new(|| pattern(r"^(?:=>|[A-Za-z][-+ 0-9A-Za-z_]{0,24} ?(?:#|=>|>))(?: |$)"));
        let (text, place) = (&*line.text, self.lines.len());
        let program = banner.or((line.printk.is_some() || is_call).then_some(Program::Linux));
        let begins =
            program.filter(|&program| program == Program::UBoot || self.running() != Some(program));
        self.programs.extend(begins.map(|program| (program, place)));
        if begins == Some(Program::UBoot) {
            // One U-Boot has started another.
            self.leaves_loader = None;
        }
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
            Some(Program::Linux) if faults::is_panic(text) => {
                // Linux prints `Run ... as init process` for each candidate before it finds that there is no such
                // file. After these panics, init never started.
                self.init
                    .take_if(|_| text.contains("init found") || text.contains("Requested init"));
                &mut self.panic
            }
            Some(Program::Linux) => return begins.is_some(),
            _ if leaves_loader(text) => &mut self.leaves_loader,
            _ if text.contains("to stop autoboot") => &mut self.countdown,
            Some(Program::UBoot) if self.leaves_loader.is_none() && PROMPT.is_match(text) => {
                self.prompts.get_or_insert([place; 2])[1] = place;
                return true;
            }
            _ => return begins.is_some(),
        };
        *landmark.get_or_insert(place) == place || begins.is_some()
    }
}
