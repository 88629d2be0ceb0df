//! The analyses, which add up the model's rows (spans, activations, waits and so on) into the figures and the
//! findings of a `Summary`.
//!
//! Most files here hold one analysis. `contract.rs` has the trait that they implement, `summarizer.rs` lists and runs
//! them, and `summary` has the types of the result.
//!
//! What must stay true:
//!
//! - Memory does not grow with the length of the capture. An analysis keeps totals for each name, not the rows.
//! - The result does not depend on where the batches of rows end.
//! - An incomplete row gives only a lower bound, so it stays out of minimums, means and percentiles.

mod activations;
mod advice;
mod at_end;
mod awakenings;
pub(crate) mod blame;
mod boot;
mod buses;
mod by_object;
mod console;
mod contract;
mod counters;
mod coverage;
mod crash;
mod findings;
mod firmware;
mod flows;
mod hardware;
mod heap;
mod histogram;
mod interrupts_off;
mod loads;
mod locks;
mod measures;
mod messages;
mod overhead;
mod profile;
mod queues;
pub(crate) mod slow_clock;
mod spans;
mod stacks;
pub(crate) mod statistics;
mod steadiness;
pub(crate) mod strip;
mod summarizer;
pub(crate) mod summary;
mod timing;
mod traps;
mod wakers;
pub(crate) mod windows;
pub(crate) mod wording;

pub(crate) use summarizer::Summarizer;
