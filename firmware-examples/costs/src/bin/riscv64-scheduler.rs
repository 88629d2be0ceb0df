//! A kernel's events on four harts, 2,000 cycles apart, with ids in the upper half.
//!
//! QEMU's `mcycle` counts the instructions of all harts together. So one hart does the work, and
//! takes the id of each in turn.
#![no_std]
#![no_main]

use costs::kernel::Kernel;
use costs::{Scheduler, Stopwatch};
use riscv_board::{Uart, hart};
use tracecore::clock::riscv::Mcycle;
use tracecore::clock::{Clock, Rate};

const CLOCK: Mcycle = Mcycle::in_machine_mode(Rate::hz(1_000_000_000));
const HARTS: usize = 4;

tracecore::recorder! { clock: CLOCK, cores: HARTS, core: hart, bytes: 64 << 10 }

// The figures need the floating-point unit, which is off at reset.
riscv_board::entry!(main, "li t0, 1 << 13", "csrs mstatus, t0");

extern "C" fn main() -> ! {
    // As under Linux: the image is at the very top, and the heap in the map of all memory.
    let heap = cfg!(feature = "many").then_some(0xFFFF_FFD8_0210_0000);
    let scheduler = Scheduler {
        kernel: Kernel { data: 0xFFFF_FFFF_8120_0000, heap },
        stopwatch: Stopwatch { now: || CLOCK.read() as u32, per_tick: 1.0, calls: 0 },
        pause: || riscv_board::spend(2000),
    };
    scheduler.measure(&mut Uart::Virt, || riscv_board::pose_as_hart((hart() + 1) % HARTS));
    riscv_board::exit(0)
}
