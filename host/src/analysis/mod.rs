//! Figures from the model, in memory that does not grow with the capture.

mod activations;
mod advice;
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
mod flows;
mod hardware;
mod heap;
mod histogram;
mod history;
mod loads;
mod locks;
mod measures;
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
pub(crate) mod windows;
pub(crate) mod wording;

pub(crate) use summarizer::Summarizer;
