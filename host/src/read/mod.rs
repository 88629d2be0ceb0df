//! Bytes to events. Each format has a [`Reader`], and one table says which takes an input.

mod boot_log;
mod foreign;
mod ftrace;
mod lines;
pub(crate) mod native;
mod temporary;

use crate::error::Result;
use crate::trace::catalog::Catalog;
use crate::trace::event::{Event, Nanos};
use native::Elf;

/// A format must show within so many bytes.
const MAX_SNIFFED: usize = 1 << 20;

/// Takes chunks of any size, and gives events in the order of their times.
pub(crate) trait Reader {
    fn feed(&mut self, bytes: &[u8], catalog: &mut Catalog) -> Result<()>;

    /// The bytes that follow reached the host at this time.
    fn note_arrival(&mut self, _time: Option<Nanos>) {}

    /// No more bytes will come.
    fn end(&mut self, catalog: &mut Catalog) -> Result<()>;

    /// Adds some of the events that are ready. Returns false if there is nothing more to do for now.
    fn step(&mut self, catalog: &mut Catalog, events: &mut Vec<Event>) -> Result<bool>;

    fn stop_waiting_for_names(&mut self) {}

    /// The events that have arrived so far, and those known to be lost.
    fn counts(&self) -> (u64, u64) {
        (0, 0)
    }

    /// The kind and the name of all that the traced program is known to have, whether or not it ran.
    fn declared(&self) -> Vec<(&'static str, String)> {
        Vec::new()
    }
}

/// What a reader may need beside the bytes.
#[derive(Clone)]
pub(crate) struct Settings {
    pub(crate) elves: Vec<Elf>,
    pub(crate) clock_hz: Option<u64>,
    /// Only if there are several.
    pub(crate) device: Option<u32>,
    /// In a live capture, a silent core holds up the others for so long.
    pub(crate) max_lag: Option<Nanos>,
}

/// Whether an input is in some format, by its first bytes.
#[derive(Clone, Copy, PartialEq)]
enum Fit {
    Yes,
    No,
    TooEarlyToSay,
}

#[derive(Debug)]
pub(crate) struct InputFormat {
    /// As `--input-format` takes it.
    pub(crate) name: &'static str,
    fits: fn(&[u8]) -> Fit,
    pub(crate) open: fn(Settings) -> Box<dyn Reader>,
}

/// It takes what no other does, and says best what is wrong with that.
pub(crate) const NATIVE: InputFormat =
    InputFormat { name: "tracecore", fits: |_| Fit::No, open: native::open };

pub(crate) const FORMATS: [InputFormat; 5] = [
    NATIVE,
    InputFormat { name: "chrome", fits: foreign::chrome::fits, open: foreign::chrome::open },
    InputFormat { name: "tt-metal", fits: foreign::tt_metal::fits, open: foreign::tt_metal::open },
    InputFormat { name: "ftrace", fits: ftrace::fits, open: ftrace::open },
    // A console may carry a trace too, so the native reader finds a boot log by itself.
    InputFormat { name: "boot-log", fits: |_| Fit::No, open: native::open_text },
];

/// The format of an input that begins with `first`. `None` if it is too early to say.
pub(crate) fn recognise(first: &[u8]) -> Option<&'static InputFormat> {
    let text = first.trim_ascii_start();
    // What follows the first sign of a stream or of memory does not count, whether or not it has come yet.
    let native_from = native::first_sign(text);
    let text = &text[..native_from.unwrap_or(text.len())];
    let fitting = |fit| FORMATS.iter().find(|format| (format.fits)(text) == fit);
    // A stream's first frame ends the wait, so that a live capture is not held up.
    let may_wait = native_from.is_none() && first.len() < MAX_SNIFFED;
    match fitting(Fit::Yes) {
        None if may_wait && fitting(Fit::TooEarlyToSay).is_some() => None,
        found => Some(found.unwrap_or(&NATIVE)),
    }
}
