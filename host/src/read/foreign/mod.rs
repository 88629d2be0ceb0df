//! Imports other tools' traces of threads and spans: Chrome's JSON and tt-metal's CSV.
//!
//! Such files are not in time order. So each format's parser puts its records into `gathered`, which sorts them, on
//! disk if need be. Only once the input has ended does `replay` turn the sorted records into events.

pub(super) mod chrome;
mod gathered;
mod import;
mod json;
mod replay;
mod sorter;
pub(super) mod tt_metal;
