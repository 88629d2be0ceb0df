//! The tables of each task's state at the end of the run, of who wakes whom, and of what wakes the chip from sleep.

use super::resources::unless_zero;
use super::table::{Fit, NONE, Row, Table, figure, or_none, text};
use crate::analysis::summary::{Await, Run, TaskAtEnd, WakeUpCause, Waking};
use crate::trace::text::shortened;
use crate::trace::units::{counted, duration, grouped, percent};

/// Whether to show the table of the tasks' states at the end. After an orderly end those states say little, so the
/// table is then left out, unless the reader asked for everything or it can give a task's `.await`.
pub(super) fn is_end_of_interest(run: &Run, fit: Fit) -> bool {
    let has_task = run.at_end.iter().any(|task| task.id.is_some_and(|id| id != 0));
    let has_awaits = run.at_end.iter().any(|task| !task.awaits.is_empty());
    has_task && (fit.shows_each || run.is_cut_short || run.is_stalled() || has_awaits)
}

pub(crate) fn at_end(run: &Run, fit: Fit) -> Table {
    let cell = |text: String| {
        if text.is_empty() { NONE.into() } else { shortened(&text, 3 * fit.name_width) }
    };
    let step = |own: &Await| match own.source.as_deref().and_then(|path| path.rsplit('/').next()) {
        Some(line) if own.depth == 0 => line.into(),
        Some(line) => format!("{} ({line})", own.function),
        None => own.function.clone(),
    };
    let row = |task: &TaskAtEnd| {
        let mut on = shortened(&task.on, 2 * fit.name_width);
        on.extend(task.behind.iter().map(|holder| format!(", behind {}", fit.name(holder))));
        on.extend(task.has_lost_waker.then_some(", and its waker is lost"));
        let perhaps = task.may_hold.iter().map(|lock| format!("perhaps {lock}"));
        let holds = task.holds.iter().cloned().chain(perhaps);
        let cells = [
            fit.name(&task.label),
            task.state.as_str().into(),
            or_none(task.for_ns.map(duration)),
            if on.is_empty() { NONE.into() } else { on },
            cell(holds.collect::<Vec<_>>().join(", ")),
            cell(task.spans.join(" > ")),
            cell(task.awaits.iter().map(step).collect::<Vec<_>>().join(" > ")),
        ];
        Row { moment: task.since_ns.map(|since| [since; 2]), ..Row::of(cells).about(&task.label) }
    };
    let columns = [
        text("At the end", "Each task, and any handler that is under way"),
        text("State", "Unknown if a gap hides what it did last"),
        figure("For", "How long it has been so").optional(),
        text("On", "What it waits or spins for, and who holds that").optional(),
        text("Holds", "Its locks").optional(),
        text("In", "Its open spans, the outermost first").optional(),
        text("At .await", "Its own line, and each async function that this leads into").optional(),
    ];
    let lost = "A waker is lost if no static variable holds it. Only one on a stack or a heap could still wake its task.";
    let lost = run.at_end.iter().any(|task| task.has_lost_waker).then(|| lost.into());
    let need =
        run.awaits_need.map(|need| format!("To give each task's `.await`, it needs {need}."));
    Table::new("at-end", "The state at the end", columns)
        .with_rows(&run.at_end, fit.rows, row)
        .with_notes(lost.into_iter().chain(need))
}

pub(super) fn wakers(run: &Run, fit: Fit) -> Table {
    let row = |own: &Waking| {
        Row::of([
            own.waker.as_deref().map_or("not traced".into(), |waker| fit.name(waker)),
            fit.name(&own.task),
            or_none(own.through.as_deref().map(|through| fit.name(through))),
            grouped(own.count),
            unless_zero(own.timeouts),
            or_none(own.latency.as_ref().map(|latency| duration(latency.mean_ns))),
            or_none(own.latency.as_ref().map(|latency| duration(latency.max_ns))),
        ])
    };
    let columns = [
        text("Waker", "The task or interrupt that made the other ready"),
        text("Wakes", "The task that was woken"),
        text("Through", "What that waited for").optional(),
        figure("Count", "How often"),
        figure("Timeouts", "How many of those ended a delay, or a wait whose time had run out")
            .optional(),
        figure("Latency mean", "From being woken to running").optional(),
        figure("max", "The longest latency").optional(),
    ];
    let left_out = Some(run.wakings_left_out).filter(|&count| count > 0);
    let note = left_out
        .map(|count| format!("There was no room for {}.", counted(count, "further wake-up")));
    Table::new("wakers", "Who wakes whom", columns)
        .with_rows(&run.wakers, fit.rows, row)
        .with_notes(note)
}

/// The table of what wakes the chip, as a summary shows it. It is empty unless a traced handler ended at least one
/// sleep, since it could otherwise name no cause.
pub(super) fn wake_ups_by_handlers(run: &Run, fit: Fit) -> Table {
    let has_cause = run.wake_ups.iter().any(|cause| cause.has_handler);
    causes(if has_cause { &run.wake_ups } else { &[] }, run, fit)
}

pub(crate) fn wake_ups(run: &Run, fit: Fit) -> Table {
    causes(&run.wake_ups, run, fit)
}

fn causes(causes: &[WakeUpCause], run: &Run, fit: Fit) -> Table {
    let all_awake = causes.iter().map(|cause| cause.awake_ns).fold(0, u64::saturating_add);
    let row = |cause: &WakeUpCause| {
        let sleep = cause.sleep.as_ref().map(|own| [own.min_ns, own.p50_ns, own.max_ns]);
        let [shortest, median, longest] =
            [0, 1, 2].map(|place| or_none(sleep.map(|own| duration(own[place]))));
        let cells = [
            fit.name(&cause.name),
            grouped(cause.count),
            format!("{:.1}", cause.per_second),
            duration(cause.awake_ns / cause.count.max(1)),
            duration(cause.max_awake_ns),
            percent(cause.awake_ns, all_awake),
            shortest,
            median,
            longest,
        ];
        Row { moment: Some(cause.longest_ns), ..Row::of(cells) }
    };
    let title = if run.cores.len() > 1 { "Wakes a core" } else { "Wakes the chip" };
    let columns = [
        text(title, "The handler that ended the sleep"),
        figure("Count", "How often"),
        figure("A second", "In a second of the known time"),
        figure("Awake mean", "From there to the next sleep, whatever ran"),
        figure("max", "The longest time awake"),
        figure("Share", "Of the time awake after any wake-up"),
        figure("Sleep min", "The shortest of the sleeps that it ended").optional(),
        figure("p50", "Their median").optional(),
        figure("max", "The longest").optional(),
    ];
    Table::new("wake-ups", "What wakes the chip", columns).with_rows(causes, fit.rows, row)
}
