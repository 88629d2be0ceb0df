//! Joins the stages into a decoder, in two halves.
//!
//! `reading` turns bytes into batches of events. `following` runs those through the model, the analyses and the
//! output. The halves share no state: each batch carries the catalog's changes with it, so that each half can have
//! its own thread. The result must not depend on how the input is cut into chunks.

mod consumers;
mod devices;
mod following;
mod options;
mod reading;
mod threads;

pub use options::Options;
pub(crate) use reading::{BatchSink, Reading};
pub(crate) use threads::{Handover, decode_on_two_threads};

use crate::analysis::summary::{Loss, Run, Summary};
use crate::error::Result;
use crate::output::{self, Format, Output};
use following::Following;
use std::io::Write;

/// Decodes one capture, in memory that does not grow with its length.
pub struct Decoder {
    pub(crate) reading: Reading<Following>,
}

impl Decoder {
    /// A decoder whose only result is the summary.
    pub fn new(options: Options) -> Self {
        Self::showing(options, None)
    }

    /// A decoder that also writes `format` to `writer`, as early as the format allows.
    pub fn writing(options: Options, format: Format, writer: impl Write + 'static) -> Self {
        let output = output::open(format, options.style(), Box::new(writer));
        Self::showing(options, Some(output))
    }

    pub(crate) fn showing(options: Options, output: Option<Box<dyn Output>>) -> Self {
        Self { reading: Reading::new(&options, Following::new(&options, output)) }
    }

    /// Takes the next bytes of the capture. The result does not depend on how they are cut.
    ///
    /// # Errors
    ///
    /// If no ELF matches the capture, the input is past a limit, or the writer fails.
    pub fn feed(&mut self, bytes: &[u8]) -> Result<()> {
        self.reading.feed_device(0, bytes, None)
    }

    /// Ends the capture.
    ///
    /// # Errors
    ///
    /// As for [`feed`](Self::feed), and if the input held no trace.
    pub fn finish(self) -> Result<Summary> {
        let (following, ending) = self.reading.finish()?;
        following.finish(ending)
    }

    /// The figures of the run that is under way, as if it ended now; between runs, of the latest.
    pub(crate) fn latest_run(&self) -> Option<Run> {
        // The model gets the counts of lost events only when a run ends, so until then ask the readers.
        let loss = Loss { dropped: self.reading.counts().1, ..Loss::default() };
        self.reading.sink.latest_run(loss)
    }
}
