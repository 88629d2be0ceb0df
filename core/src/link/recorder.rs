//! The bodies of the recorder's symbols. They are generic, so the application's clock and memory
//! are compiled into them, and no call site is.

use super::{calls, sites};
use crate::clock::epoch::Slicing;
use crate::clock::{Clock, ClockSpec, Internal, count_up};
use crate::port;
use crate::ring::Ring;
use crate::ring::header::DRAINED;
pub use crate::ring::slot::{Label, Prefix};
pub use crate::wire::Setup;
use crate::wire::{ClockPair, MAX_SITES, code};

/// What an application's `recorder!` declares.
pub trait Recorder {
    /// Whether the rings are there before tracing starts, and stay.
    const HAS_STATIC_RINGS: bool;

    /// The clock that stamps every event.
    fn clock() -> impl Clock;
    /// The rings, numbered from zero with no hole.
    fn ring(index: usize) -> Option<Ring<'static>>;
    /// How many rings there are.
    fn ring_count() -> usize;
    /// The ring of the running core.
    fn current_ring() -> Option<Ring<'static>>;
    /// The rings that an earlier boot left, until tracing starts.
    fn previous_ring(_index: usize) -> Option<Ring<'static>> {
        None
    }
    /// Makes the rings exist, if they do not yet.
    fn clear_memory() {}
    /// Gets the rings out of any cache.
    fn write_back() {}
    /// The number by which the user knows the core of ring `index`.
    fn core_id(index: usize) -> u32 {
        index as u32
    }
}

/// Records something with no payload.
#[inline(always)]
pub fn labelled<R: Recorder>(label: Label) {
    // No closure here: one that is not inlined would hide the ring's constants.
    let Some(ring) = R::current_ring() else { return };
    if !ring.try_write(&R::clock(), label) {
        labelled_slowly(label);
    }
}

/// Records something whose payload is the byte in `prefix` and then up to four of `word`.
#[inline(always)]
pub fn labelled_word<R: Recorder>(label: Label, word: u32, prefix: Prefix) {
    let Some(ring) = R::current_ring() else { return };
    if !ring.try_write_word(&R::clock(), label, prefix, word) {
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
    let Some(ring) = R::current_ring() else { return false };
    let is_written = ring.write(&R::clock(), label, payload);
    // A trigger has run its course on this core.
    if is_written && ring.is_frozen() {
        calls::freeze();
    }
    is_written
}

/// Counts wraps on the running core, and returns absolute ticks.
#[inline(always)]
pub fn heartbeat<R: Recorder>() -> u64 {
    R::current_ring().map_or(0, |ring| ring.heartbeat(&R::clock()))
}

/// Starts the clock and every ring, once.
#[inline(always)]
pub fn start<R: Recorder>() {
    R::clear_memory();
    if !R::HAS_STATIC_RINGS {
        announce_drain();
    }
    if R::ring(0).is_none_or(Ring::is_ready) {
        return;
    }
    let clock = R::clock();
    clock.start();
    let Some(setup) = own_setup::<R>() else { return };
    let reference = clock.reference(Internal);
    // Firmware has no other entropy. The host also knows a reset by counts that go back.
    let run = (setup.since_ticks as u32 ^ setup.identity) & 0x3FFF;
    let epoch = Slicing::of(&clock.spec()).advance(0, setup.since_ticks);
    for (index, ring) in (0..).map_while(R::ring).enumerate() {
        reference.inspect(|(origin, _)| ring.header.reference_origin.store(origin));
        ring.initialise(R::core_id(index), run, epoch, &setup);
    }
    calls::mark_time();
}

// For rings that come later than the drain may be taken, and so cannot say whether it is.
port::claim!(DRAIN);

/// Takes the drain, unless it was taken.
#[inline(always)]
pub fn drain_was_taken<R: Recorder>() -> bool {
    if R::HAS_STATIC_RINGS {
        return R::ring(0).is_some_and(|ring| !ring.swap_if(&ring.header.reader, 0, DRAINED));
    }
    let was_taken = !DRAIN.take();
    announce_drain();
    was_taken
}

/// Tells a host that reads the rings to leave them to the drain, if that is taken.
#[inline]
pub(crate) fn announce_drain() {
    if let Some(first) = calls::ring(0).filter(|_| DRAIN.is_taken()) {
        first.swap_if(&first.header.reader, 0, DRAINED);
    }
}

/// The setup of a run that this program would start now.
#[inline(always)]
pub fn own_setup<R: Recorder>() -> Option<Setup> {
    let clock = R::clock();
    let flags = if clock.is_paired(Internal) { Setup::PAIRED } else { 0 };
    Some(first_setup(&clock.spec(), count_up(&clock), R::ring_count(), flags))
}

#[inline(always)]
pub(crate) fn first_setup(spec: &ClockSpec, count: u64, cores: usize, flags: u16) -> Setup {
    let flag = |is_set: bool, flag: u16| if is_set { flag } else { 0 };
    Setup {
        generation: 1,
        identity: sites::identity(),
        since_ticks: count,
        since_ns: 0,
        rate_ticks: spec.rate.ticks,
        rate_seconds: spec.rate.seconds,
        period: spec.period,
        flags: flags
            | flag(spec.stops_in_sleep, Setup::STOPS_IN_SLEEP)
            | flag(spec.per_core, Setup::PER_CORE)
            | flag(sites::words().len() > MAX_SITES, Setup::TOO_MANY_SITES)
            | flag(cfg!(feature = "names-in-stream"), Setup::NAMES_IN_STREAM),
        cores: cores as u16,
        clock: spec.name,
        anchor: sites::base(),
    }
}

/// Starts the running core's counter.
#[inline(always)]
pub fn start_clock<R: Recorder>() {
    R::clock().start();
}

/// What the clock's register `count` would be if it counted up.
#[inline(always)]
pub fn count_upwards<R: Recorder>(count: u64) -> u64 {
    R::clock().spec().count_up(count)
}

/// Records a pair, if the clock has a reference.
#[inline(always)]
pub fn pair_clocks<R: Recorder>() {
    let clock = R::clock();
    let Some(ring) = R::current_ring().filter(|ring| clock.is_paired(Internal) && ring.is_ready())
    else {
        return;
    };
    let (count, Some((reference, spec)), after) =
        (count_up(&clock), clock.reference(Internal), count_up(&clock))
    else {
        return;
    };
    let pair = ClockPair {
        count,
        width: clock.spec().between(count, after).try_into().unwrap_or(u32::MAX),
        elapsed: spec.between(ring.header.reference_origin.load(), reference),
        period: spec.period,
        rate_ticks: spec.rate.ticks,
        rate_seconds: spec.rate.seconds,
    };
    if let Ok(payload) = postcard::to_slice(&pair, &mut [0; 50]) {
        calls::write(Label::system(code::CLOCK_PAIR), payload);
    }
}

/// Puts the present time in a ring that is no longer the running thread's.
#[cfg(feature = "std")]
pub(crate) fn mark_time_in<R: Recorder>(ring: Ring) {
    ring.write(&R::clock(), Label::system(code::CHECKPOINT), &[]);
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
