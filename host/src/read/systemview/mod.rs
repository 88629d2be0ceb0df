//! SEGGER SystemView: `.SVDat` files and raw logs of its RTT channel, also as ESP-IDF writes them.
//!
//! The streams of several cores follow one another in a file, and only a later packet tells that a
//! call has an end. So the bytes wait in a temporary file, which is read twice.

mod converter;
mod header;
mod packet;
mod stream;

use super::temporary::cannot_spill;
use super::{Fit, Reader, Settings, Start};
use crate::error::{Result, fail};
use crate::trace::catalog::{Catalog, CoreId};
use crate::trace::event::{Event, Kind, limited};
use crate::trace::facts::{Counter, RunFacts};
use converter::{Converter, Survey};
use header::Header;
use packet::{SYNC, TRACE_START};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::io::Write;
use stream::Stream;
use tempfile::NamedTempFile;

const BATCH: usize = 1024;

pub(super) fn fits(start: &Start) -> Fit {
    let opening = [&SYNC[..], &[TRACE_START as u8]].concat();
    let is_named = || memchr::memmem::find(start.text, b"SEGGER SystemView").is_some();
    match start.text.first() {
        Some(b';') if is_named() => Fit::Yes,
        Some(b';') => Fit::TooEarlyToSay,
        // Memory may begin so too, but not go on with the packet that gives the rates.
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
    /// In ticks.
    origin: u64,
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
        let open = |range| Stream::open(file, range);
        let (mut survey, mut origin) = (Survey::default(), u64::MAX);
        for stream in header.streams.iter().cloned().map(open) {
            let mut stream = stream?;
            origin = origin.min(stream.time().unwrap_or(u64::MAX));
            while let Some(packet) = stream.packet() {
                survey.note(packet);
                stream.advance()?;
            }
            stream.warn_of_damage(&mut catalog.warnings);
        }
        if origin == u64::MAX {
            fail!("this SystemView recording is cut short before its first event. Record it again");
        }
        let Some(hz) = self.settings.clock_hz.or(survey.hz) else {
            fail!(
                "this SystemView recording is cut short, or lacks the packet with the clock's rate. Pass --clock-hz"
            );
        };
        // ESP-IDF writes a file for each core, and all begin with the same packets.
        let recording =
            BuildHasherDefault::<DefaultHasher>::new().hash_one((origin, &survey.opening));
        let is_one_of_several = header.is_espressif && header.streams.len() == 1;
        let mut streams = Vec::new();
        for (number, range) in (0..).zip(header.streams) {
            let core = match is_one_of_several {
                true => catalog.next_core_of(recording, self.settings.device),
                false => catalog.core(self.settings.device, number, false),
            };
            streams.push((core, open(range)?));
        }
        self.replay = Some(Replay { streams, converter: Converter::new(survey), hz, origin });
        Ok(())
    }

    fn step(&mut self, catalog: &mut Catalog, events: &mut Vec<Event>) -> Result<bool> {
        let Some(replay) = &mut self.replay else { return Ok(false) };
        let has_more = replay.convert_some(catalog)?;
        events.append(&mut replay.converter.rtos.events);
        if !has_more {
            events.push(Event::new(0, CoreId(0), Kind::RunEnd(Box::new(replay.facts()))));
            self.replay = None;
        }
        Ok(true)
    }
}

impl Replay {
    /// Returns false once every stream has ended.
    fn convert_some(&mut self, catalog: &mut Catalog) -> Result<bool> {
        for _ in 0..BATCH {
            let waiting = self
                .streams
                .iter_mut()
                .filter_map(|(core, stream)| Some((stream.time()?, *core, stream)));
            let Some((ticks, core, stream)) = waiting.min_by_key(|(ticks, ..)| *ticks) else {
                return Ok(false);
            };
            let time =
                limited(i128::from(ticks - self.origin) * 1_000_000_000 / i128::from(self.hz));
            stream.packet().inspect(|packet| self.converter.convert(core, time, packet, catalog));
            stream.advance()?;
        }
        Ok(true)
    }

    fn facts(&self) -> RunFacts {
        RunFacts {
            cores: self.converter.rtos.cores(),
            closed: self.streams.iter().all(|(_, stream)| stream.is_whole()),
            dropped: self.converter.dropped(),
            imported: Some("SystemView recording"),
            counter: Some(Counter {
                name: "SystemView's timestamp".into(),
                hz: self.hz as f64,
                period: None,
                reason: None,
                reading: None,
            }),
            ..RunFacts::default()
        }
    }
}
