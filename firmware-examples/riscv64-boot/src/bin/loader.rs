//! The first stage. It has no drain and does not know the clock's rate. It holds a 5 ms delay.
#![no_std]
#![no_main]

use riscv_board::spend;
use riscv64_boot::{KERNEL, RINGS};
use tracecore::{boot, span};

riscv_board::entry!(main, tracecore::early_stamp!(time, "a2"));

extern "C" fn main(hart: usize, tree: *const u8, stamp: u64) -> ! {
    // SAFETY: nothing else uses that memory, and the other harts have not started.
    unsafe { boot::begin(RINGS as *mut u8) };
    boot::stage_since("loader", stamp);
    {
        let _span = span!("train DRAM");
        spend(5_000_000);
    }
    {
        let _span = span!("load kernel");
        spend(400_000);
    }
    boot::hand_off();
    // SAFETY: QEMU has loaded the kernel there.
    let kernel: extern "C" fn(usize, *const u8) -> ! = unsafe { core::mem::transmute(KERNEL) };
    kernel(hart, tree)
}
