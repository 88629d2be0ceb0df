//! The hooks of the crate `rtos-trace` 0.2, which esp-rtos, Ariel OS and others call (feature `rtos-trace`).
//!
//! Call [`start`](crate::start) before the kernel starts. A marker is a span with its name.

use crate::bind::calls;
use crate::rtos::{self, Wait};
use core::sync::atomic::{AtomicU32, Ordering::Relaxed};
use rtos_trace::{RtosTrace, TaskInfo};

/// The task that a core is shown to run between one task's end and the next one's begin, and while it idles.
const SCHEDULER: u64 = 0;
/// Added to a marker's number to make its interrupt number or its span's id, which keeps markers apart from the
/// numbers of real interrupts.
const FIRST_MARKER: u16 = 0x1000;
/// The names of the markers that are recorded as interrupt handlers. esp-rtos reports its handlers only by these
/// markers. It switches tasks inside them, so as spans they would begin in one task and end in another.
const HANDLERS: [&str; 2] = ["run scheduler", "timer tick handler"];

/// Bit `n` is set if marker `n` has one of the names in `HANDLERS`.
static HANDLER_MARKERS: AtomicU32 = AtomicU32::new(0);

/// Asks the kernel for the name and the priority of each task.
///
/// esp-rtos gives them only when it is asked, so call this after making tasks. It takes the kernel's lock.
pub fn name_tasks() {
    unsafe extern "Rust" {
        safe fn _rtos_trace_task_list();
    }
    _rtos_trace_task_list();
}

struct Hooks;

rtos_trace::global_trace!(Hooks);

fn running_task() -> Option<u64> {
    calls::current_ring().map(|ring| ring.task())
}

fn describe(task: u32, name: &str, priority: u32) {
    crate::name_task(task.into(), name);
    rtos::task_priority(task.into(), priority.try_into().unwrap_or(u8::MAX));
}

fn span_of(marker: u32) -> u64 {
    u64::from(marker) + u64::from(FIRST_MARKER)
}

fn handler_of(marker: u32) -> Option<u16> {
    let is_handler = HANDLER_MARKERS.load(Relaxed).checked_shr(marker)? & 1 != 0;
    is_handler.then_some(FIRST_MARKER + marker as u16)
}

impl RtosTrace for Hooks {
    // The application starts and stops the recorder, since only it knows when the clock runs.
    fn start() {}

    fn stop() {}

    fn task_new(_: u32) {
        crate::name_task(SCHEDULER, "scheduler");
    }

    fn task_send_info(id: u32, info: TaskInfo) {
        describe(id, info.name, info.priority);
    }

    fn task_new_stackless(id: u32, name: &'static str, priority: u32) {
        describe(id, name, priority);
    }

    fn task_terminate(id: u32) {
        rtos::task_end(id.into());
    }

    fn task_exec_begin(id: u32) {
        crate::task_switch(id.into());
    }

    fn task_exec_end() {
        crate::task_switch(SCHEDULER);
    }

    fn task_ready_begin(id: u32) {
        crate::task_ready(id.into());
    }

    fn task_ready_end(id: u32) {
        if running_task() == Some(id.into()) {
            rtos::task_wait(Wait::Event)
        } else {
            rtos::task_suspend(id.into())
        }
    }

    /// Some kernels call this each time that they look for work and find none, so only the first call records.
    fn system_idle() {
        if calls::current_ring().is_some_and(|ring| !ring.is_idle()) {
            if running_task() != Some(SCHEDULER) {
                crate::task_switch(SCHEDULER);
            }
            calls::prepare_for_wake_up();
            crate::idle_begin();
        }
    }

    fn isr_enter() {
        core::cfg_select! {
            cortex_m => crate::record::context::enter_numbered(
                super::interrupts::cortex_m::active_exception() as u16,
                tracecore_wire::code::INTERRUPT_CORTEX_M,
            ),
            _ => crate::interrupt_enter(0),
        }
    }

    fn isr_exit() {
        crate::interrupt_exit();
    }

    fn isr_exit_to_scheduler() {
        crate::interrupt_exit();
    }

    fn name_marker(id: u32, name: &'static str) {
        if let Some(bit) = 1_u32.checked_shl(id).filter(|_| HANDLERS.contains(&name)) {
            HANDLER_MARKERS.store(HANDLER_MARKERS.load(Relaxed) | bit, Relaxed);
        }
        match handler_of(id) {
            Some(number) => crate::name_interrupt(number, name),
            None => rtos::name_object(span_of(id), name),
        }
    }

    fn marker(id: u32) {
        Self::marker_begin(id);
        Self::marker_end(id);
    }

    // A marker is recorded as a timer's callback, because that is the only kind of span that is named by an object's
    // id.
    fn marker_begin(id: u32) {
        match handler_of(id) {
            Some(number) => crate::interrupt_enter(number),
            None => rtos::timer_callback_begin(span_of(id)),
        }
    }

    fn marker_end(id: u32) {
        match handler_of(id) {
            Some(_) => crate::interrupt_exit(),
            None => rtos::timer_callback_end(span_of(id)),
        }
    }
}
