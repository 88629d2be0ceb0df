//! The atomic port, with `mcycle`, which QEMU advances by one an instruction.
#![no_std]
#![no_main]

use costs::{Stopwatch, report};
use riscv_board::Uart;
use tracecore::clock::riscv::Mcycle;
use tracecore::clock::{Clock, Rate};

const CLOCK: Mcycle = Mcycle::in_machine_mode(Rate::hz(1_000_000_000));

tracecore::recorder! { clock: CLOCK, bytes: 128 << 10 }

// The figures need the floating-point unit, which is off at reset.
riscv_board::entry!(main, "li t0, 1 << 13", "csrs mstatus, t0");

extern "C" fn main() -> ! {
    Stopwatch { now: || CLOCK.read() as u32, per_tick: 1.0, calls: 4000 }
        .measure(&mut Uart::Virt, |metric, value| report(&mut Uart::Virt, metric, value));
    riscv_board::exit(0)
}
