//! The C functions for kernels: user and kernel mode, masked interrupts, the callers of locks, and firmware beneath
//! a kernel.

use super::text;
#[cfg(target_arch = "riscv64")]
use crate::firmware::{Entry, Hart, Trap};
use crate::record::interrupts_off::interrupts_on_near;
use crate::{profile, rtos};
use core::ffi::c_char;

export! {
    fn tracecore_enter_kernel() { rtos::enter_kernel() }
    fn tracecore_enter_user() { rtos::enter_user() }
    fn tracecore_system_call_enter(call: usize) { rtos::system_call_enter(call) }
    fn tracecore_system_call_exit(result: isize) { rtos::system_call_exit(result) }
    fn tracecore_exception_enter(cause: usize, address: usize) { rtos::exception_enter(cause, address) }
    fn tracecore_exception_exit() { rtos::exception_exit() }
    fn tracecore_sample_user(pc: usize) { profile::sample_user(pc) }
    fn tracecore_name_image(task: usize, image: *const c_char) {
        // SAFETY: the header asks for a string.
        rtos::traps::record_image(task as u64, unsafe { text(image) })
    }

    fn tracecore_interrupts_off(caller: usize) { crate::interrupts_off(caller) }
    fn tracecore_interrupts_on_near_(address: usize) { interrupts_on_near(address) }
    fn tracecore_interrupts_on_at(pc: usize) { crate::interrupts_on_at(pc) }
    fn tracecore_mutex_lock_from(mutex: usize, caller: usize) { rtos::mutex_lock_from(mutex as u64, caller) }
    fn tracecore_spin_lock_from(lock: usize, caller: usize) { rtos::spin_lock_from(lock as u64, caller) }

    #[cfg(target_arch = "riscv64")]
    fn tracecore_firmware_enter(hart: &Hart, cause: usize, value: usize, a7: usize, a6: usize) -> Entry {
        hart.enter(Trap { cause, value, a7, a6 })
    }
    #[cfg(target_arch = "riscv64")]
    fn tracecore_firmware_exit(hart: &Hart, entry: Entry) { hart.exit(entry) }
}
