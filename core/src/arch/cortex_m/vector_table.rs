//! A copy of the vector table in RAM, in which each traced entry leads through one function.

use crate::integration::interrupts::Unsupported;
use crate::record::context::{enter_numbered, interrupt_exit};
use tracecore_wire::code;
use core::arch::asm;
use core::sync::atomic::{AtomicUsize, Ordering::Relaxed};

const VTOR: *mut usize = 0xE000_ED08_usize as _;
const FIRST_LINE: usize = 16;
const NMI: usize = 2;
const SYSTICK: usize = 15;

#[cfg_attr(cortex_m_mainline, repr(align(1024)))]
#[cfg_attr(not(cortex_m_mainline), repr(align(256)))]
struct Table([AtomicUsize; if cfg!(cortex_m_mainline) { 256 } else { 64 }]);

// SAFETY: it is atomic integers.
static TABLE: Table = unsafe { core::mem::zeroed() };
/// The address of the table that was in use before. Stored before VTOR changes.
static ORIGINAL: AtomicUsize = AtomicUsize::new(0);

/// Traces the NMI, SysTick and every external interrupt.
///
/// Faults, SVCall, PendSV and the debug monitor depend on their entry frame, and are left alone.
/// It takes 1 KiB of RAM, or 256 bytes on a Cortex-M0+ or M23.
///
/// # Context
///
/// Privileged. With several cores, call it on each: they must have the same vector table.
///
/// # Errors
///
/// If the core has no VTOR, as a Cortex-M0, or more lines than the copy holds.
pub fn trace_all() -> Result<(), Unsupported> {
    redirect(|_| true)
}

/// As [`trace_all`], for these numbers as CMSIS has them: SysTick is -1. It replaces an earlier choice.
///
/// # Errors
///
/// As for [`trace_all`].
pub fn trace_only(numbers: &[i16]) -> Result<(), Unsupported> {
    redirect(|number| numbers.contains(&number))
}

pub(crate) fn redirect(is_chosen: impl Fn(i16) -> bool) -> Result<(), Unsupported> {
    if cfg!(feature = "off") {
        return Ok(());
    }
    let (own, count) = (TABLE.0.as_ptr().expose_provenance(), vector_count());
    let entries = TABLE.0.get(..count).ok_or(Unsupported)?;
    // SAFETY: VTOR reads as zero where there is none.
    let present = unsafe { VTOR.read_volatile() };
    if present != own {
        ORIGINAL.store(present, Relaxed);
    }
    for (index, entry) in entries.iter().enumerate() {
        let may_be_traced = index == NMI || index >= SYSTICK;
        let is_traced = may_be_traced && is_chosen(index as i16 - FIRST_LINE as i16);
        entry.store(if is_traced { traced as *const () as usize } else { original(index) }, Relaxed);
    }
    // SAFETY: each entry leads to the handler that it did before.
    unsafe {
        asm!("dsb");
        VTOR.write_volatile(own);
        asm!("dsb", "isb");
        if VTOR.read_volatile() == own { Ok(()) } else { Err(Unsupported) }
    }
}

extern "C" fn traced() {
    let exception = active_exception();
    enter_numbered(exception as u16, code::INTERRUPT_CORTEX_M);
    // SAFETY: the core would have called this entry.
    unsafe { core::mem::transmute::<usize, extern "C" fn()>(original(exception as usize))() };
    interrupt_exit();
}

/// 0 in thread mode.
#[inline(always)]
pub(crate) fn active_exception() -> u32 {
    let exception;
    // SAFETY: it only reads a register.
    unsafe { asm!("mrs {}, IPSR", out(reg) exception, options(nomem, nostack, preserves_flags)) };
    exception
}

#[inline(always)]
fn original(index: usize) -> usize {
    let (address, entry) = (ORIGINAL.load(Relaxed) + 4 * index, &mut 0);
    // SAFETY: the core reads the same memory. It is assembly since the address may be 0.
    unsafe { asm!("ldr {}, [{}]", out(reg) *entry, in(reg) address, options(readonly, nostack)) };
    *entry
}

fn vector_count() -> usize {
    const ICTR: *const usize = 0xE000_E004_usize as _;
    // Armv6-M has no such register, and at most 32 lines.
    // SAFETY: every later Cortex-M has it.
    let blocks = if cfg!(armv6m) { 1 } else { (unsafe { ICTR.read_volatile() } & 15) + 1 };
    // The last block of a core with 240 lines is half full.
    if blocks == 8 { 256 } else { FIRST_LINE + 32 * blocks }
}
