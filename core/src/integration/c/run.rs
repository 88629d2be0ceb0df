//! The C functions for the clock, interrupts, boot stages, samples and crashes.

use super::text;
use crate::boot::stages::record_stage;
use crate::clock::Rate;
use crate::post_mortem::{self, Fault, fault};
use crate::profile;
use core::ffi::c_char;
use core::time::Duration;

export! {
    fn tracecore_start(hz: u64) {
        crate::bind::calls::start(Some(Rate::hz(hz)), false);
        crate::record::run::set_first_rate(Rate::hz(hz));
    }
    fn tracecore_start_core() { crate::start_core() }
    fn tracecore_heartbeat() { crate::heartbeat() }
    fn tracecore_set_rate(hz: u64) { crate::set_rate(Rate::hz(hz)) }
    fn tracecore_pair_clocks() { crate::pair_clocks() }
    fn tracecore_ticks_in(nanos: u64) -> u64 { crate::ticks_in(Duration::from_nanos(nanos)).unwrap_or(0) }
    fn tracecore_now() -> u64 { post_mortem::now().unwrap_or(0) }

    fn tracecore_interrupt_enter(number: u16) { crate::interrupt_enter(number) }
    fn tracecore_interrupt_exit() { crate::interrupt_exit() }
    fn tracecore_idle_begin() { crate::idle_begin() }
    fn tracecore_idle_end() { crate::idle_end() }

    #[cfg(cortex_m)]
    fn tracecore_trace_all_interrupts() -> bool { crate::interrupts::trace_all().is_ok() }
    #[cfg(cortex_m)]
    fn tracecore_trace_interrupts(numbers: *const i16, count: usize) -> bool {
        // SAFETY: the header asks for `count` numbers.
        let numbers = if count == 0 { &[] } else { unsafe { core::slice::from_raw_parts(numbers, count) } };
        crate::interrupts::trace_only(numbers).is_ok()
    }

    fn tracecore_stage(name: *const c_char) {
        // SAFETY: the header asks for a string.
        record_stage(unsafe { text(name) }, None)
    }
    fn tracecore_stage_since(name: *const c_char, stamp: u64) {
        // SAFETY: as above.
        record_stage(unsafe { text(name) }, Some(stamp))
    }
    fn tracecore_end_stage() { crate::boot::end_stage() }

    fn tracecore_sample(pc: usize) { profile::sample(pc) }
    fn tracecore_sample_with_callers(pc: usize, frame_pointer: usize, start: usize, end: usize) {
        // SAFETY: the header asks for memory that can be read.
        unsafe { profile::sample_with_callers(pc, frame_pointer, start..end) }
    }
    #[cfg(cortex_m)]
    fn tracecore_sample_exception_(exit: usize, main_stack: usize) {
        // SAFETY: the header's handler passes its registers.
        unsafe { crate::integration::sampling::sample(exit, main_stack, 0, 0..0) }
    }
    fn tracecore_jittered(interval: u32) -> u32 { profile::jittered(interval) }
    fn tracecore_function_enter(address: usize) { profile::function_enter(address) }
    fn tracecore_function_exit(address: usize) { profile::function_exit(address) }

    fn tracecore_freeze() { post_mortem::freeze() }
    fn tracecore_trigger(events: u32) { post_mortem::trigger(events) }
    #[cfg(cortex_m)]
    fn tracecore_fault_cortex_m(pc: u32) { post_mortem::record_fault(Fault::cortex_m(pc)) }
    fn tracecore_fault_riscv(cause: usize, pc: usize, value: usize) {
        post_mortem::record_fault(Fault::riscv(cause, pc, value))
    }
    fn tracecore_fault(code: u32, pc: usize) { post_mortem::record_fault(Fault::other(code, pc)) }
    fn tracecore_panic(file: *const c_char, line: u32, message: *const c_char) {
        // SAFETY: the header asks for strings.
        unsafe { fault::record_failed_assertion(text(file), line, text(message)) }
    }
}
