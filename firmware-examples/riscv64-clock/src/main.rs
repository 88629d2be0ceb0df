//! What an event costs in supervisor mode, on a board whose SBI emulates `time` and on one where it is a register.
//!
//! It prints the instructions that an event takes. `instret` counts the SBI's too, so a trap shows.
#![no_std]
#![no_main]

use riscv_board::{Uart, sbi, spend};
use tracecore::clock::{Rate, riscv};
use tracecore::{Drain, instant, post_mortem, span};

const EVENTS: usize = 100;

#[cfg(not(feature = "time"))]
const CLOCK: riscv::UnderSbi = riscv::UnderSbi::new(Rate::UNKNOWN);
#[cfg(feature = "time")]
const CLOCK: riscv::Time = riscv::Time::below_machine_mode(Rate::UNKNOWN);

#[cfg(not(feature = "overwrite"))]
tracecore::recorder! { clock: CLOCK, bytes: 4096 }
#[cfg(feature = "overwrite")]
tracecore::recorder! { clock: CLOCK, bytes: 1024, mode: overwrite }

riscv_board::entry!(main);

extern "C" fn main(_hart: usize, tree: *const u8) -> ! {
    // SAFETY: OpenSBI passes QEMU's tree on.
    let (timebase, mut uart) =
        unsafe { (Rate::from_device_tree_at(tree).unwrap(), Uart::find(tree)) };
    tracecore::start();
    tracecore::set_rate(timebase);

    let before = instructions();
    (0..EVENTS).for_each(|_| instant!("event"));
    let each = (instructions() - before) / EVENTS;

    tracecore::idle(|| sbi::nap(5000));
    {
        let _span = span!("2,000,000 instructions");
        spend(2_000_000);
    }
    let ticks = tracecore::ticks_in(core::time::Duration::from_millis(2)).unwrap();
    uart.print(format_args!("instructions an event: {each}"));
    uart.print(format_args!("ticks in 2 ms: {ticks}"));
    let Ok(()) = if cfg!(feature = "overwrite") {
        post_mortem::dump(&mut uart)
    } else {
        Drain::take().unwrap().flush(&mut uart)
    };
    riscv_board::exit(0)
}

fn instructions() -> usize {
    let count;
    // SAFETY: OpenSBI lets the supervisor read it.
    unsafe { core::arch::asm!("csrr {}, instret", out(reg) count, options(nostack)) };
    count
}
