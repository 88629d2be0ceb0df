//! Other tools' traces, to timed events. It takes the place of `decode` and `time`.
//!
//! Such files are not in time order, so each reader fills a sorter, and `replay` empties it at the end.

mod chrome;
mod json;
mod replay;
mod sorter;
mod tt_metal;

pub(crate) use replay::Replay;

use crate::error::{Result, fail};
use crate::trace::catalog::Catalog;
use crate::trace::event::Nanos;
use crate::trace::limits::Limit;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use sorter::Sorter;

/// A file's form must show within so many bytes.
const SNIFFED: usize = 1 << 20;

/// What the first bytes of an input say.
pub(crate) enum Sniffed {
    Foreign(Box<Import>),
    Native,
    Undecided,
}

pub(crate) fn sniff(first: &[u8], clock_hz: Option<u64>) -> Sniffed {
    if b"\xEF\xBB\xBF".starts_with(first) {
        return Sniffed::Undecided;
    }
    let text = first.strip_prefix(b"\xEF\xBB\xBF").unwrap_or(first).trim_ascii_start();
    // What follows the first sign of a stream or of memory does not count, whether or not it has come yet.
    let signs =
        [&[0][..], &tracecore_wire::frame::MARKER, tracecore_wire::frame::TEXT_OPENING.as_bytes()];
    let native_from = signs.into_iter().filter_map(|sign| memchr::memmem::find(text, sign)).min();
    let text = &text[..native_from.unwrap_or(text.len())];
    let has = |word: &str| memchr::memmem::find(text, word.as_bytes()).is_some();
    let second = text.get(1..).unwrap_or_default().trim_ascii_start().first();
    let may_be_json = matches!(
        (text.first(), second),
        (Some(b'{'), None | Some(b'"')) | (Some(b'['), None | Some(b'{'))
    );
    let reader = if may_be_json && (has("\"traceEvents\"") || has("\"ph\"")) {
        Reader::Chrome(chrome::Chrome::default())
    } else if tt_metal::has_header(text) {
        Reader::TtMetal(tt_metal::TtMetal::new(clock_hz))
    } else {
        // A stream's first frame ends the wait, so that a live capture is not held up.
        let may_be_foreign = may_be_json || tt_metal::may_have_header(text);
        let is_open = may_be_foreign && native_from.is_none() && first.len() < SNIFFED;
        return if is_open { Sniffed::Undecided } else { Sniffed::Native };
    };
    Sniffed::Foreign(Box::new(Import { reader, gathered: Gathered::default() }))
}

pub(crate) struct Import {
    reader: Reader,
    gathered: Gathered,
}

enum Reader {
    Chrome(chrome::Chrome),
    TtMetal(tt_metal::TtMetal),
}

impl Import {
    pub(crate) fn feed(&mut self, bytes: &[u8], catalog: &mut Catalog) -> Result<()> {
        match &mut self.reader {
            Reader::Chrome(chrome) => chrome.feed(bytes, &mut self.gathered, catalog),
            Reader::TtMetal(tt_metal) => tt_metal.feed(bytes, &mut self.gathered),
        }
    }

    pub(crate) fn finish(mut self, device: Option<u32>, catalog: &mut Catalog) -> Result<Replay> {
        match self.reader {
            Reader::Chrome(chrome) => chrome.finish(&mut self.gathered, catalog),
            Reader::TtMetal(tt_metal) => tt_metal.finish(&mut self.gathered, catalog)?,
        }
        if self.gathered.sorter.is_empty() {
            fail!(
                "this {} holds no event that can be read. Check how it was made",
                self.gathered.format
            );
        }
        Replay::new(self.gathered, device)
    }
}

/// One event of the file. Threads and names are indices into [`Gathered`].
#[derive(Serialize, Deserialize)]
struct Record {
    time: Nanos,
    thread: u32,
    name: u32,
    shape: Shape,
    /// A JSON object, or empty.
    args: String,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
enum Shape {
    Complete {
        length: Nanos,
        stated: Option<(Nanos, Nanos, bool)>,
    },
    Begin,
    /// Of the thread's latest span, whatever its name.
    End,
    /// Of the thread's latest span of this name.
    EndOfName,
    /// These share their id's lane, whatever their thread.
    AsyncBegin(u64),
    AsyncEnd(u64),
    Instant,
    Counter,
    Flow {
        id: u64,
        is_start: bool,
        is_end: bool,
        binds_to_next: bool,
    },
}

/// What a reader has found.
#[derive(Default)]
struct Gathered {
    format: &'static str,
    sorter: Sorter,
    /// By process and thread.
    threads: Numbered,
    /// By name and category.
    names: Numbered,
    /// What the file calls a process, under `None`, and its threads.
    titles: FxHashMap<(String, Option<String>), Title>,
    /// What is added to each time to give the file's own.
    base_ns: Nanos,
    is_cut_short: bool,
}

#[derive(Default)]
struct Title {
    name: Option<String>,
    labels: Option<String>,
}

/// Numbers pairs of strings as they come.
#[derive(Default)]
struct Numbered {
    numbers: FxHashMap<(String, String), u32>,
}

impl Numbered {
    fn number(&mut self, pair: (String, String), limit: Limit) -> Result<u32> {
        if let Some(&number) = self.numbers.get(&pair) {
            return Ok(number);
        }
        limit.check(self.numbers.len() + 1)?;
        Limit::NAME_BYTES.check(pair.0.len().max(pair.1.len()))?;
        let number = self.numbers.len() as u32;
        self.numbers.insert(pair, number);
        Ok(number)
    }

    fn into_list(self) -> Vec<(String, String)> {
        let mut pairs: Vec<_> = self.numbers.into_iter().collect();
        pairs.sort_unstable_by_key(|(_, number)| *number);
        pairs.into_iter().map(|(pair, _)| pair).collect()
    }
}

impl Gathered {
    fn add(
        &mut self,
        time: Nanos,
        thread: (String, String),
        name: (String, String),
        shape: Shape,
        args: String,
    ) -> Result<()> {
        let thread = self.threads.number(thread, Limit::THREADS)?;
        let name = self.names.number(name, Limit::SITES)?;
        // Of those that begin together: flows, since they bind to a slice; edges in the file's order; the longest.
        let rank = match shape {
            Shape::Flow { .. } => Nanos::MIN,
            Shape::Complete { length, .. } => -length,
            _ => Nanos::MIN + 1,
        };
        self.sorter.push((time, rank), &Record { time, thread, name, shape, args })
    }
}
