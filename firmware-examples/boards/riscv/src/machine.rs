//! Machine mode on `virt`: its timer, its software interrupts and its traps.

use core::arch::asm;
use tracecore::clock::riscv::Mtime;
use tracecore::clock::{Clock, Rate};

pub const TIMER_HZ: u64 = 10_000_000;

const CLINT: usize = 0x200_0000;
const MTIME_ADDRESS: usize = CLINT + 0xBFF8;

// SAFETY: that is where `virt` has it.
pub const MTIME: Mtime = unsafe { Mtime::at(MTIME_ADDRESS, Rate::hz(TIMER_HZ)) };

/// The bits of `mie`.
pub const SOFTWARE_INTERRUPT: usize = 1 << 3;
pub const TIMER_INTERRUPT: usize = 1 << 7;

fn write(address: usize, value: u32) {
    // SAFETY: this module names only registers that `virt` has.
    unsafe {
        asm!("fence");
        (address as *mut u32).write_volatile(value);
        asm!("fence");
    }
}

/// Raises or clears the software interrupt of `hart`.
pub fn set_software_interrupt(hart: usize, raised: bool) {
    write(CLINT + 4 * hart, raised.into());
}

/// Interrupts this hart in `ticks`.
pub fn set_alarm(ticks: u64) {
    let (compare, due) = (CLINT + 0x4000 + 8 * crate::hart(), MTIME.read() + ticks);
    write(compare + 4, u32::MAX);
    write(compare, due as u32);
    write(compare + 4, (due >> 32) as u32);
}

/// Resets the board.
pub fn reset() -> ! {
    write(0x10_0000, 0x7777);
    loop {
        crate::wfi();
    }
}

/// Moves the low half of `mtime`.
pub fn set_mtime(low: u32) {
    write(MTIME_ADDRESS, low);
}

/// Sends traps to `handler`, and enables the `interrupts` in `mie`. [`unmask`] lets them be taken.
pub fn handle_traps(handler: extern "C" fn(), interrupts: usize) {
    // SAFETY: `trap_entry` saves what a call to `handler` may change. No handler uses floats.
    unsafe {
        asm!("csrw mscratch, {}", "la {1}, trap_entry", "csrw mtvec, {1}", "csrw mie, {2}", in(reg) handler, out(reg) _, in(reg) interrupts)
    };
}

/// Returns whether interrupts were on.
pub fn mask() -> bool {
    let status: usize;
    // SAFETY: it only holds interrupts off.
    unsafe { asm!("csrrci {}, mstatus, 8", out(reg) status) };
    status & 8 != 0
}

pub fn unmask() {
    // SAFETY: the examples share nothing with their handlers but atomics.
    unsafe { asm!("csrsi mstatus, 8") };
}

macro_rules! trap_entry {
    ($store:literal, $load:literal) => {
        core::arch::global_asm!(
            ".macro each_saved instruction",
            ".set offset, 0",
            ".irp register, ra, t0, t1, t2, t3, t4, t5, t6, a0, a1, a2, a3, a4, a5, a6, a7",
            r"\instruction \register, offset(sp)",
            ".set offset, offset + 8",
            ".endr",
            ".endm",
            ".globl trap_entry",
            ".balign 4",
            "trap_entry: addi sp, sp, -128",
            concat!("each_saved ", $store),
            "csrr t0, mscratch",
            "jalr t0",
            concat!("each_saved ", $load),
            "addi sp, sp, 128",
            "mret",
        );
    };
}
#[cfg(target_arch = "riscv64")]
trap_entry!("sd", "ld");
#[cfg(target_arch = "riscv32")]
trap_entry!("sw", "lw");

/// It excludes only this hart's own handlers, which is all that a ring for each hart needs.
#[cfg(feature = "masking")]
struct Masking;
#[cfg(feature = "masking")]
critical_section::set_impl!(Masking);

// SAFETY: only `tracecore` uses it, and only for words that one hart writes.
#[cfg(feature = "masking")]
unsafe impl critical_section::Impl for Masking {
    unsafe fn acquire() -> usize {
        mask().into()
    }

    unsafe fn release(were_on: usize) {
        if were_on != 0 {
            unmask();
        }
    }
}
