//! The timer's trap. It runs on the stack of whatever it interrupts.

use crate::books::{self, Account, Tally};
use crate::{CLOCK, process};
use core::arch::{asm, naked_asm};
use riscv_board::sbi;
use tracecore::clock::Clock;
use tracecore::interrupt;

/// A millisecond.
const QUANTUM: u64 = 10_000;
const TIMER: usize = 1 << 5;

pub(crate) fn install() {
    set_next_tick();
    // SAFETY: `entry` keeps every register, and interrupts are still off.
    unsafe { asm!("csrw stvec, {}", "csrw sie, {}", in(reg) entry as *const (), in(reg) TIMER) };
}

pub(crate) fn set_next_tick() {
    sbi::set_timer(CLOCK.read() + QUANTUM);
}

pub(crate) fn mask() {
    // SAFETY: it only holds interrupts back.
    unsafe { asm!("csrci sstatus, 2") };
}

pub(crate) fn unmask() {
    // SAFETY: the caller holds no lock.
    unsafe { asm!("csrsi sstatus, 2") };
}

/// Idles until the next tick, and takes it. Interrupts are off before and after.
pub(crate) fn sleep() {
    books::turn_to(Account::Idle, tracecore::idle_begin);
    riscv_board::wfi();
    books::turn_to(Account::Main, tracecore::idle_end);
    unmask();
    mask();
}

pub(crate) fn halt() -> ! {
    sbi::set_timer(u64::MAX);
    loop {
        riscv_board::wfi();
    }
}

/// It leaves `tp` alone, since that is the hart's and the process may come back on another.
#[unsafe(naked)]
extern "C" fn entry() {
    naked_asm!(
        ".balign 4",
        "addi sp, sp, -256",
        ".irp r, 1,5,6,7,10,11,12,13,14,15,16,17,28,29,30,31",
        "sd x\\r, 8*\\r(sp)",
        ".endr",
        "csrr t0, sepc",
        "csrr t1, sstatus",
        "sd t0, 16(sp)",
        "sd t1, 24(sp)",
        "call {handle}",
        "ld t0, 16(sp)",
        "ld t1, 24(sp)",
        "csrw sepc, t0",
        "csrw sstatus, t1",
        ".irp r, 1,5,6,7,10,11,12,13,14,15,16,17,28,29,30,31",
        "ld x\\r, 8*\\r(sp)",
        ".endr",
        "addi sp, sp, 256",
        "sret",
        handle = sym handle,
    )
}

extern "C" fn handle() {
    let interrupted = books::present_account();
    let guard = books::turn_to(Account::Timer, || interrupt!("timer"));
    books::count(Tally::Traps);
    set_next_tick();
    process::tick();
    books::turn_to(interrupted, || drop(guard));
}
