//! The second half of decoding: batches of events to rows, figures and output.

use super::Options;
use super::consumers::Consumers;
use super::reading::{Batch, BatchSink, InputEnd};
use crate::analysis::summary::{Loss, Run, Summary};
use crate::error::{Error, Result};
use crate::model::Model;
use crate::model::window::Window;
use crate::output::{Output, Sink};
use crate::trace::catalog::Catalog;
use crate::trace::event::Event;
use crate::trace::limits::Limit;
use crate::trace::warning::Code;

pub(crate) struct Following {
    /// A copy of the readers' catalog, which each batch brings up to date.
    catalog: Catalog,
    model: Model<Consumers>,
}

impl Following {
    pub(crate) fn new(options: &Options, output: Option<Box<dyn Output>>) -> Self {
        let window = Window::new(options.from_ns, options.to_ns);
        Self {
            catalog: Catalog::default(),
            model: Model::new(Consumers::new(options, output), window),
        }
    }

    pub(crate) fn finish(mut self, ending: InputEnd) -> Result<Summary> {
        let consumers = &mut self.model.consumer;
        if ending.has_lost_link && !consumers.summarizer.runs.last().is_some_and(|run| run.closed) {
            self.catalog.warnings.add(Code::LINK_LOST, || {
                "the device went away before it closed its run. Check the cable and the power, or \
                 end the capture yourself with --duration or Ctrl-C"
                    .into()
            });
        }
        let summary = consumers.summary(ending.declared, &mut self.catalog)?;
        consumers.output.iter_mut().for_each(|output| output.finish(&summary));
        self.flush().map(|()| summary)
    }

    /// How many rows the tables of the run that is under way have.
    pub(crate) fn rows(&self) -> usize {
        self.model.consumer.summarizer.rows()
    }

    /// The figures of the current run as if it ended now, with `loss` as its loss. Between runs, those of the last.
    pub(super) fn latest_run(&self, loss: Loss) -> Option<Run> {
        match self.model.as_if_ended(self.model.consumer.fork(), &self.catalog) {
            Some(mut copy) => Some(Run { loss, ..copy.summarizer.runs.pop()? }),
            None => self.model.consumer.summarizer.runs.last().cloned(),
        }
    }
}

impl BatchSink for Following {
    fn take(&mut self, mut batch: Batch) -> Result<Vec<Event>> {
        self.catalog.learn(batch.news);
        self.model.follow(&mut batch.events, &mut self.catalog);
        // A batch is too small to go far past a limit, so one check for each batch spares the stages their own.
        Limit::CONTEXTS.check(self.model.most_contexts())?;
        self.model.consumer.summarizer.check_limits()?;
        Ok(batch.events)
    }

    fn flush(&mut self) -> Result<()> {
        let sink = self.model.consumer.output.as_mut().and_then(|output| output.sink());
        sink.map_or(Ok(()), Sink::flush).map_err(Error::cannot_write)
    }
}
