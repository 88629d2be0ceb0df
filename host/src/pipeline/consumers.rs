//! Hands the model's rows to the analyses and the output, through the filter.

use super::Options;
use crate::analysis::Summarizer;
use crate::analysis::blame::Blame;
use crate::analysis::summary::{Run, Summary, WindowFigures};
use crate::analysis::windows::{Emit, MAX_WINDOWS, Windower};
use crate::error::{Result, fail};
use crate::model::Consumer;
use crate::model::contexts::ContextId;
use crate::model::filter::Sieve;
use crate::model::rows::Rows;
use crate::model::view::{ClosedRun, View};
use crate::output::Output;
use crate::trace::catalog::Catalog;
use crate::trace::subject::SubjectKind;
use crate::trace::text::{matches, suggestion};
use crate::trace::units::grouped;
use crate::trace::warning::Code;

#[derive(Default)]
pub(super) struct Consumers {
    pub(super) output: Option<Box<dyn Output>>,
    pub(super) summarizer: Summarizer,
    sieve: Option<Sieve>,
    /// Explains the worst instances. It gets the rows before they are filtered, since a delay's cause may be
    /// something that the filter leaves out.
    blame: Option<Blame>,
    /// What the user asked to have explained.
    asked: Vec<String>,
    group_by: Option<String>,
    windower: Option<Windower>,
}

impl Consumers {
    pub(super) fn new(options: &Options, output: Option<Box<dyn Output>>) -> Self {
        let mut summarizer = Summarizer::default();
        summarizer.costs.event_ns = options.event_cost_ns;
        let explains_all = output.as_ref().is_some_and(|output| output.explains_all());
        let explained = if explains_all { vec!["*".into()] } else { options.explain.clone() };
        Self {
            output,
            summarizer,
            sieve: Sieve::new(&options.filter),
            blame: (!explained.is_empty()).then(|| Blame::new(explained)),
            asked: options.explain.clone(),
            group_by: options.group_by.clone(),
            windower: options
                .window_ns
                .map(|length| Windower::new(length.clamp(1, 1 << 60) as i64, options.is_live)),
        }
    }

    /// A copy with only the summarizer and the filter, which can end the current run without disturbing this one.
    pub(super) fn fork(&self) -> Self {
        Self { summarizer: self.summarizer.fork(), sieve: self.sieve.clone(), ..Self::default() }
    }

    pub(super) fn summary(
        &mut self,
        declared: Vec<(SubjectKind, String)>,
        catalog: &mut Catalog,
    ) -> Result<Summary> {
        self.sieve.iter().for_each(|sieve| sieve.warn_of_misses(&mut catalog.warnings));
        if self.windower.as_ref().is_some_and(|windower| windower.has_too_many) {
            catalog.warnings.add(Code::TOO_MANY_WINDOWS, || {
                format!(
                    "only the first {} windows of a run are given. Choose a longer --window",
                    grouped(MAX_WINDOWS as u64)
                )
            });
        }
        if let Some(label) = self.group_by.as_ref().filter(|_| !catalog.remarks.has_groups) {
            let message = || {
                format!(
                    "--group-by {label} matches no span's value. `--format events` shows their labels"
                )
            };
            catalog.warnings.add(Code::NO_MATCH, message);
        }
        let summary = Summary { declared, ..self.summarizer.finish(catalog) };
        let names = || summary.runs.iter().flat_map(explainable);
        let timings = || summary.runs.iter().flat_map(|run| &run.timing);
        let has_run = |pattern: &str| {
            names().any(|name| matches(pattern, name))
                || timings().any(|own| own.is_called(pattern))
        };
        if let Some(missing) = self.asked.iter().find(|pattern| !has_run(pattern)) {
            fail!(
                "no span, stage, task, interrupt, lock or queue called `{missing}` ran here, so there is nothing to explain.{}",
                suggestion(missing, names())
            );
        }
        Ok(summary)
    }

    fn with_windows<T>(&mut self, step: impl FnOnce(&mut Windower, Emit) -> T) -> Option<T> {
        let (windower, output) = (self.windower.as_mut()?, &mut self.output);
        Some(step(windower, &mut |window: &WindowFigures| {
            output.iter_mut().for_each(|output| output.window(window))
        }))
    }
}

impl Consumer for Consumers {
    fn wants_details(&self) -> bool {
        self.blame.is_some()
            || self.sieve.is_some()
            || self.windower.is_some()
            || self.output.as_ref().is_some_and(|output| output.wants_details())
    }

    fn take(&mut self, view: &View, rows: &mut Rows) {
        self.summarizer.take_unfiltered(view, rows);
        self.blame.iter_mut().for_each(|blame| blame.take(view, rows));
        self.sieve.iter().for_each(|sieve| sieve.sift(view, rows));
        self.summarizer.take_filtered(view, rows);
        self.with_windows(|windower, emit| windower.take(view, rows, emit));
        // The load figures above needed all of each core's time. A timeline shows only the contexts that the filter
        // keeps, so the others' rows are dropped only now.
        let wants_all = self.output.as_ref().is_some_and(|output| output.wants_all_runnings());
        if let Some(sieve) = self.sieve.as_ref().filter(|_| !wants_all) {
            rows.runnings.retain(|row| {
                row.activity.context().is_none_or(|id| sieve.keeps_context(view, id))
            });
        }
        self.output.iter_mut().for_each(|output| output.take(view, rows));
    }

    fn end_run(&mut self, view: &View, closed: &ClosedRun) {
        let windows = self.with_windows(|windower, emit| windower.finish_run(view, closed, emit));
        let mut facts = closed.facts.clone();
        facts
            .cores
            .retain(|&core| self.sieve.as_ref().is_none_or(|sieve| sieve.keeps_core(view, core)));
        let closed = ClosedRun { facts: &facts, ..*closed };
        self.output.iter_mut().for_each(|output| output.end_run(view, &closed));
        let run = self.summarizer.end_run(view, &closed);
        run.windows = windows;
        if let Some(sieve) = &self.sieve {
            run.contexts.retain(|load| sieve.keeps_context(view, ContextId(load.index)));
            let keeps = |index: u32| sieve.keeps_context(view, ContextId(index));
            run.wakers.retain(|own| keeps(own.indices.1) || own.indices.0.is_some_and(keeps));
            run.at_end
                .retain(|own| own.index.map_or_else(|| sieve.keeps_context_name(&own.name), keeps));
            run.locks.retain(|lock| sieve.keeps_name(&lock.name));
            run.queues.retain(|queue| sieve.keeps_name(&queue.name));
            run.stacks.retain(|stack| sieve.keeps_context_name(&stack.name));
            run.heap
                .iter_mut()
                .for_each(|heap| heap.users.retain(|user| sieve.keeps_context_name(&user.context)));
        }
        self.blame.iter_mut().for_each(|blame| blame.finish_run(view, run));
    }
}

fn explainable(run: &Run) -> impl Iterator<Item = &str> {
    let timings = run.timing.iter().map(|own| &own.name);
    let objects =
        run.locks.iter().map(|own| &own.name).chain(run.queues.iter().map(|own| &own.name));
    let names = timings.chain(run.stages.iter().map(|own| &own.name)).chain(objects);
    let has_idled = run.cores.iter().any(|core| core.idle_ns > 0);
    names.map(String::as_str).chain(has_idled.then_some("idle"))
}
