//! Merges the cores' events by time, in bounded memory.
//!
//! An event is released once every core has sent a later one. If a core stays silent for too
//! long, the others go on without it. That is harmless unless it then sends earlier events: each
//! core's own load is still right, but what passes between cores is not, and the result says so.

use crate::trace::catalog::entry;
use crate::trace::event::{Event, Nanos};
use std::cmp::Reverse;
use std::collections::{BinaryHeap, VecDeque};

const MAX_QUEUED: usize = 1_500_000;

#[derive(Default)]
pub(super) struct Merge {
    /// 0 if it is not known.
    cores: usize,
    queues: Vec<VecDeque<Event>>,
    /// The first time in each queue that is not empty.
    fronts: BinaryHeap<Reverse<(Nanos, u32)>>,
    queued: usize,
    /// The latest time that was released because there was no more room.
    forced_until: Option<Nanos>,
    /// Whether an event came after later ones had been released so.
    pub(super) has_misordered: bool,
    pub(super) max_lag: Option<Nanos>,
}

impl Merge {
    pub(super) fn new(max_lag: Option<Nanos>) -> Self {
        Self { max_lag, ..Self::default() }
    }

    pub(super) fn expect_cores(&mut self, cores: usize) {
        self.cores = cores;
    }

    #[inline(always)]
    pub(super) fn is_needless(&self) -> bool {
        self.cores == 1 && self.queued == 0
    }

    #[inline(always)]
    pub(super) fn push(&mut self, event: Event, merged: &mut Vec<Event>) {
        if self.is_needless() { merged.push(event) } else { self.enqueue(event, merged) }
    }

    fn enqueue(&mut self, event: Event, merged: &mut Vec<Event>) {
        let queue = entry(&mut self.queues, event.core.0);
        if queue.is_empty() {
            self.fronts.push(Reverse((event.time, event.core.0)));
        }
        let overdue = self.max_lag.map(|lag| event.time - lag);
        self.has_misordered |= event.kind.is_counted() && Some(event.time) < self.forced_until;
        queue.push_back(event);
        self.queued += 1;
        if self.queued > MAX_QUEUED {
            self.forced_until = self.fronts.peek().map(|front| front.0.0);
            self.release(merged);
        }
        while self.fronts.peek().is_some_and(|front| Some(front.0.0) < overdue)
            || (self.cores != 0 && self.fronts.len() >= self.cores)
        {
            self.release(merged);
        }
    }

    pub(super) fn release_all(&mut self, merged: &mut Vec<Event>) {
        while self.queued != 0 {
            self.release(merged);
        }
    }

    fn release(&mut self, merged: &mut Vec<Event>) {
        let Some(Reverse((_, core))) = self.fronts.pop() else { return };
        let queue = &mut self.queues[core as usize];
        merged.extend(queue.pop_front());
        self.queued -= 1;
        match queue.front() {
            Some(next) => self.fronts.push(Reverse((next.time, core))),
            // Each core in turn may have been the long one.
            None => queue.shrink_to(1024),
        }
    }
}
