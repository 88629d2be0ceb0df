//! What the core is running: its task, how deep its handlers are nested, and whether it idles or is paused. The
//! ring's header keeps these, so that each checkpoint can report them.
//!
//! A writer changes the header first, and then writes the record of that change. A checkpoint may come in between,
//! and then shows the new state one record early. That is harmless only because a record gives the new state, and
//! not a difference. An exit says "one handler still runs", not "one fewer", so the host cannot apply it twice.

use super::checkpoint::CHECKPOINT_HALFWORDS;
use super::label::Label;
use super::opening::fits;
use super::{Draft, Ring, switches};
use core::sync::atomic::Ordering::Relaxed;
use tracecore_wire::ring::Position;
use tracecore_wire::{Checkpoint, Context, message};

/// A phase is a bit of `Context`, up to 0x100. Shifted right by this, it fits the header's byte.
const PHASE_SHIFT: u32 = 4;

impl Ring<'_> {
    /// Notes that a handler or a poll begins. Returns how many run beneath it, capped at the 15 that a record
    /// holds.
    #[inline(always)]
    pub(crate) fn deepen(self) -> u32 {
        let depth = self.header().depth.load(Relaxed);
        self.header().depth.store(depth.wrapping_add(1), Relaxed);
        u32::from(depth).min(Context::DEPTH)
    }

    /// Notes that a handler or a poll ends. Returns how many still run, capped at the 15 that a record holds.
    #[inline(always)]
    pub(crate) fn unwind(self) -> u32 {
        let depth = self.depth().saturating_sub(1);
        self.header().depth.store(depth as u8, Relaxed);
        depth.min(Context::DEPTH)
    }

    /// For a task switch inside a trap: the running handlers and polls stay with the old task, so none runs now.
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

    /// Whether the core idles with no handler running, and recording is not paused.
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

    /// The scheduled phase, or `Context::PAUSED` if the program has switched all recording off.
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

    /// Clears whatever could keep out the record of a fault or a panic: an open masked section, a pause, or an
    /// unfinished record in the last free page. The code that was interrupted will never resume to do so.
    ///
    /// Returns whether there is room for a record with all of `payload`.
    pub(crate) fn prepare_for_last_words(self, payload: &[u8]) -> bool {
        self.header().section.force_closed();
        self.set_phase(0);
        switches::set_all_off(false);
        self.request_checkpoint();
        let (head, label) = (self.head(), Label::message(message::FAULT));
        if self.free_pages_after(head) > 0 {
            return true;
        }
        // There is no page to open, so an unfinished record in this one must give up its room.
        let commit = self.page(head).commit();
        let start = Position::start_of(head.0, self.shape);
        let whole = if commit.shares_page_with(head) { commit } else { start };
        self.page(head).control().commit.store(whole.0, Relaxed);
        self.header().head.store(whole.0, Relaxed);
        if head.events() != whole.events() {
            self.count_drop();
        }
        fits(
            whole,
            0,
            CHECKPOINT_HALFWORDS + Draft::with_payload(label, payload).halfwords(),
            label,
        )
    }

    /// The last of a checkpoint's four numbers: the setup's generation and the bits of `Context`.
    #[inline(always)]
    pub(super) fn state(self) -> u64 {
        let bit = |is_set: bool, bit: u32| if is_set { bit } else { 0 };
        let context = switches::describe()
            | self.depth().min(Context::DEPTH)
            | self.phase()
            | bit(self.is_idle(), Context::IDLE)
            // After a freeze, only a fault or a panic brings a checkpoint. The events since the freeze were not
            // counted as dropped, so only this bit tells the host of the gap.
            | bit(self.is_frozen(), Context::AFTER_GAP)
            | bit(self.header().has_dropped.load(Relaxed) != 0, Context::AFTER_GAP)
            | bit(cfg!(feature = "std") && self.is_hosted(), Context::IS_THREAD)
            | bit(usize::BITS == 32, Context::HAS_SHORT_IDS);
        #[cfg(cortex_m)]
        let context =
            context | bit(crate::arch::vectors::are_replaced(), Context::VECTORS_REPLACED);
        Checkpoint::state(self.generation(), context)
    }
}
