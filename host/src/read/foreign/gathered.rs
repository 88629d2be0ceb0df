//! What a parser finds in another tool's file, on its way to being sorted.

use super::sorter::Sorter;
use crate::error::Result;
use crate::trace::args::ExportedTimes;
use crate::trace::event::{Event, Nanos};
use crate::trace::facts::RunFacts;
use crate::trace::limits::Limit;
use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
pub(super) enum Entry {
    Record(Record),
    /// An event that is already converted: one from the ftrace text inside a Chrome trace.
    Event(Event),
}

/// One event of the file. Threads and names are indices into [`Gathered`].
#[derive(Serialize, Deserialize)]
pub(super) struct Record {
    pub(super) time: Nanos,
    pub(super) thread: u32,
    pub(super) name: u32,
    pub(super) shape: Shape,
    /// A JSON object, or empty.
    pub(super) args: String,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) enum Shape {
    Complete {
        length: Nanos,
        times: Option<ExportedTimes>,
    },
    Begin,
    /// Ends the thread's innermost open span, or the innermost of the same name if the file names its ends.
    End,
    /// A span that was still running when the trace ended.
    Unfinished,
    /// The beginning or the end of a tt-metal zone, which is a span within one `run` of a program. An end closes the
    /// latest open zone of its name. After a silence of `too_long`, the device's counter cannot be trusted, and the
    /// open zones are cut off instead.
    Zone {
        is_begin: bool,
        run: u64,
        too_long: Nanos,
    },
    /// The edges of an async span, with a hash of its id. All spans of one id share a lane, whatever their threads.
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

/// Everything that a parser has found in one file.
#[derive(Default)]
pub(super) struct Gathered {
    pub(super) format: &'static str,
    pub(super) sorter: Sorter,
    /// Numbers each pair of a process id and a thread id.
    pub(super) threads: Numbered,
    /// Numbers each pair of an event's name and category.
    pub(super) names: Numbered,
    /// The file's names for processes and threads, by process id and thread id. A process's own has `None` for the
    /// thread.
    pub(super) titles: FxHashMap<(String, Option<String>), Title>,
    /// What is added to each time to give the file's own.
    pub(super) base_ns: Nanos,
    pub(super) is_cut_short: bool,
    /// The facts of the ftrace text that a Chrome trace may carry.
    pub(super) system: RunFacts,
    /// The smallest magnitude of any time but 0. It shows whether the file's times count from 1970.
    pub(super) least_time: Option<Nanos>,
    /// The names of `Begin`s, and of `End`s.
    pub(super) edge_names: [FxHashSet<u32>; 2],
}

#[derive(Default)]
pub(super) struct Title {
    pub(super) name: Option<String>,
    pub(super) labels: Option<String>,
}

/// Numbers pairs of strings as they come.
#[derive(Default)]
pub(super) struct Numbered {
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

    pub(super) fn into_list(self) -> Vec<(String, String)> {
        let mut pairs: Vec<_> = self.numbers.into_iter().collect();
        pairs.sort_unstable_by_key(|(_, number)| *number);
        pairs.into_iter().map(|(pair, _)| pair).collect()
    }
}

impl Gathered {
    pub(super) fn add(
        &mut self,
        time: Nanos,
        thread: (String, String),
        name: (String, String),
        shape: Shape,
        args: String,
    ) -> Result<()> {
        let thread = self.threads.number(thread, Limit::THREADS)?;
        let name = self.names.number(name, Limit::SITES)?;
        match shape {
            Shape::Begin => _ = self.edge_names[0].insert(name),
            Shape::End => _ = self.edge_names[1].insert(name),
            _ => {}
        }
        // The rank orders records with the same time. Flows come first, since they must be waiting when the slice
        // that they bind to begins. Edges and instants follow in the file's order. Complete spans come last, the
        // longest first, so that an outer span begins before those inside it.
        let rank = match shape {
            Shape::Flow { .. } => Nanos::MIN,
            Shape::Complete { length, .. } => -length,
            _ => Nanos::MIN + 1,
        };
        if time != 0 {
            self.least_time =
                Some(self.least_time.map_or(time.abs(), |least| least.min(time.abs())));
        }
        self.sorter.push((time, rank), &Entry::Record(Record { time, thread, name, shape, args }))
    }

    pub(super) fn add_events(&mut self, events: Vec<Event>) -> Result<()> {
        events
            .into_iter()
            .try_for_each(|event| self.sorter.push((event.time, Nanos::MIN), &Entry::Event(event)))
    }
}
