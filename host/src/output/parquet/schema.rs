//! The tables and their columns. `docs/sql.md` says what each means.

use super::table::Type::{self, Bool, Signed, Text, Unsigned, Values};
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) enum TableName {
    Events,
    Spans,
    Running,
    Waits,
    Holds,
    InterruptsOff,
    Wakings,
    Messages,
    Findings,
    Contexts,
    Runs,
    Warnings,
}

type Columns = &'static [(&'static str, Type)];

const OF_EVERY_TABLE: Columns = &[("capture", Text), ("run", Signed)];
const OF_A_CONTEXT: Columns = &[("context", Text), ("context_index", Unsigned), ("id", Unsigned)];
/// The first columns of each table of intervals. `complete` is not among them, since it comes last.
const OF_AN_INTERVAL: Columns =
    &[("name", Text), ("core", Text), ("begin_ns", Signed), ("end_ns", Signed)];

impl TableName {
    /// Must be in the order of the variants, since `Tables` indexes its files by `name as usize`.
    pub(super) const ALL: [Self; 12] = [
        Self::Events,
        Self::Spans,
        Self::Running,
        Self::Waits,
        Self::Holds,
        Self::InterruptsOff,
        Self::Wakings,
        Self::Messages,
        Self::Findings,
        Self::Contexts,
        Self::Runs,
        Self::Warnings,
    ];

    pub(super) fn file_name(self) -> &'static str {
        match self {
            Self::Events => "events.parquet",
            Self::Spans => "spans.parquet",
            Self::Running => "running.parquet",
            Self::Waits => "waits.parquet",
            Self::Holds => "holds.parquet",
            Self::InterruptsOff => "interrupts_off.parquet",
            Self::Wakings => "wakings.parquet",
            Self::Messages => "messages.parquet",
            Self::Findings => "findings.parquet",
            Self::Contexts => "contexts.parquet",
            Self::Runs => "runs.parquet",
            Self::Warnings => "warnings.parquet",
        }
    }

    pub(super) fn columns(self) -> Vec<(&'static str, Type)> {
        let of_intervals = |own: Columns| {
            [OF_EVERY_TABLE, OF_AN_INTERVAL, OF_A_CONTEXT, own, &[("complete", Bool)]].concat()
        };
        let of_others = |own: Columns| [OF_EVERY_TABLE, own].concat();
        match self {
            Self::Events => {
                let own: Columns = &[
                    ("ts_ns", Signed),
                    ("core", Text),
                    ("kind", Text),
                    ("name", Text),
                    ("domain", Text),
                    ("source", Text),
                    ("named_id", Unsigned),
                    ("values", Values),
                ];
                [OF_EVERY_TABLE, own, OF_A_CONTEXT].concat()
            }
            Self::Spans => of_intervals(&[
                ("depth", Signed),
                ("net_ns", Signed),
                ("self_ns", Signed),
                ("values", Values),
            ]),
            Self::Running => of_intervals(&[("kind", Text), ("user", Bool)]),
            Self::Waits => of_intervals(&[
                ("state", Text),
                ("object", Unsigned),
                ("caller", Text),
                ("source", Text),
            ]),
            Self::Holds => {
                of_intervals(&[("object", Unsigned), ("caller", Text), ("source", Text)])
            }
            Self::InterruptsOff => of_intervals(&[("source", Text)]),
            Self::Wakings => {
                of_intervals(&[("waker", Text), ("waker_index", Unsigned), ("object", Unsigned)])
            }
            Self::Messages => of_intervals(&[
                ("receiver", Text),
                ("receiver_index", Unsigned),
                ("object", Unsigned),
            ]),
            Self::Findings => of_others(&[
                ("code", Text),
                ("certain", Bool),
                ("from_ns", Signed),
                ("to_ns", Signed),
                ("message", Text),
            ]),
            Self::Contexts => of_others(&[
                ("context_index", Unsigned),
                ("id", Unsigned),
                ("name", Text),
                ("kind", Text),
            ]),
            Self::Runs => of_others(&[
                ("start_ns", Signed),
                ("duration_ns", Signed),
                ("events", Signed),
                ("gaps", Signed),
                ("closed", Bool),
                ("inconclusive", Bool),
            ]),
            Self::Warnings => of_others(&[("code", Text), ("message", Text)]),
        }
    }
}
