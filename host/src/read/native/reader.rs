//! The `Reader` for tracecore's own format. It passes the events of `Stream`, whose times are in ticks, through the
//! `Timekeeper`, and passes the console text between the packets to the `BootLog`.

use super::stream::{Patience, Stream};
use super::ticked::{Note, Ticked};
use super::time::{Timekeeper, counter_origin};
use crate::error::{Error, Result};
use crate::read::boot_log::BootLog;
use crate::read::{Reader, Settings};
use crate::trace::catalog::Catalog;
use crate::trace::event::{Event, Kind, Nanos};
use crate::trace::subject::SubjectKind;
use tracecore_wire::frame;

/// The offset of the first thing in `bytes` that plain text would not hold: a zero byte, a frame's marker, or the
/// opening of a text-safe line.
pub(in crate::read) fn first_sign(bytes: &[u8]) -> Option<usize> {
    let signs = [&[0][..], &frame::MARKER, frame::TEXT_OPENING.as_bytes()];
    signs.into_iter().filter_map(|sign| memchr::memmem::find(bytes, sign)).min()
}

pub(in crate::read) fn open(settings: Settings) -> Box<dyn Reader> {
    Box::new(Native::new(settings))
}

/// A reader of the console's text alone.
pub(in crate::read) fn open_text(settings: Settings) -> Box<dyn Reader> {
    let mut native = Native::new(settings);
    native.stream.is_only_text = true;
    Box::new(native)
}

struct Native {
    stream: Stream,
    patience: Patience,
    ticked: Ticked,
    timekeeper: Timekeeper,
    boot_log: BootLog,
    /// Whether the capture is live. Console lines are then shown as they come, and not left for the boot log.
    is_live: bool,
    /// What is added to this run's times to put them on the boot log's time axis.
    shift: Nanos,
    /// The time on that axis of the run's latest event.
    latest: Nanos,
    /// Why there is no native trace, once the input has ended.
    failure: Option<Error>,
}

impl Native {
    fn new(settings: Settings) -> Self {
        Self {
            stream: Stream::new(settings.elves, settings.clock_hz, settings.device),
            patience: Patience::Full,
            ticked: Ticked::default(),
            timekeeper: Timekeeper::new(settings.max_lag),
            boot_log: BootLog::new(settings.device),
            is_live: settings.max_lag.is_some(),
            shift: 0,
            latest: 0,
            failure: None,
        }
    }

    /// Gives the boot log each console line and the start of each run, and removes the lines that are not to be shown
    /// among the run's events. Returns false if there were no notes at all.
    fn read_notes(&mut self) -> bool {
        let Self { ticked, boot_log, shift, is_live, .. } = self;
        let has_any = !ticked.notes.is_empty();
        ticked.notes.retain(|(_, note)| match note {
            Note::Line(line) => {
                !boot_log.read(&line.text, line.began.zip(line.arrival), !*is_live) && line.is_shown
            }
            Note::Setup { setup, .. } if !boot_log.is_tracing() => {
                *shift = boot_log.begin_trace(counter_origin(setup));
                true
            }
            _ => true,
        });
        has_any
    }

    fn place_on_axis(&mut self, events: &mut Vec<Event>, catalog: &mut Catalog) {
        if self.shift != 0 {
            events.iter_mut().for_each(|event| event.time = (event.time + self.shift).min(1 << 61));
        }
        let end = events.pop_if(|last| matches!(last.kind, Kind::RunEnd(_)));
        self.latest = self.latest.max(events.last().map_or(0, |last| last.time));
        if let Some(mut end) = end {
            if let (Kind::RunEnd(facts), true) = (&mut end.kind, self.boot_log.is_tracing()) {
                events.extend(self.boot_log.end_trace(
                    std::mem::take(&mut self.latest),
                    facts,
                    catalog,
                ));
            }
            events.push(end);
        }
    }

    fn finish(&mut self, catalog: &mut Catalog, events: &mut Vec<Event>) -> Result<bool> {
        events.extend(self.boot_log.finish(catalog));
        match self.failure.take().filter(|_| !self.boot_log.has_given_run()) {
            Some(failure) if self.stream.has_seen_frames() => Err(failure),
            Some(failure) => Err(self.boot_log.lack_of_times().unwrap_or(failure)),
            None => Ok(!events.is_empty()),
        }
    }
}

impl Reader for Native {
    fn feed(&mut self, bytes: &[u8], catalog: &mut Catalog) -> Result<()> {
        self.stream.feed(bytes, catalog)
    }

    fn note_arrival(&mut self, time: Option<Nanos>) {
        self.stream.arrival = time;
    }

    fn note_end_of_watch(&mut self, time: Nanos) {
        self.stream.watched_until = Some(time);
    }

    fn end(&mut self, catalog: &mut Catalog) -> Result<()> {
        self.patience = Patience::None;
        self.failure = self.stream.end(catalog).err();
        // If there was no packet at all, the input may still be a plain boot log, so `finish` decides. Otherwise the
        // failure stands.
        if self.stream.has_packets()
            && let Some(failure) = self.failure.take()
        {
            return Err(failure);
        }
        Ok(())
    }

    fn step(&mut self, catalog: &mut Catalog, events: &mut Vec<Event>) -> Result<bool> {
        if self.timekeeper.release(catalog, events)? {
            self.place_on_axis(events, catalog);
            return Ok(true);
        }
        if !self.stream.step(self.patience, catalog, &mut self.ticked)? {
            return if self.patience == Patience::None {
                self.finish(catalog, events)
            } else {
                Ok(false)
            };
        }
        let has_notes = self.read_notes();
        self.timekeeper.convert(&mut self.ticked, catalog, events)?;
        self.place_on_axis(events, catalog);
        if has_notes {
            events.extend(self.boot_log.take_runs(catalog)?);
        }
        Ok(true)
    }

    fn stop_waiting_for_names(&mut self) {
        if self.patience == Patience::Full {
            self.patience = Patience::OnlyForSetup;
        }
    }

    fn has_packets(&self) -> bool {
        self.stream.has_packets()
    }

    fn counts(&self) -> (u64, u64) {
        self.stream.counts()
    }

    fn uses(&self, elf: &super::Elf) -> bool {
        self.stream.uses(elf)
    }

    fn declared(&self) -> Vec<(SubjectKind, String)> {
        self.stream.declared().collect()
    }
}
