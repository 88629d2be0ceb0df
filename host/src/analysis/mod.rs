//! Figures from the model, in memory that does not grow with the capture.

mod advice;
mod boot;
mod buses;
mod crash;
mod flows;
mod hardware;
mod histogram;
mod statistics;
pub(crate) mod strip;
mod summarizer;
pub(crate) mod summary;
mod timing;

pub(crate) use summarizer::Summarizer;
