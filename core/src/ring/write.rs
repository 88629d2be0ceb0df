//! Reserving and filling slots.
//!
//! The short paths make one attempt, for one or two slots. Whatever is unusual falls to
//! [`Ring::write`]: a full ring, a new slice of time, a long payload, a lost race.

use super::header::{Checkpoint, FLAGS, LOST, PAUSED};
use super::slot::{
    BYTES_PER_SLOT, LAP_BITS, Label, PAYLOAD_SHIFT, Prefix, STEP, size_with_payload,
};
use super::{RESERVE, Ring};
use crate::clock::epoch::Slicing;
use crate::clock::{Clock, count_up};
use crate::port::{self, Word};
use crate::wire::{Context, code};
use core::sync::atomic::Ordering::{Relaxed, SeqCst};
use core::sync::atomic::compiler_fence;

/// One reading of the clock, with the epoch word that has seen it.
struct Sample {
    count: u64,
    epoch: u32,
}

impl Ring<'_> {
    /// Writes a record with no payload, or returns false.
    #[inline(always)]
    pub(crate) fn try_write(self, clock: &impl Clock, label: Label) -> bool {
        let Some((position, stamp)) = self.try_reserve(clock, STEP) else { return false };
        self.fill(position, label, stamp);
        true
    }

    /// Writes a record whose payload is the byte in `prefix` and then `word`, or returns false.
    #[inline(always)]
    pub(crate) fn try_write_word(
        self,
        clock: &impl Clock,
        label: Label,
        prefix: Prefix,
        word: u32,
    ) -> bool {
        let Some((position, stamp)) = self.try_reserve(clock, 2 * STEP) else { return false };
        self.fill(position, label, stamp);
        self.fill(
            position.wrapping_add(STEP),
            prefix.with_third_byte(word),
            word >> 8 << PAYLOAD_SHIFT,
        );
        true
    }

    #[inline(always)]
    fn try_reserve(self, clock: &impl Clock, size: u32) -> Option<(u32, u32)> {
        let header = self.header;
        // This is an NMI inside the masked section: `write` counts it.
        if self.is_inside_masked_section() {
            return None;
        }
        let head = port::acquire(&header.head);
        let next = head.wrapping_add(size);
        // A ring that has not started has no room, so its clock is not read.
        let has_room = if self.overwrites {
            self.is_ready() && !self.is_triggered() && !self.needs_checkpoint(head, size)
        } else {
            port::acquire(&header.limit).wrapping_sub(next) as i32 >= 0
        };
        if !has_room {
            return None;
        }
        let count = count_up(clock);
        // The epoch is read second: if it is still current now, it was when the clock was read.
        compiler_fence(SeqCst);
        let mismatch = Slicing::of(&clock.spec()).mismatch(port::acquire(&header.epoch), count);
        if mismatch | head << FLAGS.leading_zeros() != 0 {
            return None;
        }
        self.swap::<false>(&header.head, head, next).then_some(())?;
        if self.overwrites {
            self.count_event();
        }
        Some((head, count as u32))
    }

    /// Writes any record, after a checkpoint if one is due. Returns whether there was room.
    ///
    /// The label of a checkpoint writes only that, with the time.
    #[inline(always)]
    pub(crate) fn write(self, clock: &impl Clock, label: Label, payload: &[u8]) -> bool {
        let header = self.header;
        if !self.is_ready() || (self.is_frozen() && !label.is_last_words()) {
            return false;
        }
        if self.is_inside_masked_section() {
            self.refuse(label.is_event().into());
            return false;
        }
        let slicing = Slicing::of(&clock.spec());
        let only_checkpoint = label == Label::system(code::CHECKPOINT);
        let record_size = match (only_checkpoint, label.has_payload()) {
            (true, _) => 0,
            (_, true) => size_with_payload(payload.len()),
            (_, false) => STEP,
        };
        loop {
            let head = port::acquire(&header.head);
            // Not before a checkpoint has told of the pause: the host would take silence for idling.
            if head & PAUSED != 0 && label.is_event() && self.is_paused() {
                return false;
            }
            let position = head & !FLAGS;
            let room = port::acquire(&header.limit).wrapping_sub(position) as i32;
            let Sample { count, epoch } = self.sample(clock);
            let checkpoint_length =
                if head & FLAGS != 0 || self.needs_checkpoint(position, record_size) {
                    size_of::<Checkpoint>()
                } else if only_checkpoint || epoch & slicing.unannounced() != 0 {
                    size_of::<u64>()
                } else {
                    0
                };
            let checkpoint_size =
                if checkpoint_length == 0 { 0 } else { size_with_payload(checkpoint_length) };
            let size = checkpoint_size + record_size;
            // After a loss, wait for real room: a slow link then carries whole stretches of time.
            let needed = if head & LOST != 0 { size.max(self.capacity() / 4) } else { size };
            let lacks_room = if label.is_last_words() {
                room + (RESERVE as i32) < size as i32
            } else {
                room < needed as i32
            };
            if lacks_room && !self.overwrites {
                if !label.is_event() {
                    return false;
                }
                // The swap also proves that `room` did not come from a stale head.
                if self.swap_if(&header.head, head, head | LOST) {
                    self.update(&header.dropped, |dropped| dropped.wrapping_add(1));
                    return false;
                }
                continue;
            }
            // Taken before the swap, so that no later record's change of context is in it.
            let checkpoint = self.checkpoint(slicing.ticks(epoch, count), head & LOST != 0);
            let is_pause = head & FLAGS != 0 && checkpoint.context & Context::PAUSED != 0;
            let next = position.wrapping_add(size) | if is_pause { PAUSED } else { 0 };
            if !self.swap_if(&header.head, head, next) {
                continue;
            }
            if self.overwrites && label.is_event() {
                self.count_event();
                // A masked swap of 0 for 0 could undo an NMI's trigger.
                if self.is_triggered() {
                    self.update(&header.events_left, |left| if left > 1 { left - 1 } else { left });
                }
            }
            let bytes =
                bytemuck::bytes_of(&checkpoint).get(..checkpoint_length).unwrap_or_default();
            // One loop for both, so that `fill_record` is compiled once, with this ring's constants.
            let (mut position, mut is_checkpoint) = (position, checkpoint_length != 0);
            while position != next & !FLAGS {
                let (label, payload) = if is_checkpoint {
                    (Label::system(code::CHECKPOINT), bytes)
                } else {
                    (label, payload)
                };
                position = self.fill_record(position, label, count as u32, payload);
                if core::mem::take(&mut is_checkpoint) {
                    // Only now: if we never finish, later records must not depend on this checkpoint.
                    self.swap_if(&header.epoch, epoch, epoch & !slicing.unannounced());
                }
            }
            return true;
        }
    }

    /// Counts an event that was lost before it reached the ring.
    #[cfg(feature = "defmt-logger")]
    pub(crate) fn count_drop(self) {
        if self.set_flag(LOST) {
            self.update(&self.header.dropped, |dropped| dropped.wrapping_add(1));
        }
    }

    /// An NMI inside the masked section cannot change the head. It counts one event as lost
    /// instead, which also brings a full checkpoint, and returns false.
    #[inline(always)]
    pub(super) fn set_flag(self, flag: u32) -> bool {
        if self.header.section.is_interrupted() {
            self.refuse(1);
            return false;
        }
        self.update(&self.header.head, |head| head | flag);
        true
    }

    /// Counts the clock's wraps, and returns absolute ticks. It needs no room in the ring.
    #[inline(always)]
    pub(crate) fn heartbeat(self, clock: &impl Clock) -> u64 {
        if !self.is_ready() || self.is_inside_masked_section() {
            return 0;
        }
        if !clock.is_running() {
            self.flag_clock_as_stopped();
        }
        let Sample { count, epoch } = self.sample(clock);
        Slicing::of(&clock.spec()).ticks(epoch, count)
    }

    #[inline]
    fn sample(self, clock: &impl Clock) -> Sample {
        loop {
            let old = port::acquire(&self.header.epoch);
            let count = count_up(clock);
            let epoch = Slicing::of(&clock.spec()).advance(old, count);
            // Even with nothing to change: the swap proves that `old` is not a period out of date.
            if self.swap_if(&self.header.epoch, old, epoch) {
                return Sample { count, epoch };
            }
        }
    }

    /// Returns the next record's position.
    #[inline(always)]
    fn fill_record(
        self,
        mut position: u32,
        mut label: Label,
        mut second: u32,
        payload: &[u8],
    ) -> u32 {
        let (mut rest, mut is_first) = (label.has_payload().then_some(payload), true);
        loop {
            self.fill(position, label, second);
            position = position.wrapping_add(STEP);
            let Some(bytes) = rest else { return position };
            let (mut six, mut taken) = (first_six(bytes), BYTES_PER_SLOT);
            if core::mem::take(&mut is_first) {
                (six, taken) = (six << 8 | bytes.len() as u64, taken - 1);
            }
            (label, second) = (Label::more(six as u32), ((six >> 24) as u32) << PAYLOAD_SHIFT);
            rest = bytes.get(taken..).filter(|rest| !rest.is_empty());
        }
    }

    #[inline(always)]
    fn fill(self, position: u32, label: Label, second: u32) {
        let (slot, lap) = (self.slot(position), self.lap(position));
        self.store(&slot.0[0], position, label.0 | lap);
        self.store(&slot.0[1], position, second << LAP_BITS | lap);
    }

    #[inline(always)]
    fn store(self, word: &Word, position: u32, value: u32) {
        if self.overwrites {
            self.store_unless_lapped(word, position, value)
        } else {
            word.store(value, Relaxed)
        }
    }

    #[cfg_attr(all(target_has_atomic = "32", not(feature = "masking")), inline(always))]
    pub(crate) fn swap_if(self, word: &Word, old: u32, new: u32) -> bool {
        self.swap::<true>(word, old, new)
    }

    #[inline(always)]
    fn swap<const MAY_NEST: bool>(self, word: &Word, old: u32, new: u32) -> bool {
        let refused = self.refused();
        let swapped = port::swap_if::<MAY_NEST>(&self.header.section, word, old, new);
        self.report_refusals(refused);
        swapped
    }

    /// Returns the old value.
    #[inline(always)]
    pub(super) fn update(self, word: &Word, change: impl Fn(u32) -> u32) -> u32 {
        loop {
            let old = word.load(Relaxed);
            if self.swap_if(word, old, change(old)) {
                return old;
            }
        }
    }

    #[inline(always)]
    pub(crate) fn is_inside_masked_section(self) -> bool {
        port::MASKS && self.header.section.open.load(Relaxed) != 0
    }

    #[inline(always)]
    fn refuse(self, events: u32) {
        self.header.refused.store(self.refused().wrapping_add(events), Relaxed);
    }

    #[inline(always)]
    pub(super) fn refused(self) -> u32 {
        if port::MASKS { self.header.refused.load(Relaxed) } else { 0 }
    }

    /// An NMI that was refused could not mark the loss, so the context that it interrupted does.
    #[inline(always)]
    fn report_refusals(self, before: u32) {
        #[cold]
        fn mark_loss(ring: Ring) {
            ring.update(&ring.header.head, |head| head | LOST);
        }
        if self.refused() != before {
            mark_loss(self);
        }
    }
}

/// As a little-endian number, with zeros for any that are missing.
#[inline(always)]
fn first_six(bytes: &[u8]) -> u64 {
    match bytes {
        &[a, b, c, d, e, f, ..] if !cfg!(built_for_size) => {
            u64::from_le_bytes([a, b, c, d, e, f, 0, 0])
        }
        _ => bytes
            .get(..BYTES_PER_SLOT)
            .unwrap_or(bytes)
            .iter()
            .rfold(0, |six, &byte| six << 8 | u64::from(byte)),
    }
}
