//! The summary for programs: JSON and CSV.

use super::Sink;
use crate::analysis::summary::Summary;
use crate::trace::text::printable;

pub(super) fn write_json(summary: &Summary, sink: &mut Sink) {
    let result = serde_json::to_writer_pretty(sink.buffer(), summary);
    sink.note(result.map_err(Into::into));
    writeln!(sink);
}

pub(super) fn write_csv(summary: &Summary, sink: &mut Sink) {
    let result = span_rows(summary, &mut csv::Writer::from_writer(sink.buffer()));
    sink.note(result.map_err(Into::into));
}

fn span_rows(summary: &Summary, csv: &mut csv::Writer<&mut Vec<u8>>) -> csv::Result<()> {
    csv.write_record(
        "run,name,count,incomplete,total_ns,self_ns,net_ns,min_ns,p50_ns,p99_ns,max_ns".split(','),
    )?;
    for (run, span) in summary
        .runs
        .iter()
        .enumerate()
        .flat_map(|(index, run)| run.spans.iter().map(move |span| (index, span)))
    {
        csv.serialize((run, inert(&span.name), span.count, span.incomplete, span.times()))?;
    }
    Ok(())
}

/// A spreadsheet would run a cell that looks like a formula.
fn inert(name: &str) -> String {
    let name = printable(name);
    if name.trim_start().starts_with(['=', '+', '-', '@']) {
        format!("'{name}")
    } else {
        name.into()
    }
}
