//! Writes a checkpoint, and opens a page for it if need be. The record that needed the checkpoint is written in the
//! same reservation.
//!
//! A checkpoint gives the host the absolute time and the state of the core. One is needed at the start of a page,
//! in a new era of time, and after any change that has no record of its own: a loss, a pause, a class of events
//! that is switched on or off, or a new setup.
//!
//! A request for a checkpoint must never be lost, or the host would decode later records with the old state. So
//! `request_checkpoint` counts the request in `changes` before it invalidates the page's slice, and
//! `write_checkpoint` looks at `changes` again after it has stored a valid slice.

use super::label::Label;
use super::opening::fits;
use super::page::GUARDED;
use super::short::LONGEST_SHORT_RECORD;
use super::{Draft, Outcome, OwnClock, Ring};
use crate::arch::{self, fence};
use crate::clock::epoch::Slicing;
use core::mem::MaybeUninit;
use core::sync::atomic::Ordering::{Relaxed, Release, SeqCst};
use tracecore_wire::ring::{NO_SLICE, Position};
use tracecore_wire::{code, label};

/// The size of the longest checkpoint: the label, the stamp, and four numbers of four halfwords.
pub(super) const CHECKPOINT_HALFWORDS: usize = 2 + 4 * 4;

/// What must fit after a checkpoint.
#[derive(Clone, Copy)]
pub enum Next<'a> {
    /// This record, which is written together with the checkpoint.
    Record(&'a Draft<'a>),
    /// Room for the longest record that a short path writes.
    ShortRecord,
    /// Room for the events that follow a wake-up, so that none of them has to open a page.
    Burst,
}

impl Ring<'_> {
    /// The room for the events of a wake-up, which is a fifth of a page.
    #[inline(always)]
    fn burst_halfwords(self) -> usize {
        self.shape.halfwords() / 5
    }

    /// Whether a wake-up would have to open a page, and there is one to open now.
    #[inline(always)]
    pub(crate) fn lacks_room_for_burst(self) -> bool {
        let head = self.head();
        head.room() < self.burst_halfwords() && self.free_pages_after(head) > 1
    }

    /// One attempt at a checkpoint, and at any record that is `next`. If they do not fit, and that record is an
    /// event, it is counted as lost.
    ///
    /// The checkpoint and the record share one reading of the clock. With a reading each, a counter that wraps
    /// quickly could be in a new era by the second, and the record would need yet another checkpoint at every try.
    #[inline(always)]
    pub(crate) fn write_checkpoint(self, clock: &impl OwnClock, next: Next) -> Outcome {
        let header = self.header();
        if !self.is_ready() {
            return Outcome::NotWritten;
        }
        let (changes, head) = (arch::load_in_order(&header.changes), self.head());
        let (draft, room) = match next {
            Next::Record(draft) => (Some(draft), draft.halfwords()),
            Next::ShortRecord => (None, LONGEST_SHORT_RECORD),
            Next::Burst => (None, self.burst_halfwords()),
        };
        let label = draft.map_or(Label::NONE, Draft::label);
        if self.is_inside_masked_section() {
            return self.refuse(label);
        }
        let is_left_out = self.leaves_out(label);
        // While the ring is paused, write a checkpoint without the record, but only one for each request. It tells
        // the host of the pause. Without it, the host would take the silence for a core with nothing to do.
        if is_left_out
            && (self.is_frozen() || changes == header.changes_at_checkpoint.load(Relaxed))
        {
            return Outcome::NotWritten;
        }
        let (draft, label) = if is_left_out { (None, Label::NONE) } else { (draft, label) };
        let Some(now) = self.sample(clock) else { return Outcome::Again };
        let mut free = self.free_pages_after(head);
        if self.is_recovering_from_loss(free, label) {
            return self.turn_away(head, label);
        }
        // Read the core's state before the swap. After it, a handler could preempt us and switch tasks, and the
        // checkpoint would show a change whose record comes later in the ring.
        let task = self.task();
        let fields = [now.ticks, task, self.dropped(), self.state()];
        let mut place = MaybeUninit::uninit();
        let record = arch::adopt_buffer(&mut place);
        let own_size = encode(now.count, &fields, record);
        let needed = own_size + room;
        let mut start = head;
        if !fits(head, free, needed, label) || self.page(head).commit() != head {
            match self.open_page(head, &mut free, label) {
                Some(empty) if fits(empty, free, needed, label) => start = empty,
                _ => return self.turn_away(head, label),
            }
        }
        let end = start.0
            - match draft {
                Some(_) => Position::step(needed, label.is_event().into()),
                None => Position::step(own_size, 0),
            };
        if !self.swap_if(&header.head, head.0, end) {
            return Outcome::Again;
        }

        let (page, control) = (self.page(start), self.page(start).control());
        let mut pen = page.pen(start);
        if self.overwrites() && start.room() == self.shape.halfwords() {
            pen.sum = control.events_before.load(Relaxed) as u16;
        }
        let mut index = 0;
        while index != own_size {
            // SAFETY: the swap has reserved `own_size`, which `encode` has filled.
            unsafe { pen.put(*record.get_unchecked(index)) };
            index = arch::opaque(index + 1);
        }
        page.set_latest_ids(task as usize);
        if let Some(draft) = draft {
            // SAFETY: the swap has reserved what is `needed`, which counts it.
            pen = unsafe { draft.put(pen, now.count as u16) };
        }
        pen.finish();
        let is_guarded = self.is_paused() || self.is_triggered() || free == 0;
        let slice = Slicing::of(&clock.spec()).slice(now.count);
        control.slice.store(if is_guarded { slice | GUARDED } else { slice }, Relaxed);
        // `request_checkpoint` may have stored `NO_SLICE` just before that store, which has then undone the
        // request. It has changed `changes` too, so look again. The fence there pairs with this one.
        fence(SeqCst);
        if header.changes.load(Relaxed) != changes {
            control.slice.store(NO_SLICE, Relaxed);
        }
        control.commit.store(end, Release);
        header.changes_at_checkpoint.store(changes, Relaxed);
        header.has_dropped.store(0, Relaxed);
        if is_left_out { Outcome::NotWritten } else { self.note_written(label) }
    }

    /// Makes the next record bring a checkpoint. Any context of any core may call it.
    #[inline(never)]
    pub(crate) fn request_checkpoint(self) {
        let changes = &self.header().changes;
        // A writer that sees the new count must also see the change that it stands for. A swap that is made by
        // masking has only relaxed accesses, so it needs this fence.
        if arch::MASKS {
            fence(Release);
        }
        while {
            let old = changes.load(Relaxed);
            !arch::swap_unwatched(changes, old, old.wrapping_add(1))
        } {}
        fence(SeqCst);
        self.page(self.head()).control().slice.store(NO_SLICE, Relaxed);
    }

    /// As `request_checkpoint`, for a caller that has changed nothing but wants the next record to stand on its
    /// own. A paused core records no events, and such requests would only fill its ring with checkpoints.
    #[inline(always)]
    pub(crate) fn request_checkpoint_unless_paused(self) {
        if !self.is_paused() {
            self.request_checkpoint();
        }
    }
}

/// Encodes a checkpoint with these four `fields` at the start of `record`, and returns its size in halfwords.
#[inline(always)]
fn encode(count: u64, fields: &[u64; 4], record: &mut [u16; CHECKPOINT_HALFWORDS]) -> usize {
    let (mut widths, mut size) = (0, 2);
    for (index, &field) in fields.iter().enumerate() {
        // Copy all four halfwords. The next field overwrites those that this one does not need.
        if let Some(place) = record.get_mut(size..).and_then(<[u16]>::first_chunk_mut) {
            *place = bytemuck::must_cast::<u64, [u16; 4]>(field);
        }
        let width = label::width_for(field);
        widths |= width << (2 * index);
        size += label::halfwords(width);
    }
    record[0] = Label::system(code::CHECKPOINT, widths as u8).with_width(0);
    record[1] = count as u16;
    size
}
