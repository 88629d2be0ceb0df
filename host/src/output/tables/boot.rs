//! The tables of a boot: its stages as a waterfall chart, and the longest silences between the console's lines.

use super::contexts::TIMELINE_WIDTH;
use super::table::{Fit, Row, Table, figure, picture, text};
use crate::analysis::summary::{Certainty, Run, Silence, Stage};
use crate::trace::text::shortened;
use crate::trace::units::{duration, signed_duration};

/// Formats a duration, with a mark in front if it is only a bound or an estimate.
pub(crate) fn bounded(nanos: u64, certainty: Certainty) -> String {
    match certainty {
        Certainty::AtLeast if nanos == 0 => "unknown".into(),
        Certainty::AtLeast => format!("≥ {}", duration(nanos)),
        Certainty::AtMost => format!("≤ {}", duration(nanos)),
        Certainty::About => format!("~ {}", duration(nanos)),
        Certainty::Exact => duration(nanos),
    }
}

pub(super) fn stages(run: &Run, fit: Fit) -> Table {
    let end_of = |stage: &Stage| stage.start_ns + stage.duration_ns as i64;
    // The bars start at the first stage, and not at time 0. The time before that stage could dwarf all the stages, and
    // the table's figures already give it.
    let begin = run.stages.first().map_or(0, |first| first.start_ns);
    let end = run.stages.iter().map(end_of).max().unwrap_or(0);
    let share = |time: i64| (time - begin) as f64 / (end - begin).max(1) as f64;
    let column = |time: i64| (share(time) * TIMELINE_WIDTH as f64) as usize;
    let row = |stage: &Stage| {
        let left = column(stage.start_ns).min(TIMELINE_WIDTH - 1);
        let block = if stage.is_prompt { "░" } else { "█" };
        let bar =
            " ".repeat(left) + &block.repeat(column(end_of(stage)).saturating_sub(left).max(1));
        let cells = [
            fit.name(&stage.name)
                + if stage.is_prompt && stage.name != "prompt" { " (prompt)" } else { "" },
            stage.core.clone(),
            format!("|{bar:TIMELINE_WIDTH$}|"),
            if stage.gap_is_known { duration(stage.gap_before_ns) } else { "unknown".into() },
            signed_duration(stage.start_ns),
            bounded(stage.duration_ns, stage.certainty),
        ];
        let bar = [share(stage.start_ns), share(end_of(stage)) - share(stage.start_ns)];
        Row { moment: Some([stage.start_ns, end_of(stage)]), bar: Some(bar), ..Row::of(cells) }
    };
    let columns = [
        text("Stage", "It lasts until the next one begins"),
        text(if run.imported.is_some() { "Of" } else { "Core" }, "Whose stage it is"),
        picture("Boot", "Its place in the boot"),
        figure("Gap before", "Since the stage before it ended"),
        figure("Start", "From the start of the run"),
        figure(
            "Time",
            "≥ and ≤ mark a bound, and ~ a time by when lines arrived, or by the lines round it",
        ),
    ];
    Table::new("boot", "Boot", columns)
        .with_rows(&run.stages, fit.rows.saturating_mul(3), row)
        .with_notes(notes(run, fit))
}

fn notes(run: &Run, fit: Fit) -> Vec<String> {
    let Some(boot) = &run.boot else { return Vec::new() };
    let sums = boot
        .accumulated
        .iter()
        .map(|own| format!("{} {}", fit.name(&own.name), duration(own.duration_ns)));
    let sums: Vec<_> = sums.collect();
    let sums =
        (!sums.is_empty()).then(|| format!("Summed over U-Boot's stages: {}.", sums.join(", ")));
    sums.iter().chain(&boot.notes).map(|note| shortened(note, 400)).collect()
}

pub(super) fn silences(run: &Run, fit: Fit) -> Table {
    let row = |own: &Silence| Row {
        moment: Some([own.start_ns, own.start_ns + own.duration_ns as i64]),
        ..Row::of([
            shortened(&own.after, 2 * fit.name_width + 8),
            duration(own.duration_ns),
            signed_duration(own.start_ns),
        ])
    };
    let columns = [
        text("Longest silences, after the line", "The last that the console printed before it"),
        figure("Time", "Until the next line"),
        figure("Start", "From the start of the run"),
    ];
    let silences = run.boot.as_ref().map_or(&[][..], |boot| &boot.silences);
    Table::new("silences", "Silences", columns).with_rows(silences, fit.rows, row)
}
