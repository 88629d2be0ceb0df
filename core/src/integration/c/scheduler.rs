//! The C functions for a scheduler's hooks: tasks, objects, stacks and the heap.

use super::text;
use crate::heap;
use crate::record::class::Class;
use crate::record::context::{record_id_of, record_message, record_name};
use crate::rtos::{self, Wait, cycles};
use core::ffi::{c_char, c_int};
use tracecore_wire::message::{self, Cycle, ObjectMade};
use tracecore_wire::metadata::Name;
use tracecore_wire::{code, wait};

const WAIT_DELAY: c_int = 1;
const WAIT_RECEIVE: c_int = 2;
const WAIT_SEND: c_int = 3;
const WAIT_MUTEX: c_int = 4;
const WAIT_NOTIFICATION: c_int = 5;

export! {
    fn tracecore_task_switch(task: usize) { crate::task_switch(task as u64) }
    fn tracecore_task_switch_now(task: usize) { crate::task_switch_now(task as u64) }
    fn tracecore_task_ready(task: usize) { crate::task_ready(task as u64) }
    fn tracecore_task_notify(task: usize) { rtos::task_notify(task as u64) }
    fn tracecore_task_suspend(task: usize) { rtos::task_suspend(task as u64) }
    fn tracecore_task_end(task: usize) { rtos::task_end(task as u64) }
    fn tracecore_task_priority(task: usize, priority: u8) { rtos::task_priority(task as u64, priority) }
    fn tracecore_task_inherit(task: usize, priority: u8) { rtos::task_inherit(task as u64, priority) }
    fn tracecore_task_wait(reason: c_int, object: usize) {
        // `TRACECORE_WAIT_WITH_LIMIT` and `TRACECORE_WAIT_FOR_EVER` have the wire format's values, so they pass
        // unchanged.
        let limit = reason as u8 & (wait::WITH_LIMIT | wait::FOR_EVER);
        rtos::record_wait(match reason & c_int::from(wait::REASON) {
            WAIT_DELAY => Wait::Delay,
            WAIT_RECEIVE => Wait::Receive(object as u64),
            WAIT_SEND => Wait::Send(object as u64),
            WAIT_MUTEX => Wait::Mutex(object as u64),
            WAIT_NOTIFICATION => Wait::Notification,
            _ if object == 0 => Wait::Event,
            _ => Wait::EventOf(object as u64),
        }, limit);
    }
    fn tracecore_announce_wait_(reason: c_int, object: usize) {
        let reason = if reason == WAIT_SEND { wait::SEND } else { wait::RECEIVE };
        record_id_of(Class::Scheduler, code::WAIT, wait::ANNOUNCED | reason, object as u64);
    }

    fn tracecore_cycle_begin(deadline_ns: u64) { cycles::record_edge(Cycle::BEGIN, deadline_ns) }
    fn tracecore_cycle_end() { cycles::record_edge(Cycle::END, 0) }
    fn tracecore_cycle_met() { rtos::cycle_met() }
    fn tracecore_cycle_missed(period_ns: u64) { cycles::record_edge(Cycle::MISSED, period_ns) }

    fn tracecore_object_made(object: usize, kind: c_int, capacity: u32) {
        let made = ObjectMade { object: object as u64, kind: kind as u8, capacity };
        record_message(message::OBJECT_MADE, &made);
    }
    fn tracecore_object_deleted(object: usize) { rtos::object_deleted(object as u64) }
    fn tracecore_object_signalled(object: usize) { rtos::object_signalled(object as u64) }
    fn tracecore_queue_send(queue: usize, level: u32) { rtos::queue_send(queue as u64, level) }
    fn tracecore_queue_receive(queue: usize, level: u32) { rtos::queue_receive(queue as u64, level) }
    fn tracecore_queue_reset(queue: usize) { rtos::queue_reset(queue as u64) }
    fn tracecore_send_failed(queue: usize) { rtos::send_failed(queue as u64) }
    fn tracecore_wait_timed_out(object: usize) { rtos::wait_timed_out(object as u64) }
    fn tracecore_mutex_lock_for(mutex: usize, task: usize) { rtos::mutex_lock_for(mutex as u64, task as u64) }
    fn tracecore_queue_send_for(queue: usize, level: u32, task: usize) { rtos::queue_send_for(queue as u64, level, task as u64) }
    fn tracecore_queue_receive_for(queue: usize, level: u32, task: usize) { rtos::queue_receive_for(queue as u64, level, task as u64) }
    fn tracecore_wait_timed_out_for(object: usize, task: usize) { rtos::wait_timed_out_for(object as u64, task as u64) }
    fn tracecore_allocated_for(address: usize, size: usize, task: usize) { rtos::allocated_for(address, size, task as u64) }
    fn tracecore_mutex_lock(mutex: usize) { rtos::mutex_lock(mutex as u64) }
    fn tracecore_mutex_unlock(mutex: usize) { rtos::mutex_unlock(mutex as u64) }
    fn tracecore_spin_wait(lock: usize) { rtos::spin_wait(lock as u64) }
    fn tracecore_spin_lock(lock: usize) { rtos::spin_lock(lock as u64) }
    fn tracecore_spin_unlock(lock: usize) { rtos::spin_unlock(lock as u64) }
    fn tracecore_timer_callback_begin(timer: usize) { rtos::timer_callback_begin(timer as u64) }
    fn tracecore_timer_callback_end(timer: usize) { rtos::timer_callback_end(timer as u64) }

    fn tracecore_allocated(address: usize, size: usize, caller: usize) { heap::allocated(address, size, caller) }
    fn tracecore_freed(address: usize) { heap::freed(address) }

    fn tracecore_stack_left(task: usize, left: u32, size: u32) { rtos::stack_left(task as u64, left, size) }
    fn tracecore_watch_stack(task: usize, start: usize, end: usize, fill: u8) {
        // SAFETY: the header asks the same of the caller.
        unsafe { rtos::watch_stack(task, start..end, fill) }
    }
    fn tracecore_unwatch_stack(task: usize) {
        // SAFETY: as above.
        unsafe { rtos::unwatch_stack(task) }
    }
    fn tracecore_check_stacks() {
        // SAFETY: as above.
        unsafe { rtos::check_stacks() }
    }

    fn tracecore_name_task(task: usize, name: *const c_char) { give_name(Name::TASK, task, name) }
    fn tracecore_name_object(object: usize, name: *const c_char) { give_name(Name::OBJECT, object, name) }
    fn tracecore_name_interrupt(number: u16, name: *const c_char) {
        give_name(Name::INTERRUPT, number.into(), name)
    }
}

fn give_name(subject: u8, id: usize, name: *const c_char) {
    if !name.is_null() {
        // SAFETY: the header asks for a string.
        record_name(subject, id as u64, unsafe { text(name) });
    }
}
