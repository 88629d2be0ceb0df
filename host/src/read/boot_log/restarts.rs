//! Cuts a console's lines into boots, and keeps each line of a boot once.
//!
//! A banner shows a reset. Linux's time going back does not: a stamp may be damaged, two consoles
//! may print each line, and `dmesg` prints the past again. So lines that go back are held until
//! the clock goes on, or until they prove to be of another boot.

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
/// So many new messages with earlier times are of another boot: after Linux's banner, and with no banner.
const ENOUGH_AFTER_BANNER: usize = 3;
const ENOUGH_ALONE: usize = 20;
/// No more lines than this are held, listed or remembered.
const MAX_LINES: usize = 100_000;

static PROMPT: LazyLock<Regex> = LazyLock::new(|| pattern(r"^[!-~ ]{0,80}?[#$%>](?: |$)"));
static LISTS_MESSAGES: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"[#$%>] .*(?:dmesg|journalctl|kmsg|/var/log/)"));

/// Lines whose times go back.
#[derive(Default)]
struct Held {
    /// Each with whether it has come before.
    lines: Vec<(Line, bool)>,
    has_banner: bool,
    /// How many have not come before, and how many have. Every boot has the same lines at time 0, so those do not count.
    new: usize,
    repeated: usize,
}

/// The boot that is under way.
#[derive(Default)]
pub(super) struct Present {
    pub(super) boot: Boot,
    /// A hash of each stamped line.
    printed: FxHashSet<u64>,
    /// Linux's latest time, and what that was one line earlier.
    latest: Nanos,
    before_latest: Nanos,
    held: Held,
    /// Someone has typed a command such as `dmesg`, and the prompt has not come back.
    is_listing: bool,
    /// The messages that only such a command has shown.
    listed: Vec<Line>,
    /// A program has said that it resets the board.
    expects_reset: bool,
}

impl Present {
    /// Adds to `over` any boot that ends at `line`. Returns whether a boot will show the line.
    pub(super) fn read(&mut self, line: Line, over: &mut VecDeque<Boot>) -> bool {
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
            // These times are less exact than those of the lines that they repeat.
            Some(_)
                if self.is_listing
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

    pub(super) fn finish(&mut self) -> Boot {
        self.settle_held();
        let Self { boot, listed, .. } = std::mem::take(self);
        if listed.is_empty() { boot } else { boot.merged_with(listed) }
    }

    /// A command, such as `version`, may print a banner too.
    fn banner(&self, line: &Line) -> Option<Program> {
        let is_answer =
            || self.boot.lines.last().is_some_and(|last| last.text.trim_end().ends_with("version"));
        let is_quoted = |program| {
            program == Program::Linux && line.printk.is_none() && self.boot.has_printk_times()
        };
        Program::of_banner(&line.text).filter(|&program| !is_answer() && !is_quoted(program))
    }

    /// Other lines may well come twice in a row, and do no harm.
    fn is_doubled(&self, line: &Line, banner: Option<Program>) -> bool {
        (banner.is_some() || self.boot.is_in_report())
            && self.boot.lines.last().is_some_and(|last| last.text == line.text)
    }

    fn shows_reset(&self, line: &Line, banner: Option<Program>) -> bool {
        let Some(program) = banner else {
            return boot::leaves_loader(&line.text) && self.boot.has_left_loaders();
        };
        // One U-Boot may start another, but not the very same build.
        let is_before = |&(earlier, place): &(Program, usize)| {
            let is_real = earlier != Program::Linux || self.boot.has_linux();
            (is_real && program.cannot_follow(earlier))
                || (earlier == program
                    && (self.expects_reset
                        || self.boot.lines[place].text.trim() == line.text.trim()))
        };
        let is_listed = program == Program::Linux && self.is_listing;
        !is_listed && (self.boot.programs.iter().any(is_before) || self.boot.user_space.is_some())
    }

    fn read_unstamped(&mut self, line: Line, banner: Option<Program>) -> bool {
        if self.boot.has_left_loaders() && PROMPT.is_match(&line.text) {
            self.settle_held();
            self.is_listing = LISTS_MESSAGES.is_match(&line.text);
        } else if self.is_listing && self.boot.has_linux() {
            return false;
        }
        self.boot.add(line, banner)
    }

    fn read_stamped(
        &mut self,
        line: Line,
        time: Nanos,
        banner: Option<Program>,
        over: &mut VecDeque<Boot>,
    ) -> bool {
        let hash = FxBuildHasher.hash_one((time, &line.text));
        let is_repeat = if self.printed.len() < MAX_LINES {
            !self.printed.insert(hash)
        } else {
            self.printed.contains(&hash)
        };
        let is_banner = banner == Some(Program::Linux);
        let is_known_as_old =
            self.is_listing || is_repeat || (is_banner && self.boot.has_linux_banner);
        let is_holding = !self.held.lines.is_empty();
        if !is_known_as_old && !is_holding && !is_banner {
            self.forget_damaged_stamp(time);
        }
        let is_other_boot =
            (is_holding || self.is_listing) && self.boot.hands_over_at_other_time(&line);
        let goes_back = time < self.latest - if is_holding { 0 } else { DISORDER };
        if !is_known_as_old && !goes_back && !is_other_boot {
            self.settle_held();
            self.before_latest = self.latest;
            self.latest = self.latest.max(time);
            return self.boot.add(line, banner);
        }
        let is_claimed = line.is_claimed;
        self.held.has_banner |= is_banner;
        *if is_repeat { &mut self.held.repeated } else { &mut self.held.new } +=
            usize::from(time > 0);
        self.held.lines.push((line, is_repeat));
        if is_other_boot || self.holds_other_boot() {
            let lines = std::mem::take(&mut self.held).lines;
            over.push_back(self.finish());
            lines.into_iter().for_each(|(line, _)| _ = self.read(line, over));
        } else if self.held.lines.len() == MAX_LINES {
            self.settle_held();
        }
        is_claimed
    }

    /// One line's time leapt ahead, if `time` goes on from where the clock was before it.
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
        match (self.is_listing, has_banner) {
            // The console may have left out any number of the messages that are listed.
            (true, _) => false,
            (_, true) => new >= ENOUGH_AFTER_BANNER || new > repeated,
            (_, false) => new >= if self.expects_reset { 1 } else { ENOUGH_ALONE },
        }
    }

    /// The held lines are of this boot after all.
    fn settle_held(&mut self) {
        for (mut line, _) in
            std::mem::take(&mut self.held).lines.into_iter().filter(|(_, is_repeat)| !is_repeat)
        {
            if !self.is_listing {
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
