//! The output formats. Each is an `Output`, which writes rows as the model produces them, or the summary at the end.
//!
//! Names come from the capture, and may hold anything. Each format must escape them for its medium, so that no name
//! can control a terminal or run as a formula or a script.

mod chrome;
pub(crate) mod columns;
mod csv;
mod events;
mod folded;
mod html;
pub(crate) mod live;
pub(crate) mod logs;
pub(crate) mod parquet;
mod perfetto;
mod sink;
mod slicer;
mod tables;
pub(crate) mod terminal;
mod timeline;
pub(crate) mod verdicts;

pub(crate) use sink::Sink;
pub(crate) use tables::Fit;

use crate::analysis::summary::{Summary, WindowFigures};
use crate::model::rows::Rows;
use crate::model::view::{ClosedRun, View};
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
    /// Stacks with their nanoseconds or, if there are samples, with those, for a flame graph.
    Folded,
}

pub(crate) trait Output {
    fn sink(&mut self) -> Option<&mut Sink>;
    /// Whether the output needs the kinds of row that the model skips when only a summary is wanted.
    fn wants_details(&self) -> bool {
        true
    }
    /// Whether it needs all of each core's time, even that of contexts which the filter leaves out.
    fn wants_all_runnings(&self) -> bool {
        false
    }
    /// Whether it needs the worst instances of everything.
    fn explains_all(&self) -> bool {
        false
    }
    fn take(&mut self, _view: &View, _rows: &Rows) {}
    fn end_run(&mut self, _view: &View, _run: &ClosedRun) {}
    fn window(&mut self, _window: &WindowFigures) {}
    fn finish(&mut self, _summary: &Summary) {}
}

/// What changes a format's layout.
#[derive(Clone)]
pub(crate) struct Style {
    pub(crate) fit: Fit,
    /// The patterns of what the user asked to have explained.
    pub(crate) explain: Vec<String>,
    /// The filter, written as command-line flags.
    pub(crate) filter: String,
    pub(crate) has_windows: bool,
    pub(crate) title: String,
    /// The command that decodes the same again, with the files' names but not their folders.
    pub(crate) command: String,
}

pub(crate) fn open(format: Format, style: Style, writer: Box<dyn Write>) -> Box<dyn Output> {
    let sink = Sink::new(writer);
    let at_end = |sink, write| Box::new(AtEnd { sink, style: style.clone(), write });
    match format {
        Format::Summary if style.explain.is_empty() => at_end(sink, |summary, style, sink| {
            write!(sink, "{}", terminal::summary(summary, style))
        }),
        Format::Summary => at_end(sink, |summary, style, sink| {
            write!(sink, "{}", terminal::explanations(summary, style))
        }),
        Format::Json => at_end(sink, |summary, _, sink| write_json(summary, sink)),
        Format::Csv if style.has_windows => Box::new(csv::WindowRows::new(sink)),
        Format::Csv => at_end(sink, |summary, _, sink| csv::write_spans(summary, sink)),
        Format::Events => Box::new(events::Lines::new(sink, events::Layout::Text)),
        Format::Jsonl => Box::new(events::Lines::new(sink, events::Layout::Json)),
        Format::Folded => Box::new(folded::Folded::new(sink)),
        Format::Perfetto => Box::new(slicer::Slicer::new(perfetto::Perfetto::new(sink))),
        Format::Html => Box::new(slicer::Slicer::new(html::Html::new(sink, style))),
        Format::Chrome => Box::new(slicer::Slicer::new(chrome::Chrome::new(sink))),
    }
}

fn write_json(summary: &Summary, sink: &mut Sink) {
    let result = serde_json::to_writer_pretty(sink.writer(), summary);
    sink.note(result.map_err(Into::into));
    writeln!(sink);
}

/// A format that needs only the summary.
struct AtEnd {
    sink: Sink,
    style: Style,
    write: fn(&Summary, &Style, &mut Sink),
}

impl Output for AtEnd {
    fn wants_details(&self) -> bool {
        false
    }

    fn sink(&mut self) -> Option<&mut Sink> {
        Some(&mut self.sink)
    }

    fn finish(&mut self, summary: &Summary) {
        (self.write)(summary, &self.style, &mut self.sink);
    }
}
