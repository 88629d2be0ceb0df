//! Joins the stages.

mod observers;
mod options;

pub use options::Options;

use crate::analysis::summary::Summary;
use crate::decode::{Patience, Stream};
use crate::error::{Error, Result};
use crate::import::{self, Import, Sniffed};
use crate::model::Model;
use crate::model::observer::Window;
use crate::output::{self, Format};
use crate::time::{Alignment, Devices, Timekeeper};
use crate::trace::catalog::Catalog;
use crate::trace::event::{Event, Nanos};
use crate::trace::limits::{Growth, Limit};
use crate::trace::warning::Code;
use crate::unwrap::Container;
use observers::Observers;
use std::io::Write;
use std::time::Duration;

/// Input passes through the stages in pieces of this size, so memory does not depend on the chunks.
const PIECE: usize = 1 << 14;
/// In a live capture, a silent core or device holds up the others for so long.
const LIVE_LAG: Nanos = 2_000_000_000;

/// Decodes one capture, in memory that does not grow with its length.
pub struct Decoder {
    catalog: Catalog,
    inputs: Vec<Input>,
    /// Only if there are several inputs.
    devices: Option<Devices>,
    patience: Patience,
    clock_hz: Option<u64>,
    max_lag: Option<Nanos>,
    raw: Vec<Event>,
    timed: Vec<Event>,
    model: Model<Observers>,
    growth: Growth,
}

struct Input {
    label: Option<String>,
    container: Container,
    form: Form,
    stream: Stream,
    timekeeper: Timekeeper,
    has_ended: bool,
}

enum Form {
    /// With its first bytes.
    Undecided(Vec<u8>),
    Native,
    Foreign(Box<Import>),
}

impl Decoder {
    /// A decoder whose only result is the summary.
    pub fn new(options: Options) -> Self {
        Self::for_format(options, Format::Json)
    }

    fn for_format(options: Options, format: Format) -> Self {
        let window = Window::new(options.from_ns, options.to_ns);
        let (count, max_lag) = (options.devices.len().max(1), options.is_live.then_some(LIVE_LAG));
        let input = |index: usize| Input {
            label: options.devices.get(index).cloned(),
            container: Container::default(),
            form: Form::Undecided(Vec::new()),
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
            clock_hz: options.clock_hz,
            max_lag,
            raw: Vec::new(),
            timed: Vec::new(),
            model: Model::new(Observers::new(&options, format), window),
            growth: Growth::from_now(),
        }
    }

    /// A decoder that also writes `format` to `writer`, as early as the format allows.
    pub fn writing(options: Options, format: Format, writer: impl Write + 'static) -> Self {
        let output = output::open(format, &options.style(), Box::new(writer));
        let mut decoder = Self::for_format(options, format);
        decoder.model.observer.output = Some(output);
        decoder
    }

    pub(crate) fn showing(options: Options, output: impl output::Output + 'static) -> Self {
        let mut decoder = Self::new(options);
        decoder.model.observer.output = Some(Box::new(output));
        decoder
    }

    /// Takes the next bytes of the capture. The result does not depend on how they are cut,
    /// unless they hold both packets and a ring in the same encoding, or rings in two.
    ///
    /// # Errors
    ///
    /// If no ELF matches the capture, the input is past a limit, or the writer fails.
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
            self.model.follow(&mut devices.finish(), &mut self.catalog);
        }
        let mut declared: Vec<_> =
            self.inputs.iter().flat_map(|input| input.stream.declared()).collect();
        declared.sort_unstable();
        let summary = self.model.observer.summary(declared, &mut self.catalog)?;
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
        let fed = container.feed(bytes, &mut |bytes| self.feed_unwrapped(device, bytes));
        fed.map_err(|error| self.inputs[device].blame(error))?;
        self.inputs[device].container = container;
        self.flush()
    }

    fn feed_unwrapped(&mut self, device: usize, bytes: &[u8]) -> Result<()> {
        bytes.chunks(PIECE).try_for_each(|piece| {
            self.check_limits()?;
            let input = &mut self.inputs[device];
            match &mut input.form {
                Form::Native => {
                    input.stream.feed(piece, &mut self.catalog)?;
                    self.advance(device, self.patience)
                }
                Form::Foreign(import) => import.feed(piece, &mut self.catalog),
                Form::Undecided(first) => {
                    first.extend(piece);
                    match import::sniff(first, self.clock_hz) {
                        Sniffed::Undecided => Ok(()),
                        Sniffed::Native => self.decide(device, Form::Native),
                        Sniffed::Foreign(import) => self.decide(device, Form::Foreign(import)),
                    }
                }
            }
        })
    }

    fn decide(&mut self, device: usize, form: Form) -> Result<()> {
        let own = &mut self.inputs[device].form;
        let Form::Undecided(first) = own else { return Ok(()) };
        let first = std::mem::take(first);
        *own = form;
        self.feed_unwrapped(device, &first)
    }

    fn replay(&mut self, device: usize, import: Import) -> Result<()> {
        let mut replay =
            import.finish(self.devices.as_ref().map(|_| device as u32), &mut self.catalog)?;
        while replay.step(&mut self.catalog, &mut self.timed)? {
            self.pass_on(device)?;
        }
        Ok(())
    }

    pub(crate) fn end_device(&mut self, device: usize) -> Result<()> {
        if std::mem::replace(&mut self.inputs[device].has_ended, true) {
            return Ok(());
        }
        self.read_to_end(device).map_err(|error| self.inputs[device].blame(error))?;
        self.devices.iter_mut().for_each(|devices| devices.end(device));
        self.follow()
    }

    fn read_to_end(&mut self, device: usize) -> Result<()> {
        let mut container = std::mem::take(&mut self.inputs[device].container);
        if container.finish(&mut |bytes| self.feed_unwrapped(device, bytes))? {
            let message = || {
                "the gzip file is damaged or cut short, and only its start was read. Copy it again"
                    .into()
            };
            self.catalog.warnings.add(Code::BROKEN_GZIP, message);
        }
        self.decide(device, Form::Native)?;
        let input = &mut self.inputs[device];
        match std::mem::replace(&mut input.form, Form::Native) {
            Form::Foreign(import) => self.replay(device, *import)?,
            _ => input.stream.end(&mut self.catalog)?,
        }
        self.advance(device, Patience::None)
    }

    /// Shows what has been waiting for names or for the right ELF, and lets nothing wait for them again.
    pub(crate) fn stop_waiting_for_names(&mut self) -> Result<()> {
        self.patience = Patience::OnlyForSetup;
        for device in 0..self.inputs.len() {
            self.advance(device, self.patience)
                .map_err(|error| self.inputs[device].blame(error))?;
        }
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
            if !input.stream.step(patience, &mut self.catalog, &mut self.raw)? {
                return Ok(());
            }
            input.timekeeper.convert(&mut self.raw, &mut self.catalog, &mut self.timed);
            self.pass_on(device)?;
        }
    }

    fn pass_on(&mut self, device: usize) -> Result<()> {
        if let Some(devices) = &mut self.devices {
            devices.push(device, &mut self.timed, &mut self.catalog);
        }
        self.follow()
    }

    #[inline(always)]
    fn follow(&mut self) -> Result<()> {
        if let Some(devices) = &mut self.devices {
            devices.release(self.max_lag, &mut self.timed, &mut self.catalog)?;
        }
        for event in &mut self.timed {
            self.model.follow(event, &mut self.catalog);
        }
        self.timed.drain(..).for_each(Event::discard);
        self.check_limits()
    }

    /// No packet can go far past one, so the stages need not check as they go.
    fn check_limits(&self) -> Result<()> {
        self.catalog.check_limits()?;
        Limit::CONTEXTS.check(self.model.most_contexts())?;
        self.model.observer.summarizer.check_limits()?;
        self.growth.check()
    }

    fn flush(&mut self) -> Result<()> {
        let sink = self.model.observer.output.as_mut().and_then(|output| output.sink());
        sink.map_or(Ok(()), output::Sink::flush).map_err(Error::cannot_write)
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
