//! Takes batches of events, and hands out batches of rows.
//!
//! A batch of rows ends before a name changes and after a gap does, so that one [`View`] is true of all its rows.

use super::gaps::Gaps;
use super::rows::Rows;
use super::run::RunState;
use super::style::{Lookahead, Style};
use super::view::{ClosedRun, View};
use super::window::Window;
use crate::trace::catalog::Catalog;
use crate::trace::event::{Event, Kind, ObjectChange, Topics};
use crate::trace::facts::RunFacts;
use crate::trace::objects::Objects;

/// After every this many events, the model checks whether there are enough rows to hand out a batch.
const EVENTS_PER_SIZE_CHECK: usize = 128;

/// What takes the model's rows.
pub(crate) trait Consumer {
    /// Whether it needs more than a summary does. See [`Rows::is_detailed`].
    fn wants_details(&self) -> bool;
    /// Takes one batch. The consumer may remove rows from it, as a filter does.
    fn take(&mut self, view: &View, rows: &mut Rows);
    fn end_run(&mut self, view: &View, run: &ClosedRun);
}

pub(crate) struct Model<C> {
    pub(crate) consumer: C,
    run: RunState,
    /// The model's own table of queues and locks. The readers keep one too, but they may be on another thread and far
    /// ahead of the rows.
    objects: Objects,
    /// A copy of `objects` from the end of the window, once that has passed.
    objects_at_end: Option<Objects>,
    /// The gaps as they were when the current batch began.
    gaps: Gaps,
    lookahead: Lookahead,
    /// The most contexts that any finished run had.
    most_contexts: u32,
}

impl<C: Consumer> Model<C> {
    pub(crate) fn new(consumer: C, window: Window) -> Self {
        let run = RunState::new(Rows::new(window, consumer.wants_details()));
        Self::going_on_from(consumer, run, Objects::default())
    }

    fn going_on_from(consumer: C, run: RunState, objects: Objects) -> Self {
        Self {
            consumer,
            gaps: run.gaps().clone(),
            run,
            objects,
            objects_at_end: None,
            lookahead: Lookahead::default(),
            most_contexts: 0,
        }
    }

    /// The most contexts that any run has had, the current one included.
    pub(crate) fn most_contexts(&self) -> usize {
        self.most_contexts.max(self.run.contexts.count()) as usize
    }

    /// Follows `events`. The consumer has all their rows when this returns, unless the events are being held back to
    /// find out when switches take effect (see `style.rs`).
    pub(crate) fn follow(&mut self, events: &mut Vec<Event>, catalog: &mut Catalog) {
        self.follow_all(events, catalog);
        catalog.warnings.absorb(std::mem::take(&mut self.run.warnings));
    }

    /// Tells `consumer` what it would be told if the run ended now, and returns it. `None` between runs.
    pub(crate) fn as_if_ended<Other: Consumer>(
        &self,
        consumer: Other,
        catalog: &Catalog,
    ) -> Option<Other> {
        let facts = self.run.facts_so_far()?;
        let mut copy = Model::going_on_from(consumer, self.run.clone(), self.objects.clone());
        copy.end_run(&facts, catalog);
        Some(copy.consumer)
    }

    fn follow_all(&mut self, events: &mut Vec<Event>, catalog: &Catalog) {
        let mut next = 0;
        while next < events.len() {
            let last = events.len().min(next + EVENTS_PER_SIZE_CHECK);
            let last = next + self.count_until_census(&events[next..last]);
            next = self.follow_plain(&mut events[..last], next, catalog);
            if next < last && !self.run.gaps().has_changed {
                self.follow_rare(events, next, catalog);
                next += 1;
            }
            if self.run.gaps().has_changed || self.run.rows_are_many() {
                self.end_batch(events, catalog);
            }
        }
        self.end_batch(events, catalog);
    }

    /// How many of `events` can be followed before the census is due: the snapshot of every task's state at the end
    /// of the window. If the first event is already past the window, this takes the census.
    fn count_until_census(&mut self, events: &[Event]) -> usize {
        let Some(to) = self.run.census_due() else { return events.len() };
        match events.iter().position(|event| event.time > to) {
            // The lookahead holds earlier events that the census must include. Let this event join them: the check is
            // made again when the held events are replayed.
            Some(0) if self.lookahead.is_holding() => 1,
            Some(0) => {
                self.run.take_final_census(to);
                self.objects_at_end = Some(self.objects.clone());
                events.len()
            }
            count => count.unwrap_or(events.len()),
        }
    }

    /// Follows the events from `first` on, up to one that is rare or that changes the gaps. Returns where it stopped.
    fn follow_plain(&mut self, events: &mut [Event], first: usize, catalog: &Catalog) -> usize {
        let rare = Topics::UNCOUNTED | Topics::OBJECT | Topics::MILESTONE;
        if self.lookahead.is_holding() {
            return first;
        }
        for (index, event) in (first..).zip(&mut events[first..]) {
            let topic = event.kind.topic();
            if self.run.follow_usual_tracepoint(event, index as u32, topic, catalog) {
                continue;
            }
            if topic.has_any_of(rare)
                || (topic == Topics::TASK
                    && (self.run.contexts.has_any_ended || self.run.must_wait_for_style(event)))
            {
                return index;
            }
            self.run.follow(event, index as u32, topic, catalog);
            if self.run.gaps().has_changed {
                return index + 1;
            }
        }
        events.len()
    }

    /// Follows an event that may change what the view says.
    fn follow_rare(&mut self, events: &mut Vec<Event>, index: usize, catalog: &Catalog) {
        let event = &events[index];
        if self.lookahead.is_holding() || self.run.must_wait_for_style(event) {
            let event = event.clone();
            if !self.lookahead.is_holding() {
                self.end_batch(events, catalog);
            }
            return self.wait_for_style(event, catalog);
        }
        // End the batch right after these events. The row of a deleted object must be shown before the object's name
        // is forgotten, and a crash report reads from the view what was running at the fault.
        let ends_batch = matches!(
            event.kind,
            Kind::Object(ObjectChange::Made(..) | ObjectChange::Deleted, _) | Kind::Fault(_)
        );
        if self.run.may_rename(event, catalog)
            || matches!(event.kind, Kind::RunEnd(_) | Kind::Introduction(_))
        {
            self.end_batch(events, catalog);
        }
        let event = &mut events[index];
        match &event.kind {
            Kind::RunEnd(facts) => self.end_run(facts, catalog),
            &Kind::Introduction(traits) => self.run.introduce(event.core, traits, catalog),
            kind => {
                let topic = kind.topic();
                self.run.follow(event, index as u32, topic, catalog)
            }
        }
        if ends_batch {
            self.end_batch(events, catalog);
        }
        self.objects.follow(&events[index], catalog);
    }

    #[cold]
    fn wait_for_style(&mut self, event: Event, catalog: &Catalog) {
        if !self.lookahead.is_holding() {
            self.run.tell_what_runs(&mut self.lookahead);
        }
        self.run.style = self.lookahead.hold(event);
        if self.run.style != Style::NotSeen {
            let mut held = std::mem::take(&mut self.lookahead).held;
            self.follow_all(&mut held, catalog);
        }
    }

    /// Hands the rows to the consumer, and clears them. `events` is the list that their event indices refer to.
    fn end_batch(&mut self, events: &mut Vec<Event>, catalog: &Catalog) {
        let (view, rows) = self.run.view_and_rows(catalog, &self.objects);
        std::mem::swap(&mut rows.read, events);
        self.consumer.take(&View { gaps: &self.gaps, ..view }, rows);
        std::mem::swap(&mut rows.read, events);
        rows.clear();
        if let Some(gaps) = self.run.take_changed_gaps() {
            self.gaps.clone_from(gaps);
        }
    }

    fn end_run(&mut self, facts: &RunFacts, catalog: &Catalog) {
        let mut ending = self.run.begin_ending(facts, catalog);
        while self.run.cut_more(&mut ending) {
            self.end_batch(&mut Vec::new(), catalog);
        }
        self.end_batch(&mut Vec::new(), catalog);
        let mut earlier = self.objects_at_end.take();
        earlier.iter_mut().for_each(|earlier| earlier.learn_names(&self.objects));
        let objects = [&self.objects, earlier.as_ref().unwrap_or(&self.objects)];
        self.run.close(ending, facts, catalog, objects, |view, closed| {
            self.consumer.end_run(view, closed)
        });
        self.most_contexts = self.most_contexts.max(self.run.contexts.count());
        self.run.begin_anew();
        self.objects = Objects::default();
        self.gaps = Gaps::default();
    }
}
