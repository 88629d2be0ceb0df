//! The short paths, or fast paths: one attempt at a record that has no payload of bytes.
//!
//! They check only three things: that the page's last record is committed, that there is room after it, and that
//! the clock's count lies in the page's slice of time. They need no check for a loss, a pause or a freeze. Whoever
//! causes one of those sets the page's `slice` to `NO_SLICE` or marks it `GUARDED`, so that the third check fails.
//!
//! A short path that fails has changed nothing, and its caller falls back on the general path. `arch/thumb2.rs` has
//! the same paths in assembly, and must be kept in step with this file.

use super::label::Label;
use super::page::{GUARDED, Page};
use super::write::SLICES_HALFWORDS;
use super::{Outcome, OwnClock, Ring};
use crate::arch;
use crate::clock::epoch::Slicing;
use core::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use tracecore_wire::ring::Position;
use tracecore_wire::{code, label};

/// In halfwords: the label, the stamp and an id of 64 bits.
pub(super) const LONGEST_SHORT_RECORD: usize = 6;

/// The head as an attempt has found it, with no unfinished record before it.
#[derive(Clone, Copy)]
struct Attempt<'a, C> {
    ring: Ring<'a>,
    clock: &'a C,
    head: Position,
    page: Page<'a>,
}

impl<'a> Ring<'a> {
    /// Writes a record with no operand, or returns false.
    #[inline(always)]
    pub(crate) fn try_write(self, clock: &'a impl OwnClock, label: Label) -> bool {
        self.attempt(
            clock,
            #[inline(always)]
            |attempt| attempt.write_event::<0>(label, None, 0, || ()),
        )
    }

    /// Writes a record with an id, or returns false. The record leaves out the upper halfwords that `id` shares
    /// with the page's latest id of its kind: after `0x2000_1000`, the id `0x2000_1400` takes only `0x1400`.
    #[inline(always)]
    pub(crate) fn try_write_id(self, clock: &'a impl OwnClock, label: Label, id: usize) -> bool {
        self.attempt(
            clock,
            #[inline(always)]
            |attempt| {
                let latest = attempt.page.latest_id(label);
                let (changed, bits) = ((latest.load(Relaxed) ^ id) as u64, id as u64);
                let keep = || latest.store(id, Relaxed);
                if changed == 0 {
                    attempt.write_event::<0>(label, None, bits, || ())
                } else if changed >> 16 == 0 {
                    attempt.write_event::<1>(label, None, bits, keep)
                } else if changed >> 32 == 0 {
                    attempt.write_event::<2>(label, None, bits, keep)
                } else {
                    attempt.write_event::<3>(label, None, bits, keep)
                }
            },
        )
    }

    /// Writes a record with a subject and a number, or returns false.
    #[inline(always)]
    pub(crate) fn try_write_number(
        self,
        clock: &'a impl OwnClock,
        label: Label,
        number: u32,
    ) -> bool {
        let (subject, bits) = (Some(label.subject()), number.into());
        self.attempt(
            clock,
            #[inline(always)]
            |attempt| match label::width_for(bits) {
                0 => attempt.write_event::<0>(label, subject, bits, || ()),
                1 => attempt.write_event::<1>(label, subject, bits, || ()),
                _ => attempt.write_event::<2>(label, subject, bits, || ()),
            },
        )
    }

    /// Writes a clock pair: the paired clock's reference had counted `elapsed` ticks just after the stamping
    /// counter read `before`. Returns false if the short path fails, or if the ticks since `before` are too many
    /// for the label's detail.
    #[inline(always)]
    pub(crate) fn try_write_pair(
        self,
        clock: &'a impl OwnClock,
        before: u64,
        elapsed: u64,
    ) -> bool {
        let label_at = |count: u64, width: u16| {
            let ticks = (count as u32).wrapping_sub(before as u32);
            let units = ticks.wrapping_add(code::PAIR_WIDTH_UNIT - 1) / code::PAIR_WIDTH_UNIT;
            let is_recent = ticks <= u32::from(u8::MAX) * code::PAIR_WIDTH_UNIT;
            is_recent.then_some(Label::system(code::PAIR, units as u8).with_width(width))
        };
        self.attempt(
            clock,
            #[inline(always)]
            |attempt| match elapsed >> 32 {
                0 => attempt.write(|count| label_at(count, 2), None, (elapsed, 2), 0, || ()),
                _ => attempt.write(|count| label_at(count, 3), None, (elapsed, 4), 0, || ()),
            },
        )
    }

    /// Moves the page on to the present slice of time, so that a short path can follow.
    #[inline(always)]
    pub(crate) fn try_write_slices(self, clock: &impl OwnClock) -> Outcome {
        let head = self.head();
        let (page, slicing) = (self.page(head), Slicing::of(&clock.spec()));
        let is_committed = page.commit() == head;
        let so_far = arch::load_in_order(&page.control().slice);
        if so_far & GUARDED != 0 || self.is_inside_masked_section() {
            return Outcome::NotWritten;
        } else if !is_committed || head.room() < SLICES_HALFWORDS + LONGEST_SHORT_RECORD {
            return Outcome::NeedsCheckpoint;
        }
        let Some(slice) = clock.count().map(|count| slicing.slice(count)) else {
            return Outcome::Again;
        };
        let end = head.0 - Position::step(SLICES_HALFWORDS, 0);
        if !slicing.is_one_era(so_far, slice) {
            return Outcome::NeedsCheckpoint;
        } else if slice == so_far {
            return Outcome::Written;
        } else if !self.swap_if(&self.header().head, head.0, end) {
            return Outcome::Again;
        }
        let mut pen = page.pen(head);
        // SAFETY: the swap has reserved room for it.
        unsafe { self.put_slices(&mut pen, page, so_far, slice) };
        pen.finish();
        page.control().commit.store(end, Release);
        Outcome::Written
    }

    #[inline(always)]
    fn attempt<C: OwnClock>(
        self,
        clock: &'a C,
        write: impl FnOnce(Attempt<'a, C>) -> bool,
    ) -> bool {
        self.header().section.attempt(
            #[inline(always)]
            || {
                let head = Position(arch::load_in_order(&self.header().head));
                let page = self.page(head);
                if page.control().commit.load(Relaxed) != head.0 {
                    return false;
                }
                arch::fence_if(clock.has_other_cores(), Acquire);
                write(Attempt { ring: self, clock, head, page })
            },
        )
    }
}

impl<C: OwnClock> Attempt<'_, C> {
    #[inline(always)]
    fn write_event<const WIDTH: u16>(
        self,
        label: Label,
        subject: Option<u16>,
        operand: u64,
        before_commit: impl FnOnce(),
    ) -> bool {
        let operand = (operand, label::halfwords(WIDTH));
        self.write(|_| Some(label.with_width(WIDTH)), subject, operand, 1, before_commit)
    }

    /// Reserves, stores and commits one record, which counts as so many `events` (0 or 1).
    ///
    /// `label_at` makes the record's label from the clock's count, or gives up with `None`. `before_commit` runs
    /// between the swap and the commit, while the page is this writer's alone.
    #[inline(always)]
    fn write(
        self,
        label_at: impl FnOnce(u64) -> Option<u16>,
        subject: Option<u16>,
        (operand, halfwords): (u64, usize),
        events: u32,
        before_commit: impl FnOnce(),
    ) -> bool {
        let Self { ring, clock, head, page } = self;
        let size = 2 + usize::from(subject.is_some()) + halfwords;
        let step = Position::step(size, events);
        // A ring that has not started is all zeros, so its head has no room. This check therefore also keeps us
        // from reading a clock that has not been started.
        if head.room() < size {
            return false;
        }
        let Some(count) = clock.count() else { return false };
        arch::after_the_clock();
        if arch::load_in_order(&page.control().slice) != Slicing::of(&clock.spec()).slice(count) {
            return false;
        }
        let Some(label) = label_at(count) else { return false };
        if !ring.header().section.reserve(&ring.header().head, head.0, head.0 - step) {
            return false;
        }

        let mut pen = page.pen(head);
        // SAFETY: the swap has reserved room for each of these.
        unsafe {
            pen.put(label);
            pen.put(count as u16);
            if let Some(subject) = subject {
                pen.put(subject);
            }
            pen.put_number(operand, halfwords);
        }
        pen.finish();
        before_commit();
        arch::fence_if(clock.has_other_cores(), Release);
        page.control().commit.store(head.0 - step, Relaxed);
        true
    }
}
