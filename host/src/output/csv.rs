//! CSV for a spreadsheet: a row for each span's statistics or, with `--window`, rows for each window.

use super::{Output, Sink};
use crate::analysis::summary::{Summary, WindowFigures};
use crate::model::view::{ClosedRun, View};
use crate::trace::text::printable;

pub(super) fn write_spans(summary: &Summary, sink: &mut Sink) {
    let result = span_rows(summary, &mut csv::Writer::from_writer(sink.writer()));
    sink.note(result.map_err(Into::into));
}

fn span_rows(summary: &Summary, csv: &mut csv::Writer<impl std::io::Write>) -> csv::Result<()> {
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

/// A row for each core, span and measure of each window, as the windows close.
pub(super) struct WindowRows {
    sink: Sink,
    run: u32,
}

impl WindowRows {
    pub(super) fn new(mut sink: Sink) -> Self {
        writeln!(
            sink,
            "run,start_ns,duration_ns,kind,name,busy_ns,idle_ns,unknown_ns,count,total_ns,min_ns,p50_ns,p99_ns,max_ns,sum,min,max"
        );
        Self { sink, run: 0 }
    }

    fn write(&mut self, window: &WindowFigures) -> csv::Result<()> {
        let mut csv = csv::Writer::from_writer(self.sink.buffer());
        let place = (self.run, window.start_ns, window.duration_ns);
        for core in &window.cores {
            csv.serialize((
                place,
                "core",
                inert(&core.name),
                [core.busy_ns, core.idle_ns, core.unknown_ns],
                [""; 9],
            ))?;
        }
        for span in &window.spans {
            let figures =
                [span.count, span.total_ns, span.min_ns, span.p50_ns, span.p99_ns, span.max_ns];
            csv.serialize((place, "span", inert(&span.name), [""; 3], figures, [""; 3]))?;
        }
        for own in &window.measures {
            let values = [own.sum, own.min, own.max].map(|value| value.to_string());
            csv.serialize((
                place,
                own.kind,
                inert(&own.name),
                [""; 3],
                own.count,
                [""; 5],
                values,
            ))?;
        }
        Ok(())
    }
}

impl Output for WindowRows {
    fn end_run(&mut self, _: &View, _: &ClosedRun) {
        self.run += 1;
    }

    fn sink(&mut self) -> Option<&mut Sink> {
        Some(&mut self.sink)
    }

    fn window(&mut self, window: &WindowFigures) {
        let result = self.write(window);
        self.sink.note(result.map_err(Into::into));
    }
}

/// `name` as a safe cell. A spreadsheet would run a cell that looks like a formula, so such a name gets a leading
/// `'`.
fn inert(name: &str) -> String {
    let name = printable(name);
    if name.trim_start().starts_with(['=', '+', '-', '@']) {
        format!("'{name}")
    } else {
        name.into()
    }
}
