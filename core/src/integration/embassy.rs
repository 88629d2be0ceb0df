//! The trace hooks of `embassy-executor` 0.10.
//!
//! Each poll is recorded as a task that runs on top of whatever was running, so thread-mode and interrupt executors
//! need no separate handling. An executor also wakes after any interrupt and may find no task to poll. That records
//! nothing, and the core stays idle in the trace.

use crate::bind::calls;
use crate::rtos;
use core::sync::atomic::{AtomicU32, Ordering::Relaxed};

/// The id of an executor that certainly has a task to poll, or 0. Such an executor is about to run again, so it is
/// not recorded as idle. Any context stores here, and may overwrite another executor's id. That only makes a few
/// instructions count as idle.
static HAS_WORK: AtomicU32 = AtomicU32::new(0);

#[unsafe(no_mangle)]
fn _embassy_trace_task_ready_begin(executor: u32, task: u32) {
    set_work(executor);
    crate::task_ready(task.into());
}

#[unsafe(no_mangle)]
fn _embassy_trace_task_exec_begin(executor: u32, task: u32) {
    if HAS_WORK.load(Relaxed) == executor {
        set_work(0);
    }
    if is_idle_in_thread_mode() == Some(true) {
        crate::idle_end();
    }
    rtos::task_enter(task.into());
}

#[unsafe(no_mangle)]
fn _embassy_trace_task_exec_end(_executor: u32, _task: u32) {
    #[cfg(feature = "embassy-sync")]
    super::embassy_sync::waits::record_noted();
    rtos::task_exit();
    wake_drain();
}

/// Only the thread-mode executor makes the core idle. An interrupt executor with nothing to do returns to what it
/// preempted.
#[unsafe(no_mangle)]
fn _embassy_trace_executor_idle(executor: u32) {
    // Open a new page now if this one is nearly full, so that the next wake-up does not pay for that. Do so even if
    // the core is idle already: the handlers that have run meanwhile fill the page too.
    if is_idle_in_thread_mode().is_some() && HAS_WORK.load(Relaxed) != executor {
        calls::prepare_for_wake_up();
    }
    // Waking the drain's task may give this executor work, so `HAS_WORK` is read again afterwards.
    wake_drain();
    if is_idle_in_thread_mode() == Some(false) && HAS_WORK.load(Relaxed) != executor {
        crate::idle_begin();
    }
}

#[unsafe(no_mangle)]
fn _embassy_trace_task_end(_executor: u32, task: u32) {
    rtos::task_end(task.into());
}

#[unsafe(no_mangle)]
fn _embassy_trace_task_new(_executor: u32, _task: u32) {}

#[unsafe(no_mangle)]
fn _embassy_trace_poll_start(_executor: u32) {}

fn wake_drain() {
    #[cfg(feature = "async")]
    crate::drain::waking::wake_if_due();
}

fn set_work(executor: u32) {
    if !cfg!(feature = "off") {
        HAS_WORK.store(executor, Relaxed);
    }
}

/// Whether the trace has this core as idle. `None` inside a handler, or if the core has no ring.
fn is_idle_in_thread_mode() -> Option<bool> {
    let ring = calls::current_ring()?;
    let is_in_handler = core::cfg_select! {
        // The hardware also knows of handlers that are not traced.
        cortex_m => super::interrupts::cortex_m::active_exception() != 0,
        _ => ring.depth() != 0,
    };
    (!is_in_handler).then(|| ring.is_idle())
}
