//! The timers. Timer 1 runs free as the trace clock; the others raise interrupts.

use crate::Register;
use tracecore::clock::{self, ClockSpec, Rate};

/// The rate of every timer.
pub const HZ: u32 = 25_000_000;

const TIMER1: usize = 0x4000_1000;

// SAFETY: the register holds timer 1's count, and reading it changes nothing.
pub const CLOCK: clock::Timer = unsafe {
    clock::Timer::new(TIMER1 + 4, ClockSpec::new("TIMER1", Rate::hz(HZ as u64)).counts_down())
};

/// Starts [`CLOCK`] 10 ms before it wraps, so that every example crosses a wrap.
pub fn start_clock() {
    Register(TIMER1 + 8).write(u32::MAX);
    Register(TIMER1 + 4).write(HZ / 100);
    Register(TIMER1).write(1);
    // When QEMU skips sleep, it wakes the core only at the deadline after the one that was due.
    // A silent timer keeps that next deadline within 4 us.
    Timer::new(0x4000_2020, [8, 0, 0, 0xC], 0b1100_0010).start(100);
}

/// A timer that interrupts each time that it has counted down.
#[derive(Clone, Copy)]
pub struct Timer {
    control: Register,
    running: u32,
    reload: Register,
    count: Register,
    clear: Register,
}

impl Timer {
    pub const TIMER0: Self = Self::new(0x4000_0000, [0, 8, 4, 0xC], 0b1001);
    pub const DUALTIMER: Self = Self::new(0x4000_2000, [8, 0, 0, 0xC], 0b1110_0010);
    /// It raises the NMI.
    pub const WATCHDOG: Self = Self::new(0x4000_8000, [8, 0, 0xC, 0xC], 1);
    /// Any write clears its count, and it needs no acknowledgement.
    pub const SYSTICK: Self = Self::new(0xE000_E010, [0, 4, 8, 8], 0b111);

    const fn new(base: usize, [control, reload, count, clear]: [usize; 4], running: u32) -> Self {
        Self {
            control: Register(base + control),
            running,
            reload: Register(base + reload),
            count: Register(base + count),
            clear: Register(base + clear),
        }
    }

    /// Interrupts every `ticks`.
    #[inline]
    pub fn start(self, ticks: u32) {
        self.reload.write(ticks - 1);
        self.count.write(ticks - 1);
        self.control.write(self.running);
    }

    /// Call it in the handler.
    #[inline]
    pub fn acknowledge(self) {
        self.clear.write(1);
    }

    #[inline]
    pub fn stop(self) {
        self.control.write(0);
        self.reload.write(0xFF_FFFF);
        self.acknowledge();
    }
}
