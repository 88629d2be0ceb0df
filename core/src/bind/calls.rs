//! Declares the symbols that the application's `recorder!` defines, so that code which does not know the recorder's
//! type can call it. The functions in [`recorder`](super::recorder), `starting` and `timeline` say what each does.

use crate::arch::Pinned;
use crate::clock::Rate;
use crate::ring::label::Label;
use crate::ring::{Draft, Next, Ring};
use core::sync::atomic::AtomicU32;

/// Declares each symbol and a safe function that calls it, or does nothing in an inert build:
/// one with the feature `off`, or for a target that does not use ELF.
macro_rules! linked {
    ($(extern $abi:literal fn $name:ident($($argument:ident: $type:ty),*) $(-> $result:ty)?;)*) => {$(
        #[cfg(inert)]
        #[inline(always)]
        pub(crate) fn $name($(_: $type),*) $(-> $result)? {
            Default::default()
        }

        #[cfg(not(inert))]
        #[inline(always)]
        pub(crate) fn $name($($argument: $type),*) $(-> $result)? {
            unsafe extern $abi {
                // A missing recorder shows only as an undefined symbol, so the symbol's name tells the user what to
                // do.
                #[link_name = concat!("tracecore_needs_exactly_one_recorder_macro__", stringify!($name))]
                safe fn symbol($($argument: $type),*) $(-> $result)?;
            }
            symbol($($argument),*)
        }
    )*};
}

linked! {
    extern "C" fn labelled(label: Label);
    extern "C" fn labelled_id(label: Label, id: usize);
    extern "C" fn labelled_number(label: Label, number: usize);
    extern "C" fn site(address: u32);
    extern "C" fn site_number(address: u32, number: u32, kind: Label);
    extern "C" fn enter_site(address: u32);
    extern "C" fn enter_numbered(number: u16, kind: Label);
    extern "C" fn exit();
    extern "C" fn idle(is_idle: bool);
    extern "C" fn switch(task: usize);
    extern "Rust" fn make_way() -> bool;
    extern "Rust" fn write_draft(draft: &Draft) -> bool;
    extern "Rust" fn write_checkpoint(next: Next) -> bool;
    extern "Rust" fn heartbeat() -> u64;
    extern "Rust" fn vouch();
    extern "Rust" fn start(timebase: Option<Rate>, from_zero: bool);
    extern "Rust" fn drain_was_taken() -> bool;
    extern "Rust" fn start_clock() -> Option<Rate>;
    extern "Rust" fn give_rate(rate: Rate) -> Option<Rate>;
    extern "Rust" fn hand_off_clock();
    extern "Rust" fn resume_clock() -> bool;
    extern "Rust" fn count_at_stamp(stamp: u64) -> u64;
    extern "Rust" fn pair_clocks();
    extern "Rust" fn write_back();
    extern "Rust" fn previous_ring(index: usize) -> Option<Ring<'static>>;
    extern "Rust" fn shared_word() -> Option<&'static AtomicU32>;
    extern "Rust" fn ring_count() -> usize;
    extern "Rust" fn ring(index: usize) -> Option<Ring<'static>>;
    extern "Rust" fn current_ring() -> Option<Ring<'static>>;
}

#[cfg(any(target_arch = "riscv64", all(doc, target_pointer_width = "64")))]
linked! {
    extern "Rust" fn enter_firmware(label: Label, id: usize);
    extern "Rust" fn count() -> u64;
}

/// Records a message, metadata or a site's values, and returns whether there was room.
#[inline]
pub(crate) fn write(label: Label, payload: &[u8]) -> bool {
    write_draft(&Draft::with_payload(label, payload))
}

/// Records a checkpoint on the running core, and returns whether there was room.
#[inline(always)]
pub(crate) fn checkpoint() -> bool {
    write_checkpoint(Next::ShortRecord)
}

/// Opens the next page now if this one is nearly full, for a caller that is about to sleep.
/// That takes as long as a dozen events, and would otherwise hold up the next wake-up.
#[inline(always)]
pub(crate) fn prepare_for_wake_up() {
    if current_ring().is_some_and(Ring::lacks_room_for_burst) {
        write_checkpoint(Next::Burst);
    }
}

/// Puts the present time in the running core's ring.
#[inline(always)]
pub(crate) fn mark_time() {
    checkpoint();
    pair_clocks();
}

/// Keeps the caller on its core, in a build where swaps are made by masking interrupts. Call it before looking up
/// that core's ring, and hold the result until after the last swap in that ring.
#[inline(always)]
pub(crate) fn pin() -> Pinned {
    Pinned::new(|| ring_count() > 1)
}

#[inline(always)]
pub(crate) fn rings() -> impl Iterator<Item = Ring<'static>> {
    (0..).map_while(ring)
}

/// Stops every ring of a flight recorder, and gets the rings out of any cache.
#[inline]
pub(crate) fn freeze() {
    rings().for_each(|ring| ring.freeze());
    write_back();
}

/// Moves handed-over rings to `memory`, if that is given, and returns their size.
///
/// # Safety
///
/// `memory` is null, or holds rings for as long as they are there.
#[cfg(not(inert))]
#[inline]
pub(crate) unsafe fn place_rings(memory: Option<*mut u8>) -> usize {
    unsafe extern "Rust" {
        fn tracecore_recorder_macro_must_say_memory_handed_over(memory: Option<*mut u8>) -> usize;
    }
    // SAFETY: the caller's.
    unsafe { tracecore_recorder_macro_must_say_memory_handed_over(memory) }
}

#[cfg(inert)]
#[inline]
pub(crate) unsafe fn place_rings(_: Option<*mut u8>) -> usize {
    0
}
