//! Records when a core has its interrupts masked, and which code masked them.

use super::class::Class;
use super::context::record_id_of;
use crate::arch;
use tracecore_wire::code;

/// Records that this core has just masked its interrupts. Call it only if they were on.
///
/// `caller` is a return address, or what [`caller`] gives. The masked time belongs to the core and not to a task, so
/// it continues across a task switch. It does not include [idling](crate::idle).
#[inline]
pub fn interrupts_off(caller: usize) {
    record_id_of(Class::InterruptsOff, code::INTERRUPTS_OFF, 0, caller as u64);
}

/// Records that this core is about to unmask its interrupts.
///
/// Put it right before the instruction that does so, because it records its own address. A sampling interrupt that
/// was held off fires just there, and the host charges such a sample to the code that masked interrupts.
#[inline(always)]
pub fn interrupts_on() {
    interrupts_on_near(arch::address_here());
}

/// Records that a trap is about to return to `pc`, which unmasks interrupts. Call it last in the trap.
#[inline]
pub fn interrupts_on_at(pc: usize) {
    record_id_of(Class::InterruptsOff, code::INTERRUPTS_ON, 1, pc as u64);
}

#[inline(always)]
pub(crate) fn interrupts_on_near(address: usize) {
    record_id_of(Class::InterruptsOff, code::INTERRUPTS_ON, 0, address as u64);
}

/// An address inside the function that calls this, which the host shows as that function's caller.
///
/// Stable Rust cannot read a return address, so the host finds the caller from the ELF's records of inlining. The
/// function must therefore be `#[inline(always)]`, and the ELF must have debug information. Otherwise the host shows
/// the function itself.
#[inline(always)]
pub fn caller() -> usize {
    arch::address_here()
}
