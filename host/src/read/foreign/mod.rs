//! Other tools' traces of threads and spans.
//!
//! Such files are not in time order, so each parser fills a sorter, and `replay` empties it at the end.

pub(super) mod chrome;
mod gathered;
mod import;
mod json;
mod replay;
mod sorter;
pub(super) mod tt_metal;
