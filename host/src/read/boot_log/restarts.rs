//! Cuts a console's lines into boots, and drops the lines that a boot prints twice.
//!
//! A loader's banner can prove a reset, but a printk time that goes back cannot: a stamp may be damaged, two consoles
//! may each print the line, and `dmesg` prints old messages again. So lines whose time goes back are *held*. If the
//! clock then carries on from where it was, they belong to this boot. If enough of them are new, they begin another
//! boot.

use super::boot::{self, Boot};
use super::line::{Line, Origin, pattern};
use super::programs::Program;
use crate::trace::event::Nanos;
use regex::Regex;
use rustc_hash::{FxBuildHasher, FxHashSet};
use std::collections::VecDeque;
use std::hash::BuildHasher;
use std::sync::LazyLock;

/// Two cores' messages are never further out of order than this.
const DISORDER: Nanos = 1_000_000_000;
/// Held lines are of another boot if at least this many of them are new, and Linux's banner is among them.
const ENOUGH_AFTER_BANNER: usize = 3;
/// Without Linux's banner, it takes this many new lines to prove another boot.
const ENOUGH_ALONE: usize = 20;
/// No more lines than this are held, listed or remembered.
const MAX_LINES: usize = 100_000;
/// No boot has more programs than this.
const MAX_PROGRAMS: usize = 32;

/// What the command that someone last typed is printing. It holds until the next prompt.
#[derive(Clone, Copy, Default, PartialEq)]
enum Output {
    #[default]
    Ordinary,
    /// This boot's kernel messages, as from `dmesg`.
    Messages,
    /// What an earlier boot left in pstore.
    OldMessages,
    /// Some file, which may hold a loader's banner.
    File,
}

impl Output {
    /// The kind of output that follows the command in `text`. `None` unless `text` begins with a shell's prompt.
    fn after(text: &str) -> Option<Self> {
        static PROMPT: LazyLock<Regex> = LazyLock::new(|| pattern(r"^[ -~]{0,80}?[#$%>](?: |$)"));
        let command = &text[PROMPT.find(text)?.end()..];
        let mentions = |words: &[&str]| words.iter().any(|word| command.contains(word));
        Some(if mentions(&["pstore", "last_kmsg"]) {
            Self::OldMessages
        } else if mentions(&["dmesg", "journalctl", "kmsg", "/var/log/"]) {
            Self::Messages
        } else if mentions(&["strings ", "grep ", "printenv"]) {
            Self::File
        } else {
            Self::Ordinary
        })
    }
}

/// Lines whose times go back.
#[derive(Default)]
struct Held {
    /// Each line, and whether it repeats an earlier line of the boot.
    lines: Vec<(Line, bool)>,
    has_banner: bool,
    /// How many of the lines are new, and how many are repeats. Every boot has the same lines at time 0, so those
    /// count as neither.
    new: usize,
    repeated: usize,
}

impl Held {
    fn push(&mut self, line: Line, is_repeat: bool, is_banner: bool) {
        self.has_banner |= is_banner;
        match line.printk {
            Some(0) => {}
            _ if is_repeat => self.repeated += 1,
            _ => self.new += 1,
        }
        self.lines.push((line, is_repeat));
    }
}

/// The boot that is under way.
#[derive(Default)]
pub(super) struct CurrentBoot {
    pub(super) boot: Boot,
    /// A hash of each stamped line.
    printed: FxHashSet<u64>,
    /// Linux's latest time, and the value that `latest` had one line earlier.
    latest: Nanos,
    before_latest: Nanos,
    held: Held,
    output: Output,
    /// The messages that only a command such as `dmesg` has shown.
    listed: Vec<Line>,
    /// A program has said that it resets the board.
    expects_reset: bool,
}

impl CurrentBoot {
    /// Adds to `over` any boot that ends at `line`. Returns whether a boot will show the line.
    pub(super) fn read(&mut self, line: Line, over: &mut VecDeque<Boot>) -> bool {
        if self.output == Output::OldMessages
            && (line.printk.is_some() || Output::after(&line.text).is_none())
        {
            return false;
        }
        let banner = self.banner(&line);
        if line.printk.is_none() && self.is_doubled(&line, banner) {
            return false;
        } else if line.printk.is_none() && self.shows_reset(&line, banner) {
            over.push_back(self.finish());
        }
        self.expects_reset |= ["resetting ...", "reboot: ", "Rebooting in "]
            .iter()
            .any(|own| line.text.starts_with(own));
        match line.printk {
            // `dmesg -H` prints only the steps between lines, whose sums are less exact than the stamps that the boot
            // already has. So its lines are dropped.
            Some(_)
                if self.is_listing()
                    && line.origin != Origin::Console
                    && self.boot.has_printk_times() =>
            {
                false
            }
            Some(time) if !self.boot.is_in_dump() => self.read_stamped(line, time, banner, over),
            Some(_) => self.boot.add(line, banner),
            None => self.read_unstamped(line, banner),
        }
    }

    fn is_listing(&self) -> bool {
        self.output == Output::Messages
    }

    pub(super) fn finish(&mut self) -> Boot {
        self.settle_held();
        let Self { boot, listed, .. } = std::mem::take(self);
        if listed.is_empty() { boot } else { boot.merged_with(listed) }
    }

    /// The program that `line` shows to be starting. A banner does not count if a command printed it, such as
    /// `version` or a `grep` of some file.
    fn banner(&self, line: &Line) -> Option<Program> {
        let is_answer =
            || self.boot.lines.last().is_some_and(|last| last.text.trim_end().ends_with("version"));
        // Linux's banner has a printk stamp if its other lines do, and a loader's banner never has one.
        let fits_stamp = |program| match line.printk {
            Some(_) => program == Program::Linux,
            None => program != Program::Linux || !self.boot.has_printk_times(),
        };
        Program::of_banner(&line.text)
            .filter(|&program| self.output != Output::File && !is_answer() && fits_stamp(program))
    }

    /// Whether `line` is a banner or a row of U-Boot's report that repeats the line just before, as with two
    /// consoles. Such a repeat would count as a reset or as a second mark. Other lines do no harm by coming twice.
    fn is_doubled(&self, line: &Line, banner: Option<Program>) -> bool {
        (banner.is_some() || self.boot.is_in_report())
            && self.boot.lines.last().is_some_and(|last| last.text == line.text)
    }

    fn shows_reset(&self, line: &Line, banner: Option<Program>) -> bool {
        let Some(program) = banner else {
            return boot::leaves_loader(&line.text) && self.boot.has_left_loaders();
        };
        // One U-Boot may start another, but not the very same build. So the same banner twice proves a reset.
        let proves_reset = |&(earlier, place): &(Program, usize)| {
            let is_real = earlier != Program::Linux || self.boot.has_linux();
            (is_real && program.cannot_follow(earlier))
                || (earlier == program
                    && (self.expects_reset
                        || self.boot.lines[place].text.trim() == line.text.trim()))
        };
        let is_listed = program == Program::Linux && self.is_listing();
        !is_listed
            && (self.boot.programs.iter().any(proves_reset)
                || self.boot.programs.len() == MAX_PROGRAMS
                || self.boot.user_space.is_some())
    }

    fn read_unstamped(&mut self, line: Line, banner: Option<Program>) -> bool {
        if self.boot.has_left_loaders()
            && let Some(output) = Output::after(&line.text)
        {
            self.settle_held();
            self.output = output;
        } else if self.is_listing() && self.boot.has_linux() {
            return false;
        }
        self.boot.add(line, banner)
    }

    /// Adds a line to the boot if it is new and its time carries on from the latest. Any other line is held.
    fn read_stamped(
        &mut self,
        line: Line,
        time: Nanos,
        banner: Option<Program>,
        over: &mut VecDeque<Boot>,
    ) -> bool {
        let is_repeat = self.remember(time, &line.text);
        let is_banner = banner.is_some();
        let is_holding = !self.held.lines.is_empty();
        let is_of_past =
            self.is_listing() || is_repeat || (is_banner && self.boot.has_linux_banner);
        if !is_of_past && !is_holding && !is_banner {
            self.forget_damaged_stamp(time);
        }
        let goes_back = time < self.latest - if is_holding { 0 } else { DISORDER };
        let is_second_init =
            (is_holding || self.is_listing()) && self.boot.hands_over_at_other_time(&line);
        if !is_of_past && !goes_back && !is_second_init {
            self.settle_held();
            self.before_latest = self.latest;
            self.latest = self.latest.max(time);
            return self.boot.add(line, banner);
        }
        let is_claimed = line.is_claimed;
        self.held.push(line, is_repeat, is_banner);
        if is_second_init || self.holds_other_boot() {
            self.begin_boot_with_held(over);
        } else if self.held.lines.len() == MAX_LINES {
            self.settle_held();
        }
        is_claimed
    }

    /// Returns whether this very message has come before.
    fn remember(&mut self, time: Nanos, text: &str) -> bool {
        let hash = FxBuildHasher.hash_one((time, text));
        let is_repeat = self.printed.contains(&hash);
        if self.printed.len() < MAX_LINES {
            self.printed.insert(hash);
        }
        is_repeat
    }

    fn begin_boot_with_held(&mut self, over: &mut VecDeque<Boot>) {
        let lines = std::mem::take(&mut self.held).lines;
        over.push_back(self.finish());
        for (line, _) in lines {
            self.read(line, over);
        }
    }

    /// Drops the stamp of the previous line if that alone leapt ahead, as 903 does in 3.1, 903, 3.2. Otherwise every
    /// later line would seem to go back in time.
    fn forget_damaged_stamp(&mut self, time: Nanos) {
        if (self.before_latest - DISORDER..self.latest - DISORDER).contains(&time)
            && self.latest - self.before_latest > DISORDER
        {
            let latest = Some(self.latest);
            if let Some(line) = self
                .boot
                .lines
                .iter_mut()
                .rfind(|line| line.printk.is_some())
                .filter(|line| line.printk == latest)
            {
                line.printk = None;
            }
            self.latest = self.before_latest;
        }
    }

    fn holds_other_boot(&self) -> bool {
        let Held { has_banner, new, repeated, .. } = self.held;
        match (self.is_listing(), has_banner) {
            // A listing may hold any number of messages that the console left out, so new lines prove nothing.
            (true, _) => false,
            (_, true) => new >= ENOUGH_AFTER_BANNER || new > repeated,
            (_, false) => new >= if self.expects_reset { 1 } else { ENOUGH_ALONE },
        }
    }

    /// Puts the held lines into this boot, since they have not proved to be of another. Repeats are dropped.
    fn settle_held(&mut self) {
        for (mut line, _) in
            std::mem::take(&mut self.held).lines.into_iter().filter(|(_, is_repeat)| !is_repeat)
        {
            if !self.is_listing() {
                line.printk = line.printk.filter(|&time| time >= self.latest - DISORDER);
                self.boot.add(line, None);
            } else if self.listed.len() < MAX_LINES {
                let origin =
                    if line.origin == Origin::Console { Origin::Listing } else { line.origin };
                self.listed.push(Line { arrival: None, origin, ..line });
            }
        }
    }
}
