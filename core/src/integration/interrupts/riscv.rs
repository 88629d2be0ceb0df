//! Traces RISC-V interrupts with a trap entry that goes in front of `riscv-rt`'s.
//!
//! For an interrupt, the entry saves the registers as `riscv-rt` would, and calls that crate's dispatcher between
//! two records. For an exception, it jumps to `riscv-rt`'s own entry, which must find every register as it was at
//! the trap.

use super::Unsupported;
use crate::record::context::{enter_numbered, interrupt_exit};
use core::arch::asm;
use core::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use tracecore_wire::code::INTERRUPT_RISCV;

/// The privilege mode that takes the traps.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub enum Mode {
    /// The default of `riscv-rt`.
    Machine,
    /// With its feature `s-mode`.
    Supervisor,
}

/// Bit `n` is set if the interrupt with cause `n` is not traced. The top bit also stands for all higher causes.
static LEFT_ALONE: AtomicUsize = AtomicUsize::new(0);

unsafe extern "C" {
    fn _start_trap();
    fn _start_trap_rust(frame: *const usize);
    fn tracecore_m_trap();
    fn tracecore_s_trap();
}

/// Traces every interrupt that `riscv-rt` dispatches. Exceptions are left alone.
///
/// # Context
///
/// In `mode`, on each hart.
///
/// # Errors
///
/// If traps do not go to `_start_trap`, as with the feature `v-trap`.
#[inline(always)]
pub fn trace_all(mode: Mode) -> Result<(), Unsupported> {
    redirect(mode, 0)
}

/// As [`trace_all`], for these codes of `mcause` or `scause`. It replaces an earlier choice, on every hart.
///
/// # Errors
///
/// As for [`trace_all`].
#[inline(always)]
pub fn trace_only(mode: Mode, causes: &[usize]) -> Result<(), Unsupported> {
    redirect(mode, causes.iter().fold(usize::MAX, |left, &cause| left & !bit(cause)))
}

#[inline(always)]
fn redirect(mode: Mode, left_alone: usize) -> Result<(), Unsupported> {
    macro_rules! replace {
        ($register:literal, $entry:ident) => {{
            let (present, own): (usize, _);
            own = $entry as *const () as usize;
            // SAFETY: it only reads a register.
            unsafe { asm!(concat!("csrr {}, ", $register), out(reg) present) };
            if present != own && present != _start_trap as *const () as usize {
                return Err(Unsupported);
            }
            LEFT_ALONE.store(left_alone, Relaxed);
            // SAFETY: the new entry does all that the old one does.
            unsafe { asm!(concat!("csrw ", $register, ", {}"), in(reg) own) };
        }};
    }
    if cfg!(feature = "off") {
        return Ok(());
    }
    match mode {
        Mode::Machine => replace!("mtvec", tracecore_m_trap),
        Mode::Supervisor => replace!("stvec", tracecore_s_trap),
    }
    Ok(())
}

fn bit(cause: usize) -> usize {
    1 << cause.min(usize::BITS as usize - 1)
}

#[cfg_attr(feature = "off", expect(dead_code))]
extern "C" fn traced(frame: *const usize, cause: usize) {
    let code = cause & 0xFFF;
    let is_traced = LEFT_ALONE.load(Relaxed) & bit(code) == 0;
    if is_traced {
        enter_numbered(code as u16, INTERRUPT_RISCV);
    }
    // SAFETY: this is an interrupt's trap, and the registers are saved as `riscv-rt` saves them.
    unsafe { _start_trap_rust(frame) };
    if is_traced {
        interrupt_exit();
    }
}

#[cfg(not(feature = "off"))]
macro_rules! entry {
    ($mode:literal, $store:literal, $load:literal) => {
        core::arch::global_asm!(
            concat!(".pushsection .text.tracecore_", $mode, "_trap, \"ax\""),
            concat!(".globl tracecore_", $mode, "_trap"),
            ".macro tracecore_each instruction",
            ".set tracecore_offset, 0",
            ".irp register, ra, t0, t1, t2, t3, t4, t5, t6, a0, a1, a2, a3, a4, a5, a6, a7",
            r"\instruction \register, tracecore_offset(sp)",
            ".set tracecore_offset, tracecore_offset + {word}",
            ".endr",
            ".endm",
            ".balign 4",
            concat!("tracecore_", $mode, "_trap: addi sp, sp, -16 * {word}"),
            concat!("tracecore_each ", $store),
            concat!("csrr a1, ", $mode, "cause"),
            "bgez a1, 2f",
            "mv a0, sp",
            "call {traced}",
            concat!("tracecore_each ", $load),
            "addi sp, sp, 16 * {word}",
            concat!($mode, "ret"),
            "2: jump 3f, a1",
            ".popsection",
            // An exception gets here by a far jump through a1. Once a1 is restored no register is free, so the jump
            // to `_start_trap` must be a `j`, which reaches only 1 MiB. `riscv-rt`'s linker script puts this section
            // beside `_start_trap`.
            ".pushsection .trap.tracecore, \"ax\"",
            ".balign 4",
            concat!("3: ", $load, " a1, 9 * {word}(sp)"),
            "addi sp, sp, 16 * {word}",
            "j _start_trap",
            ".purgem tracecore_each",
            ".popsection",
            word = const size_of::<usize>(),
            traced = sym traced,
        );
    };
}

core::cfg_select! {
    // With `off`, emit no entry at all: `riscv-rt`'s linker script keeps the `.trap` section even if nothing uses
    // it.
    feature = "off" => {}
    target_arch = "riscv64" => {
        entry!("m", "sd", "ld");
        entry!("s", "sd", "ld");
    }
    _ => {
        entry!("m", "sw", "lw");
        entry!("s", "sw", "lw");
    }
}
