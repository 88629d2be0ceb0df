//! Masks the running core's interrupts, on a core with no compare-and-swap or with the option MASKING.

#[cfg(any(target_arch = "arm", target_arch = "riscv32", target_arch = "riscv64"))]
critical_section::set_impl!(OwnCore);

struct OwnCore;

#[cfg(target_arch = "arm")]
// SAFETY: only tracecore can call it, since the archive keeps the symbol to itself.
unsafe impl critical_section::Impl for OwnCore {
    unsafe fn acquire() -> usize {
        let before;
        // SAFETY: it only holds interrupts off.
        unsafe {
            core::arch::asm!("mrs {}, PRIMASK", "cpsid i", out(reg) before, options(nostack))
        };
        before
    }

    unsafe fn release(before: usize) {
        // SAFETY: it puts back what `acquire` found.
        unsafe { core::arch::asm!("msr PRIMASK, {}", in(reg) before, options(nostack)) };
    }
}

#[cfg(any(target_arch = "riscv32", target_arch = "riscv64"))]
// SAFETY: as above.
unsafe impl critical_section::Impl for OwnCore {
    unsafe fn acquire() -> usize {
        let before: usize;
        // SAFETY: it only holds interrupts off.
        unsafe {
            core::arch::asm!("csrrci {}, {}, {}", out(reg) before, const Self::STATUS, const Self::ENABLED, options(nostack))
        };
        before & Self::ENABLED
    }

    unsafe fn release(before: usize) {
        // SAFETY: it puts back what `acquire` found.
        unsafe {
            core::arch::asm!("csrs {}, {}", const Self::STATUS, in(reg) before, options(nostack))
        };
    }
}

#[cfg(any(target_arch = "riscv32", target_arch = "riscv64"))]
impl OwnCore {
    /// `sstatus` or `mstatus`, and its bit that enables interrupts.
    const STATUS: usize = if cfg!(supervisor) { 0x100 } else { 0x300 };
    const ENABLED: usize = if cfg!(supervisor) { 1 << 1 } else { 1 << 3 };
}
