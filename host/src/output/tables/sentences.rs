//! The sentences that go with a run's tables: its heading, the details of a fault, the lost events and the overhead.

use super::boot::bounded;
use super::table::{Fit, Row, Table, text};
use crate::analysis::summary::{Crash, LastEvent, Overhead, Run};
use crate::analysis::wording;
use crate::trace::text::{printable, shortened};
use crate::trace::units::{counted, duration, frequency, signed_duration};

const TEXT_WIDTH: usize = 100;
const SLOWEST: usize = 3;
/// How many of a log's lines about a fault are shown, unless the reader asked for everything.
const FAULT_LINES: usize = 4;

/// The lines that open a run's summary. `filter` is the filter's command-line flags, or empty if there is no filter.
pub(crate) fn heading(run: &Run, filter: &str, fit: Fit) -> Vec<String> {
    let mut first = format!("{} in {}", counted(run.events, "event"), duration(run.duration_ns));
    if run.start_ns.unsigned_abs() > run.duration_ns / 1000 && run.start_ns > 0 {
        first += &format!(", from {}", duration(run.start_ns as u64));
    }
    if let Some(uncertainty) = run.device_uncertainty_ns {
        first += &format!(
            "; devices aligned by arrival, to within {} and their links' least delay",
            duration(uncertainty)
        );
    }
    if let Some(format) = run.imported {
        first +=
            &format!("; from {} {format}", if format.starts_with("ftrace") { "an" } else { "a" });
    }
    if let Some(clock) = &run.clock {
        first += &format!("; clock: {} at {}", fit.name(&clock.name), frequency(clock.hz));
        first.extend(
            clock.uncertainty_ns.map(|nanos| format!(", aligned to within {}", duration(nanos))),
        );
        first.extend(
            clock.reason.iter().map(|reason| format!(" ({})", shortened(reason, TEXT_WIDTH))),
        );
    }
    let mut lines = vec![first];
    if !filter.is_empty() {
        lines.push(format!(
            "Filtered by {}. A core's load and the findings are still whole.",
            shortened(filter, TEXT_WIDTH)
        ));
    }
    if !run.found_at.is_empty() {
        lines.push(format!(
            "Found in memory at {}",
            shortened(&run.found_at.join(", "), TEXT_WIDTH)
        ));
    }
    lines.extend(run.trigger_ns.map(|time| format!("Triggered at {}", signed_duration(time))));
    lines.extend(boot(run, fit));
    lines
}

/// The heading's lines about a boot log: how long the boot took, and its slowest spans.
fn boot(run: &Run, fit: Fit) -> Vec<String> {
    let has_log = run.imported.is_some() || run.stages.iter().any(|stage| stage.core == "boot");
    let Some(boot) = run.boot.as_ref().filter(|_| has_log) else {
        return Vec::new();
    };
    let end = if boot.has_ended { "to init" } else { "and it does not reach init" };
    let prompt = match boot.prompt_ns {
        0 => String::new(),
        nanos => format!(", without {} at the prompt", duration(nanos)),
    };
    let mut lines =
        vec![format!("Boot: {}{prompt}, {end}", bounded(boot.known_ns, boot.certainty))];
    lines.extend(run.stages.iter().find(|stage| stage.is_after_init).map(|stage| {
        let end = boot.last_landmark.unwrap_or("the last of its lines");
        format!("Then {}: {}, to {end}", stage.name, bounded(stage.duration_ns, stage.certainty))
    }));
    for (rank, span) in run.spans.iter().filter(|span| span.count > 0).take(SLOWEST).enumerate() {
        let title = if rank == 0 { "Slowest:" } else { "" };
        lines.push(format!(
            "{title:8} {:>9}  {}",
            duration(span.total_ns),
            fit.long_name(&span.name)
        ));
    }
    lines
}

/// The lines that say where a fault happened and which spans were open. For a fault that was found in a log, they quote
/// the log's first lines about it instead.
pub(crate) fn fault_details(crash: &Crash, fit: Fit) -> Vec<String> {
    if !crash.lines.is_empty() {
        let function =
            crash.function.iter().map(|name| format!("in {}", shortened(name, TEXT_WIDTH)));
        let lines = crash
            .lines
            .iter()
            .take(if fit.shows_each { usize::MAX } else { FAULT_LINES })
            .map(|line| format!("| {}", shortened(line, TEXT_WIDTH)));
        return function.chain(lines).collect();
    } else if crash.pc.is_none() && crash.file.is_none() {
        return Vec::new();
    }
    let source = crash.file.as_ref().map(|file| format!("{file}:{}", crash.line.unwrap_or(0)));
    let place = [crash.function.clone(), source, crash.pc.map(|pc| format!("pc {pc:#x}"))];
    let mut lines = vec![format!(
        "at {}",
        printable(&place.into_iter().flatten().collect::<Vec<_>>().join(", "))
    )];
    if crash.file.is_none() {
        lines.push(
            "For the source line, pass --elf the very file that was flashed, with its debug information."
                .into(),
        );
    }
    for open in &crash.open_spans {
        let line = format!("open in {} on {}: {}", open.context, open.core, open.spans.join(" > "));
        lines.push(shortened(&line, TEXT_WIDTH * 2));
    }
    lines
}

pub(crate) fn last_events(crash: &Crash, fit: Fit) -> Table {
    let columns = [
        text("Last events", "How long before the fault"),
        text("Core", "Where it was recorded"),
        text("Context", "The task or interrupt"),
        text("Kind", "As in --format jsonl"),
        text("Name", "With its values"),
    ];
    let row = |event: &LastEvent| {
        let when = format!("{:>10}", signed_duration(event.ts_ns - crash.ts_ns));
        Row::of([
            when,
            event.core.clone(),
            fit.name(&event.context),
            event.kind.into(),
            fit.long_name(&event.text),
        ])
    };
    let events = if fault_details(crash, fit).is_empty() || !crash.lines.is_empty() {
        &[]
    } else {
        &crash.last_events[..]
    };
    Table::new("last-events", "The last events", columns).with_rows(events, usize::MAX, row)
}

pub(crate) fn loss(run: &Run) -> String {
    let loss = &run.loss;
    let events = [
        (loss.dropped, "dropped on the target"),
        (loss.ringless, "on cores with no ring"),
        (loss.overwritten, "overwritten"),
        (loss.in_transit, "lost in transit"),
    ];
    let lost = events.iter().filter(|(count, _)| *count > 0);
    let mut parts: Vec<_> =
        lost.map(|(count, how)| format!("{} {how}", counted(*count, "event"))).collect();
    if loss.damaged_frames > 0 {
        parts.push(counted(loss.damaged_frames, "damaged frame"));
    }
    match (parts.is_empty(), run.closed) {
        // Only in an imported trace does a gap with no count mean that events were lost. In tracecore's own traces,
        // such a gap comes from a missing hook.
        (true, _) if loss.gaps > 0 && run.imported.is_some() => {
            format!("Loss: an unknown number of events, in {}", counted(loss.gaps, "gap"))
        }
        (true, true) if run.imported == Some("CTF trace") => {
            "Loss: none that the trace shows".into()
        }
        (true, true) => "Loss: none".into(),
        (true, false) => "Loss: none up to the last packet".into(),
        (false, true) => format!("Loss: {}", parts.join(", ")),
        (false, false) => format!("Loss: at least {}", parts.join(", ")),
    }
}

pub(crate) fn overhead(run: &Run) -> Option<String> {
    const NOT_MEASURED: &str = "Overhead: not measured. `tracecore::measure_overhead!()` does that";
    match &run.overhead {
        Some(Overhead { event_ns, share }) => {
            let cost = duration(event_ns.round() as u64);
            Some(format!(
                "Overhead: about {:.2}% of the time, at {cost} an event, without the drain",
                share * 100.0
            ))
        }
        None if run.imported.is_some() || run.fault.is_some() => None,
        None if run.is_c => Some(wording::for_c(NOT_MEASURED)),
        None => Some(NOT_MEASURED.into()),
    }
}
