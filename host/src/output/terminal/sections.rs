//! The parts of the summary that only some traces have.

use super::{NAME_WIDTH, write_rest};
use crate::analysis::summary::{BusLoad, FlowStatistics, Run, SpanStatistics};
use crate::output::{Sink, table};
use crate::trace::text::shortened;
use crate::trace::units::{counted, duration, grouped};

pub(super) fn write_buses(run: &Run, limit: usize, sink: &mut Sink) {
    let row = |bus: &BusLoad| {
        let counts = [bus.transactions, bus.errors, bus.bytes].map(grouped);
        let busy = [duration(bus.busy_ns), format!("{:.2}%", bus.utilisation * 100.0)];
        [shortened(&bus.name, NAME_WIDTH)].into_iter().chain(counts).chain(busy).collect()
    };
    if !run.buses.is_empty() {
        let header = ["Bus", "Transactions", "Errors", "Bytes", "Busy", "Utilisation"];
        table::write(sink, 1, &header, run.buses.iter().take(limit).map(row));
        write_rest(run.buses.len().saturating_sub(limit), sink);
    }
}

pub(super) fn write_flows(run: &Run, limit: usize, sink: &mut Sink) {
    let row = |flow: &FlowStatistics| {
        let known = |nanos| if flow.count > 0 { duration(nanos) } else { "-".into() };
        let mut times = [flow.min_ns, flow.p50_ns, flow.max_ns].map(known);
        if flow.unanswered_ns > flow.max_ns {
            times[2] = format!(">{}", duration(flow.unanswered_ns));
        }
        [shortened(&flow.name, NAME_WIDTH), grouped(flow.count)].into_iter().chain(times).collect()
    };
    if !run.flows.is_empty() {
        table::write(
            sink,
            1,
            &["Flow to", "Count", "Min", "p50", "Max"],
            run.flows.iter().take(limit).map(row),
        );
        write_rest(run.flows.len().saturating_sub(limit), sink);
    }
    let unmeasured = run.flows.iter().map(|flow| flow.unmeasured).sum();
    if unmeasured > 0 {
        writeln!(sink, "Left out: {} that no one clock measured.", counted(unmeasured, "flow"));
    }
}

pub(super) fn write_hardware(spans: &[SpanStatistics], sink: &mut Sink) {
    let mut names: Vec<&str> = Vec::new();
    for counter in spans.iter().flat_map(|span| &span.counters) {
        if counter.total.is_some() && !names.contains(&counter.name.as_str()) {
            names.push(&counter.name);
        }
    }
    let row = |span: &SpanStatistics| {
        let mean = |name: &&str| {
            let counter = span.counters.iter().find(|counter| counter.name == *name)?;
            Some(grouped((counter.total? as f64 / counter.spans as f64).round() as u64))
        };
        let cells = names.iter().map(mean).chain([span.ipc.map(|ipc| format!("{ipc:.2}"))]);
        [shortened(&span.name, NAME_WIDTH)]
            .into_iter()
            .chain(cells.map(|cell| cell.unwrap_or("-".into())))
            .collect()
    };
    if !names.is_empty() {
        table::write(
            sink,
            1,
            &[&["Mean for a span"], &names[..], &["IPC"]].concat(),
            spans.iter().map(row),
        );
    }
}
