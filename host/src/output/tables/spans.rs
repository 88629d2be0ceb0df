//! The tables of what the program's own code did: spans, samples, buses and flows.

use super::resources::unless_zero;
use super::table::{Fit, NONE, Row, Table, figure, longest, or_none, text};
use crate::analysis::summary::{BusLoad, FlowStatistics, Function, Run, SpanStatistics};
use crate::trace::subject::SubjectKind;
use crate::trace::units::{counted, duration, grouped, percent, typed};

pub(super) fn spans(run: &Run, fit: Fit) -> Table {
    let mut shown = run.spans.iter().filter(|span| !span.is_trap).take(fit.rows);
    let any_incomplete = shown.any(|span| span.incomplete > 0);
    // `run.timing` lists the spans in the same order as `run.spans`, so the two can be paired by position.
    let timings = run
        .timing
        .iter()
        .enumerate()
        .filter(|(_, own)| own.kind == SubjectKind::Span)
        .map(|(place, _)| place);
    let with_timings: Vec<_> =
        run.spans.iter().zip(timings).filter(|(span, _)| !span.is_trap).collect();
    let row = |&(span, timing): &(&SpanStatistics, usize)| {
        let mut cells = vec![fit.name(&span.name), grouped(span.count)];
        cells.extend(
            span.times().map(|nanos| if span.count == 0 { NONE.into() } else { duration(nanos) }),
        );
        cells.push(match span.longest_incomplete_ns {
            _ if !any_incomplete => NONE.into(),
            0 => grouped(span.incomplete),
            longest => format!("{}, max ≥ {}", grouped(span.incomplete), duration(longest)),
        });
        Row { timings: vec![timing], ..Row::of(cells) }
    };
    let columns = [
        text("Span", "All spans of one name"),
        figure("Count", "Complete instances. Only they are in the times"),
        figure("Total", "The sum of their wall times"),
        figure("Self", "Net, less the spans inside"),
        figure("Net", "Total, less the time preempted, blocked or idle"),
        figure("Min", "The shortest wall time"),
        figure("p50", "The median wall time"),
        figure("p99", "All but one in a hundred took no longer"),
        figure("Max", "The longest wall time"),
        figure("Incomplete", "Instances that a gap or an edge of the capture cut").optional(),
    ];
    let mut notes = vec!["Net leaves out preemption; self also inner spans. Percentiles: nearest rank, within 0.05%.".into()];
    if run.imported.is_some() {
        let total = run.spans.iter().map(|span| span.total_ns).fold(0, u64::saturating_add);
        notes.push(format!(
            "The spans add up to {}, and together cover {}.",
            typed(total as i64),
            typed(run.covered_ns as i64)
        ));
    }
    Table::new("spans", "Spans", columns).with_rows(&with_timings, fit.rows, row).with_notes(notes)
}

pub(super) fn hardware(run: &Run, fit: Fit) -> Table {
    let has_counts = |span: &&SpanStatistics| span.counters.iter().any(|own| own.total.is_some());
    let counted = Vec::from_iter(run.spans.iter().filter(has_counts));
    let mut names: Vec<&str> = Vec::new();
    for counter in counted.iter().take(fit.rows).flat_map(|span| &span.counters) {
        if counter.total.is_some() && !names.contains(&counter.name.as_str()) {
            names.push(&counter.name);
        }
    }
    let row = |span: &&SpanStatistics| {
        let mean = |name: &&str| {
            let counter = span.counters.iter().find(|counter| counter.name == *name)?;
            Some(grouped((counter.total? as f64 / counter.spans as f64).round() as u64))
        };
        let mut cells = vec![fit.name(&span.name)];
        cells.extend(
            names.iter().map(mean).chain([span.ipc.map(|ipc| format!("{ipc:.2}"))]).map(or_none),
        );
        Row::of(cells)
    };
    let mut columns = vec![text("Mean for a span", "All spans of one name")];
    columns.extend(names.iter().map(|name| figure(name, "What the hardware counter gained")));
    columns.push(figure("IPC", "Instructions a cycle"));
    Table::new("hardware", "Hardware counters", columns).with_rows(&counted, fit.rows, row)
}

pub(super) fn profile(run: &Run, fit: Fit) -> Table {
    let has_callers = run.profile.iter().any(|own| own.total_samples > own.self_samples);
    let row = |own: &Function| {
        Row::of([
            fit.long_name(&own.name),
            grouped(own.self_samples),
            percent(own.self_samples, run.samples),
            format!("±{:.2}", own.error * 100.0),
            unless_zero(own.late_samples),
            if has_callers { percent(own.total_samples, run.samples) } else { NONE.into() },
            or_none(own.source.as_deref().map(|source| fit.long_name(source))),
        ])
    };
    let columns = [
        text("Function", "An inlined one has a row of its own"),
        figure("Samples", "In its own code"),
        figure("Self", "Their share of all samples"),
        figure("Error", "How many points that share may be off, at 95% confidence"),
        figure("Masked", "Those of its samples that fell due after it had masked interrupts")
            .optional(),
        figure("Total", "With what it calls and has inlined").optional(),
        text("Hottest line", "The line with the most samples").optional(),
    ];
    let mut note = format!("Shares are of {}.", counted(run.samples, "sample"));
    let late: u64 = run.profile.iter().map(|own| own.late_samples).sum();
    if late > 0 {
        note += &format!(
            " {} fell due while interrupts were off. Each of those counts for the caller that masked them, whatever that called meanwhile.",
            percent(late, run.samples)
        );
    } else if run.interrupts_off.is_empty() && run.locks.iter().any(|lock| lock.kind == "spinlock")
    {
        note += " One that falls due while interrupts are off lands where they come on again, unless the kernel records `interrupts_off`.";
    }
    Table::new("profile", "Profile", columns)
        .with_rows(&run.profile, fit.rows, row)
        .with_notes([note])
}

pub(super) fn buses(run: &Run, fit: Fit) -> Table {
    let row = |bus: &BusLoad| {
        let [transactions, errors, bytes] = [bus.transactions, bus.errors, bus.bytes].map(grouped);
        Row::of([
            fit.name(&bus.name),
            transactions,
            errors,
            bytes,
            duration(bus.busy_ns),
            format!("{:.2}%", bus.utilisation * 100.0),
        ])
    };
    let columns = [
        text("Bus", "As its wrapper was named"),
        figure("Transactions", "Complete ones"),
        figure("Errors", "Those that failed"),
        figure("Bytes", "In those that did not"),
        figure("Busy", "The time in which any was under way"),
        figure("Utilisation", "That, as a share of the known time"),
    ];
    Table::new("buses", "Buses", columns).with_rows(&run.buses, fit.rows, row)
}

pub(super) fn flows(run: &Run, fit: Fit) -> Table {
    let row = |flow: &FlowStatistics| {
        let [min, median, max] = [flow.min_ns, flow.p50_ns, flow.max_ns]
            .map(|nanos| Some(nanos).filter(|_| flow.count > 0));
        let [min, median] = [min, median].map(|nanos| or_none(nanos.map(duration)));
        Row {
            moment: flow.worst_ns,
            ..Row::of([
                fit.name(&flow.name),
                grouped(flow.count),
                min,
                median,
                longest(max, flow.unanswered_ns),
            ])
        }
    };
    let columns = [
        text("Flow to", "The effect's name"),
        figure("Count", "Flows with both ends in the capture"),
        figure("Min", "The shortest time from a cause to its effect"),
        figure("p50", "The median"),
        figure("Max", "The longest. > marks one that was never answered"),
    ];
    let unmeasured = run.flows.iter().map(|flow| flow.unmeasured).sum();
    let note = (unmeasured > 0)
        .then(|| format!("Left out: {} that no one clock measured.", counted(unmeasured, "flow")));
    Table::new("flows", "Flows", columns).with_rows(&run.flows, fit.rows, row).with_notes(note)
}
