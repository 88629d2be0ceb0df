//! Follows the events of a run, and says what each core and each task was doing.
//!
//! A task owns its stack of handlers, polls and spans, and a core points at a task. Each core starts
//! unknown, and is unknown again in a gap. An interval that is not seen at both ends is a lower bound.
//!
//! Each group of files imports only from those above it.

// What is known.
pub(crate) mod contexts;
pub(crate) mod cores;
mod gaps;
pub(crate) mod holders;
pub(crate) mod names;
pub(crate) mod spans;
mod spins;
mod style;
mod task_state;

// What is told of it.
pub(crate) mod describe;
pub(crate) mod filter;
pub(crate) mod observer;

// How events change it.
mod contradictions;
mod cutting;
mod cycles;
mod deadlocks;
mod ending;
mod follow;
mod last_moments;
mod matching;
mod objects;
mod renaming;
mod run;
mod segments;
mod switching;
mod tasks;

pub(crate) use run::Model;
pub(crate) use tasks::WAKING;
