//! The clocks that only a C program needs. `build/clock.rs` chooses among these and tracecore's own.
#![allow(dead_code, reason = "a build uses at most two")]

use tracecore::clock::{Clock, ClockSpec, read_split};

/// A clock that calls the application's C function `tracecore_read_clock` or `tracecore_read_reference`.
pub struct Function(pub extern "C" fn() -> u64, pub ClockSpec);

impl Clock for Function {
    #[inline(always)]
    fn spec(&self) -> ClockSpec {
        self.1
    }

    #[inline(always)]
    fn read(&self) -> u64 {
        self.0()
    }
}

/// A counter of more than 32 bits, whose high half is in the register after its low half.
pub struct Halves {
    pub address: usize,
    /// The bits that belong to the count. The high register may keep flags above them.
    pub mask: u64,
    pub spec: ClockSpec,
}

impl Clock for Halves {
    #[inline(always)]
    fn spec(&self) -> ClockSpec {
        self.spec
    }

    #[inline(always)]
    fn read(&self) -> u64 {
        // SAFETY: the build's options say that the counter is there.
        let half = |offset| unsafe { ((self.address + offset) as *const u32).read_volatile() };
        read_split(|| half(4), || half(0)) & self.mask
    }
}
