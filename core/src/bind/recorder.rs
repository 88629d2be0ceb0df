//! The bodies of the symbols that record. They are generic, so the application's clock and memory
//! are compiled into them, and no call site is.

use super::calls;
use crate::arch::{self, Pinned};
use crate::clock::{Clock, ClockSpec, Internal, count_up};
pub use crate::ring::slot::Label;
use crate::ring::slot::is_narrow;
use crate::ring::{Outcome, OwnClock, Ring};
use core::marker::PhantomData;
use core::sync::atomic::Ordering::SeqCst;
use core::sync::atomic::compiler_fence;
use tracecore_wire::metadata::{self, ClockPair, Setup};
use tracecore_wire::{code, switch};

/// What an application's `recorder!` declares.
pub trait Recorder {
    /// Whether the rings are there before tracing starts, and stay.
    const HAS_STATIC_RINGS: bool;

    /// The clock that stamps every event.
    fn clock() -> impl Clock;
    /// The rings, numbered from zero with none left out.
    fn ring(index: usize) -> Option<Ring<'static>>;
    /// How many rings there are.
    fn ring_count() -> usize;
    /// The id of the core that the caller runs on at this moment.
    fn running_core() -> usize;
    /// The ring of the core with this id.
    fn ring_of(core: usize) -> Option<Ring<'static>>;
    /// The rings that an earlier boot left, until tracing starts.
    fn previous_ring(_index: usize) -> Option<Ring<'static>> {
        None
    }
    /// Makes the rings exist, if they do not yet.
    fn clear_memory() {}
    /// Gets the rings out of any cache.
    fn write_back() {}
    /// The id of the core of ring `index`.
    fn core_id(index: usize) -> u32 {
        index as u32
    }
}

/// The core that the caller was on when it looked. Unless it is pinned, its scheduler may move it at any instruction.
struct Core<R> {
    id: usize,
    _pinned: Pinned,
    recorder: PhantomData<R>,
}

impl<R: Recorder> Core<R> {
    #[inline(always)]
    fn running() -> Self {
        let pinned = Pinned::new(|| R::ring_count() > 1);
        Self { id: R::running_core(), _pinned: pinned, recorder: PhantomData }
    }

    #[inline(always)]
    fn ring(&self) -> Option<Ring<'static>> {
        R::ring_of(self.id)
    }

    #[inline(always)]
    fn ring_for_short_path(&self) -> Option<Ring<'static>> {
        let ring = self.ring()?;
        Some(if cfg!(riscv) && R::ring_count() == 1 { ring.in_a_register() } else { ring })
    }

    #[inline(always)]
    fn is_still_running(&self) -> bool {
        compiler_fence(SeqCst);
        R::running_core() == self.id
    }

    #[inline(always)]
    fn record(&self, ring: Option<Ring>, label: Label) {
        // No closure here: one that is not inlined would hide the ring's constants.
        match ring {
            Some(ring) if ring.try_write(self, label) => {}
            _ => labelled_slowly(label),
        }
    }

    #[inline(always)]
    fn record_number(&self, ring: Option<Ring>, label: Label, number: usize) {
        match ring {
            Some(ring)
                if is_narrow(number as u64)
                    && ring.try_write_number(self, label, number as u64) => {}
            _ => labelled_number_slowly(label, number),
        }
    }

    #[inline(always)]
    fn record_change(&self, ring: Option<Ring>, label: Label) {
        if arch::CALLS_SHORT_PATHS { calls::labelled(label) } else { self.record(ring, label) }
    }
}

impl<R: Recorder> OwnClock for Core<R> {
    #[inline(always)]
    fn spec(&self) -> ClockSpec {
        R::clock().spec()
    }

    #[inline(always)]
    fn count(&self) -> Option<u64> {
        let count = count_up(&R::clock());
        if self.is_still_running() { Some(count) } else { None }
    }
}

/// The ring of the running core.
#[inline(always)]
pub fn current_ring<R: Recorder>() -> Option<Ring<'static>> {
    R::ring_of(R::running_core())
}

/// Records something of one slot.
#[inline(always)]
pub fn labelled<R: Recorder>(label: Label) {
    let core = Core::<R>::running();
    core.record(core.ring_for_short_path(), label);
}

/// Records something with an id, or a site with a number.
#[inline(always)]
pub fn labelled_number<R: Recorder>(label: Label, number: usize) {
    let core = Core::<R>::running();
    core.record_number(core.ring_for_short_path(), label, number);
}

/// As [`labelled`], for a site's address plus an edge. It spares each call site a shift.
#[inline(always)]
pub fn site<R: Recorder>(tag: u32) {
    labelled::<R>(Label::site(tag));
}

/// As [`labelled_number`], for a site's address plus an edge.
#[inline(always)]
pub fn site_number<R: Recorder>(tag: u32, number: u32, kind: Label) {
    labelled_number::<R>(kind.at_site(tag), number as usize);
}

/// Records that a handler begins. `label` lacks only the depth.
#[inline(always)]
pub fn enter<R: Recorder>(label: Label) {
    let core = Core::<R>::running();
    let Some(ring) = core.ring() else { return labelled_slowly(label) };
    let wakes = is_waking::<R>(ring);
    core.record_change(Some(ring), label.above(ring.deepen()));
    if wakes {
        calls::pair_clocks();
    }
}

/// Whether a paired clock's core has been asleep until now. What its counter missed must then be measured.
#[inline(always)]
fn is_waking<R: Recorder>(ring: Ring) -> bool {
    R::clock().is_paired(Internal) && ring.is_asleep()
}

/// Records that the innermost handler or poll ends.
#[inline(always)]
pub fn exit<R: Recorder>() {
    let core = Core::<R>::running();
    let Some(ring) = core.ring() else { return labelled_slowly(Label::bare(code::EXIT, 0)) };
    core.record_change(Some(ring), Label::bare(code::EXIT, ring.unwind()));
}

/// Records that idling begins or ends, as `label` says too.
#[inline(always)]
pub fn idle<R: Recorder>(label: Label, is_idle: bool) {
    let core = Core::<R>::running();
    let Some(ring) = core.ring() else { return labelled_slowly(label) };
    ring.set_idle(is_idle);
    core.record_change(Some(ring), label);
}

/// Records a switch to `task`.
#[inline(always)]
pub fn switch<R: Recorder>(task: usize) {
    let (core, label) = (Core::<R>::running(), Label::id(code::TASK_SWITCH, switch::DEFERRED));
    let Some(ring) = core.ring() else { return labelled_number_slowly(label, task) };
    let wakes = is_waking::<R>(ring);
    ring.set_task(task as u64);
    if arch::CALLS_SHORT_PATHS {
        calls::labelled_number(label, task);
    } else {
        core.record_number(Some(ring), label, task);
    }
    if wakes {
        calls::pair_clocks();
    }
}

/// Records anything, and returns whether there was room.
#[inline(always)]
pub fn write<R: Recorder>(label: Label, payload: &[u8]) -> bool {
    loop {
        let core = Core::<R>::running();
        let Some(ring) = core.ring() else {
            if let Some(first) = R::ring(0).filter(|first| label.is_event() && first.is_ready()) {
                first.count_ringless(core.id as u32);
            }
            return false;
        };
        see_reference::<R>(ring);
        match ring.write(&core, label, payload) {
            Outcome::Moved => {}
            Outcome::NotWritten => return false,
            Outcome::Written => {
                // A trigger has run its course on this core.
                if ring.is_frozen() {
                    calls::freeze();
                }
                return true;
            }
        }
    }
}

/// Counts wraps on the running core, and returns absolute ticks.
#[inline(always)]
pub fn heartbeat<R: Recorder>() -> u64 {
    loop {
        let core = Core::<R>::running();
        let Some(ring) = core.ring() else { return 0 };
        if let Some(ticks) = ring.heartbeat(&core, || R::clock().is_running()) {
            see_reference::<R>(ring);
            if sees_for_all_cores::<R>() {
                (0..).map_while(R::ring).for_each(|other| other.see_shared_clock(&core));
            }
            return ticks;
        }
    }
}

/// Whether one core's look at the clock counts the wraps for all. Where a swap masks interrupts,
/// only a ring's own core may make one.
#[inline(always)]
fn sees_for_all_cores<R: Recorder>() -> bool {
    let spec = R::clock().spec();
    spec.period != 0 && !spec.per_core && !arch::MASKS && R::ring_count() > 1
}

#[inline(always)]
fn see_reference<R: Recorder>(ring: Ring) {
    let clock = R::clock();
    if clock.is_paired(Internal) && ring.is_ready() && !ring.is_inside_masked_section() {
        ring.see_reference(&clock);
    }
}

/// The application's heartbeat, which tells the host that no wrap is missed.
#[inline(always)]
pub fn vouch<R: Recorder>() {
    calls::heartbeat();
    let core = Core::<R>::running();
    let own = core.ring();
    let is_seen = |ring: &Ring| sees_for_all_cores::<R>() || own.is_some_and(|own| own.is(*ring));
    for ring in (0..).map_while(R::ring).filter(|ring| ring.is_ready() && is_seen(ring)) {
        ring.raise_flag(Setup::WRAPS_VOUCHED);
    }
}

/// Records a pair, if the clock has a reference.
#[inline(always)]
pub fn pair_clocks<R: Recorder>() {
    let (clock, core) = (R::clock(), Core::<R>::running());
    let Some(ring) = core.ring().filter(|ring| clock.is_paired(Internal) && ring.is_ready()) else {
        return;
    };
    if ring.is_inside_masked_section() {
        return;
    }
    let (Some(count), Some((elapsed, wraps, spec)), Some(after)) =
        (core.count(), ring.see_reference(&clock), core.count())
    else {
        return;
    };
    // Without a heartbeat, nothing else would notice a fine counter that a debugger has switched off.
    if after == count && !clock.is_running() {
        ring.raise_flag(Setup::STOPPED);
    }
    let pair = ClockPair {
        count,
        width: clock.spec().between(count, after).try_into().unwrap_or(u32::MAX),
        elapsed,
        period: spec.period,
        rate_ticks: spec.rate.ticks,
        rate_seconds: spec.rate.seconds,
        wraps: Some(wraps),
        is_wake_up: false,
    };
    // Not by `write`: if the caller is moved, the pair must not follow it to another core's ring.
    if let Ok(payload) = postcard::to_slice(&pair, &mut [0; 64]) {
        ring.write(&core, Label::metadata(metadata::CLOCK_PAIR), payload);
    }
}

/// Puts the present time in a ring that is no longer the running thread's.
#[cfg(all(feature = "std", not(inert)))]
pub(crate) fn mark_time_in<R: Recorder>(ring: Ring) {
    ring.write(&Core::<R>::running(), Label::CHECKPOINT, &[]);
}

/// Where the short path goes when it fails. It keeps the general path's frame out of that one.
#[cold]
#[inline(never)]
pub extern "C" fn labelled_slowly(label: Label) {
    calls::write(label, &[]);
}

/// As [`labelled_slowly`].
#[cold]
#[inline(never)]
pub extern "C" fn labelled_number_slowly(label: Label, number: usize) {
    write_number(label, number as u64);
}

/// Records something with a number of any width, by the general path.
#[inline(always)]
pub(crate) fn write_number(label: Label, number: u64) {
    let bytes = number.to_le_bytes();
    if is_narrow(number) {
        calls::write(label, &bytes[..6]);
    } else {
        calls::write(label.widened(), &bytes);
    }
}
