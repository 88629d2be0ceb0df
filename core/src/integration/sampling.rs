//! Samples the interrupted program counter on a Cortex-M, from the exception frame that the core has pushed.
//!
//! Only at a handler's first instruction do LR and SP say where that frame is: an ordinary function's prologue moves
//! SP. So the handler must be a few instructions of assembly that pass both registers on.

use crate::record::class::Class;
use crate::record::context::record_id_of;
use crate::record::profile::record_call_stack;
use core::ops::Range;
use tracecore_wire::{code, sampled};

/// Defines the Cortex-M handler `$name`, which samples what it has interrupted and then runs
/// `$rearm`. It takes the place of `#[interrupt]` or `#[exception]`.
///
/// `sampling_handler!(TIMER0, || { /* acknowledge, and set the next interval */ })`
///
/// With `stacks: unsafe { start..end }` after that, it also takes the callers, as
/// [`sample_with_callers`](crate::profile::sample_with_callers) does. All of that memory must be readable.
#[macro_export]
macro_rules! sampling_handler {
    ($name:ident, $rearm:expr $(, stacks: unsafe $stacks:block)? $(,)?) => {
        const _: () = {
            extern "C" fn __sample(__exit: usize, __main_stack: usize, __frame_pointer: usize) {
                let __stacks = $crate::__first!($($stacks,)? 0..0);
                // SAFETY: the handler below passes its registers, and the macro's user promises that the stacks are
                // readable.
                unsafe { $crate::__private::sampling::sample(__exit, __main_stack, __frame_pointer, __stacks) };
                ($rearm)();
            }

            #[unsafe(naked)]
            #[unsafe(export_name = ::core::stringify!($name))]
            extern "C" fn __handler() {
                ::core::arch::naked_asm!("mov r0, lr", "mov r1, sp", "mov r2, r7", "ldr r3, ={}", "bx r3", ".ltorg", sym __sample)
            }
        };
    };
}

/// # Safety
///
/// `exit`, `main_stack` and `frame_pointer` are LR (EXC_RETURN), SP and r7 at a handler's first instruction. All of
/// `stacks` can be read.
#[inline(always)]
pub unsafe fn sample(exit: usize, main_stack: usize, frame_pointer: usize, stacks: Range<usize>) {
    const RETURNS_FROM_EXCEPTION: usize = 0xFF;
    const USED_PROCESS_STACK: usize = 1 << 2;
    const PC_IN_FRAME: usize = 6;
    // LR is not an EXC_RETURN value, so a dispatcher such as that of `trace_all` has called the handler, and the
    // frame cannot be found. Give up this sample, and have the core call the handler directly from now on.
    if exit >> 24 != RETURNS_FROM_EXCEPTION {
        return super::interrupts::cortex_m::leave_active_handler_alone();
    }
    let mut frame = main_stack;
    // SAFETY: the core has just pushed the frame to that stack.
    unsafe {
        if exit & USED_PROCESS_STACK != 0 {
            core::arch::asm!("mrs {}, PSP", out(reg) frame, options(nomem, nostack, preserves_flags));
        }
        let pc = (frame as *const usize).add(PC_IN_FRAME).read_volatile();
        if stacks.is_empty() {
            record_id_of(Class::Samples, code::SAMPLE, sampled::RUNNING, pc as u64);
        } else {
            record_call_stack(sampled::RUNNING, pc, frame_pointer, stacks);
        }
    }
}
