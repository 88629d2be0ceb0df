//! Decodes on two threads: a new one reads the input, and the caller's runs the model and writes the output.

use super::Options;
use super::following::Following;
use super::reading::{Batch, BatchSink, Reading};
use crate::analysis::summary::Summary;
use crate::error::{Error, Result};
use crate::output::Output;
use crate::trace::event::Event;
use std::panic::resume_unwind;
use std::sync::mpsc::{Receiver, SyncSender, channel, sync_channel};
use std::thread;

/// How many steps the reading thread may be ahead before it blocks. This bounds the memory of queued batches.
const QUEUED_STEPS: usize = 32;

/// What the reading thread asks of the other one.
enum Step {
    Take(Batch),
    Flush,
}

/// The sink through which the reading thread sends batches to the caller's. Sending fails only if the caller's thread
/// has stopped decoding.
pub(crate) struct Handover {
    steps: SyncSender<Step>,
    spent: Receiver<Vec<Event>>,
}

impl Handover {
    fn ask(&self, step: Step) -> Result<()> {
        self.steps.send(step).map_err(|_| Error::new("the decoding was stopped"))
    }
}

impl BatchSink for Handover {
    fn take(&mut self, batch: Batch) -> Result<Vec<Event>> {
        self.ask(Step::Take(batch))?;
        Ok(self.spent.try_recv().unwrap_or_default())
    }

    fn flush(&mut self) -> Result<()> {
        self.ask(Step::Flush)
    }
}

/// Runs `read`, which must feed all the input, on a new thread. `is_wanted` is asked after each batch and each flush:
/// if it returns false, decoding stops and the result is `None`.
pub(crate) fn decode_on_two_threads(
    options: &Options,
    output: Option<Box<dyn Output>>,
    is_wanted: impl Fn() -> bool,
    read: impl FnOnce(&mut Reading<Handover>) -> Result<()> + Send,
) -> Result<Option<Summary>> {
    let mut following = Following::new(options, output);
    let ((steps, queued), (give_back, spent)) = (sync_channel(QUEUED_STEPS), channel());
    // A batch does not say which input it is from, so an error names the input only if there is just one.
    let blame = |error: Error| match &options.devices[..] {
        [only] => error.about(only),
        _ => error,
    };
    thread::scope(|scope| {
        let reader = scope.spawn(|| {
            let mut reading = Reading::new(options, Handover { steps, spent });
            read(&mut reading)?;
            reading.finish().map(|(_, ending)| ending)
        });
        // Leaving this loop closes the channel, and the reader then stops at its next step.
        for step in queued {
            match step {
                Step::Take(batch) => _ = give_back.send(following.take(batch).map_err(blame)?),
                Step::Flush => following.flush()?,
            }
            if !is_wanted() {
                return Ok(None);
            }
        }
        let ending = reader.join().unwrap_or_else(|panic| resume_unwind(panic))?;
        following.finish(ending).map(Some)
    })
}
