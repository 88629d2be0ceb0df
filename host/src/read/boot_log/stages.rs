//! The rows of the waterfall: the programs, and U-Boot's marks.

use super::axis::Axis;
use super::boot::{Boot, Program};
use crate::trace::event::{Certainty, Nanos, StageDoubts};

pub(super) struct Stage {
    pub(super) name: String,
    pub(super) start: Nanos,
    pub(super) end: Nanos,
    pub(super) doubts: StageDoubts,
}

#[derive(Clone, Copy)]
struct Moment {
    time: Nanos,
    is_by_arrival: bool,
}

impl Moment {
    fn exact(time: Nanos) -> Self {
        Self { time, is_by_arrival: false }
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
        // A command's own marks do not tell when the prompt came back.
        is_prompt = mark.name == "cli_loop"
            || (is_prompt && !mark.name.starts_with("boot") && mark.name != "start_kernel");
        let (end, length) = match axis.marks.get(index + 1) {
            Some(next) if !next.follows_restart => (next.time, Certainty::Exact),
            None if axis.is_linux_joined && mark.name == "start_kernel" => {
                (axis.linux_origin, Certainty::About)
            }
            _ => (mark.time, Certainty::AtLeast),
        };
        let doubts = StageDoubts { length, follows_unknown_gap: mark.follows_restart, is_prompt };
        stages.push(Stage { doubts, ..stage(&mark.name, mark.time, end, length) });
    }
    stages
}

/// Terminals stamp a line at its start or at its end, so the lines on both sides bound the wait.
fn by_arrival_at_prompt(boot: &Boot, axis: &Axis) -> Option<Stage> {
    let [first, last] = boot.prompts?;
    let start = axis.arrival_of(&boot.lines[first.saturating_sub(1)])?;
    let end = axis.arrival_of(boot.lines.get(last + 1).unwrap_or(&boot.lines[last]))?;
    let mut prompt = stage("prompt", start, end, Certainty::About);
    prompt.doubts.is_prompt = true;
    Some(prompt)
}

/// `linux_end` is the latest time that is known of Linux before init.
pub(super) fn of_programs(boot: &Boot, axis: &Axis, linux_end: Nanos) -> Vec<Stage> {
    let has_mark = |name| boot.report.as_ref().and_then(|report| report.find(name)).is_some();
    let is_shown = |(program, _): &&(Program, usize)| match program {
        Program::Linux => boot.has_linux(),
        // The trace's own stages tell more.
        _ if axis.marks.is_empty() && axis.trace.is_some_and(|trace| !trace.is_later) => false,
        _ => !has_mark(program.name()),
    };
    let programs: Vec<_> = boot.programs.iter().filter(is_shown).copied().collect();
    let (mut stages, mut untimed) = (Vec::<Stage>::new(), Vec::new());
    for (index, &(program, line)) in programs.iter().enumerate() {
        let Some(start) = start_of(program, line, boot, axis) else {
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
        let next = next.and_then(|&(own, line)| start_of(own, line, boot, axis));
        let mut own = match end_of(program, boot, axis).or(next) {
            Some(end) if start.is_by_arrival || end.is_by_arrival => {
                stage(program.name(), start.time, end.time, Certainty::About)
            }
            Some(end) => stage(program.name(), start.time, end.time, Certainty::Exact),
            None if program == Program::Linux => {
                stage("Linux", start.time, linux_end, Certainty::AtLeast)
            }
            None => {
                let until = programs.get(index + 1).map_or(boot.lines.len(), |(_, line)| *line);
                let arrivals =
                    boot.lines[line..until].iter().filter_map(|own| axis.arrival_of(own));
                stage(
                    program.name(),
                    start.time,
                    arrivals.fold(axis.loader_end, Nanos::max),
                    Certainty::AtLeast,
                )
            }
        };
        own.doubts.follows_unknown_gap = is_unjoined && (!stages.is_empty() || axis.loader_end > 0);
        stages.push(own);
    }
    let end = stages.last().map_or(axis.loader_end, |last| last.end);
    stages.extend(of_untimed(untimed, None, end));
    stages
}

/// Programs that printed no time, and ran before `until`.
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

fn arrival(line: usize, boot: &Boot, axis: &Axis) -> Option<Moment> {
    Some(Moment { time: axis.arrival_of(&boot.lines[line])?, is_by_arrival: true })
}

fn start_of(program: Program, line: usize, boot: &Boot, axis: &Axis) -> Option<Moment> {
    match program {
        Program::Linux => {
            Some(Moment { time: axis.linux_origin, is_by_arrival: !boot.has_printk_times() })
        }
        Program::UBoot => mark("board_init_f", boot, axis).or_else(|| arrival(line, boot, axis)),
        _ => arrival(line, boot, axis),
    }
}

fn end_of(program: Program, boot: &Boot, axis: &Axis) -> Option<Moment> {
    match program {
        Program::Linux => {
            let line = &boot.lines[boot.hand_over()?];
            Some(Moment { time: axis.time_of(line)?, is_by_arrival: line.printk.is_none() })
        }
        Program::UBoot => {
            mark("start_kernel", boot, axis).or_else(|| arrival(boot.leaves_loader?, boot, axis))
        }
        _ => None,
    }
}
