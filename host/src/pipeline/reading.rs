//! The first half of decoding: the bytes of each input to batches of events, in the order of their times.

use super::Options;
use super::devices::{Alignment, Devices};
use crate::error::{Error, Result};
use crate::input::Container;
use crate::read::native::Elf;
use crate::read::relabel::Relabeller;
use crate::read::{self, InputFormat, Reader, Settings};
use crate::trace::catalog::{Catalog, News};
use crate::trace::event::{Event, Nanos, limited};
use crate::trace::limits::Growth;
use crate::trace::subject::SubjectKind;
use crate::trace::warning::Code;
use std::sync::Arc;
use std::time::Duration;

/// Input goes to the readers in pieces of this many bytes, so that a huge chunk does not take more memory.
const PIECE: usize = 1 << 14;
/// In a live capture, a silent core or device holds up the events of the others for at most this long.
const LIVE_LAG: Nanos = 2_000_000_000;
/// A batch is handed on when it has so many events, or when the input has no more for now.
const BATCH_EVENTS: usize = 1024;

pub(crate) struct Batch {
    /// The changes to the catalog since the previous batch. They must be applied before the events are read.
    pub(super) news: News,
    pub(super) events: Vec<Event>,
}

pub(crate) trait BatchSink {
    /// Takes a batch, and returns a used vector of events so that the caller can reuse its allocation.
    fn take(&mut self, batch: Batch) -> Result<Vec<Event>>;
    /// Called when all events that are ready have been handed over. Writes out any buffered output, since a user may
    /// be watching a live capture.
    fn flush(&mut self) -> Result<()>;
}

/// What only the end of the inputs tells.
pub(crate) struct InputEnd {
    /// The spans, tasks and interrupts that the firmware is known to have, whether or not they ran.
    pub(super) declared: Vec<(SubjectKind, String)>,
    pub(super) has_lost_link: bool,
}

pub(crate) struct Reading<S> {
    catalog: Catalog,
    inputs: Vec<Input>,
    /// Only if there are several inputs.
    devices: Option<Devices>,
    relabeller: Relabeller,
    waits_for_names: bool,
    max_lag: Option<Nanos>,
    /// The events of the reader's latest step, before they are added to `batch`.
    events: Vec<Event>,
    batch: Vec<Event>,
    growth: Growth,
    pub(crate) sink: S,
}

struct Input {
    label: Option<String>,
    container: Container,
    settings: Settings,
    /// The format, if the user chose one. Otherwise it is recognised from `first_bytes`.
    format: Option<&'static InputFormat>,
    /// `None` until the first bytes have shown the format.
    reader: Option<Box<dyn Reader>>,
    first_bytes: Vec<u8>,
    /// For each chunk in `first_bytes`, its end offset and its time of arrival. `open` replays the chunks with these.
    first_arrivals: Vec<(usize, Option<Nanos>)>,
    arrival: Option<Nanos>,
    has_ended: bool,
    was_lost: bool,
}

impl<S: BatchSink> Reading<S> {
    pub(crate) fn new(options: &Options, sink: S) -> Self {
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
            batch: Vec::new(),
            relabeller: Relabeller::new(options.group_by.clone(), options.elves.clone()),
            growth: Growth::from_now(),
            sink,
        }
    }

    pub(crate) fn finish(mut self) -> Result<(S, InputEnd)> {
        (0..self.inputs.len()).try_for_each(|device| self.end_device(device))?;
        if let Some(devices) = &mut self.devices {
            self.batch.push(devices.finish(&mut self.catalog));
        }
        self.warn_of_unused_elves();
        self.hand_on()?;
        let mut declared: Vec<_> = self.readers().flat_map(|reader| reader.declared()).collect();
        declared.sort_unstable();
        let has_lost_link = self.inputs.iter().any(|input| input.was_lost);
        Ok((self.sink, InputEnd { declared, has_lost_link }))
    }

    fn warn_of_unused_elves(&mut self) {
        let is_used = |elf: &&Elf| {
            self.readers().any(|reader| reader.uses(elf))
                || self.relabeller.uses(elf, &self.catalog)
        };
        let unused = self.inputs[0].settings.elves.iter().filter(|elf| !is_used(elf));
        let unused: Vec<_> = unused.map(|elf| elf.label.as_str()).collect();
        if !unused.is_empty() {
            let message = format!(
                "nothing in the capture is of {}. A firmware's ELF must be of the very build, and a user \
                 program's must have the file name of some task's image",
                unused.join(" or ")
            );
            self.catalog.warnings.add(Code::UNUSED_ELF, || message);
        }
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
        self.flush(device)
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
        self.catalog.remarks.has_import |= format.name != read::NATIVE.name;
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

    /// Notes that the device went away before the user stopped the capture.
    pub(crate) fn note_link_lost(&mut self, device: usize) {
        self.inputs[device].was_lost = true;
    }

    /// Notes that the host listened to the device until `time`, on the same clock as the arrival times.
    pub(crate) fn note_end_of_watch(&mut self, device: usize, time: Duration) {
        if let Some(reader) = &mut self.inputs[device].reader {
            reader.note_end_of_watch(limited(time.as_nanos() as i128));
        }
    }

    pub(crate) fn end_device(&mut self, device: usize) -> Result<()> {
        if !self.inputs[device].has_ended {
            self.read_to_end(device).map_err(|error| self.inputs[device].blame(error))?;
        }
        self.catch_up()?;
        self.flush(device)
    }

    /// While the merge needs events from an input whose bytes have all been fed, takes them from its reader. No
    /// further call of `feed_device` will do so.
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

    /// Releases the events that readers hold back until names arrive or an ELF matches, and stops all such waiting.
    pub(crate) fn stop_waiting_for_names(&mut self) -> Result<()> {
        self.waits_for_names = false;
        for device in 0..self.inputs.len() {
            self.inputs[device]
                .reader
                .iter_mut()
                .for_each(|reader| reader.stop_waiting_for_names());
            self.advance(device).map_err(|error| self.inputs[device].blame(error))?;
            self.flush(device)?;
        }
        Ok(())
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
            self.collect()?;
            // A reader that sorts its input has all its events ready when the input ends. Stop once the merge needs
            // another device, or they would all pile up in this device's queue.
            if self.inputs[device].has_ended
                && self.next_to_read().is_some_and(|next| next != device)
            {
                return Ok(());
            }
        }
        if let Some(devices) = self.devices.as_mut().filter(|_| self.inputs[device].has_ended) {
            devices.end(device);
            self.collect()?;
        }
        Ok(())
    }

    /// Moves the events that are ready to the batch.
    fn collect(&mut self) -> Result<()> {
        if let Some(devices) = &mut self.devices {
            devices.release(self.max_lag, &mut self.events)?;
        }
        self.relabeller.relabel(&mut self.events, &mut self.catalog);
        self.batch.append(&mut self.events);
        self.check_limits()?;
        if self.batch.len() >= BATCH_EVENTS { self.hand_on() } else { Ok(()) }
    }

    fn hand_on(&mut self) -> Result<()> {
        let events = std::mem::take(&mut self.batch);
        self.batch = self.sink.take(Batch { news: self.catalog.take_news(), events })?;
        self.batch.clear();
        Ok(())
    }

    /// One step of a reader cannot go far past a limit, so a check between steps spares the readers their own.
    fn check_limits(&self) -> Result<()> {
        self.catalog.check_limits()?;
        self.growth.check()
    }

    /// Hands on all that is ready.
    fn flush(&mut self, device: usize) -> Result<()> {
        self.hand_on()
            .and_then(|()| self.growth.check())
            .map_err(|error| self.inputs[device].blame(error))?;
        self.sink.flush()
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
