//! A boot: its slowest parts, its waterfall, and its silences.

use super::{NAME_WIDTH, TEXT_WIDTH, TIMELINE_WIDTH, write_rest};
use crate::analysis::summary::{Boot, Certainty, Run, Silence, Stage};
use crate::output::{Sink, table};
use crate::trace::text::shortened;
use crate::trace::units::{duration, signed_duration};

const SLOWEST: usize = 3;

/// A time, with what is known of it.
pub(crate) fn bounded(nanos: u64, certainty: Certainty) -> String {
    match certainty {
        Certainty::AtLeast if nanos == 0 => "unknown".into(),
        Certainty::AtLeast => format!("≥ {}", duration(nanos)),
        Certainty::AtMost => format!("≤ {}", duration(nanos)),
        Certainty::About => format!("~ {}", duration(nanos)),
        Certainty::Exact => duration(nanos),
    }
}

pub(super) fn write(run: &Run, limit: usize, sink: &mut Sink) {
    let Some(boot) = &run.boot else { return };
    if run.imported.is_some() {
        write_headline(run, boot, sink);
    }
    write_waterfall(run, limit, sink);
    let sums = boot
        .accumulated
        .iter()
        .map(|own| format!("{} {}", shortened(&own.name, NAME_WIDTH), duration(own.duration_ns)));
    let sums: Vec<_> = sums.collect();
    let sums =
        (!sums.is_empty()).then(|| format!("Summed over U-Boot's stages: {}.", sums.join(", ")));
    for note in sums.iter().chain(&boot.notes) {
        writeln!(sink, "{}", textwrap::fill(&shortened(note, 4 * TEXT_WIDTH), TEXT_WIDTH));
    }
    let row = |own: &Silence| {
        let times = [duration(own.duration_ns), signed_duration(own.start_ns)];
        [shortened(&own.after, TEXT_WIDTH - 28)].into_iter().chain(times).collect()
    };
    if !boot.silences.is_empty() {
        table::write(
            sink,
            1,
            &["Longest silences, after the line", "Time", "Start"],
            boot.silences.iter().map(row),
        );
    }
}

fn write_headline(run: &Run, boot: &Boot, sink: &mut Sink) {
    let end = if boot.has_ended { "to init" } else { "and it does not reach init" };
    let prompt = match boot.prompt_ns {
        0 => String::new(),
        nanos => format!(", without {} at the prompt", duration(nanos)),
    };
    writeln!(sink, "Boot: {}{prompt}, {end}", bounded(boot.known_ns, boot.certainty));
    for (rank, span) in run.spans.iter().filter(|span| span.count > 0).take(SLOWEST).enumerate() {
        let title = if rank == 0 { "Slowest:" } else { "" };
        writeln!(
            sink,
            "{title:8} {:>9}  {}",
            duration(span.total_ns),
            shortened(&span.name, 2 * NAME_WIDTH)
        );
    }
}

fn write_waterfall(run: &Run, limit: usize, sink: &mut Sink) {
    let end_of = |stage: &Stage| stage.start_ns + stage.duration_ns as i64;
    // The time before the first stage is in the table. In the picture it could dwarf the rest.
    let begin = run.stages.first().map_or(0, |first| first.start_ns);
    let end = run.stages.iter().map(end_of).max().unwrap_or(0);
    let column = |time: i64| {
        ((time - begin) as f64 / (end - begin).max(1) as f64 * TIMELINE_WIDTH as f64) as usize
    };
    let row = |stage: &Stage| {
        let left = column(stage.start_ns).min(TIMELINE_WIDTH - 1);
        let block = if stage.is_prompt { "░" } else { "█" };
        let bar =
            " ".repeat(left) + &block.repeat(column(end_of(stage)).saturating_sub(left).max(1));
        vec![
            shortened(&stage.name, NAME_WIDTH)
                + if stage.is_prompt && stage.name != "prompt" { " (prompt)" } else { "" },
            stage.core.clone(),
            format!("|{bar:TIMELINE_WIDTH$}|"),
            if stage.gap_is_known { duration(stage.gap_before_ns) } else { "unknown".into() },
            signed_duration(stage.start_ns),
            bounded(stage.duration_ns, stage.certainty),
        ]
    };
    let shown = &run.stages[..run.stages.len().min(limit.saturating_mul(3))];
    let header = [
        "Stage",
        if run.imported.is_some() { "Of" } else { "Core" },
        "Boot",
        "Gap before",
        "Start",
        "Time",
    ];
    table::write(sink, 3, &header, shown.iter().map(row));
    write_rest(run.stages.len() - shown.len(), sink);
}
