//! Joins the stream, which gives events in ticks, to the timekeeper.

use super::stream::{Patience, Stream};
use super::ticked::Ticked;
use super::time::Timekeeper;
use crate::error::Result;
use crate::read::{Reader, Settings};
use crate::trace::catalog::Catalog;
use crate::trace::event::Event;
use tracecore_wire::frame;

/// Where `bytes` first look like a stream or like memory.
pub(in crate::read) fn first_sign(bytes: &[u8]) -> Option<usize> {
    let signs = [&[0][..], &frame::MARKER, frame::TEXT_OPENING.as_bytes()];
    signs.into_iter().filter_map(|sign| memchr::memmem::find(bytes, sign)).min()
}

pub(in crate::read) fn open(settings: Settings) -> Box<dyn Reader> {
    Box::new(Native {
        stream: Stream::new(settings.elves, settings.clock_hz, settings.device),
        patience: Patience::Full,
        ticked: Ticked::default(),
        timekeeper: Timekeeper::new(settings.max_lag),
    })
}

struct Native {
    stream: Stream,
    patience: Patience,
    ticked: Ticked,
    timekeeper: Timekeeper,
}

impl Reader for Native {
    fn feed(&mut self, bytes: &[u8], catalog: &mut Catalog) -> Result<()> {
        self.stream.feed(bytes, catalog)
    }

    fn end(&mut self, catalog: &mut Catalog) -> Result<()> {
        self.patience = Patience::None;
        self.stream.end(catalog)
    }

    fn step(&mut self, catalog: &mut Catalog, events: &mut Vec<Event>) -> Result<bool> {
        if self.timekeeper.release(catalog, events)? {
            return Ok(true);
        }
        let has_decoded = self.stream.step(self.patience, catalog, &mut self.ticked)?;
        self.timekeeper.convert(&mut self.ticked, catalog, events)?;
        Ok(has_decoded)
    }

    fn stop_waiting_for_names(&mut self) {
        if self.patience == Patience::Full {
            self.patience = Patience::OnlyForSetup;
        }
    }

    fn counts(&self) -> (u64, u64) {
        self.stream.counts()
    }

    fn declared(&self) -> Vec<(&'static str, String)> {
        self.stream.declared().collect()
    }
}
