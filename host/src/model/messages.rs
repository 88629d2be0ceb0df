//! Measures how long items stay in queues, by pairing each receive with a send, first in, first out.
//!
//! Each event gives the queue's level afterwards. If that is not one more or one less than the level before, an event
//! was missed, and the items then in the queue are not measured. An item sent to the front of a queue cannot be
//! detected, and is paired as if it had gone to the back.

use super::contexts::ContextId;
use super::machine::Machine;
use super::rows::{Message, Rows};
use crate::trace::catalog::CoreId;
use crate::trace::event::{Event, Kind, Nanos, ObjectKind};
use crate::trace::objects::Place;
use rustc_hash::FxHashMap;
use std::collections::VecDeque;

/// If a queue holds more items than this, the oldest are not measured.
const MAX_ITEMS: usize = 1 << 16;

#[derive(Clone, Copy)]
struct Item {
    sender: ContextId,
    core: CoreId,
    time: Nanos,
}

#[derive(Clone, Default)]
struct Queue {
    /// The object is no message queue but, say, a semaphore or a stream of bytes, so its items are not paired.
    is_other: bool,
    level: Option<u32>,
    /// The items in the queue whose sending was seen, oldest first. The queue may hold older ones too.
    items: VecDeque<Item>,
}

#[derive(Clone, Default)]
pub(super) struct Messages(FxHashMap<Place, Queue>);

impl Messages {
    /// `user` recorded `event`, which is a send or a receive.
    #[inline]
    pub(super) fn follow(
        &mut self,
        event: &Event,
        user: ContextId,
        machine: &Machine,
        rows: &mut Rows,
    ) {
        let Event { core, time, kind: Kind::Queue { queue: id, is_send, level }, .. } = *event
        else {
            return;
        };
        let queue = self.0.entry((machine.cores[core].device, id)).or_default();
        let level = level.filter(|_| !queue.is_other);
        let step = if is_send { 1 } else { -1 };
        let expected = std::mem::replace(&mut queue.level, level)
            .and_then(|before| before.checked_add_signed(step));
        if expected != level {
            queue.items.clear();
        }
        let Some(level) = level.map(|level| level as usize) else { return };
        if is_send && level > 0 {
            queue.items.drain(..queue.items.len().saturating_sub(MAX_ITEMS - 1));
            queue.items.push_back(Item { sender: user, core, time });
        } else if queue.items.len() > level
            && let Some(item) = queue.items.pop_front()
            && (item.core == core || !machine.cores_disagree)
        {
            item.report(id, Some(user), time, machine, rows);
        }
    }

    /// Forgets `object`: it was deleted (`None`), or an object of `kind` now has its id.
    pub(super) fn replace(&mut self, object: Place, kind: Option<ObjectKind>) {
        match kind {
            Some(kind) => {
                let is_other = kind != ObjectKind::Queue;
                self.0.insert(object, Queue { is_other, ..Queue::default() })
            }
            None => self.0.remove(&object),
        };
    }

    pub(super) fn empty(&mut self, queue: Place) {
        self.0.get_mut(&queue).into_iter().for_each(|queue| queue.items.clear());
    }

    /// Forgets all items, because the recording of queue events is being switched off.
    pub(super) fn empty_all(&mut self, device: u32) {
        let own = self.0.iter_mut().filter(|(place, _)| place.0 == device);
        own.for_each(|(_, queue)| queue.items.clear());
    }

    /// Gives a row to each item that is still in a queue.
    pub(super) fn cut(&mut self, machine: &Machine, rows: &mut Rows) {
        for ((_, id), queue) in self.0.drain() {
            for item in queue.items {
                let end = machine.cores[item.core].latest.unwrap_or(item.time);
                item.report(id, None, end, machine, rows);
            }
        }
    }
}

impl Item {
    #[inline]
    fn report(
        self,
        queue: u64,
        receiver: Option<ContextId>,
        time: Nanos,
        machine: &Machine,
        rows: &mut Rows,
    ) {
        let Self { sender, core, .. } = self;
        // If the capture of one of the device's cores has ended, that core may have taken the item unseen at any time
        // since. The stay is then known only up to that end.
        let ends = machine.gaps.ends();
        let own = ends.filter(|&(other, _)| machine.device_of(other) == machine.device_of(core));
        let (receiver, time) = match own.map(|(_, end)| end).min().filter(|&end| end < time) {
            Some(end) if end < self.time => return,
            Some(end) => (None, end),
            None => (receiver, time),
        };
        // A gap may hide equally many sends and receives, which the levels would not reveal. So a stay that overlaps
        // a gap gets no row.
        let stay = rows.window.cut(self.time, time);
        let Some((begin, end, is_whole)) =
            stay.filter(|_| !machine.gaps.is_in_mid_run_since(self.time))
        else {
            return;
        };
        let complete = is_whole && receiver.is_some();
        let spans_sleep = machine.cores[core].sleeps.has_one_begun_since(self.time);
        rows.messages.push(Message {
            queue,
            core,
            sender,
            receiver,
            begin,
            end,
            complete,
            spans_sleep,
        });
    }
}
