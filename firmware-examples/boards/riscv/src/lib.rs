//! QEMU's `virt` and `sifive_u`: the little that the RISC-V examples need of them.
#![no_std]

pub mod machine;
#[cfg(target_arch = "riscv64")]
pub mod sbi;
mod uart;

pub use semihosting::process::exit;
pub use uart::Uart;

/// Defines `_start`, which runs the lines of assembly and then, on every hart that gets there,
/// `$main(hart, device_tree, a2)`. QEMU's RAM starts as zeros, so nothing clears `.bss`.
#[macro_export]
macro_rules! entry {
    ($main:ident $(, $first:expr)*) => {
        core::arch::global_asm!(
            ".pushsection .text.start, \"ax\"",
            ".globl _start",
            "_start:",
            $($first,)*
            "mv tp, a0",
            "la sp, stacks_end",
            "slli t0, a0, 14",
            "sub sp, sp, t0",
            "j {main}",
            ".popsection",
            main = sym $main,
        );
    };
}

/// The running hart's id. `mhartid` would trap below machine mode, so `entry!` keeps it in `tp`.
///
/// It is not `pure`, since a task may be moved between two calls.
#[inline(always)]
pub fn hart() -> usize {
    let hart;
    // SAFETY: it only reads a register.
    unsafe { core::arch::asm!("mv {}, tp", out(reg) hart, options(nomem, nostack)) };
    hart
}

/// Makes [`hart`] return `id` from now on, as it would for a task that was moved to that hart.
#[inline(always)]
pub fn pose_as_hart(id: usize) {
    // SAFETY: nothing else uses `tp`.
    unsafe { core::arch::asm!("mv tp, {}", in(reg) id, options(nostack)) };
}

/// Waits until an enabled interrupt is pending, even while interrupts are off.
#[inline(always)]
pub fn wfi() {
    // SAFETY: it only waits.
    unsafe { core::arch::asm!("wfi") };
}

/// Runs `count` instructions, to within two.
#[inline(always)]
pub fn spend(count: usize) {
    // SAFETY: it only counts down a register.
    unsafe {
        core::arch::asm!("2: addi {0}, {0}, -2", "bgtz {0}, 2b", inout(reg) count => _, options(nostack))
    };
}
