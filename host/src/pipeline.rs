//! Joins the stages.

use crate::analysis::Summarizer;
use crate::analysis::summary::Summary;
use crate::decode::{Elf, Stream};
use crate::error::{Error, Result};
use crate::model::Model;
use crate::model::contexts::ContextId;
use crate::model::observer::{ClosedRun, ClosedSpan, Observer, Segment, View, Window};
use crate::output::{self, Format, Output};
use crate::time::Timekeeper;
use crate::trace::catalog::{Catalog, SiteId};
use crate::trace::event::Event;
use std::io::Write;

/// Input passes through the stages in pieces of this size, so memory does not depend on the chunks.
const PIECE: usize = 1 << 14;

/// How to decode. Start from [`Options::default`].
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Options {
    /// Each is matched to its stream by identity. With none, names come from the stream or are numbers.
    pub elves: Vec<Elf>,
    /// Leaves out what happened earlier, counted from each run's start.
    pub from_ns: Option<i64>,
    /// Leaves out what happened later.
    pub to_ns: Option<i64>,
    /// Replaces the clock's rate in the capture.
    pub clock_hz: Option<u64>,
    /// Keeps [`Format::Summary`] from cutting its tables to fit a screen.
    pub all_rows: bool,
}

/// Decodes one capture, in memory that does not grow with its length.
pub struct Decoder {
    catalog: Catalog,
    stream: Stream,
    raw: Vec<Event>,
    timekeeper: Timekeeper,
    timed: Vec<Event>,
    model: Model<Observers>,
}

impl Decoder {
    /// A decoder whose only result is the summary.
    pub fn new(options: Options) -> Self {
        let window = Window {
            from: options.from_ns.unwrap_or(i64::MIN),
            to: options.to_ns.unwrap_or(i64::MAX),
        };
        Self {
            catalog: Catalog::new(),
            stream: Stream::new(options.elves, options.clock_hz),
            raw: Vec::new(),
            timekeeper: Timekeeper::default(),
            timed: Vec::new(),
            model: Model::new(
                Observers { summarizer: Summarizer::default(), output: None },
                window,
            ),
        }
    }

    /// A decoder that also writes `format` to `writer`, as early as the format allows.
    pub fn writing(options: Options, format: Format, writer: impl Write + 'static) -> Self {
        let output = output::open(format, options.all_rows, Box::new(writer));
        let mut decoder = Self::new(options);
        decoder.model.observer.output = Some(output);
        decoder
    }

    /// Takes the next bytes of the capture. The result does not depend on how they are cut.
    ///
    /// # Errors
    ///
    /// If no ELF matches the capture, or the writer fails.
    pub fn feed(&mut self, bytes: &[u8]) -> Result<()> {
        for piece in bytes.chunks(PIECE) {
            self.stream.feed(piece, &mut self.catalog);
            self.advance(true)?;
        }
        self.flush()
    }

    /// Ends the capture.
    ///
    /// # Errors
    ///
    /// As for [`feed`](Self::feed), and if the input held no trace.
    pub fn finish(mut self) -> Result<Summary> {
        self.stream.end(&mut self.catalog)?;
        self.advance(false)?;
        let summary = self.model.observer.summarizer.finish(&mut self.catalog);
        if let Some(output) = &mut self.model.observer.output {
            output.finish(&summary);
        }
        self.flush().map(|()| summary)
    }

    fn advance(&mut self, patient: bool) -> Result<()> {
        while self.stream.step(patient, &mut self.catalog, &mut self.raw)? {
            self.timekeeper.convert(&mut self.raw, &mut self.catalog, &mut self.timed);
            for event in self.timed.drain(..) {
                self.model.follow(event, &mut self.catalog);
            }
        }
        Ok(())
    }

    fn flush(&mut self) -> Result<()> {
        let output = self.model.observer.output.as_mut();
        output.map_or(Ok(()), |output| output.sink().flush()).map_err(Error::cannot_write)
    }
}

struct Observers {
    summarizer: Summarizer,
    output: Option<Box<dyn Output>>,
}

macro_rules! tell_each {
    ($($method:ident($($argument:ident: $type:ty),*);)*) => {$(
        #[inline(always)]
        fn $method(&mut self, view: View, $($argument: $type),*) {
            self.summarizer.$method(view, $($argument),*);
            if let Some(output) = &mut self.output {
                output.$method(view, $($argument),*);
            }
        }
    )*};
}

impl Observer for Observers {
    tell_each! {
        event(event: &Event, context: Option<ContextId>);
        segment(segment: Segment);
        span(span: &ClosedSpan);
        orphan_end(site: SiteId);
        run(run: &ClosedRun);
    }
}
