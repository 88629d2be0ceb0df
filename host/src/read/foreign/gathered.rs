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
    /// From a part of the file that another reader has read.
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
    /// Of the thread's latest span, or of the latest of this name if the file names its ends.
    End,
    /// It has no end.
    Unfinished,
    /// An edge of a span that lies within one `run` of a program. It ends the latest of its name,
    /// unless that would be `too_long` to be true.
    Zone {
        is_begin: bool,
        run: u64,
        too_long: Nanos,
    },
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
pub(super) struct Gathered {
    pub(super) format: &'static str,
    pub(super) sorter: Sorter,
    /// By process and thread.
    pub(super) threads: Numbered,
    /// By name and category.
    pub(super) names: Numbered,
    /// What the file calls a process, under `None`, and its threads.
    pub(super) titles: FxHashMap<(String, Option<String>), Title>,
    /// What is added to each time to give the file's own.
    pub(super) base_ns: Nanos,
    pub(super) is_cut_short: bool,
    /// Of the part that another reader has read.
    pub(super) system: RunFacts,
    /// The time nearest to 0 that is not 0.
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
        // Of those that begin together: flows, since they bind to a slice; edges in the file's order; the longest.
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
