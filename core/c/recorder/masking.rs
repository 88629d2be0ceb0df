//! Implements `critical-section` for the C library, by masking the running core's interrupts. tracecore uses it in
//! place of compare-and-swap, on a core that has none or with the option MASKING.
//!
//! It does not exclude other cores, so it is no general critical section, and the archive must not export it.

#[cfg(any(target_arch = "arm", target_arch = "riscv32", target_arch = "riscv64"))]
critical_section::set_impl!(OwnCore);

struct OwnCore;

#[cfg(target_arch = "arm")]
// SAFETY: tracecore needs only the running core's contexts shut out. No other code can call this, since the archive
// makes the symbol local.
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
