//! Traces a Cortex-M's handlers by pointing VTOR at a copy of the vector table in RAM.
//!
//! In the copy, each traced entry holds `traced`, which looks the real handler up in the original table and calls it
//! between two records. So the original table must stay where it is, and must hold the handler of every traced
//! entry.

use super::Unsupported;
use crate::arch::vectors::{COPY, VTOR};
use crate::record::context::{enter_numbered, interrupt_exit};
use core::arch::asm;
use core::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use tracecore_wire::code;

const FIRST_LINE: usize = 16;
const NMI: usize = 2;
const SYSTICK: usize = 15;

/// The copy of the vector table. VTOR needs a table to be aligned to its size, rounded up to a power of two.
/// Armv8-M's mainline has up to 480 interrupt lines, Armv7-M up to 240, and Armv6-M 32.
#[cfg_attr(armv8m_mainline, repr(align(2048)))]
#[cfg_attr(all(cortex_m_mainline, not(armv8m_mainline)), repr(align(1024)))]
#[cfg_attr(not(cortex_m_mainline), repr(align(256)))]
struct Table([AtomicUsize; ENTRIES]);

const ENTRIES: usize = core::cfg_select! {
    armv8m_mainline => 512,
    cortex_m_mainline => 256,
    _ => 64,
};

// SAFETY: it is atomic integers.
#[unsafe(link_section = ".bss.tracecore_vectors")]
static TABLE: Table = unsafe { core::mem::zeroed() };
/// The address of the table that was in use before. Stored before VTOR changes.
static ORIGINAL: AtomicUsize = AtomicUsize::new(0);

/// Traces the NMI, SysTick and every external interrupt.
///
/// Faults, SVCall, PendSV and the debug monitor depend on the registers and the stack at their entry, and are left
/// alone. So is an entry that only leads to a breakpoint, since an SDK may check for that default before it installs
/// a handler. Call this again to trace the handlers that were installed since.
///
/// It takes 1 KiB of RAM: 2 KiB on a Cortex-M33 or later, and 256 bytes on an M0+ or M23.
///
/// # Context
///
/// Privileged. With several cores, call it on each: they must have the same vector table.
///
/// # Errors
///
/// If the core has no VTOR, as a Cortex-M0, or more lines than the copy holds. Or if `.bss` is in
/// an STM32F4's CCM, from which no vector can be fetched: put `.bss.tracecore_vectors` elsewhere.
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
    if is_in_stm32f4_ccm(own) {
        return Err(Unsupported);
    }
    // SAFETY: VTOR reads as zero where there is none.
    let present = unsafe { VTOR.read_volatile() };
    if present != own {
        ORIGINAL.store(present, Relaxed);
    }
    for (index, entry) in entries.iter().enumerate() {
        let (through_us, before) = (traced as *const () as usize, entry.load(Relaxed));
        // An entry that is neither `traced` nor the original's was installed in our copy since the last call. To
        // trace it, the handler must move to the original table. If that is in flash, it stays untraced.
        let was_added = present == own && before != through_us && before != original(index);
        if was_added && !adopt_as_original(index, before) {
            continue;
        }
        let may_be_traced = index == NMI || index >= SYSTICK;
        let is_traced = may_be_traced
            && is_chosen(index as i16 - FIRST_LINE as i16)
            && !leads_to_breakpoint(original(index));
        entry.store(if is_traced { through_us } else { original(index) }, Relaxed);
    }
    clean_from_cache(own, size_of_val(entries));
    // SAFETY: each entry leads to the handler that it did before.
    unsafe {
        asm!("dsb");
        VTOR.write_volatile(own);
        asm!("dsb", "isb");
        if VTOR.read_volatile() != own {
            return Err(Unsupported);
        }
    }
    COPY.store(own, Relaxed);
    Ok(())
}

/// Whether `handler` is one of pico-sdk's default handlers, which only hit a breakpoint and lie near its reset
/// handler.
///
/// The original table may have fewer entries than the core has lines, so `handler` may be any word that follows the
/// table, and reading there could fault. So only addresses in the reset handler's 4 KiB page are read.
fn leads_to_breakpoint(handler: usize) -> bool {
    const BREAKPOINT: u16 = 0xBE;
    const RESET: usize = 1;
    let page = original(RESET) & !0xFFF;
    if handler & 1 == 0 || !(page + 8..page + 0xFF8).contains(&handler) {
        return false;
    }
    // SAFETY: the page holds code. A Thumb function is aligned to 2.
    let [first, fourth] =
        [0, 3].map(|place| unsafe { ((handler - 1) as *const u16).add(place).read_volatile() });
    // The default for external interrupts has `mrs r0, ipsr` and a subtraction before its `bkpt`.
    first >> 8 == BREAKPOINT || (first == 0xF3EF && fourth >> 8 == BREAKPOINT)
}

/// Stops tracing the running handler, so that the core calls it directly from now on. A sampling handler needs that
/// to find the exception frame.
pub(crate) fn leave_active_handler_alone() {
    let (copy, exception) = (COPY.load(Relaxed) as *const AtomicUsize, active_exception() as usize);
    if copy.is_null() {
        return;
    }
    // SAFETY: a non-null `COPY` is the address of `TABLE`, which has an entry for each exception of this core.
    let entry = unsafe { &*copy.add(exception) };
    if entry.load(Relaxed) != original(exception) {
        entry.store(original(exception), Relaxed);
        clean_from_cache(entry.as_ptr().addr(), 1);
    }
}

/// Writes `handler`, which the program has installed in our copy, into the original table, where `traced` looks for
/// it. Returns false, with nothing written, if the original table is not in RAM.
fn adopt_as_original(index: usize, handler: usize) -> bool {
    const SRAM: core::ops::Range<usize> = 0x2000_0000..0x4000_0000;
    let address = ORIGINAL.load(Relaxed) + 4 * index;
    if SRAM.contains(&address) {
        // SAFETY: the program would have written this very word, had we not moved VTOR.
        unsafe { (address as *mut usize).write_volatile(handler) };
    }
    SRAM.contains(&address)
}

/// Writes a range of the data cache back to memory. A Cortex-M7 may fetch a vector straight from memory, and would
/// miss a new entry that is still only in the cache.
fn clean_from_cache(start: usize, bytes: usize) {
    const CCR: *const u32 = 0xE000_ED14_usize as _;
    const DATA_CACHE_IS_ON: u32 = 1 << 16;
    const CLEAN_BY_ADDRESS: *mut usize = 0xE000_EF68_usize as _;
    const LINE: usize = 32;
    // SAFETY: every core has CCR, and one whose cache is on has the other register.
    unsafe {
        if cfg!(cortex_m_mainline) && CCR.read_volatile() & DATA_CACHE_IS_ON != 0 {
            asm!("dsb");
            (start..start + bytes)
                .step_by(LINE)
                .for_each(|line| CLEAN_BY_ADDRESS.write_volatile(line));
        }
    }
}

/// Whether `address` is in an STM32F4's core-coupled memory (CCM), from which the core cannot fetch vectors. Other
/// chips have ordinary RAM at the same addresses, so this reads the maker and the part from the CoreSight ROM table.
fn is_in_stm32f4_ccm(address: usize) -> bool {
    const PERIPHERAL_ID: *const u32 = 0xE00F_FFE0_usize as _;
    const ST: u32 = 0x20;
    const PARTS_WITH_CCM: [u32; 4] = [0x411, 0x413, 0x419, 0x434];
    if !cfg!(cortex_m_mainline) || !(0x1000_0000..0x1001_0000).contains(&address) {
        return false;
    }
    // SAFETY: the ROM table can be read on every mainline core.
    let id = [0, 1, 2].map(|word| unsafe { PERIPHERAL_ID.add(word).read_volatile() } & 0xFF);
    let id = id[0] | id[1] << 8 | id[2] << 16;
    id >> 12 & 0x7F == ST && PARTS_WITH_CCM.contains(&(id & 0xFFF))
}

extern "C" fn traced() {
    let exception = active_exception();
    enter_numbered(exception as u16, code::INTERRUPT_CORTEX_M);
    // SAFETY: the core would have called this entry.
    unsafe { core::mem::transmute::<usize, extern "C" fn()>(original(exception as usize))() };
    interrupt_exit();
}

/// The number of the exception that is being handled, which is its index in the vector table. It is 0 in thread
/// mode.
#[inline(always)]
pub(crate) fn active_exception() -> u32 {
    let exception;
    // SAFETY: it only reads a register.
    unsafe { asm!("mrs {}, IPSR", out(reg) exception, options(nomem, nostack, preserves_flags)) };
    exception
}

/// Entry `index` of the original vector table.
#[inline(always)]
fn original(index: usize) -> usize {
    let (address, entry) = (ORIGINAL.load(Relaxed) + 4 * index, &mut 0);
    // SAFETY: the core fetches its vectors from this memory. The load is assembly because the table may be at
    // address 0, which Rust treats as a null pointer.
    unsafe { asm!("ldr {}, [{}]", out(reg) *entry, in(reg) address, options(readonly, nostack)) };
    *entry
}

/// How many entries this core's vector table can have: 16 exceptions, and the interrupt lines in blocks of 32.
fn vector_count() -> usize {
    const ICTR: *const usize = 0xE000_E004_usize as _;
    // Armv6-M has no such register, and at most 32 lines.
    // SAFETY: every later Cortex-M has it.
    let blocks = if cfg!(armv6m) { 1 } else { (unsafe { ICTR.read_volatile() } & 15) + 1 };
    // The last block of a core with 240 lines is half full.
    if blocks == 8 && ENTRIES == 256 {
        256
    } else {
        (FIRST_LINE + 32 * blocks).min(FIRST_LINE + 480)
    }
}
