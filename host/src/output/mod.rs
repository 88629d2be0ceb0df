//! The formats. Each writes as the model goes, or from the summary at the end.

mod chrome;
mod events;
mod folded;
mod html;
pub(crate) mod live;
mod perfetto;
mod sink;
mod slicer;
pub(crate) mod table;
mod tables;
mod terminal;
mod timeline;
pub(crate) mod verdicts;

pub(crate) use sink::Sink;

use crate::analysis::summary::{Summary, WindowFigures};
use crate::model::observer::Observer;
use std::io::Write;

/// What to write.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Format {
    /// A small timeline and the load tables, for a terminal.
    #[default]
    Summary,
    /// The summary, for scripts.
    Json,
    /// Every event as a line of text.
    Events,
    /// Every event as a line of JSON.
    Jsonl,
    /// Span statistics, or with windows each window's figures, for a spreadsheet.
    Csv,
    /// A timeline for ui.perfetto.dev.
    Perfetto,
    /// A timeline as Chrome trace JSON.
    Chrome,
    /// A report with a timeline, in one file.
    Html,
    /// Stacks with their nanoseconds, for a flame graph.
    Folded,
}

pub(crate) trait Output: Observer {
    fn sink(&mut self) -> Option<&mut Sink>;
    fn window(&mut self, _window: &WindowFigures) {}
    fn finish(&mut self, _summary: &Summary) {}
}

/// What changes a format's layout.
pub(crate) struct Style {
    /// Whether the summary keeps the rows that do not fit a screen.
    pub(crate) all_rows: bool,
    pub(crate) explains: bool,
    pub(crate) has_windows: bool,
    pub(crate) title: String,
}

pub(crate) fn open(format: Format, style: &Style, writer: Box<dyn Write>) -> Box<dyn Output> {
    let sink = Sink::new(writer);
    let at_end = |sink, write| Box::new(AtEnd { sink, write });
    match format {
        Format::Summary if style.explains => at_end(sink, terminal::write_explanations),
        Format::Summary if style.all_rows => {
            at_end(sink, |summary, sink| terminal::write(summary, usize::MAX, sink))
        }
        Format::Summary => {
            at_end(sink, |summary, sink| terminal::write(summary, terminal::ROWS, sink))
        }
        Format::Json => at_end(sink, tables::write_json),
        Format::Csv if style.has_windows => Box::new(tables::WindowRows::new(sink)),
        Format::Csv => at_end(sink, tables::write_csv),
        Format::Events => Box::new(events::Lines::new(sink, events::write_text)),
        Format::Jsonl => Box::new(events::Lines::new(sink, events::write_json)),
        Format::Folded => Box::new(folded::Folded::new(sink)),
        Format::Perfetto => Box::new(slicer::Slicer::new(perfetto::Perfetto::new(sink))),
        Format::Html => Box::new(slicer::Slicer::new(html::Html::new(sink, &style.title))),
        Format::Chrome => Box::new(slicer::Slicer::new(chrome::Chrome::new(sink))),
    }
}

/// A format that needs only the summary.
struct AtEnd {
    sink: Sink,
    write: fn(&Summary, &mut Sink),
}

impl Observer for AtEnd {}

impl Output for AtEnd {
    fn sink(&mut self) -> Option<&mut Sink> {
        Some(&mut self.sink)
    }

    fn finish(&mut self, summary: &Summary) {
        (self.write)(summary, &mut self.sink);
    }
}
