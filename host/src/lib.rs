//! Decodes `tracecore` captures into timelines and load summaries.
//!
//! ```no_run
//! use tracehost::{Decoder, Elf, Options};
//!
//! # fn main() -> Result<(), Box<dyn std::error::Error>> {
//! let mut options = Options::default();
//! options.elves.push(Elf::parse("firmware.elf", std::fs::read("firmware.elf")?)?);
//! let mut decoder = Decoder::new(options);
//! decoder.feed(&std::fs::read("capture.trace")?)?; // in chunks of any size
//! for span in &decoder.finish()?.runs[0].spans {
//!     println!("{}: at most {} ns", span.name, span.max_ns);
//! }
//! # Ok(())
//! # }
//! ```
//!
//! Data flows one way, and each stage knows only those before it:
//! `input`, `read`, `model`, `analysis`, `judge`, `output`.
//! They share the vocabulary in `trace`.

mod analysis;
#[doc(hidden)]
pub mod cli;
mod error;
#[cfg(any(fuzzing, test))]
#[doc(hidden)]
pub mod fuzzing;
mod input;
mod judge;
mod model;
mod output;
mod pipeline;
mod read;
mod trace;

pub use analysis::summary::*;
pub use error::Error;
pub use model::filter::Filter;
pub use output::Format;
pub use pipeline::{Decoder, Options};
pub use read::native::Elf;
pub use trace::class::Class;
pub use trace::subject::SubjectKind;
pub use trace::warning::Warning;
