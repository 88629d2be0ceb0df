//! Hooks for a kernel with a user mode: entering and leaving the kernel, system calls, exceptions, and which program
//! a task runs.

use crate::bind::calls;
use crate::record::class::Class;
use crate::record::context::{forget_name, record_id_of, record_name};
use crate::ring::label::Label;
use core::sync::atomic::{AtomicBool, Ordering::Relaxed};
use tracecore_wire::metadata::Name;
use tracecore_wire::{code, crossing};

/// Records that the running task has left user mode. Call it first in each trap from there.
#[inline]
pub fn enter_kernel() {
    record_crossing(crossing::KERNEL);
}

/// Records that the running task goes to user mode, where interrupts are on. Call it last before that.
#[inline]
pub fn enter_user() {
    record_crossing(crossing::USER);
}

#[inline(always)]
fn record_crossing(crossing: u8) {
    if Class::Traps.is_enabled() {
        calls::labelled(Label::system(code::CROSSING, crossing));
    }
}

/// Records that a system call of the running task begins. The host shows it as a span.
///
/// `call` is the address of the function that handles it, which gives its name. Or it is a number below 4096.
#[inline]
pub fn system_call_enter(call: usize) {
    record_id_of(Class::Traps, code::SYSTEM_CALL, 0, call as u64);
}

/// Records that the running task's system call ends. A `result` from -4095 to -1 counts as a failure.
#[inline]
pub fn system_call_exit(result: isize) {
    let zigzag = (result << 1) ^ (result >> (isize::BITS - 1));
    record_id_of(Class::Traps, code::SYSTEM_CALL, 1, zigzag as usize as u64);
}

/// Records that the kernel begins to handle an exception, such as a page fault. The host shows it as a span.
///
/// On RISC-V, `cause` and `address` are `scause` and `stval`. Elsewhere `cause` is any number below 128.
#[inline]
pub fn exception_enter(cause: usize, address: usize) {
    let numbering = if cfg!(riscv) { code::RISCV_CAUSE } else { 0 };
    let detail = cause as u8 & !code::RISCV_CAUSE | numbering;
    record_id_of(Class::Traps, code::EXCEPTION, detail, address as u64);
}

/// Records that the innermost exception has been handled.
#[inline]
pub fn exception_exit() {
    record_crossing(crossing::EXCEPTION_END);
}

/// Says that `task` runs the program `image` from now on. The host looks up the task's user-mode samples in the ELF
/// that has this file name.
///
/// For a task with no image, the host takes the task's [name](crate::name_task) as the file name.
#[inline]
pub fn name_image(task: u64, image: &str) {
    record_image(task, image.as_bytes());
}

/// Whether any image has been named. If none has, `task_end` need not search the ring's names for one to forget.
static HAS_IMAGES: AtomicBool = AtomicBool::new(false);

#[inline]
pub(crate) fn record_image(task: u64, image: &[u8]) {
    HAS_IMAGES.store(true, Relaxed);
    record_name(Name::IMAGE, task, image);
}

#[inline(always)]
pub(super) fn forget_image(task: u64) {
    if HAS_IMAGES.load(Relaxed) {
        forget_name(Name::IMAGE, task);
    }
}
