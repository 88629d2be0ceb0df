//! A clock that moves only when it is told to.

use super::{Clock, ClockSpec, Rate};
use core::sync::atomic::{AtomicU32, Ordering::Relaxed};

/// A clock for tests. One context at a time may move it, while no other records.
#[derive(Debug)]
pub struct Scripted {
    spec: ClockSpec,
    /// Ticks since the counter was zero, low word first: not every target has 64-bit atomics.
    elapsed: [AtomicU32; 2],
}

impl Scripted {
    /// A 64-bit clock that stands at zero.
    pub const fn new(rate: Rate) -> Self {
        Self::with_spec(ClockSpec::new("scripted", rate))
    }

    /// A clock that wraps and counts as `spec` says.
    pub const fn with_spec(spec: ClockSpec) -> Self {
        Self { spec, elapsed: [AtomicU32::new(0), AtomicU32::new(0)] }
    }

    /// Moves the clock on by `ticks`.
    pub fn advance(&self, ticks: u64) {
        let elapsed = self.elapsed().wrapping_add(ticks);
        self.elapsed[0].store(elapsed as u32, Relaxed);
        self.elapsed[1].store((elapsed >> 32) as u32, Relaxed);
    }

    fn elapsed(&self) -> u64 {
        u64::from(self.elapsed[0].load(Relaxed)) | u64::from(self.elapsed[1].load(Relaxed)) << 32
    }
}

impl Clock for Scripted {
    fn spec(&self) -> ClockSpec {
        self.spec
    }

    fn read(&self) -> u64 {
        let count = self.elapsed().checked_rem(self.spec.period).unwrap_or(self.elapsed());
        if self.spec.counts_down { self.spec.last_count() - count } else { count }
    }
}
