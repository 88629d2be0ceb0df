//! One trace through separately linked boot stages. `docs/riscv64-bring-up.md` is the guide.
//!
//! Each stage declares the same [`recorder!`](crate::recorder), with `memory: handed_over`, so
//! that the rings lie outside every stage's image. The first stage calls [`begin`]; each stage
//! calls [`hand_off`] before it jumps; and the next calls [`resume`]. Any of them may drain.
//!
//! [`stage`] and [`end_stage`] make the waterfall, and work with any recorder.

use crate::link::{calls, sites};
use crate::record::run::{record_setup, running_ring};
use crate::ring::header::HANDED_OFF;
use crate::ring::slot::Label;
use crate::wire::{Setup, StageBegin, code};
use core::fmt;
use core::sync::atomic::Ordering::Relaxed;

/// Why [`resume`] could not take over. Tracepoints do nothing then, until [`begin`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub enum ResumeError {
    /// No stage has called [`hand_off`] on this memory since it was last taken over.
    NotHandedOff,
    /// The stage before has another version of the format, or other `cores`, `bytes` or `names`.
    OtherLayout,
    /// The stage before has a clock of another period.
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
/// With a clock that all cores share, times count from its zero, which is usually the reset.
///
/// # Safety
///
/// `memory` is aligned to 8, and its first [`size`] bytes belong to tracing from now on.
/// No other core records during the call.
pub unsafe fn begin(memory: *mut u8) {
    // SAFETY: the caller gives us the memory, and zeros are rings that have not started.
    unsafe {
        memory.write_bytes(0, size());
        calls::place_rings(Some(memory));
    }
    calls::start();
    for ring in
        calls::rings().filter(|ring| ring.setup().flags & (Setup::PER_CORE | Setup::PAIRED) == 0)
    {
        ring.change_setup(|setup| setup.since_ticks = 0);
    }
}

/// Ends this core's stage, and leaves the rings and the drain to the next program.
///
/// Record nothing after it, on any core.
pub fn hand_off() {
    end_stage();
    if let Some(first) = calls::ring(0) {
        first.header.reader.store(HANDED_OFF, Relaxed);
    }
}

/// Carries on the trace that the stage before handed off. It takes the place of [`start`](crate::start).
///
/// The clock must be the same counter as that stage's, and is not started again.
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
    let Some(own) = calls::own_setup() else { return Ok(()) };
    if let Err(error) = check(&own) {
        // SAFETY: null stands for no rings.
        unsafe { calls::place_rings(Some(core::ptr::null_mut())) };
        return Err(error);
    }
    for ring in calls::rings() {
        ring.header.reader.store(0, Relaxed);
        ring.change_setup(|setup| {
            let (since_ticks, since_ns, generation) =
                (setup.since_ticks, setup.since_ns, setup.generation.wrapping_add(1));
            let rate = if setup.rate_ticks == 0 { &own } else { &*setup };
            *setup = Setup {
                generation,
                since_ticks,
                since_ns,
                rate_ticks: rate.rate_ticks,
                rate_seconds: rate.rate_seconds,
                ..own
            };
        });
    }
    Ok(())
}

fn check(own: &Setup) -> Result<(), ResumeError> {
    let first = calls::ring(0).filter(|ring| ring.is_ready()).ok_or(ResumeError::NotHandedOff)?;
    let theirs = first.setup();
    if !calls::rings().all(|ring| ring.has_our_layout()) || theirs.cores != own.cores {
        Err(ResumeError::OtherLayout)
    } else if first.header.reader.load(Relaxed) != HANDED_OFF {
        Err(ResumeError::NotHandedOff)
    } else if theirs.period != own.period {
        Err(ResumeError::OtherClock)
    } else {
        Ok(())
    }
}

/// Says where the rings are after a change of address space. Call it before anything records there.
///
/// # Safety
///
/// `memory` is the new address of the same rings. No other core records during the call.
pub unsafe fn relocate(memory: *mut u8) {
    // SAFETY: the caller vouches that these are our rings.
    unsafe { calls::place_rings(Some(memory)) };
    // The program's own addresses may have moved too.
    for ring in calls::rings() {
        ring.change_setup(|setup| setup.anchor = sites::base());
    }
}

/// Records that this core begins the stage `name`, which ends any stage that it was in.
pub fn stage(name: &str) {
    record_stage(name, None);
}

/// As [`stage`], for a stage that began when the clock's register read `stamp`.
///
/// Assembly can take that before there is a stack: see [`early_stamp!`](crate::early_stamp).
pub fn stage_since(name: &str, stamp: u64) {
    record_stage(name, Some(stamp));
}

/// Records that this core leaves its stage. Its time is unknown until it records again.
pub fn end_stage() {
    calls::write(Label::system(code::STAGE_END), &[]);
}

fn record_stage(name: &str, stamp: Option<u64>) {
    let Some(ring) = running_ring() else { return };
    record_setup(ring);
    let stage = StageBegin {
        since: stamp.map(calls::count_up),
        name: name.as_bytes().get(..64).unwrap_or(name.as_bytes()),
    };
    if let Ok(payload) = postcard::to_slice(&stage, &mut [0; 80]) {
        calls::write(Label::system(code::STAGE_BEGIN), payload);
    }
}

/// RISC-V assembly that reads a counter into a register, for `global_asm!`. It needs no stack and
/// no memory, so it can be a stage's first instruction.
///
/// `early_stamp!(time, "a2")` and `early_stamp!(mcycle, "a2")` read a CSR, and
/// `early_stamp!(mtime = "0x0200BFF8", "a2")` reads memory. On RV32, name a second register for
/// the high half, and a third for the macro to use: `early_stamp!(time, "a2", "a3", "t0")`.
#[macro_export]
macro_rules! early_stamp {
    (mtime = $address:literal, $register:literal) => {
        concat!("li ", $register, ", ", $address, "\nld ", $register, ", (", $register, ")")
    };
    (mtime = $address:literal, $low:literal, $high:literal, $spare:literal) => {
        concat!(
            "99: li ", $spare, ", ", $address, "\nlw ", $high, ", 4(", $spare, ")\nlw ", $low,
            ", (", $spare, ")\n", "lw ", $spare, ", 4(", $spare, ")\nbne ", $high, ", ", $spare,
            ", 99b"
        )
    };
    ($csr:ident, $register:literal) => {
        concat!("csrr ", $register, ", ", stringify!($csr))
    };
    ($csr:ident, $low:literal, $high:literal, $spare:literal) => {
        concat!(
            "99: csrr ",
            $high,
            ", ",
            stringify!($csr),
            "h\ncsrr ",
            $low,
            ", ",
            stringify!($csr),
            "\n",
            "csrr ",
            $spare,
            ", ",
            stringify!($csr),
            "h\nbne ",
            $high,
            ", ",
            $spare,
            ", 99b"
        )
    };
}
