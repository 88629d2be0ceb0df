//! Merges the cores' events by time.
//!
//! An event is released once every core has sent one that is at least as late. Only in a live capture do the other
//! cores go on without a core that stays silent for `max_lag`. That is harmless unless the silent core then sends
//! earlier events. Its own load is still right in that case, but times between cores are not, so `has_misordered` is
//! set and the user is warned.

use super::backlog::Backlog;
use crate::error::Result;
use crate::trace::catalog::CoreId;
use crate::trace::event::{Event, Nanos};
use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::collections::binary_heap::PeekMut;

/// So many events are released at a time.
const BATCH: usize = 1024;

#[derive(Default)]
pub(super) struct Merge {
    /// How many cores the target has, or 0 if that is not known.
    cores: usize,
    backlog: Backlog,
    /// For each core that has events waiting, the time of the first.
    fronts: BinaryHeap<Reverse<(Nanos, CoreId)>>,
    newest: Option<Nanos>,
    released_until: Option<Nanos>,
    /// Whether an event came after later ones had been released.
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
        self.cores == 1 && self.is_empty()
    }

    pub(super) fn is_empty(&self) -> bool {
        self.backlog.length == 0
    }

    #[inline(always)]
    pub(super) fn push(&mut self, event: Event) -> Result<()> {
        if self.backlog.first_time(event.core).is_none() {
            self.fronts.push(Reverse((event.time, event.core)));
            self.has_misordered |= self.cores != 1
                && Some(event.time) < self.released_until
                && event.kind.is_counted();
        }
        self.newest = self.newest.max(Some(event.time));
        self.backlog.push(event)
    }

    /// Moves to `merged` up to a batch of the events that need wait no longer. `has_all` says that the run has ended,
    /// so no earlier event can come.
    pub(super) fn release(&mut self, has_all: bool, merged: &mut Vec<Event>) -> Result<()> {
        let overdue = self.newest.zip(self.max_lag).map(|(newest, lag)| newest - lag);
        while merged.len() < BATCH {
            let is_certain = has_all || (self.cores != 0 && self.fronts.len() >= self.cores);
            let Some(mut front) = self.fronts.peek_mut() else { break };
            let Reverse((time, core)) = *front;
            if !is_certain && Some(time) >= overdue {
                break;
            }
            self.released_until = Some(time);
            self.backlog.pop(core, merged)?;
            match self.backlog.first_time(core) {
                Some(next) => *front = Reverse((next, core)),
                None => _ = PeekMut::pop(front),
            }
        }
        Ok(())
    }
}
