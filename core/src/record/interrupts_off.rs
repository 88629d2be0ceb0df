//! The times in which a core has masked its interrupts, and for whom.

use super::class::Class;
use super::context::record_id_of;
use crate::arch;
use tracecore_wire::code;

/// Records that this core has just masked its interrupts. Call it only if they were on.
///
/// `caller` is a return address, or what [`caller`] gives. The time belongs to the core, so it
/// goes on through a switch of tasks, and leaves out [idling](crate::idle).
#[inline]
pub fn interrupts_off(caller: usize) {
    record_id_of(Class::InterruptsOff, code::INTERRUPTS_OFF, 0, caller as u64);
}

/// Records that this core is about to unmask its interrupts.
///
/// Put it right before the instruction that does so. The host then knows a sample that was held
/// back until there, and gives it to the caller that masked.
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

/// An address that the host shows as the caller of the function that asks.
///
/// Stable Rust cannot read a return address, so that function must be `#[inline(always)]`, and the
/// ELF must have debug information. Otherwise the host shows the function itself.
#[inline(always)]
pub fn caller() -> usize {
    arch::address_here()
}
