//! The bodies of the recorder's symbols. They are generic, so the application's clock and memory
//! are compiled into them, and no call site is.

use super::{calls, sites};
use crate::clock::epoch::Slicing;
use crate::clock::{Clock, count_up};
use crate::ring::Ring;
pub use crate::ring::slot::{Label, Prefix};
use crate::wire::{MAX_SITES, Setup};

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

/// Records something with no payload.
#[inline(always)]
pub fn labelled<R: Recorder>(label: Label) {
    if R::current_ring().is_some_and(|ring| !ring.try_write(&R::clock(), label)) {
        labelled_slowly(label);
    }
}

/// Records something whose payload is the byte in `prefix` and then up to four of `word`.
#[inline(always)]
pub fn labelled_word<R: Recorder>(label: Label, word: u32, prefix: Prefix) {
    if R::current_ring().is_some_and(|ring| !ring.try_write_word(&R::clock(), label, prefix, word))
    {
        labelled_word_slowly(label, word, prefix);
    }
}

/// As [`labelled`], for a site's address plus an edge. It spares each call site a shift.
#[inline(always)]
pub fn site<R: Recorder>(tag: u32) {
    labelled::<R>(Label::site(tag));
}

/// As [`labelled_word`], for a site's address plus an edge.
#[inline(always)]
pub fn site_word<R: Recorder>(tag: u32, word: u32, prefix: Prefix) {
    labelled_word::<R>(Label::site(tag).with_payload(), word, prefix);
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
    if R::ring(0).is_none_or(Ring::is_ready) {
        return;
    }
    let clock = R::clock();
    clock.start();
    let (spec, count) = (clock.spec(), count_up(&clock));
    let flag = |is_set: bool, flag: u16| if is_set { flag } else { 0 };
    let rings = || (0..).map_while(R::ring);
    let setup = Setup {
        generation: 1,
        identity: sites::identity(),
        since_ticks: count,
        since_ns: 0,
        rate_ticks: spec.rate.ticks,
        rate_seconds: spec.rate.seconds,
        period: spec.period,
        flags: flag(spec.stops_in_sleep, Setup::STOPS_IN_SLEEP)
            | flag(spec.per_core, Setup::PER_CORE)
            | flag(sites::words().len() > MAX_SITES, Setup::TOO_MANY_SITES)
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

/// Where the short path goes when it fails. It keeps the general path's frame out of that one.
#[cold]
#[inline(never)]
pub extern "C" fn labelled_slowly(label: Label) {
    calls::write(label, &[]);
}

/// As [`labelled_slowly`].
#[cold]
#[inline(never)]
pub extern "C" fn labelled_word_slowly(label: Label, word: u32, prefix: Prefix) {
    let ((length, first), [a, b, c, d]) = (prefix.length_and_first(), word.to_le_bytes());
    calls::write(label, [first, a, b, c, d].get(..length.into()).unwrap_or_default());
}
