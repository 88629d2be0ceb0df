//! What the programs for Rocket's RTL share. `tests/rigs/rocket` has the board that they run on.
#![no_std]

pub mod board;
pub mod clock;
pub mod timer;

#[doc(hidden)]
pub use riscv_board;

use costs::kernel::Kernel;
use costs::{Scheduler, Stopwatch};
use tracecore::clock::riscv::Cycle;
use tracecore::clock::{Clock, Rate};

/// Defines `_start`. The floating-point unit is off at reset, and either mode can switch it on in `sstatus`.
#[macro_export]
macro_rules! entry {
    ($main:ident) => {
        $crate::riscv_board::entry!($main, "li t0, 1 << 13", "csrs sstatus, t0");
    };
}

/// The benchmark's workload for every recorder: 100 instructions between events, and ids in the upper half.
pub fn scheduler() -> Scheduler<impl Fn() -> u32, impl Fn() + Copy> {
    // SAFETY: machine mode may always read `cycle`, and OpenSBI lets supervisor mode.
    const CYCLE: Cycle = unsafe { Cycle::allowed(Rate::UNKNOWN) };
    Scheduler {
        kernel: Kernel { data: KERNEL_DATA, heap: None },
        stopwatch: Stopwatch { now: || CYCLE.read() as u32, per_tick: 1.0, calls: 100 },
        pause: || riscv_board::spend(100),
    }
}

/// The address that the ids of that workload start from.
pub const KERNEL_DATA: usize = 0xFFFF_FFFF_8120_0000;

/// Reports the mean cycles of an edge of `span`, and returns how many edges that recorded.
/// `between` follows each loop of calls, and is not counted.
pub fn measure_span_edge(span: impl Fn(), mut between: impl FnMut()) -> u32 {
    const LOOPS: u32 = 8;
    let (stopwatch, mut cycles) = (scheduler().stopwatch, 0.0);
    for _ in 0..LOOPS {
        cycles += stopwatch.mean(|_| span());
        between();
    }
    costs::report(&mut board::Serial, "record_span_edge", cycles / (2 * LOOPS) as f32);
    2 * LOOPS * stopwatch.calls
}
