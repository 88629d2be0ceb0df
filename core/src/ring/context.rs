//! What the core is running, kept beside the slots so that a checkpoint can say it after a loss.
//!
//! Each of these changes before its record is written, and that record says what they now are, not
//! how they moved. So a checkpoint that comes in between tells no lie.

use super::head::{CHANGED, LOST};
use super::slot::size_with_payload;
use super::{Ring, switches};
use bytemuck::{Pod, Zeroable};
use core::sync::atomic::Ordering::Relaxed;
use tracecore_wire::Context;

/// Fits a phase's bits in a byte.
const PHASE_SHIFT: u32 = 4;

/// What a reader needs to start at a record. A new slice of time brings only `ticks`.
#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C, packed(4))]
pub(crate) struct Checkpoint {
    pub(crate) ticks: u64,
    pub(crate) task: u64,
    /// The low 32 bits of the count of dropped events, and the next 16.
    pub(super) dropped_low: u32,
    pub(super) dropped_high: u16,
    /// The bits of a packet's context from [`Context::CLASSES_OFF_SHIFT`] on.
    pub(crate) classes: u16,
    pub(crate) generation: u32,
    /// [`Context`] bits, with the low 20 bits of the first site's address at the top.
    pub(crate) context: u32,
}

impl Checkpoint {
    #[inline(always)]
    pub(crate) fn dropped(&self) -> u64 {
        u64::from(self.dropped_high) << 32 | u64::from(self.dropped_low)
    }

    #[inline(always)]
    pub(crate) fn set_dropped(&mut self, dropped: u64) {
        (self.dropped_high, self.dropped_low) = ((dropped >> 32) as u16, dropped as u32);
    }
}

impl Ring<'_> {
    /// Returns how many handlers and polls run beneath the new one, as a record holds that.
    #[inline(always)]
    pub(crate) fn deepen(self) -> u32 {
        let depth = self.header().depth.load(Relaxed);
        self.header().depth.store(depth.wrapping_add(1), Relaxed);
        u32::from(depth).min(Context::DEPTH)
    }

    /// Returns how many still run, as a record holds that.
    #[inline(always)]
    pub(crate) fn unwind(self) -> u32 {
        let depth = self.depth().saturating_sub(1);
        self.header().depth.store(depth as u8, Relaxed);
        depth.min(Context::DEPTH)
    }

    /// What ran has left with its task.
    #[inline(always)]
    pub(crate) fn clear_depth(self) {
        self.header().depth.store(0, Relaxed);
    }

    #[inline(always)]
    pub(crate) fn depth(self) -> u32 {
        self.header().depth.load(Relaxed).into()
    }

    #[inline(always)]
    pub(crate) fn is_idle(self) -> bool {
        self.header().idle.load(Relaxed) != 0
    }

    /// Whether it idles with no handler running, and is recording.
    #[inline(always)]
    pub(crate) fn is_asleep(self) -> bool {
        self.is_idle() && self.depth() == 0 && !self.is_paused()
    }

    #[inline(always)]
    pub(crate) fn set_idle(self, is_idle: bool) {
        self.header().idle.store(is_idle.into(), Relaxed);
    }

    #[inline(always)]
    pub(crate) fn task(self) -> u64 {
        let [low, high] = &self.header().task.0;
        u64::from(high.load(Relaxed)) << 32 | u64::from(low.load(Relaxed))
    }

    #[inline(always)]
    pub(crate) fn set_task(self, task: u64) {
        self.set_idle(false);
        self.header().task.0[0].store(task as u32, Relaxed);
        self.header().task.0[1].store((task >> 32) as u32, Relaxed);
    }

    /// 0, [`Context::PAUSED`] or [`Context::WARMING_UP`], as this core's schedule has set it.
    #[inline(always)]
    pub(crate) fn scheduled_phase(self) -> u32 {
        u32::from(self.header().phase.load(Relaxed)) << PHASE_SHIFT
    }

    /// The same, unless the program has switched everything off.
    #[inline(always)]
    fn phase(self) -> u32 {
        if switches::is_all_off() { Context::PAUSED } else { self.scheduled_phase() }
    }

    pub(crate) fn set_phase(self, phase: u32) {
        self.header().phase.store((phase >> PHASE_SHIFT) as u8, Relaxed);
    }

    #[inline(always)]
    pub(crate) fn is_paused(self) -> bool {
        self.phase() == Context::PAUSED
    }

    /// Makes the next record bring a full checkpoint.
    pub(crate) fn resynchronise(self) {
        self.set_flag(CHANGED);
    }

    /// Whatever was interrupted will never go on, and the record must be readable without it.
    /// Returns whether there is room for `length` bytes of last words.
    pub(crate) fn prepare_for_last_words(self, length: usize) -> bool {
        self.header().section.force_closed();
        self.set_phase(0);
        switches::set_all_off(false);
        self.set_flag(if self.is_frozen() { LOST } else { CHANGED });
        self.forget_holes_ahead();
        let size = size_with_payload(size_of::<Checkpoint>()) + size_with_payload(length);
        self.overwrites() || self.backlog().saturating_add(size) <= self.capacity()
    }

    /// Makes a full checkpoint of one that has only its time.
    #[inline(always)]
    pub(super) fn complete(self, checkpoint: &mut Checkpoint, is_after_gap: bool) {
        checkpoint.task = self.task();
        checkpoint.set_dropped(self.dropped());
        checkpoint.classes = switches::describe();
        checkpoint.generation = self.generation();
        checkpoint.context = self.anchor() << 12
            | Context::KNOWN
            | self.depth().min(Context::DEPTH)
            | self.phase()
            | if self.is_idle() { Context::IDLE } else { 0 }
            | if is_after_gap { Context::AFTER_GAP } else { 0 };
    }
}
