//! The bodies of the recorder's symbols. They are generic, so the application's clock and memory
//! are compiled into them, and no call site is.

use super::{calls, sites};
use crate::clock::epoch::Slicing;
use crate::clock::{Clock, count_up};
use crate::ring::Ring;
pub use crate::ring::slot::Label;
use crate::wire::{Context, MAX_SITES, Setup};
use core::sync::atomic::Ordering::Relaxed;

/// What an application's `recorder!` declares.
pub trait Recorder {
    /// The clock that stamps every event.
    fn clock() -> impl Clock;
    /// The rings, numbered from zero with no hole.
    fn ring(index: usize) -> Option<Ring<'static>>;
    /// The ring of the running core.
    fn current_ring() -> Option<Ring<'static>>;
    /// The number by which the user knows the core of ring `index`.
    fn core_id(index: usize) -> u32 {
        index as u32
    }
}

/// Records an edge with no payload. `tag` is a site's address plus the edge.
#[inline(always)]
pub fn site<R: Recorder>(tag: u32) {
    if R::current_ring().is_some_and(|ring| !ring.try_write(&R::clock(), Label::site(tag))) {
        write_bare(Label::site(tag));
    }
}

/// Records an edge with one small value. `prefix` is the payload's length and the value's tag.
#[inline(always)]
pub fn site_word<R: Recorder>(tag: u32, word: u32, prefix: u32) {
    write_word::<R>(Label::site(tag).with_payload(), word, prefix);
}

/// Records a system event whose payload is the four bytes of `word`.
#[inline(always)]
pub fn system_word<R: Recorder>(code: u32, word: u32) {
    write_word::<R>(Label::system(code), word >> 8, 4 | (word & 0xFF) << 8);
}

/// Moves the depth of nesting by `step`, and records the change.
///
/// The depth moves first and the record carries it, so a checkpoint in between tells no lie.
#[inline(always)]
pub fn context<R: Recorder>(operand: u32, step: i32) {
    let Some(ring) = R::current_ring() else { return };
    let depth = (ring.header.depth.load(Relaxed) as i32).wrapping_add(step).max(0) as u32;
    ring.header.depth.store(depth, Relaxed);
    let label = Label::context(operand, depth.min(Context::DEPTH));
    if !ring.try_write(&R::clock(), label) {
        write_bare(label);
    }
}

/// Records anything, and returns whether there was room.
#[inline(always)]
pub fn write<R: Recorder>(label: Label, payload: &[u8]) -> bool {
    R::current_ring().is_some_and(|ring| ring.write(&R::clock(), label, payload))
}

/// Counts wraps on the running core, and returns absolute ticks.
#[inline(always)]
pub fn heartbeat<R: Recorder>() -> u64 {
    R::current_ring().map_or(0, |ring| ring.heartbeat(&R::clock()))
}

/// Starts the clock and every ring, once.
#[inline(always)]
pub fn start<R: Recorder>() {
    if R::ring(0).is_none_or(Ring::is_ready) || sites::words().len() > MAX_SITES {
        return;
    }
    let clock = R::clock();
    clock.start();
    let (spec, count) = (clock.spec(), count_up(&clock));
    let flag = |is_set: bool, flag: u16| if is_set { flag } else { 0 };
    let rings = || (0..).map_while(R::ring);
    let setup = Setup {
        generation: 0,
        identity: sites::identity(),
        since_ticks: count,
        since_ns: 0,
        rate_ticks: spec.rate.ticks,
        rate_seconds: spec.rate.seconds,
        period: spec.period,
        flags: flag(spec.stops_in_sleep, Setup::STOPS_IN_SLEEP)
            | flag(spec.per_core, Setup::PER_CORE)
            | flag(cfg!(feature = "names-in-stream"), Setup::NAMES_IN_STREAM),
        cores: rings().count() as u16,
        clock: spec.name,
    };
    // Firmware has no other entropy. The host also knows a reset by counts that go back.
    let run = (count as u32 ^ setup.identity) & 0x3FFF;
    let epoch = Slicing::of(&spec).advance(0, count);
    for (index, ring) in rings().enumerate() {
        ring.initialise(R::core_id(index), run, epoch, sites::base(), &setup);
    }
    calls::mark_time();
}

#[inline(always)]
fn write_word<R: Recorder>(label: Label, word: u32, prefix: u32) {
    if R::current_ring().is_some_and(|ring| !ring.try_write_word(&R::clock(), label, prefix, word)) {
        write_word_slowly(label, word, prefix);
    }
}

// These two keep the general path's arguments, and its stack frame, out of the short paths.

#[cold]
#[inline(never)]
fn write_bare(label: Label) {
    calls::write(label, &[]);
}

#[cold]
#[inline(never)]
fn write_word_slowly(label: Label, word: u32, prefix: u32) {
    let ([length, tag, ..], [a, b, c, d]) = (prefix.to_le_bytes(), word.to_le_bytes());
    calls::write(label, [tag, a, b, c, d].get(..length.into()).unwrap_or_default());
}
