//! Joins the stages.

use crate::analysis::Summarizer;
use crate::analysis::summary::Summary;
use crate::decode::{Elf, Patience, Stream};
use crate::error::{Error, Result};
use crate::model::Model;
use crate::model::contexts::ContextId;
use crate::model::observer::{ClosedRun, ClosedSpan, Job, Observer, Segment, Spell, View, Window};
use crate::output::{self, Format, Output};
use crate::time::{Alignment, Devices, Timekeeper};
use crate::trace::catalog::{Catalog, SiteId};
use crate::trace::event::{Event, Nanos};
use crate::trace::warning::Code;
use crate::unwrap::Container;
use std::io::Write;
use std::time::Duration;

/// Input passes through the stages in pieces of this size, so memory does not depend on the chunks.
const PIECE: usize = 1 << 14;
/// In a live capture, a silent core or device holds up the others for so long.
const LIVE_LAG: Nanos = 2_000_000_000;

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
    /// What messages call each input. With none there is one, with no name.
    pub(crate) devices: Vec<String>,
    pub(crate) align: Option<String>,
    pub(crate) is_live: bool,
}

/// Decodes one capture, in memory that does not grow with its length.
pub struct Decoder {
    catalog: Catalog,
    inputs: Vec<Input>,
    /// Only if there are several inputs.
    devices: Option<Devices>,
    patience: Patience,
    max_lag: Option<Nanos>,
    raw: Vec<Event>,
    timed: Vec<Event>,
    model: Model<Observers>,
}

struct Input {
    label: Option<String>,
    container: Container,
    stream: Stream,
    timekeeper: Timekeeper,
    has_ended: bool,
}

impl Decoder {
    /// A decoder whose only result is the summary.
    pub fn new(options: Options) -> Self {
        let window = Window {
            from: options.from_ns.unwrap_or(i64::MIN),
            to: options.to_ns.unwrap_or(i64::MAX),
        };
        let (count, max_lag) = (options.devices.len().max(1), options.is_live.then_some(LIVE_LAG));
        let input = |index: usize| Input {
            label: options.devices.get(index).cloned(),
            container: Container::default(),
            stream: Stream::new(
                options.elves.clone(),
                options.clock_hz,
                (count > 1).then_some(index as u32),
            ),
            timekeeper: Timekeeper::new(max_lag),
            has_ended: false,
        };
        let unnamed = if options.is_live { Alignment::Arrival } else { Alignment::Starts };
        Self {
            catalog: Catalog::new(),
            inputs: (0..count).map(input).collect(),
            devices: (count > 1).then(|| {
                Devices::new(count, options.align.clone().map_or(unnamed, Alignment::Instant))
            }),
            patience: Patience::Full,
            max_lag,
            raw: Vec::new(),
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
        self.feed_device(0, bytes, Duration::ZERO)
    }

    /// Ends the capture.
    ///
    /// # Errors
    ///
    /// As for [`feed`](Self::feed), and if the input held no trace.
    pub fn finish(mut self) -> Result<Summary> {
        (0..self.inputs.len()).try_for_each(|device| self.end_device(device))?;
        if let Some(devices) = &mut self.devices {
            self.model.follow(devices.finish(), &mut self.catalog);
        }
        let summary = self.model.observer.summarizer.finish(&mut self.catalog);
        if let Some(output) = &mut self.model.observer.output {
            output.finish(&summary);
        }
        self.flush().map(|()| summary)
    }

    pub(crate) fn feed_device(
        &mut self,
        device: usize,
        bytes: &[u8],
        arrival: Duration,
    ) -> Result<()> {
        if let Some(devices) = &mut self.devices {
            devices.note_arrival(device, arrival.as_nanos() as Nanos);
        }
        let mut container = std::mem::take(&mut self.inputs[device].container);
        container.feed(bytes, &mut |bytes| self.feed_unwrapped(device, bytes))?;
        self.inputs[device].container = container;
        self.flush()
    }

    fn feed_unwrapped(&mut self, device: usize, bytes: &[u8]) -> Result<()> {
        bytes.chunks(PIECE).try_for_each(|piece| {
            self.inputs[device].stream.feed(piece, &mut self.catalog);
            self.advance(device, self.patience)
        })
    }

    pub(crate) fn end_device(&mut self, device: usize) -> Result<()> {
        let input = &mut self.inputs[device];
        if std::mem::replace(&mut input.has_ended, true) {
            return Ok(());
        }
        if std::mem::take(&mut input.container)
            .finish(&mut |bytes| self.feed_unwrapped(device, bytes))?
        {
            let message = || {
                "the gzip file is damaged or cut short, and only its start was read. Copy it again"
                    .into()
            };
            self.catalog.warnings.add(Code::BROKEN_GZIP, message);
        }
        let input = &mut self.inputs[device];
        input.stream.end(&mut self.catalog).map_err(|error| input.blame(error))?;
        self.advance(device, Patience::None)?;
        self.devices.iter_mut().for_each(|devices| devices.end(device));
        self.follow()
    }

    /// Shows what has been waiting for names or for the right ELF, and lets nothing wait for them again.
    pub(crate) fn stop_waiting_for_names(&mut self) -> Result<()> {
        self.patience = Patience::OnlyForSetup;
        (0..self.inputs.len())
            .try_for_each(|device| self.advance(device, Patience::OnlyForSetup))?;
        self.flush()
    }

    /// Of several inputs, the one whose events are needed next.
    pub(crate) fn hungriest(&self) -> Option<usize> {
        self.devices.as_ref().and_then(Devices::hungriest)
    }

    /// The events that have arrived so far, and those known to be lost.
    pub(crate) fn counts(&self) -> (u64, u64) {
        self.inputs
            .iter()
            .map(|input| input.stream.counts())
            .fold((0, 0), |sum, own| (sum.0 + own.0, sum.1 + own.1))
    }

    fn advance(&mut self, device: usize, patience: Patience) -> Result<()> {
        loop {
            let input = &mut self.inputs[device];
            if !input
                .stream
                .step(patience, &mut self.catalog, &mut self.raw)
                .map_err(|error| input.blame(error))?
            {
                return Ok(());
            }
            input.timekeeper.convert(&mut self.raw, &mut self.catalog, &mut self.timed);
            if let Some(devices) = &mut self.devices {
                devices.push(device, &mut self.timed, &mut self.catalog);
            }
            self.follow()?;
        }
    }

    #[inline(always)]
    fn follow(&mut self) -> Result<()> {
        if let Some(devices) = &mut self.devices {
            devices.release(self.max_lag, &mut self.timed, &mut self.catalog)?;
        }
        for event in self.timed.drain(..) {
            self.model.follow(event, &mut self.catalog);
        }
        Ok(())
    }

    fn flush(&mut self) -> Result<()> {
        let output = self.model.observer.output.as_mut();
        output.map_or(Ok(()), |output| output.sink().flush()).map_err(Error::cannot_write)
    }
}

impl Input {
    fn blame(&self, error: Error) -> Error {
        match &self.label {
            Some(label) => error.about(label),
            None => error,
        }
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
        job(job: Job);
        spell(spell: Spell);
        run(run: &ClosedRun);
    }
}
