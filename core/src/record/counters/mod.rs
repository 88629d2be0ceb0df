//! Hardware counters for each span (feature `counters`).
//!
//! Once counters are selected, each span's edges carry their values, and the host reports the
//! differences and the instructions a cycle. Such an edge takes the recorder's general path.
//! On bare metal a difference includes whatever preempted the span; on Linux it is the thread's own.

#[cfg(all(feature = "std", target_os = "linux"))]
mod perf;
#[cfg(riscv)]
mod riscv;

#[cfg(all(feature = "std", target_os = "linux"))]
pub use perf::select_from_perf;
#[cfg(riscv)]
pub use riscv::select_in_machine_mode;

use crate::record::argument::Payload;
use core::sync::atomic::AtomicPtr;
use core::sync::atomic::Ordering::{Acquire, Release};
use tracecore_wire::Value;

/// What a counter counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct Counter(u8);

impl Counter {
    /// Clock cycles.
    pub const CYCLES: Self = Self(0);
    /// Retired instructions.
    pub const INSTRUCTIONS: Self = Self(2);
    /// Misses of the last cache, on Linux.
    pub const CACHE_MISSES: Self = Self(32);
    /// Mispredicted branches, on Linux.
    pub const BRANCH_MISSES: Self = Self(33);
    /// Page faults, on Linux.
    pub const PAGE_FAULTS: Self = Self(34);
    /// Nanoseconds for which the thread had a CPU, on Linux.
    pub const CPU_TIME: Self = Self(35);

    /// RISC-V's `hpmcounter3` to `hpmcounter31`. The application chooses their events.
    pub const fn hpm(number: u8) -> Option<Self> {
        if matches!(number, 3..=31) { Some(Self(number)) } else { None }
    }
}

/// Takes the values of the counters at one edge. About eight fit.
pub struct Readings<'a>(&'a mut Payload);

impl Readings<'_> {
    /// `None` says that the counter is not available, and the host names it as such.
    pub fn add(&mut self, counter: Counter, count: Option<u64>) {
        self.0.push(Value::Hardware(counter.0, count));
    }
}

/// The `fn(&mut Readings)` that was given to `select`, or null. It is stored with Release and loaded with Acquire,
/// so the function sees whatever was set up for it before `select`.
static READ: AtomicPtr<()> = AtomicPtr::new(core::ptr::null_mut());

/// From now on, `read` is called at each span's begin and end to give the counters. It runs in every context that
/// records.
pub fn select(read: fn(&mut Readings)) {
    READ.store(read as *mut (), Release);
}

#[inline(always)]
pub(crate) fn are_selected() -> bool {
    !READ.load(Acquire).is_null()
}

pub(crate) fn read_into(payload: &mut Payload) {
    // SAFETY: only `select` stores here, and null is how `None` is represented.
    let read =
        unsafe { core::mem::transmute::<*mut (), Option<fn(&mut Readings)>>(READ.load(Acquire)) };
    if let Some(read) = read {
        read(&mut Readings(payload));
    }
}
