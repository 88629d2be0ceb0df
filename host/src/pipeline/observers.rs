//! Hands what the model finds to the analyses and the output, through the filter.

use super::Options;
use crate::analysis::Summarizer;
use crate::analysis::blame::Blame;
use crate::analysis::measures::Measure;
use crate::analysis::summary::{Run, Summary, WindowFigures};
use crate::analysis::windows::{Emit, MAX_WINDOWS, Windower};
use crate::error::{Result, fail};
use crate::model::contexts::ContextId;
use crate::model::filter::Sieve;
use crate::model::observer::{
    Activation, ClosedRun, ClosedSpan, Interval, Observer, Segment, Takeover, View,
};
use crate::output::{Format, Output};
use crate::trace::catalog::{Catalog, CoreId};
use crate::trace::event::{Event, Nanos};
use crate::trace::subject::SubjectKind;
use crate::trace::text::{matches, suggestion};
use crate::trace::units::grouped;
use crate::trace::warning::Code;

pub(super) struct Observers {
    pub(super) output: Option<Box<dyn Output>>,
    pub(super) summarizer: Summarizer,
    sieve: Option<Sieve>,
    /// It must see what the filter leaves out.
    blame: Option<Blame>,
    /// What the user asked to have explained, and all that is.
    asked: Vec<String>,
    explained: Vec<String>,
    group_by: Option<String>,
    windower: Option<Windower>,
}

macro_rules! tell {
    ($self:ident.$method:ident $arguments:tt) => {{
        $self.summarizer.analyses.$method $arguments;
        if let Some(output) = &mut $self.output {
            output.$method $arguments;
        }
    }};
}

impl Observers {
    pub(super) fn new(options: &Options, format: Format) -> Self {
        let mut summarizer = Summarizer::default();
        summarizer.costs.event_ns = options.event_cost_ns;
        let explained =
            if format == Format::Html { vec!["*".into()] } else { options.explain.clone() };
        Self {
            output: None,
            summarizer,
            sieve: Sieve::new(&options.filter),
            blame: (!explained.is_empty()).then(Blame::default),
            asked: options.explain.clone(),
            explained,
            group_by: options.group_by.clone(),
            windower: options
                .window_ns
                .map(|length| Windower::new(length.clamp(1, 1 << 60) as i64)),
        }
    }

    /// A copy that only sums up the run that is under way.
    pub(super) fn fork(&self) -> Self {
        let (summarizer, sieve) = (self.summarizer.fork(), self.sieve.clone());
        Self {
            output: None,
            summarizer,
            sieve,
            blame: None,
            asked: Vec::new(),
            explained: Vec::new(),
            group_by: None,
            windower: None,
        }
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
        if let Some(label) = self.group_by.as_ref().filter(|_| !catalog.has_groups()) {
            let message = || {
                format!(
                    "--group-by {label} matches no span's value. `--format events` shows their labels"
                )
            };
            catalog.warnings.add(Code::NO_MATCH, message);
        }
        let summary = Summary { declared, ..self.summarizer.finish(catalog) };
        let names = || summary.runs.iter().flat_map(explainable);
        if let Some(missing) =
            self.asked.iter().find(|pattern| !names().any(|name| matches(pattern, name)))
        {
            fail!(
                "no span, stage, task, interrupt, lock or queue called `{missing}` ran here, so there is nothing to explain.{}",
                suggestion(missing, names())
            );
        }
        Ok(summary)
    }

    #[inline(always)]
    fn keeps(&self, view: &View, core: CoreId, context: ContextId) -> bool {
        self.sieve
            .as_ref()
            .is_none_or(|sieve| sieve.keeps_core(view, core) && sieve.keeps_context(view, context))
    }

    #[inline(always)]
    fn with_windows<T>(&mut self, step: impl FnOnce(&mut Windower, Emit) -> T) -> Option<T> {
        let (windower, output) = (self.windower.as_mut()?, &mut self.output);
        Some(step(windower, &mut |window: &WindowFigures| {
            output.iter_mut().for_each(|output| output.window(window))
        }))
    }

    #[inline(always)]
    fn with_blame(&mut self, step: impl FnOnce(&mut Blame)) {
        if let Some(blame) = &mut self.blame {
            step(blame);
        }
    }
}

impl Observer for Observers {
    #[inline(always)]
    fn event(&mut self, view: &View, event: &Event, context: Option<ContextId>) {
        self.summarizer.costs.count(view, event);
        self.summarizer.unfiltered.event(view, event, context);
        self.with_blame(|blame| blame.event(view, event, context));
        if self.sieve.as_ref().is_none_or(|sieve| sieve.keeps_event(view, event, context)) {
            self.with_windows(|windower, emit| {
                windower.event(view, event.core, event.time, emit);
                if let Some(measure) = Measure::of_event(view, event, context) {
                    windower.measure(view, event.time, measure, emit);
                }
            });
            tell!(self.event(view, event, context));
        }
    }

    fn event_before_window(&mut self, view: &View, event: &Event, context: Option<ContextId>) {
        self.summarizer.unfiltered.event_before_window(view, event, context);
    }

    #[inline(always)]
    fn segment(&mut self, view: &View, segment: Segment) {
        self.with_blame(|blame| blame.segment(view, segment));
        self.summarizer.unfiltered.segment(view, segment);
        if self.sieve.as_ref().is_some_and(|sieve| !sieve.keeps_core(view, segment.core)) {
            return;
        }
        // A core's load is always whole.
        self.with_windows(|windower, emit| windower.segment(view, segment, emit));
        self.summarizer.analyses.segment(view, segment);
        let is_kept = segment
            .activity
            .context()
            .is_none_or(|context| self.keeps(view, segment.core, context));
        if let Some(output) = self.output.as_mut().filter(|_| is_kept) {
            output.segment(view, segment);
        }
    }

    #[inline(always)]
    fn span(&mut self, view: &View, closed: &ClosedSpan) {
        self.with_blame(|blame| blame.span(view, closed));
        self.summarizer.unfiltered.span(view, closed);
        let is_wanted =
            self.sieve.as_ref().is_none_or(|sieve| sieve.keeps_site(view, closed.span.site));
        if is_wanted && self.keeps(view, closed.span.core, closed.context) {
            self.with_windows(|windower, emit| windower.span(view, closed, emit));
            tell!(self.span(view, closed));
        }
    }

    #[inline(always)]
    fn takeover(&mut self, view: &View, takeover: Takeover) {
        self.with_blame(|blame| blame.takeover(view, takeover));
        self.summarizer.unfiltered.takeover(view, takeover);
    }

    fn cut(&mut self, view: &View, context: ContextId, time: Nanos) {
        self.with_blame(|blame| blame.cut(view, context, time));
        self.summarizer.unfiltered.cut(view, context, time);
    }

    #[inline(always)]
    fn activation(&mut self, view: &View, activation: Activation) {
        self.with_blame(|blame| blame.activation(view, activation));
        self.summarizer.unfiltered.activation(view, activation);
        if self.keeps(view, view.contexts[activation.context].core, activation.context) {
            tell!(self.activation(view, activation));
        }
    }

    #[inline(always)]
    fn interval(&mut self, view: &View, interval: Interval) {
        self.with_blame(|blame| blame.interval(view, interval));
        self.summarizer.unfiltered.interval(view, interval);
        if self.keeps(view, view.contexts[interval.context].core, interval.context) {
            self.with_windows(|windower, emit| {
                if let Some(measure) = Measure::of_interval(view, &interval) {
                    windower.measure(view, interval.end, measure, emit);
                }
            });
            tell!(self.interval(view, interval));
        }
    }

    fn run(&mut self, view: &View, closed: &ClosedRun) {
        let windows = self.with_windows(|windower, emit| windower.finish_run(view, closed, emit));
        let mut facts = closed.facts.clone();
        facts
            .cores
            .retain(|&core| self.sieve.as_ref().is_none_or(|sieve| sieve.keeps_core(view, core)));
        let closed = ClosedRun { facts: &facts, ..*closed };
        self.output.iter_mut().for_each(|output| output.run(view, &closed));
        let run = self.summarizer.end_run(view, &closed);
        run.windows = windows;
        if let Some(sieve) = &self.sieve {
            run.contexts.retain(|load| sieve.keeps_context(view, ContextId(load.index)));
            run.locks.retain(|lock| sieve.keeps_name(&lock.name));
            run.queues.retain(|queue| sieve.keeps_name(&queue.name));
            run.stacks.retain(|stack| sieve.keeps_context_name(&stack.name));
            run.heap
                .iter_mut()
                .for_each(|heap| heap.users.retain(|user| sieve.keeps_context_name(&user.context)));
        }
        self.blame.iter_mut().for_each(|blame| blame.finish_run(view, &self.explained, run));
    }
}

fn explainable(run: &Run) -> impl Iterator<Item = &str> {
    let timings = run.timing.iter().map(|own| &own.name);
    let objects =
        run.locks.iter().map(|own| &own.name).chain(run.queues.iter().map(|own| &own.name));
    timings.chain(run.stages.iter().map(|own| &own.name)).chain(objects).map(String::as_str)
}
