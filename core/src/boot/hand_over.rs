//! Passes the rings from one boot stage to the next, which is a separately linked program.
//!
//! The two stages must agree on the rings' layout and on the clock. `resume` checks that before it changes
//! anything.

use super::end_stage;
use crate::bind::starting::announce_drain;
use crate::bind::{calls, sharing, sites};
use crate::clock::Rate;
use crate::record::run::{record_setup, running_ring};
use crate::ring::Reader;
use core::fmt;
use tracecore_wire::metadata::Setup;

/// Why [`resume`] could not take over. Tracepoints do nothing then, until [`begin`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub enum ResumeError {
    /// No stage has called [`hand_off`] on this memory since it was last taken over.
    NotHandedOff,
    /// The stage before has another version of the format, or other `cores`, `bytes` or `names`.
    OtherLayout,
    /// The stage before has a clock of another period, or only one of the two stages has a counter
    /// for each core and no reference for it.
    OtherClock,
}

impl fmt::Display for ResumeError {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(match self {
            Self::NotHandedOff => "no trace was handed off here: check the address, and that the stage before calls `hand_off`",
            Self::OtherLayout => "the stages' recorders differ: give them the same cores, bytes, names and tracecore",
            Self::OtherClock => "the stages' clocks differ: let them read the same counter",
        })
    }
}

impl core::error::Error for ResumeError {}

/// How many bytes the rings take.
pub fn size() -> usize {
    // SAFETY: it changes nothing.
    unsafe { calls::place_rings(None) }
}

/// Clears `memory` and starts tracing there. It takes the place of [`start`](crate::start).
///
/// With a clock that all cores share, times count from the clock's zero, which is usually the reset. With a paired
/// clock whose counters both have 64 bits, they count from the zero of its reference.
///
/// # Safety
///
/// `memory` is aligned to 8, and its first [`size`] bytes belong to tracing from now on.
/// No other core records during the call.
pub unsafe fn begin(memory: *mut u8) {
    // SAFETY: the caller's.
    unsafe { begin_with(memory, None) }
}

/// As [`begin`]. `timebase` is the rate of RISC-V's `time`, for a clock that chooses between that and `cycle`.
pub(crate) unsafe fn begin_with(memory: *mut u8, timebase: Option<Rate>) {
    // SAFETY: the caller gives us the memory, and zeros are rings that have not started.
    unsafe {
        memory.write_bytes(0, size());
        calls::place_rings(Some(memory));
    }
    calls::start(timebase, true);
    for ring in
        calls::rings().filter(|ring| ring.setup().flags & (Setup::PER_CORE | Setup::PAIRED) == 0)
    {
        ring.change_setup(|setup| setup.since_ticks = 0);
    }
}

/// Ends this core's stage, and leaves the rings and the drain to the next program.
///
/// Record nothing after it, on any core. Only riscv64 firmware goes on, through `firmware::Hart`.
pub fn hand_off() {
    calls::rings().for_each(|ring| ring.set_admits_firmware(false));
    calls::pair_clocks();
    end_stage();
    calls::hand_off_clock();
    if let Some(first) = calls::ring(0) {
        first.set_reader(Reader::NextStage);
    }
}

/// Carries on the trace that the stage before handed off. It takes the place of [`start`](crate::start).
///
/// The clock must be the same counter as that stage's, and is not started again. Where the counters
/// have 64 bits, either stage may instead have a paired clock with that counter as its reference.
///
/// # Errors
///
/// If there is no such trace, or the recorders differ. The memory is not changed then.
///
/// # Safety
///
/// As for [`begin`].
pub unsafe fn resume(memory: *mut u8) -> Result<(), ResumeError> {
    // SAFETY: the caller gives us the memory, and any bits are valid atomic integers.
    unsafe { calls::place_rings(Some(memory)) };
    if cfg!(inert) {
        return Ok(());
    }
    if let Err(error) = take_over() {
        // SAFETY: null stands for no rings.
        unsafe { calls::place_rings(Some(core::ptr::null_mut())) };
        return Err(error);
    }
    calls::rings().for_each(|ring| ring.set_reader(Reader::Nobody));
    announce_drain();
    sharing::admit_firmware();
    Ok(())
}

fn take_over() -> Result<(), ResumeError> {
    let first = calls::ring(0).filter(|ring| ring.is_ready()).ok_or(ResumeError::NotHandedOff)?;
    let cores = usize::from(first.setup().cores);
    if !calls::rings().all(|ring| ring.has_our_layout()) || cores != calls::ring_count() {
        Err(ResumeError::OtherLayout)
    } else if !first.is_read_by(Reader::NextStage) {
        Err(ResumeError::NotHandedOff)
    } else {
        calls::resume_clock().then_some(()).ok_or(ResumeError::OtherClock)
    }
}

/// Says where the rings are after a change of address space. Call it before anything records there,
/// and with no span open if the program itself has moved.
///
/// # Safety
///
/// `memory` is the new address of the same rings. No other core records during the call.
pub unsafe fn relocate(memory: *mut u8) {
    // SAFETY: the caller guarantees that these are our rings.
    unsafe { calls::place_rings(Some(memory)) };
    // The program's code may have moved too, and the host translates recorded addresses by the setup's `anchor`.
    // The drain sends only the latest setup, so put the old one in the ring for the addresses recorded so far.
    running_ring().into_iter().for_each(record_setup);
    for ring in calls::rings().filter(|ring| ring.setup().anchor != sites::anchor()) {
        ring.change_setup(|setup| {
            setup.generation = setup.generation.wrapping_add(1);
            setup.anchor = sites::anchor();
        });
    }
    running_ring().into_iter().for_each(record_setup);
}
