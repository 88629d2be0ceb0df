//! Bytes to events. Each format has a [`Reader`], and one table says which takes an input.

mod asciinema;
mod boot_log;
pub(crate) mod ctf;
mod foreign;
mod ftrace;
mod late_samples;
mod lines;
pub(crate) mod native;
mod refusals;
pub(crate) mod relabel;
mod rtos;
mod search;
pub(crate) mod systemview;
mod temporary;

use crate::error::Result;
use crate::trace::catalog::Catalog;
use crate::trace::event::{Event, Nanos};
use crate::trace::subject::SubjectKind;
use native::Elf;
use std::sync::Arc;

/// A format must show within so many bytes.
const MAX_SNIFFED: usize = 1 << 20;
const MAX_SNIFFED_BINARY: usize = 24;

/// Takes chunks of any size, and gives events in the order of their times.
pub(crate) trait Reader {
    fn feed(&mut self, bytes: &[u8], catalog: &mut Catalog) -> Result<()>;

    /// The bytes that follow reached the host at this time.
    fn note_arrival(&mut self, _time: Option<Nanos>) {}

    /// The host listened until this time, by the same clock, and then stopped.
    fn note_end_of_watch(&mut self, _time: Nanos) {}

    /// No more bytes will come.
    fn end(&mut self, catalog: &mut Catalog) -> Result<()>;

    /// Adds some of the events that are ready. Returns false if there is nothing more to do for now.
    fn step(&mut self, catalog: &mut Catalog, events: &mut Vec<Event>) -> Result<bool>;

    fn stop_waiting_for_names(&mut self) {}

    /// Whether it has found any of tracecore's own packets.
    fn has_packets(&self) -> bool {
        false
    }

    /// The input's own time at its first event, once that has come.
    fn origin(&self) -> Option<Nanos> {
        None
    }

    /// The events that have arrived so far, and those known to be lost.
    fn counts(&self) -> (u64, u64) {
        (0, 0)
    }

    /// Whether `elf` may have named anything of this input.
    fn uses(&self, _elf: &Elf) -> bool {
        true
    }

    /// The kind and the name of all that the traced program is known to have, whether or not it ran.
    fn declared(&self) -> Vec<(SubjectKind, String)> {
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
    /// Of a CTF trace, with this stream's place among its streams.
    pub(crate) metadata: Option<(Arc<ctf::Metadata>, u32)>,
    /// The names of the calls in a SystemView recording. It may have none.
    pub(crate) description: Arc<systemview::Description>,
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

/// What is known of an input before it is read.
struct Start<'a> {
    bytes: &'a [u8],
    /// Those up to the first sign of a stream or of memory, whether or not more has come yet.
    text: &'a [u8],
    has_metadata: bool,
}

#[derive(Debug)]
pub(crate) struct InputFormat {
    /// As `--input-format` takes it.
    pub(crate) name: &'static str,
    fits: fn(&Start) -> Fit,
    pub(crate) open: fn(Settings) -> Box<dyn Reader>,
}

/// It takes what no other does, and says best what is wrong with that.
pub(crate) const UNRECOGNISED: InputFormat = InputFormat { open: search::open, ..NATIVE };

pub(crate) const NATIVE: InputFormat =
    InputFormat { name: "tracecore", fits: |_| Fit::No, open: native::open };

pub(crate) const FORMATS: [InputFormat; 8] = [
    NATIVE,
    InputFormat {
        name: "asciinema",
        fits: |start| asciinema::fits(start.text),
        open: asciinema::open,
    },
    InputFormat {
        name: "chrome",
        fits: |start| foreign::chrome::fits(start.text),
        open: foreign::chrome::open,
    },
    InputFormat {
        name: "tt-metal",
        fits: |start| foreign::tt_metal::fits(start.text),
        open: foreign::tt_metal::open,
    },
    InputFormat { name: "ftrace", fits: |start| ftrace::fits(start.text), open: ftrace::open },
    InputFormat { name: "systemview", fits: systemview::fits, open: systemview::open },
    InputFormat { name: "ctf", fits: ctf::fits, open: ctf::open },
    // A console may carry a trace too, so the native reader finds a boot log by itself.
    InputFormat { name: "boot-log", fits: |_| Fit::No, open: native::open_text },
];

/// The format of an input that begins with `bytes`. `None` if it is too early to say.
pub(crate) fn recognise(
    bytes: &[u8],
    settings: &Settings,
    is_all: bool,
) -> Option<&'static InputFormat> {
    let text = bytes.trim_ascii_start();
    let native_from = native::first_sign(text);
    let text = &text[..native_from.unwrap_or(text.len())];
    let start = Start { bytes, text, has_metadata: settings.metadata.is_some() };
    let fitting = |fit| FORMATS.iter().find(|format| (format.fits)(&start) == fit);
    // A stream's first frame ends the wait, so that a live capture is not held up.
    let may_wait = !is_all
        && bytes.len() < if native_from.is_some() { MAX_SNIFFED_BINARY } else { MAX_SNIFFED };
    match fitting(Fit::Yes) {
        None if may_wait && fitting(Fit::TooEarlyToSay).is_some() => None,
        found => Some(found.unwrap_or(&UNRECOGNISED)),
    }
}
