//! Replays the events of a run (one boot) to work out what each core and each task was doing. The result is tables of
//! *rows*, one for each span, activation, wait and so on, which the analyses and the outputs read.
//!
//! A *context* is a task, a thread or an interrupt handler. A *poll* is one run of an async task on top of its
//! executor. A *gap* is a time in which a core's events are missing. The *window* is the part of the run that the
//! user asked for.
//!
//! What must stay true:
//!
//! - A core points at its current task. The polls and spans of that task go with it at a switch. `run/switching.rs`
//!   says when running handlers do too.
//! - What a core runs is unknown at first, and is unknown again in a gap.
//! - An interval that was not seen at both ends is marked incomplete, and its length is only a lower bound.
//! - Each part keeps its own state and writes its own rows. `run` hands each event to the parts that it concerns.

// The parts, each of which follows one kind of state.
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

// What the analyses and the outputs read.
pub(crate) mod describe;
pub(crate) mod filter;
pub(crate) mod rows;
pub(crate) mod standings;
pub(crate) mod view;
pub(crate) mod window;

// What feeds events to the parts.
mod batches;
mod run;
mod style;

pub(crate) use batches::{Consumer, Model};
pub(crate) use task::{CutWait, LONG};
