//! Figures from the model, in memory that does not grow with the capture.

mod activations;
mod advice;
pub(crate) mod blame;
mod boot;
mod buses;
mod console;
mod contract;
mod coverage;
mod crash;
mod flows;
mod hardware;
mod histogram;
mod history;
mod loads;
mod overhead;
mod spans;
pub(crate) mod statistics;
mod steadiness;
pub(crate) mod strip;
mod summarizer;
pub(crate) mod summary;
mod timing;
pub(crate) mod windows;

pub(crate) use summarizer::Summarizer;
