//! Works out the stages of a boot, which are the rows of its waterfall chart: one for each program, one for user
//! space, and one for each of U-Boot's marks. Each stage says whether its length is exact, an estimate or only a
//! bound.

use super::axis::Axis;
use super::boot::Boot;
use super::line::{Line, Origin};
use super::programs::Program;
use super::user_space::{self, UserSpace};
use crate::trace::event::{Certainty, Nanos, StageDoubts};
use std::ops::Range;

pub(super) struct Stage {
    pub(super) name: String,
    pub(super) start: Nanos,
    pub(super) end: Nanos,
    pub(super) doubts: StageDoubts,
}

/// The start or the end of a stage, and how certain that time is.
#[derive(Clone, Copy)]
pub(super) struct Moment {
    pub(super) time: Nanos,
    certainty: Certainty,
}

impl Moment {
    pub(super) fn exact(time: Nanos) -> Self {
        Self { time, certainty: Certainty::Exact }
    }

    pub(super) fn about(time: Nanos) -> Self {
        Self { time, certainty: Certainty::About }
    }

    /// The time of one of Linux's lines.
    pub(super) fn of(line: &Line, axis: &Axis) -> Option<Self> {
        let certainty = match (line.printk, line.origin) {
            (None, _) => Certainty::About,
            (_, Origin::SomeSteps) => Certainty::AtLeast,
            _ => Certainty::Exact,
        };
        Some(Self { time: axis.time_of(line)?, certainty })
    }

    pub(super) fn is_only_a_bound(self) -> bool {
        self.certainty == Certainty::AtLeast
    }

    /// How certain the length from this moment to `end` is: as certain as the less certain of the two.
    pub(super) fn certainty_until(self, end: Self) -> Certainty {
        let both = [self.certainty, end.certainty];
        [Certainty::AtLeast, Certainty::About]
            .into_iter()
            .find(|own| both.contains(own))
            .unwrap_or_default()
    }
}

fn stage(name: &str, start: Nanos, end: Nanos, length: Certainty) -> Stage {
    let doubts = StageDoubts { length, ..StageDoubts::default() };
    Stage { name: name.into(), start, end: end.max(start), doubts }
}

/// Each mark begins a stage that lasts until the next.
pub(super) fn of_marks(boot: &Boot, axis: &Axis) -> Vec<Stage> {
    if axis.marks.is_empty() {
        return by_arrival_at_prompt(boot, axis).into_iter().collect();
    }
    let (mut stages, mut is_prompt) = (Vec::new(), false);
    for (index, mark) in axis.marks.iter().enumerate() {
        // A command typed at the prompt may add marks of its own, and no mark says when the prompt came back. So
        // everything from `cli_loop` until a mark that boots a kernel counts as time at the prompt.
        is_prompt = mark.name == "cli_loop"
            || (is_prompt && !mark.name.starts_with("boot") && mark.name != "start_kernel");
        let (end, length) = match axis.marks.get(index + 1) {
            Some(next) if !next.follows_restart => (next.time, Certainty::Exact),
            None if axis.is_linux_joined && mark.name == "start_kernel" => {
                (axis.linux_origin, Certainty::About)
            }
            _ => (mark.time, Certainty::AtLeast),
        };
        let follows_unknown_gap = mark.follows_restart;
        let doubts = StageDoubts { length, follows_unknown_gap, is_prompt, is_after_init: false };
        stages.push(Stage { doubts, ..stage(&mark.name, mark.time, end, length) });
    }
    stages
}

/// The time spent at U-Boot's prompt, by when lines arrived. A terminal may stamp a line at its start or at its end,
/// so the wait is taken from the line before the first prompt to the line after the last.
fn by_arrival_at_prompt(boot: &Boot, axis: &Axis) -> Option<Stage> {
    let [first, last] = boot.prompts?;
    let start = axis.arrival_of(&boot.lines[first.saturating_sub(1)])?;
    let end = axis.arrival_of(boot.lines.get(last + 1).unwrap_or(&boot.lines[last]))?;
    let mut prompt = stage("prompt", start, end, Certainty::About);
    prompt.doubts.is_prompt = true;
    Some(prompt)
}

/// A stage for each loader and for Linux. `linux_end` is the latest time that is known of Linux before init.
pub(super) fn of_programs(boot: &Boot, axis: &Axis, linux_end: Nanos) -> Vec<Stage> {
    let has_mark = |name| boot.report.as_ref().and_then(|report| report.find(name)).is_some();
    let is_shown = |(program, _): &&(Program, usize)| match program {
        Program::Linux => boot.has_linux() && boot.shows_linux_booting(),
        // A native trace covers this loader, and its stages say more than the banner does.
        _ if axis.marks.is_empty() && axis.trace.is_some_and(|trace| !trace.is_later) => false,
        _ => !has_mark(program.name()),
    };
    let shown = boot.programs.iter().filter(is_shown);
    let programs: Vec<_> =
        shown.map(|&(program, first)| (program, lines_from(first, boot))).collect();
    let (mut stages, mut untimed) = (Vec::<Stage>::new(), Vec::new());
    for (index, (program, lines)) in programs.iter().cloned().enumerate() {
        let Some(start) = start_of(program, lines.clone(), boot, axis) else {
            untimed.push(program.name());
            continue;
        };
        let is_unjoined = program == Program::Linux && !axis.is_linux_joined;
        let since =
            stages.last().map_or(axis.marks.first().map(|mark| mark.time), |last| Some(last.end));
        let since = since.filter(|_| !is_unjoined && !axis.has_restart());
        stages.extend(of_untimed(std::mem::take(&mut untimed), since, start.time));
        let next = programs
            .get(index + 1)
            .filter(|(own, _)| *own != Program::Linux || axis.is_linux_joined);
        let next = next.and_then(|(own, lines)| start_of(*own, lines.clone(), boot, axis));
        let has_restart =
            axis.loader_restarts.iter().any(|place| (lines.start + 1..=lines.end).contains(place));
        let mut own = match end_of(program, lines.clone(), boot, axis)
            .or(next)
            .filter(|_| !has_restart)
        {
            Some(end) => stage(program.name(), start.time, end.time, start.certainty_until(end)),
            None if program == Program::Linux => {
                let end = user_space::time_before_init(boot, axis).unwrap_or(linux_end);
                stage("Linux", start.time, end, Certainty::AtLeast)
            }
            None => {
                let times = lines.filter_map(|place| {
                    axis.loader_time(place).or(axis.arrival_of(&boot.lines[place]))
                });
                let is_last_loader =
                    programs.get(index + 1).is_none_or(|(next, _)| *next == Program::Linux);
                let least = if is_last_loader { axis.loader_end } else { 0 };
                stage(program.name(), start.time, times.fold(least, Nanos::max), Certainty::AtLeast)
            }
        };
        own.doubts.follows_unknown_gap = is_unjoined && (!stages.is_empty() || axis.loader_end > 0);
        stages.push(own);
    }
    let end = stages.last().map_or(axis.loader_end, |last| last.end);
    stages.extend(of_untimed(untimed, None, end));
    stages
}

/// The indices of a program's lines, from its `first` up to the next program or to user space.
fn lines_from(first: usize, boot: &Boot) -> Range<usize> {
    let later = boot.programs.iter().map(|(_, place)| *place).find(|&place| place > first);
    first..later.or(boot.user_space.filter(|&place| place > first)).unwrap_or(boot.lines.len())
}

pub(super) fn of_user_space(user_space: &UserSpace) -> Stage {
    let mut own = stage(user_space.name, user_space.start, user_space.end, user_space.length);
    own.doubts.is_after_init = true;
    own
}

/// How far off a loader's start may be. A banner seldom has a stamp, so the stage begins at the next line that has
/// one. This is the longest time between the two stamps on either side of any banner.
pub(super) fn uncertainty_of_banners(boot: &Boot, axis: &Axis) -> Nanos {
    let gap = |&(_, first): &(Program, usize)| {
        let after = lines_from(first, boot).find_map(|place| axis.loader_time(place))?;
        Some(after - (0..=first).rev().find_map(|place| axis.loader_time(place)).unwrap_or(0))
    };
    boot.programs.iter().filter_map(gap).max().unwrap_or(0)
}

/// Stages for programs that printed no time, and ran before `until`. If `since` is known, they share one stage from
/// then on. Otherwise each gets an empty stage at `until`.
fn of_untimed(names: Vec<&str>, since: Option<Nanos>, until: Nanos) -> Vec<Stage> {
    match since {
        _ if names.is_empty() => Vec::new(),
        Some(since) => vec![stage(&names.join(" + "), since, until, Certainty::AtMost)],
        None => names.iter().map(|name| stage(name, until, until, Certainty::AtLeast)).collect(),
    }
}

fn mark(name: &str, boot: &Boot, axis: &Axis) -> Option<Moment> {
    Some(Moment::exact(axis.marks[boot.report.as_ref()?.find(name)?].time))
}

/// The time of the line at `place`, or else of the first of `others` that has a loader's time.
fn near(
    place: usize,
    mut others: impl Iterator<Item = usize>,
    boot: &Boot,
    axis: &Axis,
) -> Option<Moment> {
    let by_others = || others.find_map(|place| axis.loader_time(place));
    let about = || axis.arrival_of(&boot.lines[place]).or_else(by_others).map(Moment::about);
    axis.loader_time(place).map(Moment::exact).or_else(about)
}

fn start_of(program: Program, lines: Range<usize>, boot: &Boot, axis: &Axis) -> Option<Moment> {
    match program {
        Program::Linux if boot.has_printk_times() => Some(Moment::exact(axis.linux_origin)),
        Program::Linux => Some(Moment::about(axis.linux_origin)),
        Program::UBoot if let Some(mark) = mark("board_init_f", boot, axis) => Some(mark),
        _ => near(lines.start, lines, boot, axis),
    }
}

fn end_of(program: Program, lines: Range<usize>, boot: &Boot, axis: &Axis) -> Option<Moment> {
    match program {
        Program::Linux => user_space::start_of_init(boot, axis),
        Program::UBoot => mark("start_kernel", boot, axis).or_else(|| {
            let last = boot.leaves_loader.filter(|place| lines.contains(place))?;
            near(last, (lines.start..last).rev(), boot, axis)
        }),
        _ => None,
    }
}
