//! The summary for people, on one screen.

mod boot;
mod contexts;
mod crash;
mod explanations;
mod sections;
mod timing;
mod windows;

pub(super) use explanations::write as write_explanations;

use super::{Sink, table};
use crate::analysis::summary::{CoreLoad, Overhead, Run, SpanStatistics, Summary};
use crate::trace::text::shortened;
use crate::trace::units::{counted, duration, frequency, grouped, percent, signed_duration, typed};
use rustc_hash::FxHashSet;

/// How many rows a table shows, unless the user asks for all.
pub(super) const ROWS: usize = 12;
const CONSOLE_ROWS: usize = 5;
const NAME_WIDTH: usize = 32;
const TIMELINE_WIDTH: usize = 48;
const TEXT_WIDTH: usize = 100;

pub(super) fn write(summary: &Summary, rows: usize, sink: &mut Sink) {
    for (index, run) in summary.runs.iter().enumerate() {
        if summary.runs.len() > 1 {
            write!(sink, "{}Run {index}: ", if index == 0 { "" } else { "\n" });
        }
        run.fault.iter().for_each(|fault| crash::write(fault, sink));
        write_heading(run, sink);
        boot::write(run, rows, sink);
        // The threads of a boot log are only lanes for its spans.
        if run.boot.is_none() || !is_hosted(run) {
            contexts::write(run, rows, sink);
            write_cores(run, rows, sink);
        }
        write_spans(run, rows, sink);
        timing::write(run, rows, sink);
        sections::write_buses(run, rows, sink);
        sections::write_flows(run, rows, sink);
        windows::write(run, rows, sink);
        write_console(run, rows, sink);
        write_loss(run, sink);
        write_overhead(run, sink);
    }
    write_warnings(summary, sink);
}

fn write_overhead(run: &Run, sink: &mut Sink) {
    match &run.overhead {
        Some(Overhead { event_ns, share }) => {
            let cost = duration(event_ns.round() as u64);
            writeln!(
                sink,
                "Overhead: about {:.2}% of the time, at {cost} an event, without the drain",
                share * 100.0
            )
        }
        None if run.imported.is_some() || run.fault.is_some() => {}
        None => {
            writeln!(sink, "Overhead: not measured. `tracecore::measure_overhead!()` does that")
        }
    }
}

fn write_warnings(summary: &Summary, sink: &mut Sink) {
    for warning in &summary.warnings {
        let times = if warning.count > 1 {
            format!(" ({} times)", grouped(warning.count))
        } else {
            String::new()
        };
        let text = format!("Warning: {}{times}.", warning.message);
        let options = textwrap::Options::new(TEXT_WIDTH)
            .subsequent_indent("  ")
            .word_splitter(textwrap::WordSplitter::NoHyphenation);
        writeln!(sink, "{}", textwrap::fill(&text, options));
    }
}

fn write_heading(run: &Run, sink: &mut Sink) {
    write!(sink, "{} in {}", counted(run.events, "event"), duration(run.duration_ns));
    if run.start_ns.unsigned_abs() > run.duration_ns / 1000 && run.start_ns > 0 {
        write!(sink, ", from {}", duration(run.start_ns as u64));
    }
    if let Some(uncertainty) = run.device_uncertainty_ns {
        write!(
            sink,
            "; devices aligned by arrival, to within {} and their links' least delay",
            duration(uncertainty)
        );
    }
    if let Some(format) = run.imported {
        write!(sink, "; from {} {format}", if format.starts_with("ftrace") { "an" } else { "a" });
    }
    if let Some(clock) = &run.clock {
        write!(sink, "; clock: {} at {}", shortened(&clock.name, NAME_WIDTH), frequency(clock.hz));
        if let Some(uncertainty) = clock.uncertainty_ns {
            write!(sink, ", aligned to within {}", duration(uncertainty));
        }
        if let Some(reason) = &clock.reason {
            write!(sink, " ({})", shortened(reason, TEXT_WIDTH));
        }
    }
    writeln!(sink);
    if !run.found_at.is_empty() {
        writeln!(sink, "Found in memory at {}", shortened(&run.found_at.join(", "), TEXT_WIDTH));
    }
    if let Some(trigger) = run.trigger_ns {
        writeln!(sink, "Triggered at {}", signed_duration(trigger));
    }
}

fn is_hosted(run: &Run) -> bool {
    (!run.contexts.is_empty() || run.imported.is_some())
        && run.contexts.iter().all(|context| context.wall_ns.is_some())
}

fn write_cores(run: &Run, limit: usize, sink: &mut Sink) {
    if is_hosted(run) && run.imported.is_some() {
        return writeln!(sink, "A thread's time is that in its spans. The load is unknown.");
    } else if is_hosted(run) {
        return writeln!(
            sink,
            "The OS preempts threads unseen: no time here is CPU time, and the load is unknown."
        );
    }
    let is_post_mortem = run.loss.overwritten > 0 || !run.found_at.is_empty();
    let row = |core: &CoreLoad| {
        let shares = [core.busy_ns, core.idle_ns, core.unknown_ns]
            .map(|nanos| percent(nanos, run.duration_ns));
        let covers = core
            .covers_ns
            .map_or("nothing".into(), |times| times.map(signed_duration).join(" to "));
        [shortened(&core.name, NAME_WIDTH)]
            .into_iter()
            .chain(shares)
            .chain(is_post_mortem.then_some(covers))
            .collect()
    };
    let threads = run.contexts.iter().filter(|own| own.wall_ns.is_some());
    let threads: FxHashSet<_> = threads.map(|own| &own.core).collect();
    let cpus: Vec<_> = run.cores.iter().filter(|core| !threads.contains(&core.name)).collect();
    table::write(
        sink,
        1,
        &["Core", "Busy", "Idle", "Unknown", "Covers"][..4 + usize::from(is_post_mortem)],
        cpus.iter().take(limit).copied().map(row),
    );
    write_rest(cpus.len().saturating_sub(limit), sink);
}

fn write_spans(run: &Run, limit: usize, sink: &mut Sink) {
    if run.spans.is_empty() {
        return;
    }
    let shown = &run.spans[..run.spans.len().min(limit)];
    let any_incomplete = shown.iter().any(|span| span.incomplete > 0);
    let row = |span: &SpanStatistics| {
        let mut row = vec![shortened(&span.name, NAME_WIDTH), grouped(span.count)];
        row.extend(
            span.times().map(|nanos| if span.count == 0 { "-".into() } else { duration(nanos) }),
        );
        row.extend(any_incomplete.then(|| match span.longest_incomplete_ns {
            0 => grouped(span.incomplete),
            longest => format!("{}, max ≥ {}", grouped(span.incomplete), duration(longest)),
        }));
        row
    };
    let header =
        ["Span", "Count", "Total", "Self", "Net", "Min", "p50", "p99", "Max", "Incomplete"];
    table::write(
        sink,
        1,
        &header[..header.len() - usize::from(!any_incomplete)],
        shown.iter().map(row),
    );
    write_rest(run.spans.len() - shown.len(), sink);
    writeln!(
        sink,
        "Net leaves out preemption; self also inner spans. Percentiles: nearest rank, within 0.05%."
    );
    if run.imported.is_some() {
        let total = run.spans.iter().map(|span| span.total_ns).fold(0, u64::saturating_add);
        writeln!(
            sink,
            "The spans add up to {}, and together cover {}.",
            typed(total as i64),
            typed(run.covered_ns as i64)
        );
    }
    sections::write_hardware(shown, sink);
}

fn write_rest(hidden: usize, sink: &mut Sink) {
    if hidden > 0 {
        writeln!(sink, "... and {} more, which --all shows", grouped(hidden as u64));
    }
}

fn write_console(run: &Run, limit: usize, sink: &mut Sink) {
    let limit = if limit == ROWS { CONSOLE_ROWS } else { limit };
    let shown = &run.console[run.console.len().saturating_sub(limit)..];
    match (shown.len() as u64, run.console_lines) {
        (0, _) => return,
        (count, all) if count == all => writeln!(sink, "\nConsole:"),
        (count, all) => writeln!(
            sink,
            "\nConsole, the last {count} of {} (--format events shows all):",
            counted(all, "line")
        ),
    }
    shown.iter().for_each(|line| writeln!(sink, "  {}", shortened(line, TEXT_WIDTH)));
}

fn write_loss(run: &Run, sink: &mut Sink) {
    let loss = &run.loss;
    let events = [
        (loss.dropped, "dropped on the target"),
        (loss.ringless, "on cores with no ring"),
        (loss.overwritten, "overwritten"),
        (loss.in_transit, "lost in transit"),
    ];
    let mut parts: Vec<_> = events
        .iter()
        .filter(|(count, _)| *count > 0)
        .map(|(count, how)| format!("{} {how}", counted(*count, "event")))
        .collect();
    parts.extend((loss.damaged_frames > 0).then(|| counted(loss.damaged_frames, "damaged frame")));
    match (parts.is_empty(), run.closed) {
        (true, true) => writeln!(sink, "\nLoss: none"),
        (true, false) => writeln!(sink, "\nLoss: none up to the last packet"),
        (false, true) => writeln!(sink, "\nLoss: {}", parts.join(", ")),
        (false, false) => writeln!(sink, "\nLoss: at least {}", parts.join(", ")),
    }
}
