//! Calls from supervisor mode to OpenSBI.

use core::arch::asm;
use tracecore::clock::riscv::Time;
use tracecore::clock::{Clock, Rate};

fn call(extension: &[u8], function: usize, [a0, a1, a2]: [usize; 3]) -> bool {
    let extension = extension.iter().fold(0usize, |id, &letter| id << 8 | usize::from(letter));
    let error: usize;
    // SAFETY: the calls below only start a hart at our own entry, or set the timer.
    unsafe {
        asm!("ecall", in("a7") extension, in("a6") function, inlateout("a0") a0 => error, inlateout("a1") a1 => _, in("a2") a2)
    };
    error == 0
}

/// Starts `hart` at this program's entry. False if there is no such hart to start.
pub fn start_hart(hart: usize, tree: *const u8) -> bool {
    unsafe extern "C" {
        fn _start();
    }
    call(b"HSM", 0, [hart, _start as *const () as usize, tree as usize])
}

/// The timer's interrupt is pending from when the `time` counter reaches `ticks`.
pub fn set_timer(ticks: u64) {
    call(b"TIME", 0, [ticks as usize, 0, 0]);
}

/// Sleeps for `ticks` of the `time` counter.
pub fn nap(ticks: u64) {
    set_timer(Time::below_machine_mode(Rate::UNKNOWN).read() + ticks);
    // SAFETY: interrupts stay off, so the timer only ends the wait.
    unsafe { asm!("csrs sie, {0}", "wfi", "csrc sie, {0}", in(reg) 1 << 5) };
}
