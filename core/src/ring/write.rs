//! The general path. It takes whatever a short path does not: a long payload, a full ring, a new
//! slice of time, a hole or a lost race. Then it tells the short paths how far they may go.

use super::context::Checkpoint;
use super::head::{Head, LOST, PAUSED};
use super::holes::Hole;
use super::slot::{Label, STAMP_SHIFT, STEP, form, size_with_bytes, size_with_payload};
use super::{RESERVE, Ring, switches};
use crate::arch::{self, Word};
use crate::clock::ClockSpec;
use crate::clock::epoch::Slicing;
use core::sync::atomic::Ordering::{Acquire, Relaxed};
use tracecore_wire::Context;
use tracecore_wire::metadata::Setup;

/// The clock of the core that a ring belongs to.
pub(crate) trait OwnClock {
    fn spec(&self) -> ClockSpec;

    /// The count, upwards; `None` if the caller has been moved to another core.
    ///
    /// A move after that is harmless. The count is this core's, from a time when the caller ran
    /// on it, and if the core has recorded anything since then, the caller's swap fails.
    fn count(&self) -> Option<u64>;
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Outcome {
    Written,
    NotWritten,
    /// The caller now runs on another core, and must turn to that one's ring.
    Moved,
}

/// One reading of the clock, with the epoch word that has seen it.
struct Sample {
    count: u64,
    epoch: u32,
}

impl Ring<'_> {
    /// Writes any record, after a checkpoint if one is due.
    ///
    /// The label of a checkpoint writes only that, with the time.
    #[inline(always)]
    pub(crate) fn write(self, clock: &impl OwnClock, label: Label, payload: &[u8]) -> Outcome {
        if !self.is_ready() || (self.is_frozen() && !label.is_last_words()) {
            return Outcome::NotWritten;
        }
        if self.is_inside_masked_section() {
            if label.is_event() {
                self.refuse();
            }
            return Outcome::NotWritten;
        }
        // With everything off, a checkpoint that tells of the pause takes the first event's place.
        let is_left_out = switches::is_all_off() && label.is_event();
        if is_left_out && Head(arch::load_in_order(&self.header().head)).has(PAUSED) {
            return Outcome::NotWritten;
        }
        let label = if is_left_out { Label::CHECKPOINT } else { label };
        let slicing = Slicing::of(&clock.spec());
        let reserve = if label.is_last_words() { RESERVE as i32 } else { 0 };
        let record_size = match label {
            Label::CHECKPOINT => 0,
            _ => size_with_bytes(payload.len() + usize::from(label.has_length())),
        };
        loop {
            self.mark_refusals();
            let head = Head(arch::load_in_order(&self.header().head));
            // Not before a checkpoint has told of the pause: the host would take silence for idling.
            if head.has(PAUSED) && label.is_event() && self.is_paused() {
                return Outcome::NotWritten;
            }
            let position = head.position();
            let room = self.room(position);
            let Some(Sample { count, epoch }) = self.sample(clock) else { return Outcome::Moved };

            let is_full = head.is_closed() || self.needs_checkpoint(position, record_size);
            let checkpoint_size = if is_full {
                size_with_payload(size_of::<Checkpoint>())
            } else if record_size == 0 || epoch & slicing.unannounced() != 0 {
                size_with_payload(size_of::<u64>())
            } else {
                0
            };
            let mut size = checkpoint_size + record_size;
            // After a loss, wait for real room: a slow link then carries whole stretches of time.
            let is_waiting = head.has(LOST) && room < (self.capacity() / 4) as i32 && reserve == 0;
            let hole = if is_waiting { Hole::NONE } else { self.next_hole(position) };
            let meets_hole = hole.distance() < size;
            if meets_hole {
                size = hole.distance() + hole.size();
            }
            if is_waiting || room + reserve < size as i32 {
                if !label.is_event() && !is_left_out {
                    return Outcome::NotWritten;
                }
                // The swap also proves that `room` did not come from a stale head.
                if self.swap_head(head, head.with(LOST)) {
                    self.increment(&self.header().dropped);
                    return Outcome::NotWritten;
                }
                continue;
            }
            let mut next = head.advanced(size);
            if meets_hole {
                if self.swap_head(head, next) {
                    self.pad(position, hole.distance());
                }
                continue;
            }

            // Taken before the swap, so that no later record's change of context is in it.
            let mut checkpoint =
                Checkpoint { ticks: slicing.ticks(epoch, count), ..Checkpoint::default() };
            if is_full {
                self.complete(&mut checkpoint, head.has(LOST));
            }
            if head.is_closed() {
                let is_pause = checkpoint.context & Context::PAUSED != 0;
                next = next.with_only(if is_pause { PAUSED } else { 0 });
            }
            if !self.swap_head(head, next) {
                continue;
            }
            if self.overwrites() && label.is_event() {
                self.count_event();
            }
            if checkpoint_size != 0 {
                let bytes = bytemuck::bytes_of(&checkpoint);
                let bytes = if is_full { bytes } else { &bytes[..size_of::<u64>()] };
                self.fill_record(position, Label::CHECKPOINT, count as u32, bytes);
                // Only now: if we never finish, later records must not depend on this checkpoint.
                self.swap_if(&self.header().epoch, epoch, epoch & !slicing.unannounced());
            }
            if record_size != 0 {
                let position = position.wrapping_add(checkpoint_size);
                self.fill_record(position, label, count as u32, payload);
            }
            self.reopen(next);
            return Outcome::Written;
        }
    }

    /// Counts the clock's wraps, and returns absolute ticks. It needs no room in the ring.
    /// `None` if the caller has been moved to another core.
    #[inline(always)]
    pub(crate) fn heartbeat(
        self,
        clock: &impl OwnClock,
        is_running: impl FnOnce() -> bool,
    ) -> Option<u64> {
        if !self.is_ready() || self.is_inside_masked_section() {
            return Some(0);
        }
        if !is_running() {
            self.raise_flag(Setup::STOPPED);
        }
        let Sample { count, epoch } = self.sample(clock)?;
        Some(Slicing::of(&clock.spec()).ticks(epoch, count))
    }

    /// Counts the wraps of a clock that this ring's core shares with the caller's.
    #[inline(always)]
    pub(crate) fn see_shared_clock(self, clock: &impl OwnClock) {
        if self.is_ready() {
            self.sample(clock);
        }
    }

    /// Takes the wraps that `other` has counted on the same clock, if they are more. Call it before
    /// this ring's core records.
    #[inline(always)]
    pub(crate) fn catch_up_with(self, other: Ring, slicing: Slicing) {
        let theirs = other.header().epoch.load(Relaxed) | slicing.unannounced();
        let is_later = |own: u32| theirs.wrapping_sub(own | slicing.unannounced()) as i32 > 0;
        self.update(&self.header().epoch, |own| if is_later(own) { theirs } else { own });
    }

    /// How far writers may go from `position`. It is negative after a fault has used the reserve.
    #[inline(always)]
    fn room(self, position: u32) -> i32 {
        if self.overwrites() {
            return 1 << 30;
        }
        self.header().tail.load(Acquire).wrapping_add(self.usable()).wrapping_sub(position) as i32
    }

    /// Sets the short paths' limit, and opens the head if it is still the one that we `reserved`.
    #[inline(always)]
    fn reopen(self, reserved: Head) {
        // The old limit is read first. If we are held up while the head comes round to zero, it
        // changes, and the swap keeps us from storing one that is far ahead.
        let old = arch::load_in_order(&self.header().limit);
        let position = self.head();
        let rest_of_lap = self.capacity() - (position & (self.capacity() - 1));
        let stretch = (self.room(position).max(0) as u32)
            .min(rest_of_lap)
            .min(self.next_hole(position).distance())
            .min(self.stretch_before_checkpoint(position) - STEP);
        let limit = Head::at(position.wrapping_add(stretch.saturating_sub(STEP)));
        if self.swap_if(&self.header().limit, old, limit.0) && reserved.is_closed() {
            self.swap_head(reserved, reserved.opened());
        }
        // A trigger or an NMI may have stopped the short paths just before that swap.
        if self.is_triggered() {
            self.stop_short_paths();
        }
        self.mark_refusals();
    }

    #[inline(always)]
    fn swap_head(self, old: Head, new: Head) -> bool {
        self.swap_if(&self.header().head, old.0, new.0)
    }

    #[inline]
    fn sample(self, clock: &impl OwnClock) -> Option<Sample> {
        loop {
            let old = arch::load_in_order(&self.header().epoch);
            let slicing = Slicing::of(&clock.spec());
            let count = slicing.held(old, clock.count()?);
            let epoch = slicing.advance(old, count);
            // Even with nothing to change: the swap proves that `old` is not a period out of date.
            if self.swap_if(&self.header().epoch, old, epoch) {
                return Some(Sample { count, epoch });
            }
        }
    }

    #[cold]
    fn pad(self, position: u32, size: u32) {
        for slot in 0..size / STEP {
            self.fill_record(position.wrapping_add(slot * STEP), Label::PADDING, 0, &[]);
        }
    }

    #[inline(never)]
    fn fill_record(self, mut position: u32, label: Label, count: u32, payload: &[u8]) {
        let mut words = [label.0, count << STAMP_SHIFT];
        let mut rest = payload;
        let mut length = label.has_length().then_some(payload.len() as u32);
        loop {
            let (slot, lap) = (self.slot(position), self.lap(position));
            self.store(&slot.0[0], position, words[0].wrapping_add(lap));
            self.store(&slot.0[1], position, words[1].wrapping_add(lap));
            if rest.is_empty() && length.is_none() {
                return;
            }
            let first = match length.take() {
                Some(length) => length | take(&mut rest, 2) << 8,
                None => take(&mut rest, 3),
            };
            words = [first << 8 | form::MORE, take(&mut rest, 3) << 8 | form::MORE];
            position = position.wrapping_add(STEP);
        }
    }

    #[inline(always)]
    fn store(self, word: &Word, position: u32, value: u32) {
        if self.overwrites() {
            self.store_unless_lapped(word, position, value)
        } else {
            word.store(value, Relaxed)
        }
    }
}

/// Takes up to `count` bytes off `bytes`, as a little-endian number. Its bytes above those are junk.
#[inline]
fn take(bytes: &mut &[u8], count: usize) -> u32 {
    let number = match bytes.first_chunk() {
        Some(&word) => u32::from_le_bytes(word),
        None => bytes.iter().rfold(0, |number, &byte| number << 8 | u32::from(byte)),
    };
    *bytes = bytes.get(count..).unwrap_or_default();
    number
}
