//! How full each queue became, and who used it.

use super::by_object::{ByObject, Tally};
use super::contract::Analysis;
use super::locks::is_known_as_lock;
use super::messages::MessageTally;
use super::summary::{Queue, QueueUser, Run};
use crate::model::contexts::ContextId;
use crate::model::rows::Rows;
use crate::model::view::{ClosedRun, View};
use crate::trace::event::{Event, Kind, Nanos, ObjectChange, ObjectKind, Reason, Topics};
use crate::trace::objects::Object;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use std::cmp::Reverse;
use std::collections::BTreeMap;

/// The most users that are kept apart for one queue. The rest count together, with no name.
const MAX_USERS: usize = 64;

#[derive(Clone, Default)]
pub(super) struct Queues {
    tallies: ByObject<QueueTally>,
    /// The queue on which each context has just timed out, until it does something else.
    timed_out: FxHashMap<ContextId, TimedOut>,
}

#[derive(Clone, Copy)]
struct TimedOut {
    queue: u64,
    was_sending: bool,
}

#[derive(Clone, Default)]
struct QueueTally {
    kind: Option<ObjectKind>,
    capacity: Option<u32>,
    /// The highest level, and when it was first reached. If no level is reported, the time is that of the first use.
    peak: Option<(Option<u32>, Reverse<Nanos>)>,
    /// The times of the first and the last failed send.
    failures: Option<[Nanos; 2]>,
    given_up: u64,
    users: SmallVec<[(Option<ContextId>, Uses); 2]>,
    messages: MessageTally,
}

/// Sends, receives, failed sends and timeouts.
type Uses = [u64; 4];
const SENDS: usize = 0;
const RECEIVES: usize = 1;
const FAILED_SENDS: usize = 2;
const TIMEOUTS: usize = 3;

impl QueueTally {
    #[inline]
    fn uses(&mut self, user: Option<ContextId>) -> &mut Uses {
        let find = |user| self.users.iter().position(|(own, _)| *own == user);
        let user = user.filter(|_| self.users.len() < MAX_USERS || find(user).is_some());
        let place = find(user).unwrap_or(self.users.len());
        if place == self.users.len() {
            self.users.push((user, Uses::default()));
        }
        &mut self.users[place].1
    }

    fn note_failures(&mut self, [first, last]: [Nanos; 2]) {
        let known = self.failures.unwrap_or([first, last]);
        self.failures = Some([known[0].min(first), known[1].max(last)]);
    }
}

impl Tally for QueueTally {
    fn kind(&self) -> &'static str {
        self.kind.unwrap_or(ObjectKind::Queue).name()
    }

    fn absorb(&mut self, other: Self, object: Object) {
        self.kind = self.kind.or(object.kind);
        self.capacity = self.capacity.max(object.capacity);
        self.peak = self.peak.max(other.peak);
        self.given_up += other.given_up;
        self.messages.absorb(&other.messages);
        other.failures.into_iter().for_each(|failures| self.note_failures(failures));
        other.users.into_iter().for_each(|(user, uses)| add(self.uses(user), uses));
    }
}

fn add(sums: &mut Uses, uses: Uses) {
    sums.iter_mut().zip(uses).for_each(|(sum, own)| *sum += own);
}

impl Queues {
    /// Counts a send that timed out as given up, unless the sender's next step is to try the same queue again. A
    /// retry loses no item, and so must not be reported as an overflow.
    fn follow_retry(&mut self, view: &View, event: &Event, context: ContextId) {
        let tries = match event.kind {
            Kind::TaskWait(Reason::Send, queue, _)
            | Kind::AnnouncedWait(Reason::Send, queue)
            | Kind::Queue { queue, is_send: true, .. } => Some(queue),
            Kind::TaskWait(..) | Kind::Queue { .. } => None,
            _ => return,
        };
        if let Some(TimedOut { queue, was_sending: true }) = self.timed_out.remove(&context)
            && tries != Some(queue)
        {
            self.tallies.of(view, event.core, queue).given_up += 1;
        }
    }

    fn follow(&mut self, view: &View, event: &Event, context: Option<ContextId>) {
        if let Some(context) = context.filter(|_| !self.timed_out.is_empty()) {
            self.follow_retry(view, event, context);
        }
        let (queue, what, level) = match event.kind {
            Kind::Queue { queue, is_send: true, level } => (queue, SENDS, level),
            // `level` is that after the receive. The queue held one more before, even if the capture lacks that send.
            Kind::Queue { queue, is_send: false, level } => {
                (queue, RECEIVES, level.map(|own| own.saturating_add(1)))
            }
            Kind::Object(ObjectChange::Signalled, group) => (group, SENDS, None),
            Kind::Object(ObjectChange::FailedSend, queue) => (queue, FAILED_SENDS, None),
            Kind::Object(ObjectChange::Timeout, queue) if !is_known_as_lock(view, event, queue) => {
                (queue, TIMEOUTS, None)
            }
            Kind::Object(ObjectChange::Made(..) | ObjectChange::Deleted, queue) => {
                return self.tallies.retire(view, event.core, queue);
            }
            _ => return,
        };
        let tally = self.tallies.of(view, event.core, queue);
        tally.uses(context)[what] += 1;
        tally.peak = tally.peak.max(Some((level, Reverse(event.time))));
        if what == FAILED_SENDS {
            tally.note_failures([event.time; 2]);
            match context.and_then(|context| self.timed_out.get_mut(&context)) {
                Some(own) if own.queue == queue && !own.was_sending => own.was_sending = true,
                _ => tally.given_up += 1,
            }
        } else if let (TIMEOUTS, Some(context)) = (what, context) {
            self.timed_out.insert(context, TimedOut { queue, was_sending: false });
        }
    }
}

impl Analysis for Queues {
    fn take(&mut self, view: &View, rows: &Rows) {
        for message in &rows.messages {
            self.tallies.of(view, message.core, message.queue).messages.add(message);
        }
        for row in rows.events_of(Topics::QUEUE | Topics::OBJECT | Topics::WAIT) {
            self.follow(view, row.event, row.seen.context);
        }
    }

    fn finish(self: Box<Self>, view: &View, closed: &ClosedRun, run: &mut Run) {
        let queue = |(name, tally): (String, QueueTally)| {
            let (mut by_name, mut all) = (BTreeMap::<String, Uses>::new(), Uses::default());
            for &(user, uses) in &tally.users {
                let name = user.map(|user| view.label(user));
                add(by_name.entry(name.unwrap_or_default().into()).or_default(), uses);
                add(&mut all, uses);
            }
            let user = |(name, [sends, receives, failed_sends, timeouts]): (String, Uses)| {
                QueueUser { name, sends, receives, failed_sends, timeouts }
            };
            let mut users: Vec<_> = by_name.into_iter().map(user).collect();
            users.sort_by_key(|user| Reverse(user.failed_sends));
            let (peak, Reverse(peak_time)) = tally.peak.unwrap_or_default();
            let [sends, receives, failed_sends, timeouts] = all;
            let queue = Queue {
                name,
                kind: tally.kind(),
                capacity: tally.capacity,
                peak,
                sends,
                receives,
                failed_sends,
                timeouts,
                worst_ns: tally.failures.map_or(peak_time, |[first, _]| first),
                last_failure_ns: tally.failures.map(|[_, last]| last),
                sends_given_up: tally.given_up,
                users,
                ..Queue::default()
            };
            tally.messages.finish(view, closed, queue)
        };
        run.queues = self.tallies.finish(view).into_iter().map(queue).collect();
        run.queues.sort_by_key(|queue| Reverse((queue.failed_sends, queue.sends)));
    }

    fn rows(&self) -> usize {
        self.tallies.len()
    }
}
