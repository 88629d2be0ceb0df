//! The formats. Each writes as the model goes, or from the summary at the end.

mod chrome;
mod events;
mod folded;
mod perfetto;
mod sink;
mod slices;
pub(crate) mod table;
mod tables;
mod terminal;

pub(crate) use sink::Sink;

use crate::analysis::summary::Summary;
use crate::model::observer::Observer;
use std::io::Write;

/// What to write.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
#[non_exhaustive]
pub enum Format {
    /// A small timeline and the load tables, for a terminal
    #[default]
    Summary,
    /// The summary, for scripts
    Json,
    /// Every event as a line of text
    Events,
    /// Every event as a line of JSON
    Jsonl,
    /// Span statistics, for a spreadsheet
    Csv,
    /// A timeline for ui.perfetto.dev
    Perfetto,
    /// A timeline as Chrome trace JSON
    Chrome,
    /// Stacks with their nanoseconds, for a flame graph
    Folded,
}

pub(crate) trait Output: Observer {
    fn sink(&mut self) -> &mut Sink;
    fn finish(&mut self, _summary: &Summary) {}
}

/// `all_rows` keeps the summary from cutting its tables to fit a screen.
pub(crate) fn open(format: Format, all_rows: bool, writer: Box<dyn Write>) -> Box<dyn Output> {
    let sink = Sink::new(writer);
    let at_end = |sink, write| Box::new(AtEnd { sink, write });
    match format {
        Format::Summary if all_rows => {
            at_end(sink, |summary, sink| terminal::write(summary, usize::MAX, sink))
        }
        Format::Summary => {
            at_end(sink, |summary, sink| terminal::write(summary, terminal::ROWS, sink))
        }
        Format::Json => at_end(sink, tables::write_json),
        Format::Csv => at_end(sink, tables::write_csv),
        Format::Events => Box::new(events::Lines::new(sink, events::write_text)),
        Format::Jsonl => Box::new(events::Lines::new(sink, events::write_json)),
        Format::Folded => Box::new(folded::Folded::new(sink)),
        Format::Perfetto => Box::new(slices::Slicer::new(perfetto::Perfetto::new(sink))),
        Format::Chrome => Box::new(slices::Slicer::new(chrome::Chrome::new(sink))),
    }
}

/// A format that needs only the summary.
struct AtEnd {
    sink: Sink,
    write: fn(&Summary, &mut Sink),
}

impl Observer for AtEnd {}

impl Output for AtEnd {
    fn sink(&mut self) -> &mut Sink {
        &mut self.sink
    }

    fn finish(&mut self, summary: &Summary) {
        (self.write)(summary, &mut self.sink);
    }
}
