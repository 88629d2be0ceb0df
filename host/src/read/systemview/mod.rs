//! Reads SEGGER SystemView's recordings: `.SVDat` files, raw logs of its RTT channel and dumps of its buffer,
//! including those that ESP-IDF writes.
//!
//! They cannot be decoded as they arrive. The streams of several cores follow one another in a file and must be
//! merged, and only a later packet shows whether a kernel call is a span or an instant. So the bytes go to a
//! temporary file, which is read twice: first by `survey` and `system_time`, and then by `converter`.

mod converter;
mod description;
mod header;
mod packet;
mod stream;
mod survey;
mod system_time;

pub(crate) use description::Description;

use super::temporary::cannot_spill;
use super::{Fit, Reader, Settings, Start};
use crate::error::{Result, fail};
use crate::trace::catalog::{Catalog, CoreId};
use crate::trace::event::{Event, GapCause, Kind, limited};
use crate::trace::facts::{Counter, RunFacts};
use crate::trace::warning::Code;
use converter::Converter;
use header::Header;
use packet::{SYNC, TRACE_START};
use std::collections::BTreeMap;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::io::Write;
use stream::Stream;
use survey::Survey;
use system_time::{Section, SystemTime};
use tempfile::NamedTempFile;

const BATCH: usize = 1024;
/// A regex that finds a recording among other bytes: a sync of ten zeros, the packet `TRACE_START`, and the packet
/// `INIT`, which has the clock's rate.
pub(super) const SIGN: &str = r"\x00{10}\x0A[\x80-\xFF]{0,4}[\x00-\x7F]\x18[\x04-\x14]";

pub(super) fn fits(start: &Start) -> Fit {
    let opening = [&SYNC[..], &[TRACE_START as u8]].concat();
    let is_named = || memchr::memmem::find(start.text, b"SEGGER SystemView").is_some();
    match start.text.first() {
        Some(b';') if is_named() => Fit::Yes,
        Some(b';') => Fit::TooEarlyToSay,
        // A dump of memory may also begin with ten zeros and a 0x0A, so the packet `INIT` must follow.
        _ if packet::opens_a_recording(start.bytes) => Fit::Yes,
        _ if start.bytes.iter().zip(&opening).all(|(own, wanted)| own == wanted) => {
            Fit::TooEarlyToSay
        }
        _ => Fit::No,
    }
}

pub(super) fn open(settings: Settings) -> Box<dyn Reader> {
    Box::new(SystemView { settings, file: None, replay: None })
}

struct SystemView {
    settings: Settings,
    file: Option<NamedTempFile>,
    replay: Option<Replay>,
}

struct Replay {
    streams: Vec<(CoreId, Stream)>,
    converter: Converter,
    hz: u64,
    /// The ticks from which this run's times count.
    origin: u64,
    /// The sections that [`SystemTime`] found, by the number of their sync. It is empty if there are several cores.
    sections: BTreeMap<u64, Section>,
    syncs: u64,
}

impl Reader for SystemView {
    fn feed(&mut self, bytes: &[u8], _: &mut Catalog) -> Result<()> {
        let file = match &mut self.file {
            Some(file) => file,
            None => self.file.insert(NamedTempFile::new().map_err(cannot_spill)?),
        };
        file.write_all(bytes).map_err(cannot_spill)
    }

    fn end(&mut self, catalog: &mut Catalog) -> Result<()> {
        let Some(file) = &self.file else { fail!("the input is empty. Record it again") };
        let header = Header::read(file)?;
        let open = |range| Stream::open(file, range, header.is_dump);
        let (mut survey, mut origin) = (Survey::default(), u64::MAX);
        let mut system_time = SystemTime::default();
        for stream in header.streams.iter().cloned().map(open) {
            let mut stream = stream?;
            origin = origin.min(stream.time().unwrap_or(u64::MAX));
            while let Some((packet, ticks)) = stream.packet().zip(stream.time()) {
                survey.note(packet);
                if header.streams.len() == 1 {
                    let hz = self.settings.clock_hz.or(survey.hz);
                    system_time.note(packet, ticks, hz, header.is_dump, &mut catalog.warnings);
                }
                stream.advance()?;
            }
            stream.warn_of_damage(&mut catalog.warnings);
        }
        if survey.has_stopped_clock {
            catalog.warnings.add(Code::CLOCK_STOPPED, || {
                "the timestamp stood still for part of the recording, so times there are 0. On a Cortex-M, \
                 enable the DWT's cycle counter before the recording starts"
                    .into()
            });
        }
        if origin == u64::MAX && header.is_dump {
            fail!(
                "there is no sync in it, so nothing shows where SystemView's packets begin. Dump the whole buffer"
            );
        } else if origin == u64::MAX {
            fail!("this SystemView recording is cut short before its first event. Record it again");
        }
        let Some(hz) = self.settings.clock_hz.or(survey.hz) else {
            fail!(
                "this SystemView recording is cut short, or lacks the packet with the clock's rate. Pass --clock-hz"
            );
        };
        // ESP-IDF writes a file for each core, and all begin with the same packets. A hash of those packets' times
        // shows which files are cores of one recording.
        let recording =
            BuildHasherDefault::<DefaultHasher>::new().hash_one((origin, &survey.opening));
        let is_one_of_several = header.is_espressif && header.streams.len() == 1;
        let mut streams = Vec::new();
        for (number, range) in (0..).zip(header.streams.iter().cloned()) {
            let core = match is_one_of_several {
                true => catalog.next_core_of(recording, self.settings.device),
                false => catalog.core(self.settings.device, number, false),
            };
            streams.push((core, open(range)?));
        }
        let converter = Converter::new(survey, self.settings.description.clone());
        let sections = system_time.sections;
        self.replay = Some(Replay { streams, converter, hz, origin, sections, syncs: 0 });
        Ok(())
    }

    fn step(&mut self, catalog: &mut Catalog, events: &mut Vec<Event>) -> Result<bool> {
        let Some(replay) = &mut self.replay else { return Ok(false) };
        if replay.convert_some(catalog, events)? {
            replay.converter.rtos.release(events);
        } else {
            replay.end_run(events);
            self.replay = None;
        }
        Ok(true)
    }
}

impl Replay {
    /// Converts a batch of packets, taking the earliest of any core each time. Returns false once every stream has
    /// ended. If a run ends on the way, its remaining events go to `events`.
    fn convert_some(&mut self, catalog: &mut Catalog, events: &mut Vec<Event>) -> Result<bool> {
        for _ in 0..BATCH {
            let times = self.streams.iter().enumerate();
            let times = times.filter_map(|(index, (_, stream))| Some((stream.time()?, index)));
            let Some((ticks, index)) = times.min() else { return Ok(false) };
            if self.streams[index].1.packet().is_some_and(|packet| packet.id == TRACE_START) {
                self.syncs += 1;
                if self.sections.get(&self.syncs) == Some(&Section::BeginsRun) {
                    self.end_run(events);
                    self.origin = ticks;
                }
            }
            let (core, stream) = &mut self.streams[index];
            let time =
                limited(i128::from(ticks - self.origin) * 1_000_000_000 / i128::from(self.hz));
            if self.sections.get(&self.syncs) != Some(&Section::HoldsSeam) {
                if stream.follows_damage {
                    self.converter.rtos.lose(*core, GapCause::InTransit, 0);
                }
                stream.packet().inspect(|own| self.converter.convert(*core, time, own, catalog));
            }
            stream.advance()?;
        }
        Ok(true)
    }

    fn end_run(&mut self, events: &mut Vec<Event>) {
        let facts = RunFacts {
            closed: self
                .streams
                .iter()
                .all(|(_, stream)| stream.time().is_some() || stream.is_whole()),
            imported: Some("SystemView recording"),
            counter: Some(Counter {
                name: "SystemView's timestamp".into(),
                hz: self.hz as f64,
                period: None,
                reason: None,
                reading: None,
            }),
            ..self.converter.end_run(events)
        };
        if !facts.cores.is_empty() {
            events.push(Event::new(0, CoreId(0), Kind::RunEnd(Box::new(facts))));
        }
    }
}
