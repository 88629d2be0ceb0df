//! Figures from the model, in memory that does not grow with the capture.

mod advice;
pub(crate) mod blame;
mod boot;
mod buses;
mod coverage;
mod crash;
mod flows;
mod hardware;
mod histogram;
mod overhead;
pub(crate) mod statistics;
mod steadiness;
pub(crate) mod strip;
mod summarizer;
pub(crate) mod summary;
mod timing;
pub(crate) mod windows;

pub(crate) use summarizer::Summarizer;
