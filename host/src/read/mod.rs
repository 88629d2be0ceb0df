//! Turns the bytes of an input into events. Each format has a [`Reader`], and `recognise` picks one from the table
//! `FORMATS` by the input's first bytes.
//!
//! `native` reads tracecore's own captures, and the other folders import other tools' traces. A reader's events must
//! not depend on how the input is cut into chunks.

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

/// `recognise` stops waiting for more input after this many bytes, or after `MAX_SNIFFED_BINARY` if the input is not
/// plain text.
const MAX_SNIFFED: usize = 1 << 20;
const MAX_SNIFFED_BINARY: usize = 24;

/// Takes chunks of any size, and gives events in the order of their times.
pub(crate) trait Reader {
    fn feed(&mut self, bytes: &[u8], catalog: &mut Catalog) -> Result<()>;

    /// Says that the bytes of the next calls to `feed` reached the host at this time.
    fn note_arrival(&mut self, _time: Option<Nanos>) {}

    /// Says when the host stopped listening, by the same clock as `note_arrival`.
    fn note_end_of_watch(&mut self, _time: Nanos) {}

    /// No more bytes will come.
    fn end(&mut self, catalog: &mut Catalog) -> Result<()>;

    /// Adds some of the events that are ready. Returns false if there is nothing more to do for now.
    fn step(&mut self, catalog: &mut Catalog, events: &mut Vec<Event>) -> Result<bool>;

    /// Tells the reader to decode the packets that it is holding back for their tracepoints' names.
    fn stop_waiting_for_names(&mut self) {}

    /// Whether the reader has found any of tracecore's own packets.
    fn has_packets(&self) -> bool {
        false
    }

    /// The input's own time at its first event, once that has come.
    fn origin(&self) -> Option<Nanos> {
        None
    }

    /// How many events have arrived so far, and how many are known to be lost.
    fn counts(&self) -> (u64, u64) {
        (0, 0)
    }

    /// Whether `elf` may have named anything of this input.
    fn uses(&self, _elf: &Elf) -> bool {
        true
    }

    /// The kind and the name of every span, task and interrupt that the traced program is known to have, whether or
    /// not it ran.
    fn declared(&self) -> Vec<(SubjectKind, String)> {
        Vec::new()
    }
}

/// What a reader may need beside the bytes.
#[derive(Clone)]
pub(crate) struct Settings {
    pub(crate) elves: Vec<Elf>,
    pub(crate) clock_hz: Option<u64>,
    /// The number of the device that this input comes from. `None` unless several devices are decoded together.
    pub(crate) device: Option<u32>,
    /// For a CTF trace: its metadata, and the index of this stream among the trace's streams.
    pub(crate) metadata: Option<(Arc<ctf::Metadata>, u32)>,
    /// The names of the kernel calls in a SystemView recording. The description may be empty.
    pub(crate) description: Arc<systemview::Description>,
    /// For a live capture: how far the other cores may get ahead of a silent core before their events are released
    /// without it. `None` waits for every core.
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
    /// The input without leading white space, up to the first sign of a tracecore stream or of memory. Text formats
    /// look only at this part, so their answer does not depend on how much has arrived after that sign.
    text: &'a [u8],
    has_metadata: bool,
}

#[derive(Debug)]
pub(crate) struct InputFormat {
    /// The format's name, as `--input-format` takes it.
    pub(crate) name: &'static str,
    fits: fn(&Start) -> Fit,
    pub(crate) open: fn(Settings) -> Box<dyn Reader>,
}

/// The fallback for an input that fits no format. Its reader searches the whole input, and explains what is wrong if
/// it finds nothing. tracecore's own captures are read this way too, since they may begin anywhere.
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
