//! Follows the events of a run, and gives rows of what each core and each task did.
//!
//! A task owns its stack of handlers, polls and spans, and a core points at a task. Each core starts
//! unknown, and is unknown again in a gap. An interval that is not seen at both ends is a lower bound.
//!
//! Each part keeps its own state and writes its own rows. Only `run` changes several of them.

// The parts.
mod awakenings;
pub(crate) mod contexts;
pub(crate) mod cores;
mod futures;
mod gaps;
pub(crate) mod locks;
mod machine;
mod masking;
mod messages;
pub(crate) mod names;
mod spans;
mod task;

// What they give.
pub(crate) mod describe;
pub(crate) mod filter;
pub(crate) mod rows;
pub(crate) mod standings;
pub(crate) mod view;
pub(crate) mod window;

// What drives them.
mod batches;
mod run;
mod style;

pub(crate) use batches::{Consumer, Model};
pub(crate) use task::{CutWait, LONG};
