//! The trace hooks of `embassy-executor` 0.10.
//!
//! A poll is a task on top of what was running, so thread and interrupt executors are alike.
//! An executor also polls with nothing to do, after any interrupt, and that records nothing.

use crate::bind::calls;
use crate::rtos;
use core::sync::atomic::{AtomicU32, Ordering::Relaxed};

/// An executor that certainly has a task to poll, or 0. Any context stores it. A lost store only
/// makes a few instructions count as idle.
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

/// An interrupt executor with nothing to do only returns to what it preempted.
#[unsafe(no_mangle)]
fn _embassy_trace_executor_idle(executor: u32) {
    // It may have stayed idle through many handlers, and those fill the page too.
    if is_idle_in_thread_mode().is_some() && HAS_WORK.load(Relaxed) != executor {
        calls::prepare_for_wake_up();
    }
    // This may give the executor work, so that is looked at again.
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

/// `None` inside a handler.
fn is_idle_in_thread_mode() -> Option<bool> {
    let ring = calls::current_ring()?;
    let is_in_handler = core::cfg_select! {
        // The hardware also knows of handlers that are not traced.
        cortex_m => super::interrupts::cortex_m::active_exception() != 0,
        _ => ring.depth() != 0,
    };
    (!is_in_handler).then(|| ring.is_idle())
}
