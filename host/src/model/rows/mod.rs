//! The model's output: a batch of tables, with a row for each span, wait and so on that has ended.
//!
//! What must stay true:
//!
//! - Every row lies inside the window, except for preemptions and for the early events of the heap and the stacks.
//! - A row carries its own copy of whatever may change later. So an analysis needs none of the model's changing
//!   state, and gives the same result wherever the batches end.

mod kinds;
mod table;

pub(crate) use kinds::*;
pub(crate) use table::{Either, Table, interleave};

use super::contexts::{Context, ContextId};
use super::cores::CoreState;
use super::window::Window;
use crate::trace::args::Args;
use crate::trace::event::{Event, Nanos, Topics};
use std::ops::Range;

const LATEST_EVENTS: usize = 16;

#[derive(Clone)]
pub(crate) struct Rows {
    seen: Table<Seen>,
    /// Heap and stack events from before the window. A block that was allocated earlier is still in use inside it.
    seen_early: Vec<Seen>,
    pub(crate) runnings: Table<Running>,
    pub(crate) spans: Table<Span>,
    pub(crate) activations: Table<Activation>,
    /// The intervals in which a context was ready, blocked or spinning.
    pub(crate) waits: Table<Interval>,
    /// The intervals in which a context held a lock, or had an inherited priority.
    pub(crate) holds: Table<Interval>,
    pub(crate) masked: Table<Masked>,
    pub(crate) preemptions: Table<Preemption>,
    pub(crate) wake_ups: Table<WakeUp>,
    /// Repeats those rows of `wake_ups` that turned out to be timeouts. A task records a timeout only once it runs,
    /// and by then its wake-up has been reported.
    pub(crate) timeouts: Table<WakeUp>,
    pub(crate) messages: Vec<Message>,
    pub(crate) awakenings: Vec<Awakening>,
    pub(crate) inversions: Vec<Inversion>,
    pub(crate) nestings: Vec<Nesting>,

    /// The input events that `seen` refers to. They are swapped in only while a consumer has the rows.
    pub(super) read: Vec<Event>,
    /// The events that the model has made itself. Their indices count down from the highest.
    made: Vec<Event>,
    /// The arguments of each span's beginning and end. Entry 0 is empty, and serves all spans that have none.
    args: Vec<[Args; 2]>,
    /// What each `Setting` stands for: a range of `enclosing`, and the release of the activation that was under way.
    settings: Vec<(Range<u32>, Option<Nanos>)>,
    enclosing: Vec<Enclosing>,
    /// How many rows have been put in any `Table`.
    count: u32,
    /// The union of the topics of this batch's events, so that a search for an absent topic can be skipped.
    topics: Topics,
    counted: u64,
    /// The index and the context of the latest counted events. The nth is at n modulo their number.
    latest: [(u32, Option<ContextId>); LATEST_EVENTS],
    pub(super) window: Window,
    /// Whether every event and preemption has a row, and every span its setting. A summary needs no
    /// row for a short preemption, nor for an event that only moves the model, such as a switch.
    pub(super) is_detailed: bool,
}

/// A row of one of the tables that a timeline shows.
#[derive(Clone, Copy)]
pub(crate) enum Row<'a> {
    Event(EventRow<'a>),
    Running(&'a Running),
    Span(&'a Span),
    Activation(&'a Activation),
    /// A wait or a hold.
    Interval(&'a Interval),
    Masked(&'a Masked),
    Preemption(&'a Preemption),
    WakeUp(&'a WakeUp),
    Timeout(&'a WakeUp),
}

impl Rows {
    pub(super) fn new(window: Window, is_detailed: bool) -> Self {
        Self {
            seen: Table::default(),
            seen_early: Vec::new(),
            runnings: Table::default(),
            spans: Table::default(),
            activations: Table::default(),
            waits: Table::default(),
            holds: Table::default(),
            masked: Table::default(),
            preemptions: Table::default(),
            wake_ups: Table::default(),
            timeouts: Table::default(),
            messages: Vec::new(),
            awakenings: Vec::new(),
            inversions: Vec::new(),
            nestings: Vec::new(),
            read: Vec::new(),
            made: Vec::new(),
            args: vec![Default::default()],
            settings: vec![Default::default()],
            enclosing: Vec::new(),
            count: 0,
            counted: 0,
            latest: Default::default(),
            topics: Topics::default(),
            window,
            is_detailed,
        }
    }

    pub(super) fn clear(&mut self) {
        self.seen.clear();
        self.seen_early.clear();
        self.runnings.clear();
        self.spans.clear();
        self.activations.clear();
        self.waits.clear();
        self.holds.clear();
        self.masked.clear();
        self.preemptions.clear();
        self.wake_ups.clear();
        self.timeouts.clear();
        self.messages.clear();
        self.awakenings.clear();
        self.inversions.clear();
        self.nestings.clear();
        self.made.clear();
        self.args.truncate(1);
        self.settings.truncate(1);
        self.enclosing.clear();
        self.count = 0;
        self.counted = 0;
        self.topics = Topics::default();
    }

    /// Whether the batch is full. It is kept small, so that it stays in the CPU's cache until every analysis has read
    /// it.
    #[inline]
    pub(super) fn are_many(&self) -> bool {
        self.count >= 512
    }

    /// The place of the next row among those of all tables.
    #[inline]
    pub(super) fn next_place(&mut self) -> u32 {
        self.count += 1;
        self.count - 1
    }

    /// `context` recorded `event`, which is the latest of `core`, and at `index` in the batch.
    #[inline(always)]
    pub(super) fn add_event(
        &mut self,
        event: &Event,
        index: u32,
        topic: Topics,
        core: &CoreState,
        context: Option<&Context>,
    ) {
        let is_inside = self.window.contains(event.time);
        if !is_inside && (topic != Topics::MEMORY || event.time > self.window.to) {
            return;
        }
        let row = context.map(|context| context.row);
        if is_inside && topic != Topics::UNCOUNTED {
            self.count_event(index, row);
        }
        if !self.is_detailed
            && topic.has_any_of(Topics::END | Topics::TASK | Topics::MASKING | Topics::OTHER)
        {
            return;
        }
        let setting = match context {
            Some(context) if topic.has_any_of(Topics::SAMPLE | Topics::MEMORY) => {
                context.setting(self)
            }
            _ => Setting::default(),
        };
        let (serial, awake_from, is_in_sleep) =
            (core.events, core.sleeps.awake_from, core.records_while_idle());
        let topic = if topic != Topics::UNCOUNTED && event.args.may_have_flows() {
            topic | Topics::FLOW
        } else {
            topic
        };
        let seen = Seen { index, topic, is_in_sleep, context: row, serial, awake_from, setting };
        if is_inside {
            let place = self.next_place();
            self.topics = self.topics | topic;
            self.seen.push(place, seen);
        } else {
            self.seen_early.push(seen);
        }
    }

    #[inline(always)]
    fn count_event(&mut self, index: u32, context: Option<ContextId>) {
        self.latest[self.counted as usize % LATEST_EVENTS] = (index, context);
        self.counted += 1;
    }

    /// The last few of the events that the target counts, oldest first, each with who recorded it.
    pub(crate) fn latest_events(
        &self,
    ) -> impl DoubleEndedIterator<Item = (&Event, Option<ContextId>)> {
        let counted = self.counted as usize;
        let latest = (counted.saturating_sub(LATEST_EVENTS)..counted)
            .map(|number| self.latest[number % LATEST_EVENTS]);
        latest.map(|(index, context)| (&self.read[index as usize], context))
    }

    /// Stores an event that the model has made up itself, and returns the index by which a `Seen` refers to it.
    pub(super) fn keep_event(&mut self, event: Event) -> u32 {
        self.made.push(event);
        !(self.made.len() as u32 - 1)
    }

    pub(super) fn keep_args(&mut self, args: [Args; 2]) -> u32 {
        self.args.push(args);
        self.args.len() as u32 - 1
    }

    pub(super) fn keep_setting(
        &mut self,
        spans: impl Iterator<Item = Enclosing>,
        release: Option<Nanos>,
    ) -> Setting {
        let first = self.enclosing.len() as u32;
        self.enclosing.extend(spans);
        self.settings.push((first..self.enclosing.len() as u32, release));
        Setting(self.settings.len() as u32 - 1)
    }

    /// A copy of `setting` with only its outermost `depth` spans. The two share the storage of those spans.
    pub(super) fn shorten_setting(&mut self, setting: Setting, depth: u32) -> Setting {
        let (Range { start, end }, release) = self.settings[setting.0 as usize];
        self.settings.push((start..end.min(start + depth), release));
        Setting(self.settings.len() as u32 - 1)
    }

    /// The spans that were open in `setting`, outermost first.
    pub(crate) fn open_spans(&self, setting: Setting) -> &[Enclosing] {
        let (Range { start, end }, _) = self.settings[setting.0 as usize];
        &self.enclosing[start as usize..end as usize]
    }

    /// When the activation that was under way in `setting` was released.
    pub(crate) fn release(&self, setting: Setting) -> Option<Nanos> {
        self.settings[setting.0 as usize].1
    }

    /// The arguments of the span's begin event, and those of its end event.
    #[inline]
    pub(crate) fn args(&self, span: &Span) -> &[Args; 2] {
        &self.args[span.args as usize]
    }

    #[inline]
    pub(super) fn event<'a>(&'a self, seen: &'a Seen) -> EventRow<'a> {
        let event =
            self.read.get(seen.index as usize).unwrap_or_else(|| &self.made[!seen.index as usize]);
        EventRow { event, seen }
    }

    #[inline]
    pub(crate) fn events(&self) -> impl DoubleEndedIterator<Item = EventRow<'_>> {
        self.seen.iter().map(|seen| self.event(seen))
    }

    pub(crate) fn early_events(&self) -> impl Iterator<Item = EventRow<'_>> {
        self.seen_early.iter().map(|seen| self.event(seen))
    }

    /// The events of any of `topics`, each with its place.
    #[inline]
    pub(crate) fn placed_events_of(
        &self,
        topics: Topics,
    ) -> impl Iterator<Item = (u32, EventRow<'_>)> {
        let all = if self.topics.has_any_of(topics) { self.seen.placed() } else { &[] };
        let wanted = all.iter().filter(move |(_, seen)| seen.topic.has_any_of(topics));
        wanted.map(|(place, seen)| (*place, self.event(seen)))
    }

    #[inline]
    pub(crate) fn events_of(&self, topics: Topics) -> impl Iterator<Item = EventRow<'_>> {
        self.placed_events_of(topics).map(|(_, row)| row)
    }

    /// How many events of this batch the target recorded. Those about the trace itself, such as gaps, are left out.
    pub(crate) fn counted_events(&self) -> u64 {
        self.counted
    }

    pub(super) fn retain_events(&mut self, is_kept: impl Fn(&Self, EventRow) -> bool) {
        let mut seen = std::mem::take(&mut self.seen);
        seen.retain(|seen| is_kept(self, self.event(seen)));
        self.counted = 0;
        let counted = seen.iter().filter(|seen| seen.topic != Topics::UNCOUNTED);
        counted.for_each(|seen| self.count_event(seen.index, seen.context));
        self.seen = seen;
    }

    /// The rows of all tables as they were made. An event comes after the rows that it ends.
    pub(crate) fn in_order(&self) -> impl Iterator<Item = Row<'_>> {
        let mut all = vec![None; self.count as usize];
        self.seen.scatter(&mut all, |seen| Row::Event(self.event(seen)));
        self.runnings.scatter(&mut all, Row::Running);
        self.spans.scatter(&mut all, Row::Span);
        self.activations.scatter(&mut all, Row::Activation);
        self.waits.scatter(&mut all, Row::Interval);
        self.holds.scatter(&mut all, Row::Interval);
        self.masked.scatter(&mut all, Row::Masked);
        self.preemptions.scatter(&mut all, Row::Preemption);
        self.wake_ups.scatter(&mut all, Row::WakeUp);
        self.timeouts.scatter(&mut all, Row::Timeout);
        all.into_iter().flatten()
    }
}
