//! Joins the stages.

mod devices;
mod observers;
mod options;

pub use options::Options;

use crate::analysis::summary::{Loss, Run, Summary};
use crate::error::{Error, Result};
use crate::input::Container;
use crate::model::Model;
use crate::model::observer::Window;
use crate::output::{self, Format};
use crate::read::{self, InputFormat, Reader, Settings};
use crate::trace::catalog::Catalog;
use crate::trace::event::{Event, Nanos, limited};
use crate::trace::limits::{Growth, Limit};
use crate::trace::warning::Code;
use devices::{Alignment, Devices};
use observers::Observers;
use std::io::Write;
use std::sync::Arc;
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
    waits_for_names: bool,
    max_lag: Option<Nanos>,
    events: Vec<Event>,
    model: Model<Observers>,
    growth: Growth,
}

struct Input {
    label: Option<String>,
    container: Container,
    settings: Settings,
    /// If the user chose it.
    format: Option<&'static InputFormat>,
    /// `None` until the first bytes have shown the format.
    reader: Option<Box<dyn Reader>>,
    first_bytes: Vec<u8>,
    /// Where in those each chunk ends, and when it arrived.
    first_arrivals: Vec<(usize, Option<Nanos>)>,
    arrival: Option<Nanos>,
    has_ended: bool,
    was_lost: bool,
}

impl Decoder {
    /// A decoder whose only result is the summary.
    pub fn new(options: Options) -> Self {
        Self::for_format(options, Format::Json)
    }

    fn for_format(options: Options, format: Format) -> Self {
        let window = Window::new(options.from_ns, options.to_ns);
        let (count, max_lag) = (options.devices.len().max(1), options.is_live.then_some(LIVE_LAG));
        let metadata = |index: usize| options.metadata.get(index).cloned().flatten();
        let is_one_trace = (0..count).all(|index| {
            metadata(index).zip(metadata(0)).is_some_and(|(own, first)| Arc::ptr_eq(&own, &first))
        });
        let input = |index: usize| Input {
            label: options.devices.get(index).cloned(),
            container: Container::default(),
            settings: Settings {
                elves: options.elves.clone(),
                clock_hz: options.clock_hz,
                device: (count > 1 && !is_one_trace).then_some(index as u32),
                metadata: metadata(index)
                    .map(|own| (own, if is_one_trace { index as u32 } else { 0 })),
                description: options.description.clone(),
                max_lag,
            },
            format: options.input_format,
            reader: None,
            first_bytes: Vec::new(),
            first_arrivals: Vec::new(),
            arrival: None,
            has_ended: false,
            was_lost: false,
        };
        let unnamed = match (is_one_trace, options.is_live) {
            (true, _) => Alignment::OneClock,
            (_, true) => Alignment::Arrival,
            _ => Alignment::Starts,
        };
        Self {
            catalog: Catalog::new(),
            inputs: (0..count).map(input).collect(),
            devices: (count > 1).then(|| {
                Devices::new(count, options.align.clone().map_or(unnamed, Alignment::Instant))
            }),
            waits_for_names: true,
            max_lag,
            events: Vec::new(),
            model: Model::new(Observers::new(&options, format), window, options.group_by.clone()),
            growth: Growth::from_now(),
        }
    }

    /// A decoder that also writes `format` to `writer`, as early as the format allows.
    pub fn writing(options: Options, format: Format, writer: impl Write + 'static) -> Self {
        let output = output::open(format, options.style(), Box::new(writer));
        let mut decoder = Self::for_format(options, format);
        decoder.model.observer.output = Some(output);
        decoder
    }

    pub(crate) fn showing(options: Options, output: impl output::Output + 'static) -> Self {
        let mut decoder = Self::new(options);
        decoder.model.observer.output = Some(Box::new(output));
        decoder
    }

    /// Takes the next bytes of the capture. The result does not depend on how they are cut.
    ///
    /// # Errors
    ///
    /// If no ELF matches the capture, the input is past a limit, or the writer fails.
    pub fn feed(&mut self, bytes: &[u8]) -> Result<()> {
        self.feed_device(0, bytes, None)
    }

    /// Ends the capture.
    ///
    /// # Errors
    ///
    /// As for [`feed`](Self::feed), and if the input held no trace.
    pub fn finish(mut self) -> Result<Summary> {
        (0..self.inputs.len()).try_for_each(|device| self.end_device(device))?;
        if let Some(devices) = &mut self.devices {
            self.model.follow(&mut devices.finish(&mut self.catalog), &mut self.catalog);
        }
        let mut declared: Vec<_> = self.readers().flat_map(|reader| reader.declared()).collect();
        declared.sort_unstable();
        let is_closed = self.model.observer.summarizer.runs.last().is_some_and(|run| run.closed);
        if !is_closed && self.inputs.iter().any(|input| input.was_lost) {
            self.catalog.warnings.add(Code::LINK_LOST, || {
                "the device went away before it closed its run. Check the cable and the power, or \
                 end the capture yourself with --duration or Ctrl-C"
                    .into()
            });
        }
        let summary = self.model.observer.summary(declared, &mut self.catalog)?;
        if let Some(output) = &mut self.model.observer.output {
            output.finish(&summary);
        }
        self.flush().map(|()| summary)
    }

    /// `arrival` is when the bytes reached the host, if that is known.
    pub(crate) fn feed_device(
        &mut self,
        device: usize,
        bytes: &[u8],
        arrival: Option<Duration>,
    ) -> Result<()> {
        let arrival = arrival.map(|time| limited(time.as_nanos() as i128));
        self.inputs[device].arrival = arrival;
        if let Some(devices) = &mut self.devices {
            devices.note_arrival(device, arrival.unwrap_or(0));
        }
        let mut container = std::mem::take(&mut self.inputs[device].container);
        let fed = container.feed(bytes, &mut |bytes| self.feed_unwrapped(device, bytes));
        fed.map_err(|error| self.inputs[device].blame(error))?;
        self.inputs[device].container = container;
        self.catch_up()?;
        self.flush()
    }

    fn feed_unwrapped(&mut self, device: usize, bytes: &[u8]) -> Result<()> {
        for piece in bytes.chunks(PIECE) {
            self.check_limits()?;
            let input = &mut self.inputs[device];
            if let Some(reader) = &mut input.reader {
                reader.note_arrival(input.arrival);
                reader.feed(piece, &mut self.catalog)?;
                self.advance(device)?;
                continue;
            }
            input.first_bytes.extend(piece);
            input.first_arrivals.push((input.first_bytes.len(), input.arrival));
            if let Some(format) = input.format(false) {
                self.open(device, format)?;
            }
        }
        Ok(())
    }

    fn open(&mut self, device: usize, format: &InputFormat) -> Result<()> {
        self.catalog.has_import |= format.name != read::NATIVE.name;
        let input = &mut self.inputs[device];
        let reader = input.reader.insert((format.open)(input.settings.clone()));
        if !self.waits_for_names {
            reader.stop_waiting_for_names();
        }
        let (first_bytes, mut start) = (std::mem::take(&mut input.first_bytes), 0);
        for (end, arrival) in std::mem::take(&mut input.first_arrivals) {
            self.inputs[device].arrival = arrival;
            self.feed_unwrapped(device, &first_bytes[std::mem::replace(&mut start, end)..end])?;
        }
        Ok(())
    }

    /// The device has gone before the user stopped the capture.
    pub(crate) fn note_link_lost(&mut self, device: usize) {
        self.inputs[device].was_lost = true;
    }

    /// The host listened to the device until `time`, by the clock of the arrivals.
    pub(crate) fn note_end_of_watch(&mut self, device: usize, time: Duration) {
        if let Some(reader) = &mut self.inputs[device].reader {
            reader.note_end_of_watch(limited(time.as_nanos() as i128));
        }
    }

    pub(crate) fn end_device(&mut self, device: usize) -> Result<()> {
        if !self.inputs[device].has_ended {
            self.read_to_end(device).map_err(|error| self.inputs[device].blame(error))?;
        }
        self.catch_up()
    }

    /// Takes events from the inputs that have ended, until another's are needed.
    fn catch_up(&mut self) -> Result<()> {
        while let Some(device) = self.next_to_read().filter(|&device| self.inputs[device].has_ended)
        {
            self.advance(device).map_err(|error| self.inputs[device].blame(error))?;
        }
        Ok(())
    }

    fn read_to_end(&mut self, device: usize) -> Result<()> {
        let mut container = std::mem::take(&mut self.inputs[device].container);
        if container.finish(&mut |bytes| self.feed_unwrapped(device, bytes))? {
            let message = || {
                "the compressed file is damaged or cut short, and only its start was read. Copy it again"
                    .into()
            };
            self.catalog.warnings.add(Code::BROKEN_GZIP, message);
        }
        if self.inputs[device].reader.is_none() {
            self.open(device, self.inputs[device].format(true).unwrap_or(&read::UNRECOGNISED))?;
        }
        if let Some(reader) = &mut self.inputs[device].reader {
            reader.end(&mut self.catalog)?;
        }
        self.inputs[device].has_ended = true;
        self.advance(device)
    }

    /// Shows what has been waiting for names or for the right ELF, and lets nothing wait for them again.
    pub(crate) fn stop_waiting_for_names(&mut self) -> Result<()> {
        self.waits_for_names = false;
        for device in 0..self.inputs.len() {
            self.inputs[device]
                .reader
                .iter_mut()
                .for_each(|reader| reader.stop_waiting_for_names());
            self.advance(device).map_err(|error| self.inputs[device].blame(error))?;
        }
        self.flush()
    }

    /// How many rows the tables of the run that is under way have.
    pub(crate) fn rows(&self) -> usize {
        self.model.observer.summarizer.rows()
    }

    /// The figures of the run that is under way, as if it ended now; between runs, of the latest.
    pub(crate) fn latest_run(&mut self) -> Option<Run> {
        match self.model.as_if_ended(self.model.observer.fork(), &mut self.catalog) {
            Some(mut observers) => {
                // The reader's counts come only with the end of a run.
                let loss = Loss { dropped: self.counts().1, ..Loss::default() };
                Some(Run { loss, ..observers.summarizer.runs.pop()? })
            }
            None => self.model.observer.summarizer.runs.last().cloned(),
        }
    }

    /// Of several inputs, the one whose events are needed next.
    pub(crate) fn next_to_read(&self) -> Option<usize> {
        self.devices.as_ref().and_then(Devices::next_to_read)
    }

    /// The events that have arrived so far, and those known to be lost.
    pub(crate) fn counts(&self) -> (u64, u64) {
        let counts = self.readers().map(|reader| reader.counts());
        counts.fold((0, 0), |sum, own| (sum.0 + own.0, sum.1 + own.1))
    }

    fn readers(&self) -> impl Iterator<Item = &dyn Reader> {
        self.inputs.iter().filter_map(|input| input.reader.as_deref())
    }

    fn advance(&mut self, device: usize) -> Result<()> {
        while let Some(reader) = &mut self.inputs[device].reader
            && reader.step(&mut self.catalog, &mut self.events)?
        {
            if let Some(devices) = &mut self.devices {
                devices.note_origin(device, reader.origin());
                devices.push(device, &mut self.events, &mut self.catalog);
            }
            self.follow()?;
            // A reader that sorts its input has all of it ready at once.
            if self.inputs[device].has_ended
                && self.next_to_read().is_some_and(|next| next != device)
            {
                return Ok(());
            }
        }
        if let Some(devices) = self.devices.as_mut().filter(|_| self.inputs[device].has_ended) {
            devices.end(device);
            self.follow()?;
        }
        Ok(())
    }

    #[inline(always)]
    fn follow(&mut self) -> Result<()> {
        if let Some(devices) = &mut self.devices {
            devices.release(self.max_lag, &mut self.events)?;
        }
        for event in &mut self.events {
            self.model.follow(event, &mut self.catalog);
        }
        self.events.drain(..).for_each(Event::discard);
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
    fn format(&self, has_all: bool) -> Option<&'static InputFormat> {
        self.format.or_else(|| read::recognise(&self.first_bytes, &self.settings, has_all))
    }

    fn blame(&self, error: Error) -> Error {
        match &self.label {
            Some(label) => error.about(label),
            None => error,
        }
    }
}
